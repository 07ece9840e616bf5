// The state of one simulated core.
#pragma once

#include <memory_resource>
#include <optional>
#include <unordered_map>

#include "../host/fiber.hpp"
#include "../support/random.hpp"
#include "../support/storage.hpp"
#include "channel.hpp"
#include "statistics.hpp"

namespace ptosim {
struct Observer;
}

namespace ptosim::machine {

struct Block;

// One entry of a pipe's queue.
struct Op {
    OpType type = OpType::Work;
    bool library = false;
    Origin origin;
    SiteTotals* totals = nullptr;
    Cycles issued_at = 0;

    const Instruction* instruction = nullptr;
    const void* arguments = nullptr;
    size_t argument_bytes = 0;

    Channel* channel = nullptr;
    uint64_t ticket = 0;  // which of the channel's waits this is
    Rendezvous* rendezvous = nullptr;
    size_t sender = 0;
};

struct QueuedOp {
    Op op;
    Clock scalar_clock;  // as it was at issue
    std::unique_ptr<Instruction> instruction;
    std::vector<AlignedBytes> arguments;
};

struct PipeState {
    Pipe pipe = Pipe::S;
    int lane = kNoLane;
    bool in_order = false;  // each instruction is complete before the next starts
    bool has_work = false;  // an instruction has been issued to it
    uint32_t epoch = 0;
    Clock seen;                                      // complete before the next instruction starts
    std::shared_ptr<const WideClock> scalar_remote;  // the last one joined into `seen`
    uint32_t repeats_run = 0, stretch_start = 0;
    const void* stretch_site = nullptr;
    uint32_t last_long_epoch = 0;  // of an instruction that outlasts those before it
    Cycles free_at = 0, done_at = 0, busy = 0;
    Queue<QueuedOp> queue;
};

// Scalar accesses from one site that have not been checked yet, gathered into one strip of host addresses.
struct ScalarRun {
    Strip strip;
    Use use;
    int memory, array;
    Origin origin;
};

// A site that has run off the end of an array, and how far it has got.
struct Overrun {
    const void* site;
    Use use;
    int array;
    int64_t end;
};

struct Poll {
    Range words;
    Condition ready;
    const void* context;
};

// L0C bytes that an instruction with a phase touched, and the ticket of the set that follows it.
struct PhasedBytes {
    Span bytes;
    uint64_t ticket;
};

// Some on-chip bytes as they were before the V instruction of `epoch` wrote them.
struct Snapshot {
    uint32_t epoch = 0;
    std::vector<std::pair<char*, std::string>> runs;
    bool was_raced = false;  // the next instruction reads them with no barrier
};

// A whole tile or view of a call, kept for the journal until the call's instructions have run.
struct NotedOperand {
    uint32_t sequence;
    Matrix elements;
    const char* dtype;
};

struct Core {
    static constexpr int kCounterIds = kCrossCoreIds, kScalarRuns = 8;

    Core(Block& of_block, Seat at_seat, const Identity& who) : block(of_block), seat(at_seat), identity(who) {
        for (const Pipe pipe : kPipes) {
            PipeState& state = pipes[index_of(pipe)];
            state.pipe = pipe;
            state.lane = lane_of(seat, pipe);
            state.in_order = pipe == Pipe::S || (pipe == Pipe::V && identity.arch == Arch::A5);
        }
    }

    PipeState& scalar() { return pipes[0]; }
    PipeState& operator[](Pipe pipe) { return pipes[index_of(pipe)]; }
    bool has(Pipe pipe) const { return lane_of(seat, pipe) != kNoLane; }

    Block& block;
    const Seat seat;
    const Identity identity;
    Actor actor;

    // The scalar program.
    ptosim_entry entry = nullptr;
    std::optional<Fiber> fiber;
    Span code = {0, 0};  // the segment that holds `entry`
    uintptr_t stack_bottom = 0;
    volatile size_t unwatched_bytes = Stack::kBytes;  // from there on; a signal handler zeroes it to stop the core
    bool finished = false;
    int depth = 0;  // of calls into the machine; 0 while the kernel's own code runs
    Origin call;
    SiteTotals* call_totals = nullptr;
    std::pmr::monotonic_buffer_resource site_memory{32 << 10};
    std::pmr::unordered_map<const void*, SiteTotals> sites{256, &site_memory};
    SiteTotals* recent_sites[1024] = {};
    Storage storage;
    std::vector<NotedOperand> noted;
    std::vector<std::pair<void (*)(), Origin>> final_checks;

    // The pipes.
    PipeState pipes[kPipeCount];
    size_t queued = 0;
    uint64_t trace_events = 0;
    double loaded = 0;            // bytes of GM, in whole granules
    const Op* running = nullptr;  // the instruction being checked or computed
    PipeState* running_pipe = nullptr;
    const Op* awaited = nullptr;  // by the scalar program
    const Poll* polling = nullptr;
    Random random;
    Snapshot overwritten;

    // Composite instructions.
    std::optional<Origin> acting;  // the part of `running` that is being checked
    Observer* observer = nullptr;
    Pipe scalar_accesses_on = Pipe::S;
    const void* recent_inner_sites[256] = {};
    std::unordered_map<const void*, std::shared_ptr<void>> objects;

    // Channels are made on first use.
    std::vector<std::unique_ptr<Channel>> channels;
    Channel* flags[kPipeCount][kPipeCount][kFlagIds] = {};
    Channel* counters[kCounterIds] = {};
    Channel* block_counters[2 * kCounterIds] = {};
    Channel* buffers[kBufferIds] = {};
    Channel* phases[2] = {};  // set by M, set by FIX
    std::vector<PhasedBytes> phased_bytes[2];

    ScalarRun scalar_runs[kScalarRuns];
    int scalar_run_count = 0;
    bool has_cached_lines = false, is_writing_back = false;
    bool loaded_unset_pattern = false;  // then storing it proves nothing
    std::vector<Overrun> overruns;

    Channel& channel(Channel*& slot, Channel::Kind kind, int id, Pipe source = Pipe::S, Pipe target = Pipe::S) {
        return slot ? *slot : *(slot = new_channel(kind, id, source, target));
    }
    Channel& counter(int id) { return channel(counters[id], Channel::Kind::Counter, id); }
    Channel& block_counter(int id) { return channel(block_counters[id], Channel::Kind::BlockCounter, id); }

    Pipe active_pipe() const { return running ? running_pipe->pipe : Pipe::S; }
    Actor on(Pipe pipe) const { return {actor.block, seat, pipe}; }
    // The instruction whose body is running, or else the scalar program's call.
    const Origin& origin() const { return !running ? call : acting ? *acting : running->origin; }

    void begin_call(const char* name, const void* site) {
        SiteTotals*& recent = recent_sites[reinterpret_cast<uintptr_t>(site) / 8 % std::size(recent_sites)];
        if (!recent || recent->site != site) recent = totals_of(name, site);
        call_totals = recent;
        call = {site, name, static_cast<uint32_t>(++recent->count), call.sequence + 1};
    }

    Op new_op(OpType type, Author author = Author::Kernel) {
        if (!call_totals) begin_call(call.name, nullptr);
        Op op;
        op.type = type;
        op.library = author == Author::Library;
        op.origin = call;
        op.totals = call_totals;
        return op;
    }

  private:
    __attribute__((noinline)) Channel* new_channel(Channel::Kind kind, int id, Pipe source, Pipe target) {
        return channels.emplace_back(std::make_unique<Channel>(kind, id, actor, source, target)).get();
    }
    __attribute__((noinline)) SiteTotals* totals_of(const char* name, const void* site) {
        SiteTotals& totals = sites[site];
        totals.site = site;
        totals.name = name;
        return &totals;
    }
};

// The core that this thread is running. The TLS model keeps reading it cheap, and safe in a signal handler.
inline thread_local Core* running_core __attribute__((tls_model("initial-exec"))) = nullptr;

}  // namespace ptosim::machine
