// The five-dimensional shape and strides of a matrix in each layout of global memory.
#pragma once

#include "global_tensor.hpp"

namespace pto {
namespace detail {

struct Extents {
    int64_t at[5];
};

constexpr int64_t times(int64_t a, int64_t b) { return a == DYNAMIC || b == DYNAMIC ? DYNAMIC : a * b; }
constexpr int64_t over(int64_t a, int64_t unit) { return a == DYNAMIC ? DYNAMIC : a / unit; }

constexpr Extents matrix_shape(Layout layout, int64_t rows, int64_t cols, int64_t c0) {
    switch (layout) {
        case Layout::NZ:
            return {{1, over(cols, c0), over(rows, 16), 16, c0}};
        case Layout::MX_A_ZZ:
            return {{1, over(rows, 16), over(cols, 2), 16, 2}};
        case Layout::MX_A_ND:
            return {{1, 1, rows, over(cols, 2), 2}};
        case Layout::MX_A_DN:
            return {{1, 1, over(cols, 2), rows, 2}};
        case Layout::MX_B_NN:
            return {{1, over(cols, 16), over(rows, 2), 16, 2}};
        case Layout::MX_B_ND:
            return {{1, 1, over(rows, 2), cols, 2}};
        case Layout::MX_B_DN:
            return {{1, 1, cols, over(rows, 2), 2}};
        case Layout::HIF4_A_ZZ:
            return {{1, over(rows, 16), cols, 16, 4}};
        case Layout::HIF4_B_NN:
            return {{1, over(cols, 16), rows, 16, 4}};
        default:
            return {{1, 1, 1, rows, cols}};
    }
}

constexpr Extents matrix_strides(Layout layout, int64_t rows, int64_t cols, int64_t c0) {
    const int64_t all = times(rows, cols);
    switch (layout) {
        case Layout::DN:
            return {{all, all, all, 1, rows}};
        case Layout::NZ:
            return {{all, times(rows, c0), 16 * c0, c0, 1}};
        case Layout::MX_A_ZZ:
            return {{all, times(cols, 16), 32, 2, 1}};
        case Layout::MX_A_ND:
            return {{all, all, cols, 2, 1}};
        case Layout::MX_A_DN:
            return {{all, all, times(rows, 2), 2, 1}};
        case Layout::MX_B_NN:
            return {{all, times(rows, 16), 32, 2, 1}};
        case Layout::MX_B_ND:
            return {{all, all, times(cols, 2), 2, 1}};
        case Layout::MX_B_DN:
            return {{all, all, rows, 2, 1}};
        case Layout::HIF4_A_ZZ:
            return {{all, times(cols, 16), 64, 4, 1}};
        case Layout::HIF4_B_NN:
            return {{all, times(rows, 16), 64, 4, 1}};
        default:
            return {{all, all, all, cols, 1}};
    }
}

// A Shape or Stride whose entries `Rule` derives from a matrix's rows and columns.
template <template <int64_t, int64_t, int64_t, int64_t, int64_t> class Base, auto Rule, typename T, int64_t Rows,
          int64_t Cols, Layout L>
struct MatrixExtents {
    static constexpr Extents fixed = Rule(L, Rows, Cols, C0_SIZE_BYTE / sizeof(T));
    using type = Base<fixed.at[0], fixed.at[1], fixed.at[2], fixed.at[3], fixed.at[4]>;

    static_assert(L != Layout::NZ || ((Rows == DYNAMIC || Rows % 16 == 0) &&
                                      (Cols == DYNAMIC || Cols * sizeof(T) % C0_SIZE_BYTE == 0)),
                  "an NZ matrix has a multiple of 16 rows, and rows of a multiple of 32 bytes");

    static constexpr type of(int64_t rows, int64_t cols) {
        const Extents all = Rule(L, rows, cols, C0_SIZE_BYTE / sizeof(T));
        return type(all.at[0], all.at[1], all.at[2], all.at[3], all.at[4]);
    }
};

}  // namespace detail

template <typename T, int64_t Rows = DYNAMIC, int64_t Cols = DYNAMIC, Layout L = Layout::ND>
struct TileShape2D : detail::MatrixExtents<Shape, detail::matrix_shape, T, Rows, Cols, L>::type {
    using Rule = detail::MatrixExtents<pto::Shape, detail::matrix_shape, T, Rows, Cols, L>;
    using Parent = typename Rule::type;
    using Parent::Parent;
    template <typename R, typename C>
    constexpr TileShape2D(R rows, C cols) : Parent(Rule::of(rows, cols)) {}
};

template <typename T, int64_t Rows = DYNAMIC, int64_t Cols = DYNAMIC, Layout L = Layout::ND>
struct BaseShape2D : detail::MatrixExtents<Stride, detail::matrix_strides, T, Rows, Cols, L>::type {
    using Rule = detail::MatrixExtents<pto::Stride, detail::matrix_strides, T, Rows, Cols, L>;
    using Parent = typename Rule::type;
    using Parent::Parent;
    template <typename R, typename C>
    constexpr BaseShape2D(R rows, C cols) : Parent(Rule::of(rows, cols)) {}
};

}  // namespace pto
