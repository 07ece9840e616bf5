// What happens when a set, a wait or a barrier reaches the head of its pipe.
#pragma once

#include "signal_words.hpp"
#include "trace.hpp"
#include "turns.hpp"

namespace ptosim::machine {

// A channel that holds `room` tokens overflows, in some legal order, unless the wait that makes room is ordered first.
inline bool may_overflow(Channel& channel, const Token& token, uint64_t room) {
    if (channel.delivered < room) return false;
    const uint64_t ticket = channel.delivered - room;
    if (ticket >= channel.taken) return true;
    const Channel::Mark mark = channel.mark_of(ticket);
    return token.clock.local[mark.lane] < mark.epoch;
}

inline void report_overflow(Core& core, const Rule& rule, const Channel& channel, const Token& token) {
    Finding* finding = core.block.findings().count(rule, token.origin.site);
    if (!finding) return;
    const bool is_flag = channel.kind == Channel::Kind::Flag;
    finding->message =
        channel.description() + (is_flag ? " is set again with nothing ordering that after its last wait"
                                         : " can count past 15: nothing keeps the sender from running that far ahead");
    finding->cure = is_flag ? "wait for a flag back from the other pipe first, or use another id"
                            : "have the receiver signal back, and wait for that before sending more";
    finding->parties = {{token.origin, token.sender, "sets"}};
    if (channel.last_wait.site) finding->parties.push_back({channel.last_wait, channel.owner, "waits"});
}

inline void deliver_to_counter(Core& core, Channel& counter, Token token) {
    if (may_overflow(counter, token, Channel::kCounterLimit)) {
        report_overflow(core, rules::kCounterOverflow, counter, token);
    }
    counter.deliver() = std::move(token);
}

inline void arrive(Core& core, Rendezvous& rendezvous, size_t sender, const Token& token) {
    constexpr size_t kMostPending = 1 << 16;
    if (rendezvous.senders[sender].size() == kMostPending) {
        report_overflow(core, rules::kCounterOverflow, rendezvous.counter(), token);
        halt_block(core);
    }
    rendezvous.waiting += rendezvous.senders[sender].empty();
    rendezvous.senders[sender].push() = token;
    if (rendezvous.waiting < rendezvous.senders.size() || rendezvous.receivers.empty()) return;

    Token joined = token;
    const auto wide = rendezvous.spans_blocks ? std::make_shared<WideClock>() : nullptr;
    for (Queue<Token>& signals : rendezvous.senders) {
        const Token& signal = signals.front();
        wide ? signal.clock.export_to(*wide, signal.sender.block) : joined.clock.join(signal.clock);
        joined.arrival = std::max(joined.arrival, signal.arrival);
        signals.pop();
        rendezvous.waiting -= signals.empty();
    }
    for (Channel* counter : rendezvous.receivers) {
        if (wide) joined.clock = Clock::imported(wide, counter->owner.block);
        deliver_to_counter(core, *counter, joined);
    }
}

inline void perform_set(Core& core, PipeState& pipe, const Op& op) {
    const Run& run = core.block.run;
    const Cycles at = std::max({pipe.free_at, pipe.done_at, op.issued_at});
    trace_event(core, pipe.pipe, op, at, at);
    if (op.rendezvous) {
        const Token token = {completed(core, pipe), at + run.costs.cross_core_latency, op.origin, core.on(pipe.pipe)};
        return arrive(core, *op.rendezvous, op.sender, token);
    }
    Channel& channel = *op.channel;
    Token token = {completed(core, pipe), at + (channel.kind == Channel::Kind::Phase ? 0 : run.costs.flag_latency),
                   op.origin, core.on(pipe.pipe)};
    if (run.has(PTOSIM_STRICT) && channel.kind == Channel::Kind::Flag && !op.library &&
        may_overflow(channel, token, 1)) {
        report_overflow(core, rules::kEarlySet, channel, token);
    }
    channel.deliver() = std::move(token);
}

inline void hold_pipe_until(Core& core, PipeState& pipe, const Op& op, Cycles end) {
    const Cycles start = std::max(pipe.free_at, op.issued_at);
    pipe.free_at = std::max(start, end);
    op.totals->waited += pipe.free_at - start;
    if (op.totals->busy == 0) op.totals->pipe = pipe.pipe;
    trace_event(core, pipe.pipe, op, start, pipe.free_at);
}

inline void perform_wait(Core& core, PipeState& pipe, const Op& op) {
    Channel& channel = *op.channel;
    const Token& token = channel.take(op.ticket);
    pipe.seen.join(token.clock);
    channel.mark_of(op.ticket) = {pipe.epoch, pipe.lane};
    channel.last_wait = op.origin;
    hold_pipe_until(core, pipe, op, token.arrival);
}

inline void perform_barrier(Core& core, PipeState& pipe, const Op& op) {
    pipe.seen.local[pipe.lane] = pipe.epoch;
    const Cycles own_cost = pipe.pipe == Pipe::V ? 0 : core.block.run.costs.barrier;  // V's is in its instructions'
    hold_pipe_until(core, pipe, op, std::max({pipe.free_at, pipe.done_at, op.issued_at}) + own_cost);
}

}  // namespace ptosim::machine
