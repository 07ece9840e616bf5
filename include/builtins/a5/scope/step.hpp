// A recorded built-in, and the value that it makes when it is replayed.
#pragma once

#include <cstring>
#include <utility>

#include "../../../../sim/composite.hpp"
#include "../../../pto/numerics/convert.hpp"
#include "../modes.hpp"
#include "../registers.hpp"
#include "byte_set.hpp"

namespace ptosim::a5 {

// A value has the number of the step that makes it.
constexpr uint32_t kUndefined = 0, kAbsent = 1, kFirstStep = 2;
constexpr int64_t kUbBytes = capacity(Arch::A5, Space::UB);
constexpr int kBlock = 32;

struct Step {
    Site site;
    Op op;
    DType type, source_type;
    uint8_t variant;
    bool is_second;
    bool ends_stream;  // an unaligned store that no other store or flush follows
    uint32_t a, b, c, mask;
    uint32_t merged;  // what inactive lanes keep
    uint64_t scalar;
    int64_t address;  // in UB

    int width() const { return size_of(type); }
    template <typename Visit>
    void for_each_source(Visit&& visit) const {
        for (const uint32_t source : {a, b, c, mask, merged}) {
            if (source >= kFirstStep) visit(source);
        }
    }
};

constexpr bool is_between(Op op, Op first, Op last) { return first <= op && op <= last; }
constexpr bool is_load(Op op) { return is_between(op, Op::Load, Op::LoadBlocks); }
constexpr bool is_store(Op op) { return is_between(op, Op::Store, Op::StoreBlocks); }

struct Value {
    alignas(32) uint8_t bytes[kRegisterBytes];
    ByteSet garbage;  // bytes that come from never-written ones

    template <typename T>
    T at(int lane) const {
        return simd::load<T>(bytes + lane * sizeof(T));
    }
    uint64_t bits_at(int width, int lane) const { return load_bits(raw_type(8 * width), bytes, lane); }
    void clear() { std::memset(bytes, 0, sizeof bytes); }

    void fill(int width, uint64_t bits) {
        for (int filled = width; filled < 8; filled *= 2)
            bits = (bits & ByteSet::ones(8 * filled)) | bits << 8 * filled;
        for (int byte = 0; byte < kRegisterBytes; byte += 8) simd::store(bytes + byte, bits);
    }

    // A predicate holds 0 or 1 in each byte.
    ByteSet as_predicate() const {
        ByteSet set;
        for (int group = 0; group < kRegisterBytes / 8; ++group) {
            set.add_lane(8 * group, (at<uint64_t>(group) & 0x0101010101010101) * 0x0102040810204080 >> 56);
        }
        return set;
    }
    void set_predicate(const ByteSet& set) {
        for (int byte = 0; byte < kRegisterBytes; byte += 8) simd::store(bytes + byte, one_a_byte(set.lane(byte, 8)));
    }

    // Outside `kept` it takes the bytes of `other`.
    void keep_only(const ByteSet& kept, const Value& other) {
        if (!(~kept).any()) return;
        for (int group = 0; group < kRegisterBytes / 8; ++group) {
            const uint64_t own = one_a_byte(kept.lane(8 * group, 8)) * 0xff;
            simd::store(bytes + 8 * group, (at<uint64_t>(group) & own) | (other.at<uint64_t>(group) & ~own));
        }
        garbage = (garbage & kept) | (other.garbage & ~kept);
    }

  private:
    static uint64_t one_a_byte(uint64_t bits) {
        return ((bits * 0x0101010101010101 & 0x8040201008040201) + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101;
    }
};

}  // namespace ptosim::a5
