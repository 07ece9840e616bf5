// Issues the sync inside one core: flags, barriers, buffer ids and phases.
#pragma once

#include "pipes.hpp"

namespace ptosim::machine {

inline void report_missing_pipe(Core& core, Pipe pipe, const Rule& rule = rules::kMissingPipe) {
    report(core, rule,
           formatted("%s uses PIPE_%s, which a %s core does not have", core.call.name, label(pipe),
                     label(core.identity.kind)),
           "use one of this core's pipes, or move this into the other core's section");
}

inline bool check_pipe(Core& core, Pipe pipe) {
    if (!core.has(pipe)) report_missing_pipe(core, pipe);
    return core.has(pipe);
}

inline bool check_id(Core& core, int id, int limit) {
    const bool valid = 0 <= id && id < limit;
    if (!valid) {
        report(core, rules::kBadSync,
               formatted("%s has the id %d, but ids are 0 to %d", core.call.name, id, limit - 1));
    }
    return valid;
}

inline bool check_is_a5(Core& core) {
    const bool is_a5 = core.identity.arch == Arch::A5;
    if (!is_a5) report(core, rules::kBadSync, formatted("%s exists only on A5", core.call.name));
    return is_a5;
}

inline void issue_set(Core& core, Pipe pipe, Channel& channel, Author author) {
    Op op = core.new_op(OpType::Set, author);
    op.channel = &channel;
    ++channel.sets_issued;
    channel.set_came_last = true;
    channel.last_set = op.origin;
    dispatch(core, pipe, op);
}

inline void issue_wait(Core& core, Pipe pipe, Channel& channel, uint64_t ticket, Author author) {
    Op op = core.new_op(OpType::Wait, author);
    op.channel = &channel;
    op.ticket = ticket;
    channel.set_came_last = false;
    dispatch(core, pipe, op);
}

// Null, after a report, if the core has no such flag.
inline Channel* find_flag(Core& core, Pipe source, Pipe target, int id) {
    if (!check_pipe(core, source) || !check_pipe(core, target) || !check_id(core, id, kFlagIds)) return nullptr;
    if (source == target) {
        report(core, rules::kBadSync,
               formatted("%s names PIPE_%s twice, but a flag joins two pipes", core.call.name, label(source)),
               "use pipe_barrier");
    }
    return &core.channel(core.flags[index_of(source)][index_of(target)][id], Channel::Kind::Flag, id, source, target);
}

inline void report_set_twice(Core& core, const Channel& flag, Author author) {
    Finding* finding = core.block.findings().count(rules::kSetTwice, core.call.site, flag.last_set.site);
    if (!finding) return;
    const bool hidden = author == Author::Library;
    finding->message = flag.description() + " is set twice with no wait between";
    if (hidden) finding->message += formatted(": %s uses it inside", core.call.name);
    finding->cure =
        hidden ? "use another id across this instruction" : "wait before setting it again, or use another id";
    finding->parties = {{core.call, core.on(flag.source), "sets it again"},
                        {flag.last_set, core.on(flag.source), "sets it"}};
}

inline void issue_flag_set(Core& core, Pipe source, Pipe target, int id, Author author) {
    Channel* flag = find_flag(core, source, target, id);
    if (!flag) return;
    if (flag->set_came_last) report_set_twice(core, *flag, author);
    core.block.counts.sets += author == Author::Kernel;
    issue_set(core, source, *flag, author);
}

inline void issue_flag_wait(Core& core, Pipe source, Pipe target, int id, Author author) {
    if (Channel* flag = find_flag(core, source, target, id)) {
        issue_wait(core, target, *flag, flag->waits_issued++, author);
    }
}

inline void issue_barrier(Core& core, Pipe pipe, Author author) {
    Op op = core.new_op(OpType::Barrier, author);
    core.block.counts.barriers += author == Author::Kernel;
    if (pipe == Pipe::All) {
        begin_issue(core, op);
        PipeState& scalar = core.scalar();
        scalar.free_at = drain(core) + core.block.run.costs.barrier;
        op.totals->waited += scalar.free_at - op.issued_at;
        if (op.totals->busy == 0) op.totals->pipe = Pipe::All;
        trace_event(core, Pipe::All, op, op.issued_at, scalar.free_at);
    } else if (pipe == Pipe::S) {
        if (author == Author::Kernel) {
            report(core, rules::kBadSync, "a barrier on PIPE_S is a hardware error", "remove it: S runs in order");
        }
    } else if (!core.has(pipe) && pipe == Pipe::FIX && core[Pipe::MTE3].has_work) {
        report(core, rules::kMissingPipe, "a barrier on PIPE_FIX, which a vector core lacks, can hang it after a store",
               "remove it, or use pipe_barrier(PIPE_ALL)");
    } else if (!core.has(pipe)) {
        report_missing_pipe(core, pipe, rules::kIdleSync);
    } else if (!core[pipe].in_order) {
        dispatch(core, pipe, op);
    } else if (author == Author::Kernel) {
        report(core, rules::kA5Barrier, "A5 rejects a barrier on PIPE_V", "remove it: V runs in order there");
    }
}

// In `buffers`, a wait stands for a get and a set for a release.
inline Channel* find_buffer(Core& core, Pipe pipe, int id) {
    if (!check_is_a5(core) || !check_pipe(core, pipe) || !check_id(core, id, kBufferIds)) return nullptr;
    return &core.channel(core.buffers[id], Channel::Kind::Buffer, id);
}

inline void await_earlier_release(Core& core, Pipe pipe, Channel& buffer) {
    if (buffer.sets_issued) issue_wait(core, pipe, buffer, buffer.sets_issued - 1, Author::Kernel);
}

inline void issue_buffer_get(Core& core, Pipe pipe, int id, int mode) {
    Channel* buffer = find_buffer(core, pipe, id);
    if (!buffer) return;
    if (buffer->waits_issued > buffer->sets_issued) {
        report(core, rules::kBufferId, buffer->description() + " is taken again before it is released",
               "pairs on one id must not nest");
    }
    buffer->waits_issued = buffer->sets_issued + 1;
    buffer->last_get = core.call;
    if (mode == 0) await_earlier_release(core, pipe, *buffer);
}

inline void issue_buffer_release(Core& core, Pipe pipe, int id, int mode) {
    Channel* buffer = find_buffer(core, pipe, id);
    if (!buffer) return;
    if (buffer->waits_issued <= buffer->sets_issued) {
        report(core, rules::kBufferId, buffer->description() + " is released without having been taken",
               "put get_buf before it");
    }
    if (mode != 0) await_earlier_release(core, pipe, *buffer);
    core.block.counts.sets += 1;
    issue_set(core, pipe, *buffer, Author::Kernel);
}

inline Span accumulator_bytes(Core& core, const Instruction& instruction) {
    for (int i = 0; i < instruction.operand_count; ++i) {
        const Operand& operand = instruction.operands[i];
        const int memory = core.block.chip->memory_at(host_address(start_of(operand)));
        if (space_of_memory(memory) == Space::L0C && smallest_extent(operand) > 0) return bounds_of(operand);
    }
    return {0, 0};
}

// The hardware's handshake makes M and FIX take turns on the same bytes of L0C, as if by flags.
inline void issue_phased(Core& core, Op& op) {
    const Pipe pipe = op.instruction->pipe;
    const int own = pipe == Pipe::FIX, other = 1 - own;
    const Span bytes = accumulator_bytes(core, *op.instruction);
    std::optional<uint64_t> ticket;
    for (const PhasedBytes& earlier : core.phased_bytes[other]) {
        if (earlier.bytes.begin < bytes.end && bytes.begin < earlier.bytes.end) ticket = earlier.ticket;
    }
    if (ticket) issue_wait(core, pipe, *core.phases[other], *ticket, Author::Library);
    dispatch(core, pipe, op);

    Channel& handshake = core.channel(core.phases[own], Channel::Kind::Phase, own);
    std::vector<PhasedBytes>& touched = core.phased_bytes[own];
    const auto covered = [&](const PhasedBytes& old) {
        return bytes.begin <= old.bytes.begin && old.bytes.end <= bytes.end;
    };
    touched.erase(std::remove_if(touched.begin(), touched.end(), covered), touched.end());
    if (!bytes.empty()) touched.push_back({bytes, handshake.sets_issued});
    issue_set(core, pipe, handshake, Author::Library);
}

inline void issue_instruction(Core& core, const Instruction& instruction, const void* arguments,
                              size_t argument_bytes) {
    if (!check_pipe(core, instruction.pipe)) return;
    Op op = core.new_op(OpType::Work);
    op.instruction = &instruction;
    op.arguments = arguments;
    op.argument_bytes = argument_bytes;
    ++core.block.counts.instructions;
    core[instruction.pipe].has_work = true;
    instruction.phased ? issue_phased(core, op) : dispatch(core, instruction.pipe, op);
}

}  // namespace ptosim::machine
