// A set of the 256 bytes of a register.
#pragma once

#include <algorithm>
#include <cstdint>

namespace ptosim::a5 {

constexpr int kRegisterBytes = 256;

struct ByteSet {
    uint64_t words[4] = {};

    template <typename Word>
    static ByteSet of_words(Word word) {
        return {{word(0), word(1), word(2), word(3)}};
    }
    static ByteSet first(int64_t count) {
        return of_words([=](int i) {
            const int64_t rest = std::max<int64_t>(count - 64 * i, 0);
            return rest >= 64 ? ~uint64_t{0} : (uint64_t{1} << rest) - 1;
        });
    }
    static ByteSet all() { return first(kRegisterBytes); }

    bool has(int byte) const { return words[byte >> 6] >> (byte & 63) & 1; }
    bool any() const { return words[0] | words[1] | words[2] | words[3]; }
    bool operator==(const ByteSet& other) const { return !((*this & ~other) | (other & ~*this)).any(); }

    // The bytes of one lane, which lie in one word.
    uint64_t lane(int byte, int width) const { return words[byte >> 6] >> (byte & 63) & ones(width); }
    void add_lane(int byte, uint64_t bits) { words[byte >> 6] |= bits << (byte & 63); }

    ByteSet operator~() const {
        return of_words([&](int i) { return ~words[i]; });
    }
    ByteSet operator&(const ByteSet& other) const {
        return of_words([&](int i) { return words[i] & other.words[i]; });
    }
    ByteSet operator|(const ByteSet& other) const {
        return of_words([&](int i) { return words[i] | other.words[i]; });
    }
    ByteSet& operator|=(const ByteSet& other) { return *this = *this | other; }

    // Of each lane of `width` bytes that has its byte `from`, the `count` bytes from its byte `to` on.
    ByteSet spread(int width, int from, int to, int count) const {
        return of_words([&](int i) { return (words[i] >> from & lane_starts(width)) * ones(count) << to; });
    }
    // The lanes that a predicate makes active.
    ByteSet lanes_led(int width) const { return spread(width, 0, 0, width); }
    ByteSet lanes_touched(int width) const {
        ByteSet folded = *this;
        for (int distance = 1; distance < width; distance *= 2) {
            folded |= of_words([&](int i) { return folded.words[i] >> distance; });
        }
        return folded.lanes_led(width);
    }

    // visit(begin, end) for each unbroken run.
    template <typename Visit>
    void for_each_run(Visit&& visit) const {
        for (int begin = find(0, true); begin < kRegisterBytes;) {
            const int end = find(begin, false);
            visit(begin, end);
            begin = find(end, true);
        }
    }

    // For widths of up to 32.
    static constexpr uint64_t ones(int width) { return (uint64_t{1} << width) - 1; }

  private:
    static uint64_t lane_starts(int width) {
        static constexpr uint64_t kStarts[] = {~uint64_t{0},       0x5555555555555555, 0x1111111111111111,
                                               0x0101010101010101, 0x0001000100010001, 0x0000000100000001};
        return kStarts[__builtin_ctz(width)];
    }

    int find(int byte, bool value) const {
        for (; byte < kRegisterBytes; byte = (byte | 63) + 1) {
            const uint64_t rest = (value ? words[byte >> 6] : ~words[byte >> 6]) >> (byte & 63);
            if (rest) return byte + __builtin_ctzll(rest);
        }
        return kRegisterBytes;
    }
};

}  // namespace ptosim::a5
