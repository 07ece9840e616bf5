// The names of the machine's parts.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace ptosim {

enum class Arch : uint8_t { A2A3, A5 };

// A Unified core has every pipe and memory. No device has one: it runs test code that does not say where it belongs.
enum class CoreKind : uint8_t { Cube, Vector, Unified };

// Numbered as the vendor's pipe_t, so that a cast converts.
enum class Pipe : uint8_t { S = 0, V = 1, M = 2, MTE1 = 3, MTE2 = 4, MTE3 = 5, All = 6, FIX = 10 };

enum class Space : uint8_t { UB, L1, L0A, L0B, L0C, Bias, Scaling, ScaleLeft, ScaleRight, GM };

inline constexpr uint32_t kKibibytes[2][10] = {{192, 512, 64, 64, 128, 1, 2, 0, 0, 0},
                                               {256, 512, 64, 64, 256, 4, 4, 4, 4, 0}};

constexpr uint32_t capacity(Arch arch, Space space) {
    return kKibibytes[static_cast<int>(arch)][static_cast<int>(space)] * 1024;
}

// The part of UB that some A2/A3 library instructions overwrite without being asked.
constexpr uint32_t kScratchAddress = 184 * 1024;
constexpr uint32_t kScratchBytes = 8 * 1024;

constexpr uint32_t kRepeatBytes = 256;
constexpr uint32_t kMaxDevices = 64;

}  // namespace ptosim
