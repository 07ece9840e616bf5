// vcvt. Both registers are cut into lanes of the wider type, and `part` says where in its lane the narrower one lies.
#pragma once

#include "lanewise.hpp"

namespace ptosim::a5 {

struct ConversionLanes {
    int values;  // in a lane: two where one side packs two to a byte
    int from_bytes, to_bytes, width;
    int from_offset, to_offset;

    explicit ConversionLanes(const Step& step)
        : values(is_packed(step.type) || is_packed(step.source_type) ? 2 : 1),
          from_bytes(bits_of(step.source_type) * values / 8),
          to_bytes(bits_of(step.type) * values / 8),
          width(std::max(from_bytes, to_bytes)),
          from_offset(step.variant * from_bytes % width),
          to_offset(step.variant * to_bytes % width) {}

    // The bytes of the result in the lanes whose source is in `set`, and the other way round.
    ByteSet results_of(const ByteSet& set) const { return set.spread(width, from_offset, to_offset, to_bytes); }
    ByteSet sources_of(const ByteSet& set) const { return set.spread(width, to_offset, from_offset, from_bytes); }
};

inline void store_integers(DType type, int64_t* values, uint8_t* to, int count, bool saturating) {
    if (saturating && size_of(type) < 8) {
        const int64_t high = (int64_t{1} << (bits_of(type) - !is_unsigned(type))) - 1;
        for (int i = 0; i < count; ++i) values[i] = std::clamp(values[i], is_unsigned(type) ? 0 : -high - 1, high);
    }
    narrow(type, values, to, count);
}

inline void convert_values(const Step& step, const uint8_t* from, uint8_t* to, int count) {
    using namespace simd;
    const DType source = step.source_type, target = step.type;
    const Rounding rounding = Rounding(step.scalar >> 1);
    const bool saturating = step.scalar & 1;
    int64_t integers[kRegisterBytes];
    alignas(32) float floats[kRegisterBytes];
    if (is_integer(source) && is_integer(target)) {
        widen(source, from, integers, count);
        // Widening has no choice: a negative number becomes an unsigned 0.
        return store_integers(target, integers, to, count, saturating || size_of(source) < size_of(target));
    }
    if (is_integer(source) && size_of(source) >= 4 && (source != DType::I32 || rounding != Rounding::NearestEven)) {
        for (int i = 0; i < count; ++i) {
            store_bits(target, to, i, encode(target, decode(source, load_bits(source, from, i)), rounding));
        }
        return;
    }
    to_f32(source, from, floats, count);
    const auto change_each = [&](auto change) {
        for (int i = 0; i < count; i += kLanes) store(floats + i, change(load<Floats>(floats + i)));
    };
    if (is_integer(target) && !is_packed(target) && size_of(target) < 8) {
        // By way of a saturated int32, so that without saturation +inf wraps to -1.
        change_each([&](Floats x) { return to_int32(round_to_integer(x, rounding)); });
        widen(DType::I32, reinterpret_cast<const uint8_t*>(floats), integers, count);
        return store_integers(target, integers, to, count, saturating);
    }
    if (saturating && size_of(target) == 2) {
        const float largest = decode_float(target, target == DType::F16 ? F16Format::kLargest : BF16Format::kLargest);
        change_each([&](Floats x) { return clamp(x, -largest, largest); });
    }
    from_f32(target, floats, to, count, rounding,
             saturating && size_of(target) != 2 ? Overflow::Saturate : Overflow::Ieee);
}

template <int Bytes>
void copy_strided(uint8_t* to, int to_stride, const uint8_t* from, int from_stride, int count) {
    for (int i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, Bytes);
}

inline void copy_strided(int bytes, uint8_t* to, int to_stride, const uint8_t* from, int from_stride, int count) {
    (bytes == 1   ? copy_strided<1>
     : bytes == 2 ? copy_strided<2>
                  : copy_strided<4>)(to, to_stride, from, from_stride, count);
}

inline void compute_conversion(const Step& step, const ConversionLanes& lanes, const Value& source, Value& result) {
    const int count = kRegisterBytes / lanes.width;
    alignas(32) uint8_t packed[kRegisterBytes];
    if (lanes.from_bytes < lanes.width) {
        copy_strided(lanes.from_bytes, packed, lanes.from_bytes, source.bytes + lanes.from_offset, lanes.width, count);
        convert_values(step, packed, result.bytes, count * lanes.values);
    } else if (lanes.to_bytes < lanes.width) {
        convert_values(step, source.bytes, packed, count * lanes.values);
        copy_strided(lanes.to_bytes, result.bytes + lanes.to_offset, lanes.width, packed, lanes.to_bytes, count);
    } else {
        convert_values(step, source.bytes, result.bytes, count);
    }
    result.garbage = lanes.results_of(source.garbage.lanes_touched(lanes.from_bytes));
}

}  // namespace ptosim::a5
