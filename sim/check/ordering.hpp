// Hands each access to the history of its memory, and acts on what that finds.
#pragma once

#include "../machine/block.hpp"

namespace ptosim::machine {

constexpr int64_t kStreamingRepeats = 16, kStreamingBoxes = 10;

inline Access access_by(const Core& core, const PipeState& pipe, const Origin& origin, Use use) {
    return {{}, pipe.epoch, static_cast<uint8_t>(pipe.lane), use, Space::GM, false, core.on(pipe.pipe), origin, 0, 0};
}

// When an instruction reaches a byte, in repeats. Where several repeats use each byte, it is the last or first of them.
inline double repeat_reaching(const Access& access, int64_t byte, bool last) {
    const Strip& strip = access.strip;
    if (strip.bytes() < int64_t{access.repeats} * 32) return last ? access.repeats : 0;
    return double(byte - strip.begin) * access.repeats / (strip.end - strip.begin);
}

// A library cuts a tile's work into several built-ins, so what counts is the repeats between two uses of each byte.
inline double repeats_between(const Access& earlier, const Access& later) {
    if (!earlier.repeats || !later.repeats) return 0;
    const Span shared = shared_span(earlier.strip, later.strip);
    const auto distance = [&](int64_t byte) {
        return (later.first_repeat - earlier.first_repeat) + repeat_reaching(later, byte, false) -
               repeat_reaching(earlier, byte, true);
    };
    return std::min(distance(shared.begin), distance(shared.end));
}

inline void judge_on_chip(Core& core, const PipeState& pipe, const Access& earlier, const Access& access) {
    Block& block = core.block;
    const Rule* rule = race_rule(earlier, access);
    const bool same_pipe = earlier.actor.same_core(access.actor) && earlier.actor.pipe == access.actor.pipe;
    if (earlier.actor.pipe == Pipe::S && earlier.writes() && earlier.epoch <= pipe.seen.local[earlier.lane - 1]) {
        // It came earlier in the program, and only the flag is missing.
        rule = rule && !same_pipe && !access.writes() ? &rules::kScalarWrite : nullptr;
    } else if (same_pipe && pipe.pipe == Pipe::V) {
        const double spacing = repeats_between(earlier, access);
        if (spacing > kStreamingRepeats - 1) return;
        // A long result that is read in another order, as by a row sum, leaves less. ptoas puts no barrier there.
        if (spacing > 3 && access.first_repeat - earlier.stretch_start >= kStreamingRepeats) {
            rule = rule == &rules::kVectorBarrier ? &rules::kSpacedRead : nullptr;
        }
        // Work in place on a streamed result is as safe as reading it.
        std::vector<uint32_t>& streamed = block.streamed_epochs;
        if (is_streamed_to(earlier, access)) streamed.push_back(earlier.epoch);
        const bool in_place =
            earlier.strip == access.strip && std::count(streamed.begin(), streamed.end(), earlier.epoch);
        if (in_place && rule == &rules::kSamePipe) rule = nullptr;
        if (rule == &rules::kVectorBarrier && earlier.epoch < pipe.last_long_epoch) rule = &rules::kSpacedRead;
        core.overwritten.was_raced |= rule == &rules::kVectorBarrier && earlier.epoch == core.overwritten.epoch;
    }
    if (!rule) return;
    report_race(block.findings(), *rule, earlier, access,
                [](const Access& party, Span bytes) { return Place{party.space, "", party.address, bytes}; });
}

// An instruction's reads must come before its writes.
inline void order_on_chip(Core& core, const PipeState& pipe, int memory, Access& access) {
    access.space = space_of_memory(memory);
    ChipHistory& history = core.block.history(memory);
    Epochs seen = pipe.seen.local;
    // Unflagged scalar writes matter only to readers on other pipes.
    const int scalar_lane = core.scalar().lane;
    if (core.seat != Seat::Cube && (pipe.pipe == Pipe::S || access.writes())) seen[scalar_lane + 1] = seen[scalar_lane];
    history.for_each_unordered(access, seen,
                               [&](const Access& earlier) { judge_on_chip(core, pipe, earlier, access); });
    // See lane_of. The cube core's next lane is M's, but its scalar unit has nothing on chip to write.
    if (pipe.pipe == Pipe::S && access.writes()) {
        if (core.seat == Seat::Cube) return;
        ++access.lane;
    }
    history.add(access);
}

inline void record_in_gm(Block& block, GlobalAccess&& access) {
    block.admitted ? block.run.history.record(access) : block.global_log.push_back(std::move(access));
}

// `access` holds host addresses.
inline void order_in_gm(Core& core, const PipeState& pipe, int array, Access access) {
    Block& block = core.block;
    const int region = block.run.arrays[array].region;
    const Arrays::Region& extent = block.run.arrays.regions()[region];
    if (extent.read_only) return;
    access.strip = access.strip.shifted(-extent.span.begin);
    access.address -= extent.span.begin;
    core.has_cached_lines |= access.cached;
    record_in_gm(block, {access, pipe.seen, region});
}

inline bool has_several_cores(const Run& run) { return run.mixed || run.block_count() > 1; }

// For a store whose bytes are not known: it equals that of no other core.
inline uint64_t unknown_digest(const Core& core) {
    return scrambled(uint64_t{core.actor.block} * 4 + static_cast<int>(core.seat));
}

// The digest of what the running instruction stores. It is taken on chip, where no other host thread can write.
inline uint64_t digest_of_sources(Core& core) {
    Digest digest;
    bool has_source = false;
    for (const Piece& piece : core.block.pieces) {
        if (piece.operand->use != Use::Read || piece.memory == kNotOnChip) continue;
        digest.add(piece.strip.shifted(host_address(core.block.chip->window(piece.memory))));
        has_source = true;
    }
    return has_source ? digest.value() : unknown_digest(core);
}

inline bool streams(const Instruction& instruction, const Piece& piece, int64_t repeats) {
    if (instruction.work == Work::Matmul) {
        return (instruction.product.m + 15) / 16 * ((instruction.product.n + 15) / 16) >= kStreamingBoxes;
    }
    if (instruction.work != Work::Convert) repeats = (piece.strip.run + kRepeatBytes - 1) / kRepeatBytes;
    return repeats >= kStreamingRepeats;
}

inline void order_instruction(Core& core, PipeState& pipe, const Op& op, int64_t repeats) {
    core.block.streamed_epochs.clear();
    if (std::exchange(pipe.stretch_site, op.origin.site) != op.origin.site) pipe.stretch_start = pipe.repeats_run;
    std::optional<uint64_t> digest;
    for (const bool writing : {false, true}) {
        for (const Piece& piece : core.block.pieces) {
            const Use use = piece.operand->use;
            if ((use != Use::Read) != writing || use == Use::Signal) continue;
            Access access = access_by(core, pipe, op.origin, use);
            access.strip = piece.strip;
            access.address = host_address(start_of(*piece.operand));
            access.streams = streams(*op.instruction, piece, repeats);
            access.first_repeat = pipe.repeats_run;
            access.stretch_start = pipe.stretch_start;
            access.repeats = op.instruction->steady ? repeats : 0;
            if (piece.memory != kNotOnChip) {
                access.address = Chip::address_in_window(access.address);
                order_on_chip(core, pipe, piece.memory, access);
                continue;
            }
            if (use == Use::Write && has_several_cores(core.block.run) && !digest) digest = digest_of_sources(core);
            access.digest = digest.value_or(0);
            order_in_gm(core, pipe, piece.array, access);
        }
    }
    pipe.repeats_run += repeats;
    if (repeats >= kStreamingRepeats) pipe.last_long_epoch = pipe.epoch;
}

}  // namespace ptosim::machine
