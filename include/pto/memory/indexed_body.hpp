// MGATHER and MSCATTER. A2/A3 reads the indices on the scalar unit and moves rows by DMA; A5 does both on V.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "../../../sim/composite.hpp"
#include "../numerics/convert.hpp"
#include "entry_points.hpp"
#include "windows.hpp"

namespace ptosim {
namespace indexed {

using pto::ScatterAtomicOp;
using pto::ScatterOOB;

constexpr int64_t kNowhere = -1;

struct Job {
    TileDesc tile;
    ViewDesc table;
    Matrix indices;
    Indexing how;
    bool scatters;
    bool on_scalar_unit = false;  // whose sums are not atomic

    bool overwrites() const { return scatters && how.combine == ScatterAtomicOp::None; }
    bool boxed_table() const { return table.layout == pto::Layout::NZ; }
    int64_t table_cols() const { return table.shape[4] * (boxed_table() ? table.shape[0] * table.shape[1] : 1); }
    int64_t table_rows() const {
        return table.shape[2] * table.shape[3] * (boxed_table() ? 1 : table.shape[0] * table.shape[1]);
    }

    int64_t resolve(uint32_t index) const {
        const int64_t limit = table_rows() * (how.by_rows ? 1 : table_cols());
        if (index < limit || how.outside == ScatterOOB::Undefined) return index;
        if (how.outside == ScatterOOB::Skip || limit <= 0) return kNowhere;
        return how.outside == ScatterOOB::Clamp ? limit - 1 : index % limit;
    }

    // The table's row or element at a resolved index.
    Matrix entry(int64_t index) const {
        const int32_t bits = tile.element_bits, length = how.by_rows ? tile.cols : 1;
        const int64_t *shape = table.shape, *stride = table.stride;
        if (!boxed_table())
            return rows_at(advanced(table.data, index * (how.by_rows ? stride[3] : 1), bits), 1, length, length, bits);
        const int64_t row = how.by_rows ? index : index / table_cols(), col = how.by_rows ? 0 : index % table_cols();
        const int64_t strip = col / shape[4];
        void* start = advanced(table.data,
                               strip / shape[1] * stride[0] + strip % shape[1] * stride[1] + row / 16 * stride[2] +
                                   row % 16 * stride[3] + col % shape[4] * stride[4],
                               bits);
        return how.by_rows ? matrix_at(start, Order::NZ, 1, length, stride[1] / shape[4], bits)
                           : rows_at(start, 1, 1, 1, bits);
    }
};

inline bool holds_values(const Matrix& part) {
    for (int32_t c = 0; c < part.cols; ++c) {
        if (!is_written(advanced(part.data, part.offset(0, c), part.element_bits), part.element_bits / 8)) return false;
    }
    return true;
}

// Calls `visit(part_of_tile, resolved_index)` for each row or element, until it returns false.
template <typename Visit>
bool all_parts(const Job& job, Visit visit) {
    const bool by_rows = job.how.by_rows;
    for (int32_t r = 0; r < job.tile.rows; ++r) {
        for (int32_t c = 0; c < (by_rows ? 1 : job.tile.cols); ++c) {
            const uint32_t index = load_bits(DType::U32, job.indices.data, by_rows ? r : job.indices.offset(r, c));
            if (!visit(job.tile.window(r, c, 1, by_rows ? job.tile.cols : 1), job.resolve(index))) return false;
        }
    }
    return true;
}

// False if it stopped at an index that is out of bounds.
inline bool run(const Job& job) {
    const bool overwrites = job.overwrites();
    const Use use = !job.scatters ? Use::Read : overwrites || job.on_scalar_unit ? Use::Write : Use::AtomicWrite;
    bool reported = false;
    return all_parts(job, [&](const Matrix& part, int64_t index) {
        if (index == kNowhere) {
            if (!job.scatters) fill_window(part, 0);
            return true;
        }
        const Matrix entry = job.entry(index);
        const bool stores_run = overwrites && part.order == Order::ND && entry.order == Order::ND;
        const void* stored = stores_run ? advanced(part.data, part.offset(0, 0), part.element_bits) : nullptr;
        if (!touch(memory_range(entry), use, stored)) return false;
        if (!job.scatters) return copy_window(part, entry), true;
        if (!reported && !holds_values(part)) {
            fault(Fault::Uninitialized, "row %d of the tile holds elements that were never written", part.first_row);
            reported = true;
        }
        combine_window(entry, part, job.tile.dtype, job.how.combine);
        return true;
    });
}

// After a scatter, a part differs from its place only if a later part went there too.
inline void check_no_part_is_lost(const Job& job) {
    all_parts(job, [&](const Matrix& part, int64_t index) {
        if (index == kNowhere) return true;
        const Matrix entry = job.entry(index);
        for (int32_t c = 0; c < part.cols; ++c) {
            const auto bits = [&](const Matrix& of) { return load_bits(job.tile.dtype, of.data, of.offset(0, c)); };
            if (bits(part) == bits(entry)) continue;
            warn(Fault::Race, "index %lld gets different values, and with ScatterConflict::Default any of them may win",
                 static_cast<long long>(index));
            return false;
        }
        return true;
    });
}

// A5's library gives the elements to 1,024 threads, and pays as a kernel's own threads would. To let the last of equal
// indices win, it gives them the table's places instead, and each looks through all the indices.
inline void run_on_threads(const Job& job) {
    constexpr double kEndlessSearch = 0x1p32;  // a third of a second
    const bool by_rows = job.how.by_rows, overwrites = job.overwrites();
    const bool searches = overwrites && job.how.winner == pto::ScatterConflict::Last;
    if (run(job) && overwrites && !searches && checks_are_on()) check_no_part_is_lost(job);

    const int64_t elements = int64_t{job.tile.rows} * job.tile.cols, indices = by_rows ? job.tile.rows : elements;
    const double places = job.table_rows() * (by_rows ? 1 : job.table_cols()), search = searches * places * indices;
    if (search >= kEndlessSearch) {
        device_limit(false,
                     "A5 looks through the %lld indices for each of the table's %.0f places; pass a smaller view, or "
                     "ScatterConflict::Default",
                     static_cast<long long>(indices), places);
    }
    const machine::Costs& cost = costs();
    const int64_t sectors = indices * (by_rows ? (int64_t{job.tile.cols} * job.tile.element_bits + 255) / 256 : 1);
    const int64_t atomics = job.scatters && !overwrites ? elements : 0;
    const double issuing = ((elements + 31) / 32 * 3 + search / 32) * cost.warp_access + atomics * cost.thread_atomic;
    const double latency = job.scatters ? 0 : (elements + 1023) / 1024 * cost.gm_latency;
    spend(std::ceil(cost.threads_fixed + std::max({issuing, sectors * 32 / cost.gm_to_ub, latency})));
}

// One instruction does it all, with the places in GM known only as it runs.
inline void issue_whole(Pipe pipe, const Job& job, const Operand& indices, const Operand& tile) {
    Instruction instruction(pipe);
    instruction.reads(indices, Flow::Address);
    job.scatters ? instruction.reads(tile, Flow::None) : instruction.fills(tile);
    const int64_t accesses = int64_t{job.tile.rows} * job.tile.cols;
    if (pipe == Pipe::V) return instruction.costs(Work::Add, 1, 0).issue<run_on_threads>(job);
    instruction.costs(Work::Scalar, 2 * accesses).issue<run>(job);
}

struct Fetch {
    const void* from;
    uint32_t* to;
};

inline void fetch(const Fetch& index) { *index.to = simd::load<uint32_t>(index.from); }
inline void clear(const Matrix& window) { fill_window(window, 0); }

// The scalar unit reads each index, and `move(row_of_tile, row_of_table)` issues a transfer.
template <typename Move>
void issue_rows(const Job& job, Move move) {
    for (int32_t r = 0; r < job.tile.rows; ++r) {
        uint32_t raw = 0;
        const Fetch index{advanced(job.indices.data, r, 32), &raw};
        Instruction(Pipe::S).reads(Range(index.from, 4), Flow::Address).issue<fetch>(index);
        const Matrix row = job.tile.window(r, 0, 1, job.tile.cols);
        const int64_t place = job.resolve(raw);
        if (place != kNowhere) {
            move(row, job.entry(place));
        } else if (!job.scatters && job.tile.space == Space::UB) {
            Instruction(Pipe::S).fills(row).costs(Work::Scalar, row.cols).issue<clear>(row);
        }
    }
}

inline void wait_for(std::initializer_list<Pipe> pipes) {
    for (const Pipe pipe : pipes) hand_over(pipe, Pipe::S);
}

inline void release(Pipe from, std::initializer_list<Pipe> pipes) {
    for (const Pipe pipe : pipes) hand_over(from, pipe);
}

// Every path but the rows of A2/A3.
inline void issue_in_one_step(Job job) {
    const bool a5 = arch() == Arch::A5, on_scalar_unit = !a5 || (job.how.one_element && !job.how.by_rows);
    job.on_scalar_unit = on_scalar_unit;
    if (job.how.by_rows) {
        job.indices = rows_at(job.indices.data, 1, job.tile.rows, job.tile.rows, 32);
        job.table.stride[3] = job.tile.cols;  // A5 takes the table's rows as packed
    } else {
        job.indices = job.indices.window(0, 0, job.tile.rows, job.tile.cols);
    }
    if (on_scalar_unit) a5 ? wait_for({Pipe::V}) : wait_for({Pipe::V, Pipe::MTE2, Pipe::MTE3});
    issue_whole(on_scalar_unit ? Pipe::S : Pipe::V, job, job.indices, job.tile);
    if (on_scalar_unit) a5 ? release(Pipe::S, {Pipe::V}) : release(Pipe::S, {Pipe::V, Pipe::MTE2, Pipe::MTE3});
}

struct Staged {
    Job job;
    Matrix whole;
};

inline void clear_and_run(const Staged& staged) {
    clear(staged.whole);
    run(staged.job);
}

// The tile is put together in GM in its own layout, and then loaded.
inline void gather_through_scratch(Job job, void* scratch) {
    constexpr int kSyncId = 2;
    const bool on_cube = identity().kind != CoreKind::Vector, by_vector_core = job.how.on_vector_core;
    const int32_t count = job.tile.full_rows * job.tile.full_cols, bits = job.tile.element_bits;
    const Matrix tile = rows_at(job.tile.data, 1, count, count, bits), staged = rows_at(scratch, 1, count, count, bits);
    job.tile.data = scratch;
    job.how.by_rows = false;
    if (by_vector_core ? !on_cube && identity().subblock == 0 : on_cube) {
        Instruction(by_vector_core ? Pipe::V : Pipe::S)
            .reads(memory_range(job.indices))
            .fills(memory_range(staged))
            .issue<clear_and_run>(Staged{job, staged});
        by_vector_core ? (hand_over(Pipe::V, Pipe::S), signal_in_block(Pipe::S, kSyncId))
                       : hand_over(Pipe::S, Pipe::MTE2);
    }
    if (!on_cube) return;
    if (by_vector_core) await_in_block(Pipe::MTE2, kSyncId);
    issue_read_from_memory(tile, staged);
}

}  // namespace indexed

PTOSIM_BODY void issue_gather(const TileDesc& dst, const ViewDesc& table, const TileDesc& indices,
                              const Indexing& how) {
    using namespace indexed;
    const Job job{dst, table, indices, how, false};
    if (arch() == Arch::A5 || !how.by_rows) return issue_in_one_step(job);
    wait_for({Pipe::V, Pipe::MTE3});
    issue_rows(job, [](const Matrix& row, const Matrix& entry) { issue_read_from_memory(row, entry); });
    release(Pipe::S, {Pipe::MTE2});
    release(Pipe::MTE2, {Pipe::V, Pipe::MTE3});
    release(Pipe::S, {Pipe::V, Pipe::MTE3});
}

PTOSIM_BODY void issue_scatter(const ViewDesc& table, const TileDesc& src, const TileDesc& indices,
                               const Indexing& how) {
    using namespace indexed;
    const Job job{src, table, indices, how, true};
    if (arch() == Arch::A5 || !how.by_rows) return issue_in_one_step(job);
    const bool atomic = how.combine == ScatterAtomicOp::Add;
    wait_for({Pipe::V, Pipe::MTE2});
    release(Pipe::S, {Pipe::MTE3});
    issue_rows(job, [&](const Matrix& row, const Matrix& entry) {
        issue_write_to_memory(entry, row, src.dtype, atomic);
        if (!atomic) wait_for({Pipe::MTE3});
    });
    if (atomic) wait_for({Pipe::MTE3}), release(Pipe::S, {Pipe::V, Pipe::MTE2});
    release(Pipe::MTE3, {Pipe::V, Pipe::MTE2});
}

PTOSIM_BODY void issue_gather_to_mat(const TileDesc& dst, const ViewDesc& table, const ViewDesc& indices, void* scratch,
                                     const Indexing& how) {
    using namespace indexed;
    Job job{dst, table, rows_at(indices.data, dst.rows, dst.cols, indices.stride[3], 32), how, false};
    if (scratch) return gather_through_scratch(job, scratch);
    if (identity().kind == CoreKind::Vector) return;
    job.how.by_rows = true;
    if (how.outside == ScatterOOB::Skip) {
        const Matrix whole = dst.window(0, 0, dst.full_rows, dst.full_cols);
        Instruction(Pipe::MTE2).fills(whole).issue<clear>(whole);
        barrier(Pipe::MTE2);
    }
    issue_rows(job, [](const Matrix& row, const Matrix& entry) {
        issue_read_from_memory(row, entry, tail_of(row, row.box_cols));
    });
    release(Pipe::S, {Pipe::MTE2});
}

}  // namespace ptosim
