// What a finished block left behind, which on a device would reach the next kernel.
#pragma once

#include "block.hpp"

namespace ptosim::machine {

inline void report_leftover_count(Findings& findings, const Token& signal, size_t count, const std::string& counter) {
    Finding* finding = findings.count(rules::kLeftoverCount, signal.origin.site);
    if (!finding) return;
    finding->message = formatted("%zu signal%s on %s never waited for", count, count == 1 ? "" : "s", counter.c_str());
    finding->cure = "wait for every signal before the kernel ends";
    finding->parties = {{signal.origin, signal.sender, "signals"}};
}

inline void check_leftovers(Findings& findings, const Rendezvous& rendezvous) {
    for (const Queue<Token>& signals : rendezvous.senders) {
        if (signals.empty()) continue;
        report_leftover_count(findings, signals.front(), signals.size(), rendezvous.counter().description());
    }
}

inline void check_leftovers(Core& core, const Channel& channel) {
    if (channel.is_counter() && !channel.pending.empty()) {
        report_leftover_count(core.block.findings(), channel.pending.front(), channel.pending.size(),
                              channel.description());
    } else if (channel.kind == Channel::Kind::Flag && channel.sets_issued > channel.waits_issued) {
        report(core, rules::kLeftSet, channel.last_set, channel.source, [&](Finding& finding) {
            finding.message = channel.description() + " is still set when the kernel ends";
            finding.cure = "wait for it before the end; a barrier does not clear it";
            finding.parties[0].action = "sets it";
        });
    } else if (channel.kind == Channel::Kind::Buffer && channel.waits_issued > channel.sets_issued) {
        report(core, rules::kBufferId, channel.last_get, Pipe::S, [&](Finding& finding) {
            finding.message = channel.description() + " is never released";
            finding.cure = "put rls_buf after its use";
        });
    }
}

inline void check_leftovers(Block& block) {
    for (const auto& core : block.cores) {
        for (const auto& channel : core->channels) check_leftovers(*core, *channel);
    }
    for (const auto& [key, rendezvous] : block.rendezvous) check_leftovers(block.findings(), rendezvous);
}

}  // namespace ptosim::machine
