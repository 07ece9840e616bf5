// What the communication templates call.
#pragma once

#include "../common/descriptors.hpp"
#include "comm_types.hpp"

namespace ptosim {

// The UB tiles that data passes through: one, or two that take turns.
struct Staging {
    TileDesc tiles[2];
    int count;
    bool fixed_rows, fixed_cols;  // the valid size is static, so the view must divide into whole tiles
};

struct Group {
    const void* views;
    ViewDesc (*view_of)(const void* views, int rank);
    int size, root;

    ViewDesc operator[](int rank) const { return view_of(views, rank); }
};

enum class Collective : uint8_t { Gather, Scatter, Broadcast };

void issue_relay(const ViewDesc& dst, const ViewDesc& src, const Staging& staging, bool atomic);
void issue_collective(Collective kind, const Group& group, const ViewDesc& local, const Staging& staging);
void issue_reduce(const Group& group, const ViewDesc& dst, const TileDesc& total, const Staging& staging,
                  pto::comm::ReduceOp op);
// Returns whether a transfer was started.
bool issue_dma(const ViewDesc& dst, const ViewDesc& src);
void await_dma(int id);
void issue_notify(int32_t* word, int32_t value, pto::comm::NotifyOp op);
bool poll_signals(const ViewDesc& words, int32_t value, pto::comm::WaitCmp comparison, bool blocks);

}  // namespace ptosim
