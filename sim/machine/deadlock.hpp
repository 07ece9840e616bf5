// Explains why nothing can move.
#pragma once

#include "block.hpp"

namespace ptosim::machine {

// A wait at the head of a pipe, or a poll.
struct Stuck {
    Core* core;
    Pipe pipe;
    Origin origin;
    const Channel* channel;  // null for a poll
};

inline std::vector<Stuck> find_stuck(Block& block) {
    std::vector<Stuck> stuck;
    for (const auto& core : block.cores) {
        for (const PipeState& pipe : core->pipes) {
            const Op* head = pipe.pipe == Pipe::S ? core->awaited
                             : pipe.queue.empty() ? nullptr
                                                  : &pipe.queue.front().op;
            if (head && head->type == OpType::Wait) {
                stuck.push_back({core.get(), pipe.pipe, head->origin, head->channel});
            }
        }
        if (core->polling) stuck.push_back({core.get(), Pipe::S, core->call, nullptr});
    }
    return stuck;
}

inline bool feeds(const Op& op, const Channel* channel) {
    if (op.type != OpType::Set) return false;
    if (!op.rendezvous) return op.channel == channel;
    return std::count(op.rendezvous->receivers.begin(), op.rendezvous->receivers.end(), channel) != 0;
}

// The set that `wait` needs, if it has been issued but stands behind another wait.
inline std::optional<Party> find_held_set(const Stuck& wait) {
    for (const auto& core : wait.core->block.cores) {
        for (const PipeState& pipe : core->pipes) {
            for (size_t i = 0; i < pipe.queue.size(); ++i) {
                const Op& op = pipe.queue[i].op;
                if (feeds(op, wait.channel)) {
                    return Party{op.origin, core->on(pipe.pipe), "would set it, but is queued behind a wait"};
                }
            }
        }
    }
    return std::nullopt;
}

inline std::string why_never_signalled(const Stuck& wait) {
    Block& block = wait.core->block;
    const auto partly_signalled = [&](const auto& all) -> const Rendezvous* {
        for (const auto& [key, rendezvous] : all) {
            const auto& receivers = rendezvous.receivers;
            if (rendezvous.waiting && std::count(receivers.begin(), receivers.end(), wait.channel)) return &rendezvous;
        }
        return nullptr;
    };
    const Rendezvous* rendezvous = partly_signalled(block.rendezvous);
    if (!rendezvous && block.admitted) rendezvous = partly_signalled(block.run.barriers);
    if (const unsigned long long signals = wait.channel->delivered; !rendezvous && signals) {
        return formatted("which is signalled %llu time%s but waited for at least %llu times", signals,
                         signals == 1 ? "" : "s", signals + 1);
    }
    if (!rendezvous) {
        return block.run.mixed ? "which no core signals"
                               : "which no core signals; the launch has only one kind of core";
    }
    std::string reason =
        formatted("which only %zu of its %zu cores have signalled", rendezvous->waiting, rendezvous->senders.size());
    if (rendezvous->spans_blocks && block.run.launch.blocks > block.run.wave_size()) {
        reason += formatted("; only %u blocks fit on the device at once", block.run.wave_size());
    }
    return reason;
}

inline std::string describe(const Stuck& wait) {
    if (!wait.channel) return "polls a word of GM that nothing will change";
    const Channel& channel = *wait.channel;
    const std::string start = "waits for " + channel.description() + ", ";
    if (find_held_set(wait)) return start + "whose set is queued behind a wait";
    if (channel.is_counter()) return start + why_never_signalled(wait);
    return start + (channel.sets_issued ? "which is not set again" : "which nothing has set");
}

// One finding for each block, led by a wait whose set is missing if there is one, and otherwise by a wait on the cycle.
inline void report_deadlock(const std::vector<Block*>& blocks) {
    for (Block* block : blocks) {
        std::vector<Stuck> stuck = find_stuck(*block);
        if (stuck.empty()) continue;
        std::stable_sort(stuck.begin(), stuck.end(), [](const Stuck& a, const Stuck& b) {
            const auto rank = [](const Stuck& wait) {
                const bool in_core = wait.channel && wait.channel->kind == Channel::Kind::Flag;
                return std::make_tuple(find_held_set(wait).has_value(), !in_core, wait.core->seat,
                                       wait.origin.sequence);
            };
            return rank(a) < rank(b);
        });
        const Stuck& first = stuck.front();
        Finding* finding = block->findings().count(rules::kDeadlock, first.origin.site);
        if (!finding) continue;
        const std::optional<Party> held_set = find_held_set(first);
        finding->message = formatted("nothing can move: %s of %s %s", label(first.pipe), label(first.core->seat),
                                     describe(first).c_str());
        finding->cure = held_set ? "the waits form a cycle: move a set before the wait that holds it up"
                                 : "give every wait a matching set on every path, first and last iterations included";
        for (const Stuck& wait : stuck) {
            finding->parties.push_back({wait.origin, wait.core->on(wait.pipe), describe(wait)});
        }
        if (held_set) finding->parties.push_back(*held_set);
    }
}

}  // namespace ptosim::machine
