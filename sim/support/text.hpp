// Formatting, and the names of the machine's parts as reports spell them.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <string>

#include "../hardware.hpp"

namespace ptosim::machine {

inline std::string format_list(const char* pattern, va_list values) {
    va_list again;
    va_copy(again, values);
    const int length = vsnprintf(nullptr, 0, pattern, again);
    va_end(again);
    std::string text(length > 0 ? length : 0, '\0');
    vsnprintf(text.data(), text.size() + 1, pattern, values);
    return text;
}

// Being cold, it moves the code that words a finding out of the way of the check that calls it.
__attribute__((cold, format(printf, 1, 2))) inline std::string formatted(const char* pattern, ...) {
    va_list values;
    va_start(values, pattern);
    std::string text = format_list(pattern, values);
    va_end(values);
    return text;
}

// A core's place in its block.
enum class Seat : uint8_t { Cube, Vector0, Vector1, Unified };

inline const char* label(Seat seat) {
    constexpr const char* kNames[] = {"cube", "vector0", "vector1", "unified"};
    return kNames[static_cast<int>(seat)];
}

inline const char* label(CoreKind kind) {
    constexpr const char* kNames[] = {"cube", "vector", "unified"};
    return kNames[static_cast<int>(kind)];
}

inline const char* label(Pipe pipe) {
    constexpr const char* kNames[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "ALL"};
    return pipe == Pipe::FIX ? "FIX" : pipe <= Pipe::All ? kNames[static_cast<int>(pipe)] : "?";
}

inline const char* label(Space space) {
    constexpr const char* kNames[] = {"UB",   "L1",      "L0A",       "L0B",        "L0C",
                                      "Bias", "Scaling", "ScaleLeft", "ScaleRight", "GM"};
    return kNames[static_cast<int>(space)];
}

}  // namespace ptosim::machine
