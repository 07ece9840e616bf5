// Records the built-ins of a `__VEC_SCOPE__`, and replays them when pipe V gets to it.
#pragma once

#include "../../../sim/host/pages.hpp"
#include "../common/arguments.hpp"
#include "footprint.hpp"
#include "scope/demand.hpp"
#include "scope/hazards.hpp"
#include "scope/replay.hpp"
#include "scope/timing.hpp"

namespace ptosim::a5 {

// All that a replay needs. It is pooled, since a kernel runs many short scopes.
struct Replayer {
    static constexpr size_t kMostKept = 16;

    Trace trace;
    Replay replay;
    Hazards hazards;
    Footprint footprint;
    Timing timing;

    void run(const Step* steps) {
        trace.steps = steps;
        trace.end = uint32_t(steps[kUndefined].scalar);
        trace.ub = static_cast<char*>(on_chip(Space::UB, 0));
        trace.effects.assign(trace.end, {});
        trace.maps.clear();
        trace.addresses.clear();
        replay.run(trace);
        const auto computes = [](const Step& step) {
            return step.op < Op::Load && step.op != Op::Count && step.op != Op::Pattern && !step.is_second;
        };
        spend(timing.cycles(trace, costs()),
              kRegisterBytes * std::count_if(steps + kFirstStep, steps + trace.end, computes));
        check_accesses();
    }

  private:
    void check_accesses() {
        const bool checks = checks_are_on();
        Demand demand(trace);
        hazards.begin(trace);
        for (uint32_t id = kFirstStep; id < trace.end; ++id) {
            const Step& step = trace.steps[id];
            if (step.op == Op::Barrier) hazards.order(Ordering(step.variant));
            if (!is_load(step.op) && !is_store(step.op)) continue;
            demand.for_each_run(id, [&](int64_t address, int64_t bytes) {
                const char* start = trace.pointer(address);
                footprint.add(step.site, is_store(step.op) ? Use::Write : Use::Read, {start, start + bytes});
                if (checks) hazards.access(id, address, bytes);
            });
        }
        footprint.check();
    }
};

// One for each core.
class Recorder {
  public:
    static Recorder& of_core() {
        static char key;
        std::shared_ptr<void>& held = core_object(&key);
        if (!held) held = std::make_shared<Recorder>();
        return *static_cast<Recorder*>(held.get());
    }

    void open(Caller caller) {
        if (depth_++)
            return refuse({"__VEC_SCOPE__", caller, Op::Barrier}, "lies inside another, which is not allowed");
        opened_by_ = caller;
        ++serial_;
        run_scalar_accesses_on(Pipe::V);
        steps_.resize(kFirstStep);
    }

    void close() {
        depth_ = 0;
        run_scalar_accesses_on(Pipe::S);
        if (steps_.size() == kFirstStep) return;
        const Call call("__VEC_SCOPE__", opened_by_);
        steps_[kUndefined].scalar = steps_.size();
        Instruction scope(Pipe::V);
        scope.costs(Work::Add, 0, 0);  // the replay spends the time
        scope.body = [](const void* steps) { machine::Pool<Replayer>::take()->run(static_cast<const Step*>(steps)); };
        submit(scope, steps_.data(), steps_.size() * sizeof(Step));
    }

    void add(const Request& request) {
        if (depth_ == 0) refuse(request, "lies outside any __VEC_SCOPE__");
        if (steps_.size() == kMostSteps)
            refuse(request, "is the 4,194,304th step of its scope: does a 16-bit counter wrap?");
        const Handle made = {uint32_t(steps_.size()), serial_};
        const Step& step =
            steps_.emplace_back(Step{{request.name, site_id(request.caller)},
                                     request.op,
                                     request.type,
                                     request.source_type,
                                     uint8_t(request.variant),
                                     request.is_second,
                                     false,
                                     source(request, request.a),
                                     source(request, request.b),
                                     source(request, request.c),
                                     source(request, request.mask),
                                     source(request, request.merging ? request.result : nullptr),
                                     request.scalar,
                                     request.op >= Op::Load && request.op <= Op::Flush ? address_of(request) : 0});
        if (step.address & (alignment_of(step) - 1)) {
            const Call call(request.name, request.caller);
            fault(Fault::Misaligned, "%s starts at byte %lld of UB, but must start at a multiple of %d", request.name,
                  static_cast<long long>(step.address), alignment_of(step));
        }
        if (request.stream) continue_stream(request, made);
        if (request.result) std::memcpy(request.result, &made, sizeof made);
    }

  private:
    static constexpr size_t kMostSteps = 1 << 22;

    [[noreturn]] static void refuse(const Request& request, const char* problem) {
        const Call call(request.name, request.caller);
        fault(Fault::Unsupported, "%s %s", request.name, problem);
        halt();
    }

    uint32_t source(const Request& request, const void* holder) const {
        if (!holder) return kAbsent;
        const Handle handle = simd::load<Handle>(holder);
        if (handle.scope == serial_ && handle.step < steps_.size()) return handle.step;
        if (handle.step != kUndefined && handle.scope < serial_) refuse(request, "uses a register of an earlier scope");
        return kUndefined;
    }

    int64_t address_of(const Request& request) {
        if (!ub_) ub_ = static_cast<const char*>(on_chip(Space::UB, 0));
        const auto base = reinterpret_cast<uint64_t>(request.base);
        // A pointer may be moved below UB's start, and the offset bring it back.
        int64_t address = int64_t(base - reinterpret_cast<uint64_t>(ub_));
        if (std::abs(address) > kUbBytes) {
            const Call call(request.name, request.caller);
            address = ptosim::address_of(builtins::locate(Space::UB, base));
        }
        return address + request.offset;
    }

    void continue_stream(const Request& request, Handle made) {
        const uint32_t previous = request.stream->handle.scope == serial_ ? request.stream->handle.step : kUndefined;
        if (request.op == Op::LoadUnaligned && previous == kUndefined) refuse(request, "needs a vldas before it");
        steps_[previous].ends_stream = false;
        steps_.back().ends_stream = true;
        request.stream->handle = made;
    }

    std::vector<Step> steps_;
    Caller opened_by_ = {};
    const char* ub_ = nullptr;
    uint32_t serial_ = 0;
    int depth_ = 0;
};

PTOSIM_BODY void open_scope(Caller caller) { Recorder::of_core().open(caller); }
PTOSIM_BODY void close_scope() { Recorder::of_core().close(); }
PTOSIM_BODY void record(const Request& request) { Recorder::of_core().add(request); }

}  // namespace ptosim::a5
