// Sorting and merging of records, largest first with ties in their given order, and histograms.
#pragma once

#include "steps.hpp"

namespace ptosim::vec::sorting {

inline constexpr int32_t kGroup = 32, kRecordBytes = 8;

inline void sort_groups(const Indexed& request) {
    const Grid& src = request.src;
    for (int32_t row = 0; row < src.rows; ++row) {
        for (int32_t first = 0; first < src.cols; first += kGroup) {
            const int32_t count = smaller(kGroup, src.cols - first);
            int64_t keys[kGroup];
            uint64_t records[kGroup];
            for (int32_t i = 0; i < count; ++i) {
                const uint64_t value = bits_at(src, row, first + i);
                const int64_t key = order_key(src.dtype, value);
                int32_t place = i;
                for (; place > 0 && keys[place - 1] < key; --place) {
                    keys[place] = keys[place - 1];
                    records[place] = records[place - 1];
                }
                keys[place] = key;
                records[place] = value | bits_at(request.indices, row, first + i) << 32;
            }
            __builtin_memcpy(request.dst.at(row) + first * kRecordBytes, records, size_t(count * kRecordBytes));
        }
    }
}

inline void follow_groups(const Indexed& request) {
    const Grid& src = request.src;
    for (int32_t row = 0; row < src.rows; ++row) {
        for (int32_t first = 0; first < src.cols; first += kGroup) {
            const auto count = size_t(smaller(kGroup, src.cols - first));
            const bool sound = is_written(src.at(row, first), count * size_t(src.element_bytes())) &&
                               is_written(request.indices.at(row, first), 4 * count);
            set_written(request.dst.at(row) + first * kRecordBytes, count * kRecordBytes, sound);
        }
    }
}

inline int32_t records_in(const Grid& list) { return larger(list.cols, 0) * list.element_bytes() / kRecordBytes; }

inline void merge_lists(const Merge& request) {
    int32_t taken[4] = {};
    const auto head = [&](int k) { return request.lists[k].data + taken[k] * kRecordBytes; };
    const auto key = [&](int k) { return order_key(request.tmp.dtype, load_bits(request.tmp.dtype, head(k), 0)); };
    for (uint8_t* to = request.tmp.data;; to += kRecordBytes) {
        int best = -1;
        for (int k = 0; k < 4; ++k) {
            if (taken[k] < records_in(request.lists[k]) && (best < 0 || key(k) > key(best))) best = k;
        }
        if (best < 0) break;
        __builtin_memmove(to, head(best), kRecordBytes);
        if (++taken[best] == records_in(request.lists[best]) && request.taken) break;
    }
    for (int k = 0; request.taken && k < 4; ++k) request.taken[k] = uint16_t(taken[k]);
}

inline void copy_merged(const Merge& request) { copy_rows(request.dst, request.tmp); }

inline void merge_blocks(const BlockMerge& request) {
    const int32_t length = request.block_length;
    for (int32_t first = 0; first < request.src.cols; first += 4 * length) {
        Merge merge{{}, request.dst.part(0, first, 1, 4 * length), {}, nullptr};
        for (int k = 0; k < 4; ++k) merge.lists[k] = request.src.part(0, first + k * length, 1, length);
        merge_lists(merge);
    }
}

inline void follow_blocks(const BlockMerge& request) {
    const auto bytes = size_t(4 * request.block_length * request.src.element_bytes());
    for (int32_t first = 0; first < request.src.cols; first += 4 * request.block_length) {
        set_written(request.dst.at(0, first), bytes, is_written(request.src.at(0, first), bytes));
    }
}

inline void count_bytes(const Histogram& request) {
    const Grid& src = request.src;
    const int higher_bytes = src.element_bytes() - 1 - request.byte;
    for (int32_t row = 0; row < src.rows; ++row) {
        uint64_t prefix = 0;
        for (int k = 0; k < higher_bytes; ++k) {
            prefix = prefix << 8 | bits_at(request.prefix, src.dtype == DType::U16 ? row : k);
        }
        uint32_t counts[256] = {};
        for (int32_t col = 0; col < src.cols; ++col) {
            const uint64_t value = bits_at(src, row, col) >> 8 * request.byte;
            if (value >> 8 == prefix) ++counts[value & 0xff];
        }
        for (int value = 1; value < 256; ++value) counts[value] += counts[value - 1];
        __builtin_memcpy(request.dst.at(row), counts, sizeof counts);
    }
}

}  // namespace ptosim::vec::sorting

namespace ptosim::vec {

PTOSIM_BODY void issue_sort(const Indexed& given) {
    using namespace sorting;
    Indexed request = given;
    Grid& src = request.src;
    const bool pads = !request.tmp.empty() && src.cols % kGroup != 0;
    src = src.shaped(request.dst.rows, pads ? src.cols : src.cols - src.cols % kGroup);
    if (has_no_work(src)) return;
    request.dst.cols = src.cols * kRecordBytes / src.element_bytes();
    const bool shared_indices = request.indices.rows == 1;
    Instruction step(Pipe::V);
    step.reads(src, Flow::Row, Alias::Never)
        .reads(request.indices.shaped(shared_indices ? 1 : src.rows, src.cols), Flow::All, Alias::Never)
        .writes(request.dst);
    if (shared_indices) request.indices.stride = 0;
    // A ragged row is padded in tmp: the whole row if it has at most 255 groups, or else its last group.
    if (pads) {
        borrow(
            step, request.tmp,
            (src.cols * (on_a2a3() ? 1 : src.element_bytes()) <= 255 * kGroup ? round_up(src.cols, kGroup) : kGroup) *
                src.element_bytes());
    }
    step.costs(Work::Reduce, int64_t{src.rows} * ceil_div(src.cols, kGroup), src.rows).has_inner_barrier(on_a2a3());
    step.follows<follow_groups>(request).issue<sort_groups>(request);
}

PTOSIM_BODY void issue_block_merge(const BlockMerge& given) {
    using namespace sorting;
    if (given.block_length <= 0 || given.block_length > (1 << 20)) {
        return fault(Fault::InvalidArgument, "%d is no block length", given.block_length);
    }
    BlockMerge request = given;
    request.src.cols -= request.src.cols % (4 * request.block_length);
    if (has_no_work(request.src)) return;
    Instruction(Pipe::V)
        .reads(request.src, Flow::All, Alias::Never)
        .writes(request.dst.flat(request.src.cols))
        .costs(Work::Merge, records_in(request.src))
        .follows<follow_blocks>(request)
        .issue<merge_blocks>(request);
}

PTOSIM_BODY void issue_merge(const Merge& request) {
    using namespace sorting;
    Instruction step(Pipe::V);
    int32_t merged = 0;
    for (const Grid& list : request.lists) {
        const int32_t cols = records_in(list) * kRecordBytes / list.element_bytes();
        if (cols > 0) step.reads(list.flat(cols), Flow::All, Alias::Never);
        merged += cols;
    }
    step.writes(request.tmp.flat(merged))
        .costs(Work::Merge, records_in(request.tmp.flat(merged)))
        .issue<merge_lists>(request);
    if (request.taken) hand_over(Pipe::V, Pipe::S);
    if (on_a2a3()) barrier(Pipe::V);
    Instruction(Pipe::V).reads(request.tmp.flat(request.dst.cols)).writes(request.dst).issue<copy_merged>(request);
}

PTOSIM_BODY void issue_histogram(const Histogram& given) {
    const Grid& src = given.src;
    if (has_no_work(src)) return;
    Histogram request = given;
    request.dst = given.dst.shaped(src.rows, 256).strided(256);
    const int higher_bytes = src.element_bytes() - 1 - request.byte;
    Instruction step(Pipe::V);
    step.reads(src, Flow::Row, Alias::Never).writes(request.dst).costs(Work::Reduce, src.repeats());
    if (higher_bytes > 0) {
        step.reads(request.prefix.shaped(src.dtype == DType::U16 ? src.rows : higher_bytes, 1),
                   src.dtype == DType::U16 ? Flow::Row : Flow::All);
    }
    step.issue<sorting::count_bytes>(request);
}

}  // namespace ptosim::vec
