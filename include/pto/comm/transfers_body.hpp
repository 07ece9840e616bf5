// The loads, stores and flags of which the transfers between devices are made.
#pragma once

#include "../memory/entry_points.hpp"
#include "../memory/windows.hpp"
#include "entry_points.hpp"

namespace ptosim {
namespace relaying {

// A part of a view that fits the staging tile: all of it, or a block of one matrix.
struct Piece {
    bool whole;
    int64_t start[5];
    int64_t shape[5];

    ViewDesc of(ViewDesc view, int64_t row_shift = 0) const {
        int64_t offset = row_shift * view.stride[3];
        for (int axis = 0; axis < 5; ++axis) offset += start[axis] * view.stride[axis], view.shape[axis] = shape[axis];
        view.data = advanced(view.data, offset, bits_of(view.dtype));
        return view;
    }
    // A view that fits is moved with the tile's own valid shape.
    TileDesc in(TileDesc tile) const {
        if (!whole) tile.rows = shape[3], tile.cols = shape[4];
        return tile;
    }
};

template <typename Visit>
void for_each_piece(const ViewDesc& view, const Staging& staging, Visit visit) {
    const int64_t* size = view.shape;
    const int32_t rows = staging.tiles[0].rows, cols = staging.tiles[0].cols;
    const int64_t matrices = size[0] * size[1] * size[2];
    if (matrices * size[3] * size[4] <= 0) return;
    if (matrices * size[3] <= rows && size[4] <= cols) {
        return visit(Piece{true, {}, {size[0], size[1], size[2], size[3], size[4]}});
    }
    if (rows <= 0 || cols <= 0 || (staging.fixed_rows && size[3] % rows) || (staging.fixed_cols && size[4] % cols)) {
        return fault(Fault::InvalidArgument,
                     "a %lld by %lld view does not divide into pieces of %d by %d; give the tile a DYNAMIC valid shape",
                     (long long)size[3], (long long)size[4], rows, cols);
    }
    for (int64_t matrix = 0; matrix < matrices; ++matrix) {
        for (int64_t row = 0; row < size[3]; row += rows) {
            for (int64_t col = 0; col < size[4]; col += cols) {
                visit(Piece{false,
                            {matrix / size[2] / size[1], matrix / size[2] % size[1], matrix % size[2], row, col},
                            {1, 1, 1, smaller(rows, size[3] - row), smaller(cols, size[4] - col)}});
            }
        }
    }
}

// Loads a piece and stores it. Tiles take turns, each with the flags of its own id.
class Relay {
  public:
    explicit Relay(const Staging& staging) : staging_(staging) {}
    Relay(const Relay&) = delete;
    ~Relay() {
        for (int id = 0; id < staging_.count; ++id) reclaim(id);
    }

    void load(const Piece& piece, const ViewDesc& from) {
        id_ = (id_ + 1) % staging_.count;
        reclaim(id_);
        tile_ = piece.in(staging_.tiles[id_]);
        issue_load(tile_, from);
        hand_over(Pipe::MTE2, Pipe::MTE3, id_);
    }
    void store(const ViewDesc& to, bool atomic = false) {
        reclaim(id_);
        issue_store(to, tile_, atomic);
        raise_flag(Pipe::MTE3, Pipe::MTE2, id_);
        busy_[id_] = true;
    }

  private:
    void reclaim(int id) {
        if (busy_[id]) await_flag(Pipe::MTE3, Pipe::MTE2, id);
        busy_[id] = false;
    }

    const Staging& staging_;
    TileDesc tile_;
    int id_ = -1;
    bool busy_[2] = {};
};

inline bool check(const Group& group) {
    const bool valid = group.root >= 0 && group.root < group.size;
    if (!valid) fault(Fault::InvalidArgument, "rank %d cannot be the root of a group of %d", group.root, group.size);
    return valid;
}

struct Combination {
    TileDesc total, next;
    pto::ScatterAtomicOp op;
};

inline void combine(const Combination& step) { combine_window(step.total, step.next, step.total.dtype, step.op); }

struct Dma {
    void* to;
    const void* from;
    int64_t bytes;
};

struct Pending {
    static constexpr int kMost = 64;
    Dma transfers[kMost];
    int count;
};

inline void run_dma(const Dma& dma) { __builtin_memmove(dma.to, dma.from, dma.bytes); }

}  // namespace relaying

PTOSIM_BODY void issue_relay(const ViewDesc& dst, const ViewDesc& src, const Staging& staging, bool atomic) {
    using namespace relaying;
    Relay relay(staging);
    for_each_piece(src, staging, [&](const Piece& piece) {
        relay.load(piece, piece.of(src));
        if (!piece.whole) barrier(Pipe::All);
        relay.store(piece.whole ? dst : piece.of(dst), atomic);
    });
}

PTOSIM_BODY void issue_collective(Collective kind, const Group& group, const ViewDesc& local, const Staging& staging) {
    using namespace relaying;
    if (!check(group)) return;
    Relay relay(staging);
    const ViewDesc extent = kind == Collective::Broadcast ? local : group[0];
    for_each_piece(extent, staging, [&](const Piece& piece) {
        if (kind == Collective::Broadcast) relay.load(piece, piece.of(local));
        for (int rank = 0; rank < group.size; ++rank) {
            const ViewDesc remote = piece.of(group[rank]), share = piece.of(local, rank * extent.shape[3]);
            if (kind != Collective::Broadcast) relay.load(piece, kind == Collective::Gather ? remote : share);
            relay.store(kind == Collective::Gather ? share : remote);
        }
    });
}

// The root's values come first, then the others' in the order of their ranks.
PTOSIM_BODY void issue_reduce(const Group& group, const ViewDesc& dst, const TileDesc& total, const Staging& staging,
                              pto::comm::ReduceOp op) {
    using namespace relaying;
    using Op = pto::ScatterAtomicOp;
    if (!check(group)) return;
    const Op how = op == pto::comm::ReduceOp::Sum ? Op::Add : op == pto::comm::ReduceOp::Max ? Op::Max : Op::Min;
    for_each_piece(group[group.root], staging, [&](const Piece& piece) {
        const TileDesc sum = piece.in(total);
        issue_load(sum, piece.of(group[group.root]));
        hand_over(Pipe::MTE2, group.size > 1 ? Pipe::V : Pipe::MTE3);
        for (int other = 0; other < group.size - 1; ++other) {
            const TileDesc next = piece.in(staging.tiles[other % staging.count]);
            issue_load(next, piece.of(group[other + (other >= group.root)]));
            hand_over(Pipe::MTE2, Pipe::V, 1 + other % staging.count);
            Instruction(Pipe::V).reads(sum).reads(next).writes(sum).issue<combine>(Combination{sum, next, how});
            hand_over(Pipe::V, Pipe::MTE2);
        }
        if (group.size > 1) hand_over(Pipe::V, Pipe::MTE3);
        issue_store(piece.of(dst), sum, false);
        hand_over(Pipe::MTE3, Pipe::MTE2);
    });
}

// The machine has no DMA engine of its own, so MTE3 stands in for it.
PTOSIM_BODY bool issue_dma(const ViewDesc& dst, const ViewDesc& src) {
    const auto is_line = [](const ViewDesc& view) {
        return view.shape[0] * view.shape[1] * view.shape[2] * view.shape[3] == 1 && view.stride[4] == 1;
    };
    if (!is_line(src) || !is_line(dst) || dst.shape[4] < src.shape[4]) {
        fault(Fault::InvalidArgument, "the DMA engine copies one contiguous row into another that is at least as long");
        return false;
    }
    const relaying::Dma dma{dst.data, src.data, src.shape[4] * size_of(src.dtype)};
    Instruction(Pipe::MTE3)
        .reads(Range(dma.from, dma.bytes))
        .writes(Range(dma.to, dma.bytes))
        .issue<relaying::run_dma>(dma);
    relaying::Pending& pending = core_local<relaying::Pending>();
    if (pending.count < relaying::Pending::kMost) pending.transfers[pending.count++] = dma;
    return true;
}

// On a device nothing else orders a transfer. So each touches its bytes once more here, and races with whatever
// trusted a flag from MTE3.
PTOSIM_BODY void await_dma(int id) {
    relaying::Pending& pending = core_local<relaying::Pending>();
    for (int i = 0; i < pending.count; ++i) {
        const relaying::Dma& dma = pending.transfers[i];
        barrier(Pipe::MTE3);
        Instruction(Pipe::MTE3)
            .reads(Range(dma.from, dma.bytes))
            .writes(Range(dma.to, dma.bytes))
            .costs(Work::Scalar)
            .issue();
    }
    pending.count = 0;
    hand_over(Pipe::MTE3, Pipe::S, id);
}

}  // namespace ptosim
