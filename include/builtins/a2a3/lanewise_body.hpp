// The one loop over repeats, strides and the mask for all work that is done lane by lane.
#pragma once

#include <bitset>
#include <vector>

#include "../common/transfer.hpp"
#include "formulas.hpp"

namespace ptosim::builtins {
namespace lanewise {

using namespace formulas;

constexpr int kNoSaturationBit = 59;

struct Job {
    Operation operation;
    Located dst, sources[2];
    int source_count;
    uint64_t scalar;  // stands for a second source, in the type of the first
    Rounding rounding;
    bool saturates;
    bool reads_ahead[2];  // a source is read before any repeat writes
    const char* select_bits;
    const CompareMask* compare_mask;
    Patch patch;
    int32_t last_end;  // the patch's end in its last repeat
    Lanes lanes;

    bool reads_dst() const { return operation >= Operation::AddProduct && operation <= Operation::MultiplyAddRelu; }
    bool selects() const { return operation >= Operation::SelectByRegister; }
};

template <typename Visit>
PTOSIM_INLINE void for_each_repeat(const Job& job, Visit visit) {
    const Patch& patch = job.patch;
    for (int64_t i = 0; i < patch.repeats; ++i) {
        visit(patch.first_repeat + i, patch.begin, i == patch.repeats - 1 ? job.last_end : patch.end);
    }
}

// A repeat reads all its sources before it writes. `make(results, a, b, d, repeat, count)` gets lanes side by side.
template <typename Make>
PTOSIM_INLINE void run(const Job& job, Make make) {
    for_each_repeat(job, [&](int64_t repeat, int32_t begin, int32_t end) {
        alignas(64) char buffers[4][kRepeatBytes];
        const char* in[3] = {};
        for (int k = 0; k < job.source_count; ++k) in[k] = job.sources[k].gathered(repeat, begin, end, buffers[k]);
        if (job.reads_dst()) in[2] = job.dst.gathered(repeat, begin, end, buffers[2]);
        const char* results = make(buffers[3], in[0], in[1], in[2], repeat, end - begin);
        job.dst.for_each_part(repeat, begin, end, [&](char* to, int32_t before, int32_t count) {
            __builtin_memmove(to, results + job.dst.bytes(before), job.dst.bytes(count));
        });
    });
}

inline void compute_floats(const Job& job) {
    const DType from = job.sources[0].type, to = job.dst.type;
    alignas(64) float as[kMostLanes] = {}, bs[kMostLanes], ds[kMostLanes] = {};
    std::fill_n(bs, kMostLanes, decode_float(job.operation == Operation::Dequantize ? DType::F16 : from, job.scalar));
    run(job, [&](char* results, const char* a, const char* b, const char* d, int64_t, int32_t count) {
        to_f32(from, a, as, count);
        if (b) to_f32(from, b, bs, count);
        if (d) to_f32(to, d, ds, count);
        apply(job.operation, as, bs, ds, count, to);
        if (job.operation == Operation::Convert && from == to) {
            for (int32_t i = 0; i < count; i += kLanes)
                store(as + i, round_to_integer(load<Floats>(as + i), job.rounding));
        }
        if (to == DType::F32) return reinterpret_cast<char*>(as);
        from_floats(to, as, results, count, job.rounding, job.saturates);
        return results;
    });
}

inline void compute_integers(const Job& job) {
    const DType from = job.sources[0].type;
    int64_t as[kMostLanes], bs[kMostLanes];
    std::fill_n(bs, kMostLanes, decode_integer(from, job.scalar));
    run(job, [&](char* results, const char* a, const char* b, const char*, int64_t, int32_t count) {
        to_integers(from, a, as, count);
        if (b) to_integers(from, b, bs, count);
        apply(job.operation, as, bs, count, from);
        from_integers(job.dst.type, as, results, count, job.rounding, job.saturates && from != job.dst.type);
        return results;
    });
}

inline void copy(const Job& job) {
    uint64_t filled[kRepeatBytes / 8];
    std::fill_n(filled, std::size(filled), repeated(job.scalar, size_of(job.dst.type)));
    run(job, [&](char*, const char* a, const char*, const char*, int64_t, int32_t) {
        return a ? a : reinterpret_cast<const char*>(filled);
    });
}

// The bits that a selection goes by: those of the register for each repeat, or one for each lane of all repeats in UB.
struct Choices {
    const Job& job;
    const char* in_ub;

    explicit Choices(const Job& of) : job(of), in_ub(of.select_bits) {
        if (job.operation != Operation::SelectByAddress) return;
        in_ub = static_cast<const char*>(on_chip(Space::UB, load<uint32_t>(job.compare_mask->bytes)));
    }
    const char* byte(int64_t repeat, int32_t lane) const { return in_ub + (repeat * job.lanes.width + lane) / 8; }
    Range range() const {
        const Patch& patch = job.patch;
        const char* first = byte(patch.first_repeat, patch.begin);
        return Range(first, byte(patch.first_repeat + patch.repeats - 1, job.last_end - 1) + 1 - first);
    }
    bool fit() const { return !in_ub || address_of(range().base) + range().bytes <= capacity(arch(), Space::UB); }
    bool takes_first(int64_t repeat, int32_t lane) const {
        return (in_ub ? *byte(repeat, lane) : job.compare_mask->bytes[lane / 8]) >> lane % 8 & 1;
    }
    bool known(int64_t repeat, int32_t lane) const {
        return in_ub ? is_written(byte(repeat, lane), 1) : job.compare_mask->written[lane / 8];
    }
};

inline void select(const Job& job) {
    const Choices choices(job);
    if (choices.in_ub && !touch(choices.range(), Use::Read)) return;
    const int64_t size = size_of(job.dst.type);
    const char* scalar = reinterpret_cast<const char*>(job.compare_mask->bytes);
    run(job, [&](char* results, const char* a, const char* b, const char*, int64_t repeat, int32_t count) {
        for (int32_t i = 0; i < count; ++i) {
            const char* chosen = choices.takes_first(repeat, job.patch.begin + i) ? a + i * size
                                 : b                                              ? b + i * size
                                                                                  : scalar;
            store_bits(job.dst.type, results, i, load_bits(job.dst.type, chosen, 0));
        }
        return results;
    });
    if (choices.in_ub && is_written(choices.range().base, choices.range().bytes)) return;
    for_each_repeat(job, [&](int64_t repeat, int32_t begin, int32_t end) {
        for (int32_t lane = begin; lane < end; ++lane) {
            if (!choices.known(repeat, lane)) set_written(job.dst.at(repeat, lane), size, false);
        }
    });
}

inline void compute_in_order(const Job& job) {
    const DType from = job.sources[0].type;
    if (job.selects()) return select(job);
    if (job.operation >= Operation::Copy) return copy(job);
    // Where it rounds as asked, an integer may go by way of a float.
    const bool by_floats = !is_integer(job.dst.type) &&
                           (bits_of(from) <= 16 || (from == DType::I32 && job.rounding == Rounding::NearestEven));
    is_integer(from) && !by_floats ? compute_integers(job) : compute_floats(job);
}

// The first block of UB that `counts`, that a repeat reads and that an earlier one writes; or -1. All repeats may work
// on one place.
template <typename Counts>
int64_t first_dependence(const Job& job, const Located& source, Counts counts) {
    const Located& dst = job.dst;
    const Lanes& lanes = job.lanes;
    const int64_t last = lanes.repeats - 1;
    if (last < 1 || dst.at(last, lanes.width - 1) < source.data || source.at(last, lanes.width - 1) < dst.data)
        return -1;
    if (dst.data == source.data && dst.bits == source.bits && dst.block_bytes == source.block_bytes &&
        dst.repeat_bytes == source.repeat_bytes) {
        return -1;
    }
    const char* ub = dst.data - address_of(dst.data);
    std::bitset<capacity(Arch::A2A3, Space::UB) / kBlockBytes> written;
    for (int64_t repeat = 0; repeat <= last; ++repeat) {
        for (const Located* operand : {&source, &dst}) {
            for (int32_t lane = lanes.next(0, true); lane < lanes.width_of(repeat);
                 lane = lanes.next(align_up(lane + 1, operand->block_lanes()), true)) {
                const uint64_t block = (operand->at(repeat, lane) - ub) / kBlockBytes;
                if (block >= written.size()) return -1;
                if (operand == &source && written[block] && counts(ub + block * kBlockBytes)) return block;
                if (operand == &dst) written[block] = true;
            }
        }
    }
    return -1;
}

// Repeats overlap in the pipe, so reads run ahead of writes. How far is not known; here it is all the way.
inline void compute(const Job& given) {
    if (!given.reads_ahead[0] && !given.reads_ahead[1]) return compute_in_order(given);
    Job job = given;
    std::vector<char> copies[2];
    for (int k = 0; k < job.source_count; ++k) {
        Located& source = job.sources[k];
        if (!job.reads_ahead[k]) continue;
        copies[k].assign(source.data, source.data + capacity(Arch::A2A3, Space::UB) - address_of(source.data));
        source.data = copies[k].data();
    }
    compute_in_order(job);
    for (int k = 0; k < job.source_count; ++k) {
        const Located& source = given.sources[k];
        const auto changed = [&](const char* block) {
            return __builtin_memcmp(block, copies[k].data() + (block - source.data), kBlockBytes) != 0;
        };
        const int64_t block = job.reads_ahead[k] ? first_dependence(given, source, changed) : -1;
        if (block < 0) continue;
        warn(Fault::Overlap, "a repeat reads byte %d of UB, which an earlier repeat of the same instruction changes",
             int(block * kBlockBytes));
    }
}

inline void follow_lanes(const Job& job) {
    const Choices choices(job);
    if (job.selects() && !choices.fit()) return;
    for_each_repeat(job, [&](int64_t repeat, int32_t begin, int32_t end) {
        bool sound[2][kRepeatBytes], all = true;
        __builtin_memset(sound, true, sizeof sound);
        for (int k = 0; k < job.source_count; ++k) all &= job.sources[k].check_written(repeat, begin, end, sound[k]);
        if (job.reads_dst()) all &= job.dst.check_written(repeat, begin, end, sound[0]);
        job.dst.for_each_part(repeat, begin, end, [&](char* to, int32_t before, int32_t count) {
            set_written(to, job.dst.bytes(count), true);
            for (int32_t i = before; !all && i < before + count; ++i) {
                const bool good =
                    job.selects() ? sound[!choices.takes_first(repeat, begin + i)][i] : sound[0][i] && sound[1][i];
                if (!good) set_written(to + (i - before) * job.dst.bits / 8, job.dst.bytes(1), false);
            }
        });
    });
}

// Libraries work on pairs of 8-bit elements with these, so each byte is followed on its own.
inline void follow(const Job& given) {
    const Operation operation = given.operation;
    if (operation != Operation::And && operation != Operation::Or && operation != Operation::Not &&
        operation != Operation::Copy)
        return follow_lanes(given);
    Job job = given;
    const int32_t size = job.dst.bits / 8;
    job.dst.bits = job.sources[0].bits = job.sources[1].bits = 8;
    job.patch.begin *= size, job.patch.end *= size, job.last_end *= size;
    follow_lanes(job);
}

constexpr Work work_of(Operation operation, int source_count) {
    switch (operation) {
        case Operation::Div:
            return Work::Divide;
        case Operation::Exp:
            return Work::Exp;
        case Operation::Log:
            return Work::Log;
        case Operation::Sqrt:
        case Operation::Rsqrt:
            return Work::Sqrt;
        case Operation::Convert:
        case Operation::Dequantize:
            return Work::Convert;
        default:
            return source_count < 2 ? Work::WithScalar : operation == Operation::Mul ? Work::Multiply : Work::Add;
    }
}

// Each patch of lanes is one step of the call, so that every operand is one range and only touched bytes are declared.
inline void issue(Job& job, const Lanes& lanes) {
    job.lanes = lanes;
    int32_t block = job.dst.has_gaps() ? job.dst.block_lanes() : 0, other_block = block;
    bool dense = !block && job.dst.repeat_bytes == job.dst.bytes(lanes.width);
    for (int k = 0; k < job.source_count; ++k) {
        const Located& source = job.sources[k];
        if (source.has_gaps()) block = source.block_lanes();
        dense &= !source.has_gaps() && source.repeat_bytes == source.bytes(lanes.width);
        job.reads_ahead[k] = address_of(source.data) % kBlockBytes == 0 &&
                             first_dependence(job, source, [](const char*) { return true; }) >= 0;
    }
    job.saturates = !bits_at(get_ctrl(), kNoSaturationBit, 1);
    bool first = true;
    const auto step = [&](const Patch& patch, int32_t last_end) {
        job.patch = patch;
        job.last_end = last_end;
        const auto range = [&](const Located& operand) {
            if (last_end == patch.end) return operand.range(patch);
            return Range(operand.data, operand.bytes((patch.repeats - 1) * lanes.width + last_end));
        };
        Instruction instruction(Pipe::V);
        for (int k = 0; k < job.source_count; ++k) instruction.reads(range(job.sources[k]), Flow::All, Alias::Any);
        if (job.reads_dst()) instruction.reads(range(job.dst), Flow::All, Alias::Any);
        instruction.writes(range(job.dst))
            .costs(work_of(job.operation, job.source_count), first ? lanes.repeats : 1, first);
        instruction.in_repeats().follows<follow>(job).issue<compute>(job);
        first = false;
    };
    if (dense && lanes.last_width < lanes.width && lanes.repeats > 0)
        return step({0, lanes.repeats, 0, lanes.width}, lanes.last_width);
    for_each_patch(lanes, block, [&](const Patch& patch) {
        // A conversion's two sides have blocks of different lanes.
        const int32_t piece = other_block && other_block != block ? std::min(block, other_block) : kMostLanes;
        for (int32_t begin = patch.begin, end; begin < patch.end; begin = end) {
            end = std::min<int32_t>(patch.end, align_up(begin + 1, piece));
            step({patch.first_repeat, patch.repeats, begin, end}, end);
        }
    });
}

inline bool agree(Operation operation, DType dst, DType source) {
    const bool converts = operation == Operation::Convert || operation == Operation::Dequantize ||
                          operation == Operation::AddRelu || operation == Operation::SubRelu;
    if (dst == source || converts || (operation == Operation::AddProduct && dst == DType::F32)) return true;
    fault(Fault::Unsupported, "the device has no form of this built-in for both %s and %s", name_of(dst),
          name_of(source));
    return false;
}

}  // namespace lanewise

PTOSIM_BODY void issue_binary(Operation operation, DTypeSet types, int64_t repeats, const Strided& dst,
                              const Strided& a, const Strided& b) {
    using namespace lanewise;
    const DType type = a.pointer.type;
    const bool b_is_bits = operation == Operation::SelectOrScalar;
    if (!takes(types, type) || !agree(operation, dst.pointer.type, type)) return;
    if (!b_is_bits && !agree(Operation::Add, type, b.pointer.type)) return;
    const Lanes lanes = Lanes::masked(repeats, std::max(bits_of(type), bits_of(dst.pointer.type)));
    Job job{};
    job.operation = operation;
    job.dst = {dst, lanes, 8, 8};
    job.sources[job.source_count++] = {a, lanes, 8, 8};
    if (b_is_bits) {
        job.select_bits = locate(Space::UB, b.pointer, kBlockBytes);
    } else {
        job.sources[job.source_count++] = {b, lanes, 8, 8};
    }
    job.rounding = Rounding::NearestEven;
    if (job.selects()) job.compare_mask = &core_local<CompareMask>();
    issue(job, lanes);
}

PTOSIM_BODY void issue_unary(Operation operation, DTypeSet types, int64_t repeats, const Strided& dst, const Strided& a,
                             Scalar scalar, Rounding rounding) {
    using namespace lanewise;
    const DType type = a.pointer.type;
    if (!takes(types, type) || !agree(operation, dst.pointer.type, type)) return;
    const Lanes lanes = Lanes::masked(repeats, std::max(bits_of(type), bits_of(dst.pointer.type)));
    Job job{};
    job.operation = operation;
    job.dst = {dst, lanes, 16, 12};
    if (operation != Operation::Fill) job.sources[job.source_count++] = {a, lanes, 16, 12};
    job.scalar = operation == Operation::Dequantize ? core_local<VectorSettings>().dequantize_scale : scalar.as(type);
    job.rounding = rounding;
    issue(job, lanes);
}

PTOSIM_BODY void issue_vector_copy(int64_t repeats, const Strided& dst, const Strided& a) {
    const VectorMask& mask = core_local<VectorMask>();
    if (!mask.counts) return issue_unary(Operation::Copy, kAnyWords, repeats, dst, a);
    if (!takes(kAnyWords, a.pointer.type)) return;
    const Lanes lanes = Lanes::all(field(repeats, 8, "repeat count"), 0);
    const Located to(dst, lanes, 16, 12), from(a, lanes, 16, 12);
    const int64_t bytes = from.bytes(field(mask.low(), 32, "mask's element count"));
    const int64_t blocks = to.has_gaps() || from.has_gaps() ? bytes / kBlockBytes : 0,
                  rest = bytes - blocks * kBlockBytes;
    const Transfer::Loop rows{lanes.repeats, to.repeat_bytes, from.repeat_bytes};
    if (blocks)
        issue_transfer({Pipe::V, to.data, from.data, kBlockBytes, {{blocks, to.block_bytes, from.block_bytes}, rows}});
    if (rest)
        issue_transfer(
            {Pipe::V, to.data + blocks * to.block_bytes, from.data + blocks * from.block_bytes, rest, {rows}});
}

}  // namespace ptosim::builtins
