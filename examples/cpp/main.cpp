// Runs a cube and vector kernel from a program of one's own, with nothing but the headers. From the project's root:
//
//   g++ -g -Iinclude examples/cpp/main.cpp -o square && ./square
//   ./square --forget-a-flag      # prints the race, with its source lines
#include <algorithm>
#include <cstdio>
#include <pto/pto-inst.hpp>
#include <vector>

// As for the device, a mixed kernel is compiled once for each kind of core.
namespace on_cube {
#define __DAV_CUBE__
#include "square_plus_one.cpp"
#undef __DAV_CUBE__
}  // namespace on_cube

namespace on_vector {
#define __DAV_VEC__
#include "square_plus_one.cpp"
#undef __DAV_VEC__
}  // namespace on_vector

int main(int argument_count, char**) {
    const bool forget_a_flag = argument_count > 1;
    std::vector<float> a(32 * 32, 0.5f), out(32 * 32);

    const ptosim::Outcome outcome =
        ptosim::Launch()
            .array("a", a.data(), a.size())
            .array("out", out.data(), out.size())
            .on_cube([&] { on_cube::square_plus_one(a.data(), out.data(), forget_a_flag); })
            .on_vector([&] { on_vector::square_plus_one(a.data(), out.data(), forget_a_flag); })
            .run();

    const bool right = std::all_of(out.begin(), out.end(), [](float value) { return value == 32 * 0.5f * 0.5f + 1; });
    std::printf("values %s, findings: %d, estimated cycles: %llu\n", right ? "right" : "wrong", outcome.findings,
                static_cast<unsigned long long>(outcome.cycles));
    return right && outcome.clean() ? 0 : 1;
}
