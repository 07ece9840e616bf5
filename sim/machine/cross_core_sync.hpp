// Issues the sync between cores: FFTS signals, intra-block signals and polls of GM.
#pragma once

#include "core_sync.hpp"

namespace ptosim::machine {

// A signal on a pipe that cannot send one is reported and then sent from S, so that no deadlock follows from it.
inline void issue_signal(Core& core, Pipe pipe, Rendezvous& rendezvous, size_t sender) {
    Op op = core.new_op(OpType::Set);
    op.rendezvous = &rendezvous;
    op.sender = sender;
    ++core.block.counts.signals;
    if (pipe == Pipe::All || !check_pipe(core, pipe)) {
        drain(core);
        pipe = Pipe::S;
    }
    dispatch(core, pipe, op);
}

// Mode 0: all cores of one kind on one device.
inline void signal_all_of_kind(Core& core, Pipe pipe, int id) {
    meet_other_blocks(core);
    Block& block = core.block;
    Rendezvous& all = block.run.barriers[{block.device(), core.identity.kind, id}];
    if (all.senders.empty()) {
        all.senders.resize(size_t{block.run.launch.blocks} * core.identity.subblock_count);
        all.id = id;
        all.spans_blocks = true;
    }
    // Each core becomes a receiver with its first signal, and nothing is delivered until all have signalled.
    if (!std::count(all.receivers.begin(), all.receivers.end(), &core.counter(id))) {
        all.receivers.push_back(&core.counter(id));
    }
    block.joined_barrier = true;
    issue_signal(core, pipe, all, size_t{block.index()} * core.identity.subblock_count + core.identity.subblock);
}

// Modes 1 and 2: from the cores of one kind in a block, to themselves or to the other kind.
inline void signal_within_block(Core& core, Pipe pipe, int mode, int id) {
    Rendezvous& rendezvous = core.block.rendezvous[{mode, static_cast<int>(core.identity.kind), id}];
    if (rendezvous.senders.empty()) {
        rendezvous.senders.resize(core.identity.subblock_count);
        rendezvous.id = id;
        for (const auto& other : core.block.cores) {
            const bool same_kind = other->identity.kind == core.identity.kind;
            if (same_kind == (mode == 1) || other->seat == Seat::Unified) {
                rendezvous.receivers.push_back(&other->counter(id));
            }
        }
    }
    issue_signal(core, pipe, rendezvous, core.identity.subblock);
}

inline void issue_ffts_signal(Core& core, Pipe pipe, int mode, int id, bool by_store) {
    if (!check_id(core, id, Core::kCounterIds)) return;
    if (mode < 0 || mode > 2 || (mode == 1 && core.seat == Seat::Cube)) {
        return report(core, rules::kBadSync,
                      formatted("a %s core has no cross-core mode %d", label(core.identity.kind), mode));
    }
    if ((pipe == Pipe::S && !by_store) || pipe == Pipe::All) {
        report(core, rules::kBadSync, formatted("a cross-core signal cannot leave on PIPE_%s", label(pipe)),
               "send it on the pipe that wrote the data");
    }
    mode == 0 ? signal_all_of_kind(core, pipe, id) : signal_within_block(core, pipe, mode, id);
}

inline void await_counter(Core& core, Pipe pipe, Channel& counter) {
    if (pipe == Pipe::All || !check_pipe(core, pipe)) pipe = Pipe::S;
    issue_wait(core, pipe, counter, counter.waits_issued++, Author::Kernel);
}

inline void issue_ffts_wait(Core& core, Pipe pipe, int id) {
    if (check_id(core, id, Core::kCounterIds)) {
        await_counter(core, core.identity.arch == Arch::A5 ? pipe : Pipe::S, core.counter(id));
    }
}

inline void issue_block_signal(Core& core, Pipe pipe, int id) {
    constexpr int kIntraBlock = 3;  // after the FFTS modes
    if (!check_is_a5(core) || !check_id(core, id, 2 * Core::kCounterIds)) return;
    const bool from_vector = core.identity.kind == CoreKind::Vector;
    if (from_vector && id >= Core::kCounterIds) {
        return report(core, rules::kIdleSync, formatted("intra-block id %d reaches nobody from a vector core", id),
                      "both vector cores use ids 0 to 15");
    }
    Rendezvous& line = core.block.rendezvous[{kIntraBlock, static_cast<int>(core.seat), id}];
    if (line.senders.empty()) {
        line.senders.resize(1);
        line.kind = Channel::Kind::BlockCounter;
        line.id = from_vector ? id + Core::kCounterIds * core.identity.subblock : id % Core::kCounterIds;
        const Seat seat = core.seat == Seat::Unified ? Seat::Unified
                          : from_vector              ? Seat::Cube
                          : id < Core::kCounterIds   ? Seat::Vector0
                                                     : Seat::Vector1;
        if (Core* receiver = core.block.core_at(seat)) {
            line.receivers = {&receiver->block_counter(seat == Seat::Unified ? id : line.id)};
        }
    }
    issue_signal(core, pipe, line, 0);
}

inline void issue_block_wait(Core& core, Pipe pipe, int id) {
    if (check_is_a5(core) && check_id(core, id, 2 * Core::kCounterIds)) {
        await_counter(core, pipe, core.block_counter(id));
    }
}

// Tests `poll` once, or until it holds. A poll outside the arrays ends the block.
inline bool issue_poll(Core& core, const Poll& poll, bool until_ready) {
    Op op = core.new_op(OpType::Wait, Author::Library);
    begin_issue(core, op);
    const Operand words(poll.words);
    if (smallest_extent(words) <= 0) return true;
    if (!find_home(core, host_address(poll.words.base), bounds_of(words), Use::Read)) halt_block(core);
    meet_other_blocks(core);
    if (until_ready) {
        core.polling = &poll;
        stall_until(core, [&] { return poll.ready(poll.context); });
        core.polling = nullptr;
        ++core.block.progress;
    } else if (!poll.ready(poll.context)) {
        end_slice(core);
        if (!poll.ready(poll.context)) return false;
    }
    PipeState& scalar = core.scalar();
    for_each_strip(poll.words, [&](const Strip& strip) { acquire(core, strip); });
    scalar.free_at += core.block.run.costs.scalar_gm;
    op.totals->waited += scalar.free_at - op.issued_at;
    trace_event(core, Pipe::S, op, op.issued_at, scalar.free_at);
    return true;
}

}  // namespace ptosim::machine
