#include "../sim/kernels/common.hpp"

using Row = Vec<1, 64>;

__global__ AICORE void reciprocal_of_exp(__gm__ float* x, __gm__ float* y) {
    auto row = at<Row>(0), powers = at<Row>(256), result = at<Row>(512);
    View<1, 64> input(x), output(y);
    TLOAD(row, input);
    pipe_barrier(PIPE_ALL);
    TEXP(powers, row);
    pipe_barrier(PIPE_ALL);
    TRECIP(result, powers);
    pipe_barrier(PIPE_ALL);
    TSTORE(output, result);
}

void twice_over(float* x, float* y, float* z, void* stream) {
    // clang-format off
    reciprocal_of_exp<<<1, nullptr, stream>>>(x, y);
    reciprocal_of_exp<<<1, nullptr, stream>>>(y, z);
    // clang-format on
}

__global__ AICORE void scaled_by_an_element(__gm__ float* x, __gm__ float* y) {
    auto row = at<Row>(0), scales = at<Row>(256);
    const int offset = 64;
    View<1, 64> first(x), to(y);
    View<1, 64> second(x + offset);
    TLOAD(row, first);
    TLOAD(scales, second);
    pipe_barrier(PIPE_ALL);
    const float scale = scales.GetValue(5);
    TMULS(row, row, scale);
    pipe_barrier(PIPE_ALL);
    TSTORE(to, row);
}

__global__ AICORE void fill_with_a_quotient(__gm__ float* y, int count) {
    int quotient;
    if (count >= 8) quotient = count / 8;
    auto row = filled<Row>(0, quotient + 1);
    View<1, 64> to(y);
    TSTORE(to, row);
}
