// Comparisons, which ignore the mask but for its count, and moves of the compare mask register.
#pragma once

#include "lanes.hpp"

namespace ptosim::builtins {
namespace comparison {

struct Job {
    Comparison how;
    char* dst;  // null for the register
    CompareMask* compare_mask;
    Located sources[2];
    int source_count;
    uint64_t scalar;
    Lanes lanes;
};

inline bool holds(Comparison how, double a, double b) {
    const bool answers[] = {a == b, a != b, a<b, a <= b, a> b, a >= b};
    return answers[int(how)];
}

// Writtenness is kept by the byte. One counts as written if any of its lanes is, since a row may end inside it.
template <typename Mark>
void for_each_byte(const Job& job, int64_t repeat, Mark mark) {
    bool sound[kMostLanes];
    std::fill_n(sound, kMostLanes, true);
    for (int k = 0; k < job.source_count; ++k) job.sources[k].check_written(repeat, 0, job.lanes.width, sound);
    for (int32_t byte = 0; byte < job.lanes.width / 8; ++byte) mark(byte, simd::load<uint64_t>(sound + 8 * byte) != 0);
}

inline void compare(const Job& job) {
    const int32_t width = job.lanes.width;
    const DType type = job.sources[0].type;
    const auto value = [&](uint64_t bits) {
        return type == DType::I32 ? double(int32_t(bits)) : decode_float(type, bits);
    };
    for (int64_t repeat = 0; repeat < job.lanes.repeats; ++repeat) {
        char buffers[2][kRepeatBytes];
        uint8_t bits[kMostLanes / 8] = {};
        const char* a = job.sources[0].gathered(repeat, 0, width, buffers[0]);
        const char* b = job.source_count > 1 ? job.sources[1].gathered(repeat, 0, width, buffers[1]) : nullptr;
        for (int32_t i = 0; i < width; ++i) {
            bits[i / 8] |= holds(job.how, value(load_bits(type, a, i)), value(b ? load_bits(type, b, i) : job.scalar))
                           << i % 8;
        }
        char* to = job.dst ? job.dst + repeat * width / 8 : reinterpret_cast<char*>(job.compare_mask->bytes);
        for_each_byte(job, repeat, [&](int32_t byte, bool sound) {
            if (!job.dst) job.compare_mask->written[byte] = sound;
            if (job.dst && !sound) set_written(to + byte, 1, false);
        });
        __builtin_memcpy(to, bits, width / 8);
    }
}

// A comparison has no mask, so a short row's last repeat runs on into whatever comes next, which nobody looks at. Only
// the first block of that repeat is sure to matter.
inline void declare_needed_reads(Instruction& instruction, const Located& source, Lanes lanes) {
    const char* end = source.at(lanes.repeats - 1, lanes.width - 1);
    if (address_of(source.data) + (end - source.data) < capacity(arch(), Space::UB))
        lanes.last_width = source.block_lanes();
    declare_reads(instruction, source, lanes, Flow::None);
}

struct Move {
    char* place;
    CompareMask* mask;
};

inline void load_register(const Move& move) {
    __builtin_memcpy(move.mask->bytes, move.place, sizeof move.mask->bytes);
    for (size_t i = 0; i < sizeof move.mask->bytes; ++i) move.mask->written[i] = is_written(move.place + i, 1);
}

inline void store_register(const Move& move) {
    __builtin_memcpy(move.place, move.mask->bytes, sizeof move.mask->bytes);
    for (size_t i = 0; i < sizeof move.mask->bytes; ++i) set_written(move.place + i, 1, move.mask->written[i]);
}

}  // namespace comparison

PTOSIM_BODY void issue_comparison(Comparison how, const Pointer* dst, int64_t repeats, const Strided& a,
                                  const Strided* b, const Scalar* scalar) {
    using namespace comparison;
    const DType type = a.pointer.type;
    if (!takes(kFloats | (how == Comparison::eq ? dtype_set<int32_t> : 0), type)) return;
    if (b && !takes(DTypeSet{1} << int(type), b->pointer.type)) return;
    const Lanes masked = Lanes::masked(repeats, bits_of(type)), lanes = Lanes::all(masked.repeats, masked.width);
    if (lanes.repeats == 0) return;
    Job job{how,
            dst ? locate(Space::UB, *dst, kBlockBytes) : nullptr,
            &core_local<CompareMask>(),
            {},
            b ? 2 : 1,
            scalar ? scalar->as(type) : 0,
            lanes};
    job.sources[0] = b ? Located(a, lanes, 8, 8) : Located(a, lanes, 16, 12);
    if (b) job.sources[1] = {*b, lanes, 8, 8};
    Instruction instruction(Pipe::V);
    for (int k = 0; k < job.source_count; ++k) {
        dst ? declare_needed_reads(instruction, job.sources[k], lanes)
            : declare_reads(instruction, job.sources[k], masked, Flow::None);
    }
    if (dst) instruction.writes(Range(job.dst, lanes.repeats * lanes.width / 8));
    instruction.in_repeats().costs(Work::Add, lanes.repeats).issue<compare>(job);
}

PTOSIM_BODY void issue_compare_mask_move(Pointer place, bool loads) {
    using namespace comparison;
    const Move move{locate(Space::UB, place, kBlockBytes), &core_local<CompareMask>()};
    const Range bytes(move.place, sizeof move.mask->bytes);
    Instruction instruction(Pipe::V);
    loads ? instruction.reads(bytes, Flow::None).issue<load_register>(move)
          : instruction.fills(bytes).issue<store_register>(move);
}

}  // namespace ptosim::builtins
