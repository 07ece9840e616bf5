// Grades and words a pair of accesses to the same bytes that nothing orders.
#pragma once

#include "findings.hpp"

namespace ptosim::machine {

inline bool same_call(const Access& a, const Access& b) {
    return a.actor.same_core(b.actor) && a.origin.sequence == b.origin.sequence;
}

// On A2/A3's V pipe, a long result is complete by the time that the next instruction reads the very same bytes.
inline bool is_streamed_to(const Access& earlier, const Access& later) {
    return earlier.use == Use::Write && later.use == Use::Read && earlier.streams && earlier.strip.count == 1 &&
           earlier.strip == later.strip;
}

// Null if the machine allows it.
inline const Rule* race_rule(const Access& earlier, const Access& later) {
    if (same_call(earlier, later)) return nullptr;
    if (earlier.actor.block != later.actor.block) return &rules::kBetweenBlocks;
    if (earlier.actor.seat != later.actor.seat) return &rules::kBetweenCores;
    if (earlier.actor.pipe != later.actor.pipe) {
        return earlier.writes() || later.writes() ? &rules::kBetweenPipes : &rules::kAccumulatorReads;
    }
    if (!earlier.writes() && !later.writes()) return nullptr;
    if (earlier.use == Use::Scratch && later.use == Use::Scratch) return nullptr;
    if (later.actor.pipe == Pipe::M && earlier.streams) return nullptr;
    if (later.actor.pipe == Pipe::V && earlier.writes() && !later.writes()) {
        return is_streamed_to(earlier, later) ? nullptr : &rules::kVectorBarrier;
    }
    return &rules::kSamePipe;
}

inline std::string race_reason(const Rule& rule, const Access& first, const Access& second) {
    if (&rule == &rules::kCacheLine) return "; each core writes back the whole 64-byte line, so one store can be lost";
    if (&rule == &rules::kMixedStores) {
        return "; a scalar store writes back its whole 64-byte line later, which can undo the tile store";
    }
    if (&rule == &rules::kUnflushedStore) {
        return second.writes() ? "; the scalar store's 64-byte line is still cached, and its write-back can undo this"
                               : "; the scalar store is still in its core's cache, so this can read the old value";
    }
    if (&rule == &rules::kStaleLine) {
        return second.writes()
                   ? "; the scalar cache holds their 64-byte line from before, and writes that back"
                   : "; the scalar cache holds their 64-byte line from before, so this can read the old value";
    }
    if (&rule == &rules::kSpacedRead) return "; no barrier is between, only a long instruction on other bytes";
    if (&rule == &rules::kUnfencedStore) return "; nothing waits for the write-back that dcci starts";
    if (&rule == &rules::kEqualBytes) return "; nothing orders them, but they store the same values";
    if (&rule == &rules::kScalarWrite) return "; issuing later does not wait for a scalar write";
    if (first.actor.same_core(second.actor) && first.actor.pipe == second.actor.pipe) {
        return ", with no barrier between";
    }
    return ", and nothing orders them";
}

inline std::string race_cure(const Rule& rule, const Access& first, const Access& second) {
    const char *from = label(first.actor.pipe), *to = label(second.actor.pipe);
    if (&rule == &rules::kCacheLine) return "give each core 64-byte lines of its own, or store a tile instead";
    if (&rule == &rules::kMixedStores) {
        return "give scalar stores 64-byte lines of their own, or order the two and put dcci after the scalar store";
    }
    if (&rule == &rules::kUnflushedStore) {
        return formatted("put dcci and dsb after the scalar store, before the sync that lets %s go on",
                         second.origin.name);
    }
    if (&rule == &rules::kStaleLine) return "put dcci after the wait for the other store, before this scalar access";
    if (&rule == &rules::kUnfencedStore) return "put dsb(DSB_DDR) after the dcci";
    if (first.use == Use::Scratch || second.use == Use::Scratch) {
        return "keep tiles out of the library's scratch, UB 184 KiB to 192 KiB, or pass the instruction a tmp tile";
    }
    if (first.actor.block != second.actor.block) {
        return "give each block its own bytes, add atomically, or put a barrier of all cores between the two";
    }
    if (first.actor.seat != second.actor.seat) {
        return formatted(
            "send a cross-core signal from PIPE_%s of %s after its %s, and wait for it on %s before its %s", from,
            label(first.actor.seat), first.origin.name, label(second.actor.seat), second.origin.name);
    }
    if (first.actor.pipe == second.actor.pipe) return formatted("put pipe_barrier(PIPE_%s) between the two", to);
    return formatted("put set_flag(PIPE_%s, PIPE_%s, id) after the %s and the matching wait_flag before the %s", from,
                     to, first.origin.name, second.origin.name);
}

// `locate` turns an access and some of its bytes into a Place. Returns the finding if it is new.
template <typename Locate>
Finding* report_race(Findings& findings, const Rule& rule, const Access& earlier, const Access& later,
                     Locate&& locate) {
    Finding* finding = findings.count(rule, earlier.origin.site, later.origin.site);
    if (!finding) return nullptr;
    // In one core, the order that the author meant is the program's, whichever of the two happened to run first.
    const bool overtaken = earlier.actor.same_core(later.actor) && earlier.origin.sequence > later.origin.sequence;
    const Access &first = overtaken ? later : earlier, &second = overtaken ? earlier : later;
    const Span bytes = shared_span(first.strip, second.strip);
    const Place place = locate(second, bytes);

    std::string other = formatted("%s on %s", first.origin.name, label(first.actor.pipe));
    if (first.actor.block != second.actor.block) {
        other += " of another block";
    } else if (first.actor.seat != second.actor.seat) {
        other += formatted(" of %s", label(first.actor.seat));
    }
    finding->message = formatted("%s on %s %s %s, which %s %s", second.origin.name, label(second.actor.pipe),
                                 action_of(second.use), place.text().c_str(), other.c_str(), action_of(first.use)) +
                       race_reason(rule, first, second);
    finding->cure = race_cure(rule, first, second);
    finding->parties = {{second.origin, second.actor, action_of(second.use), place},
                        {first.origin, first.actor, action_of(first.use), locate(first, bytes)}};
    return finding;
}

}  // namespace ptosim::machine
