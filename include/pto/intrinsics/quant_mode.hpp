// What the fixpipe does to accumulators. The numbers are the device's, since libraries pack them into words.
#pragma once

// A leading V means a scale for each column. 12 and 13 are shifts on A2/A3, and FP8 on A5.
enum QuantMode_t {
    NoQuant = 0,
    F322F16 = 1,
    VQF322HIF8_PRE = 2,
    QF322HIF8_PRE = 3,
    VREQ8 = 8,
    REQ8 = 9,
    VDEQF16 = 10,
    DEQF16 = 11,
    VSHIFTS322S16 = 12,
    SHIFTS322S16 = 13,
    VQF322FP8_PRE = 12,
    QF322FP8_PRE = 13,
    VQF322F32_PRE = 14,
    QF322F32_PRE = 15,
    F322BF16 = 16,
    VQF322B8_PRE = 23,
    QF322B8_PRE = 24,
    VQF322F16_PRE = 31,
    QF322F16_PRE = 32,
    VQF322BF16_PRE = 33,
    QF322BF16_PRE = 34,
    VQS322BF16_PRE = 35,
    QS322BF16_PRE = 36,
};

namespace ptosim {

constexpr bool has_scale(int mode) { return mode != NoQuant && mode != F322F16 && mode != F322BF16; }
// Each such mode comes just before its form with one scale.
constexpr bool has_column_scales(int mode) { return has_scale(mode) && mode % 2 == (mode > F322BF16); }

}  // namespace ptosim
