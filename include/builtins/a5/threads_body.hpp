// Runs the threads of one launch, a warp at a time. A thread keeps a stack of its own only while it waits.
#pragma once

#include <ucontext.h>

#include <cmath>
#include <cstring>
#include <deque>

#include "../../../sim/host/pages.hpp"
#include "../../pto/numerics/functions.hpp"
#include "threads/collectives.hpp"

namespace ptosim::a5 {

constexpr int kMostThreads = 2048;

class ThreadStacks {
  public:
    static constexpr size_t kMostKept = 4, kBytes = 128 << 10;

    char* top(size_t index) const { return pages_.start() + kUnwatchedBelow + (index + 1) * kBytes; }

  private:
    static constexpr size_t kUnwatchedBelow = 8 << 20;  // see run_observed
    machine::Pages pages_{kUnwatchedBelow + kMostThreads * kBytes};
};

class Threads final : Observer {
  public:
    // They belong to the core, since a fault may end it in the midst of a thread.
    static std::shared_ptr<void>& of_core() {
        static char key;
        return core_object(&key);
    }

    static Threads& running(Caller caller) {
        if (of_core()) return *static_cast<Threads*>(of_core().get());
        const Call call("a thread's built-in", caller);
        fault(Fault::Unsupported, "only a function that cce::async_invoke starts has threads");
        halt();
    }

    explicit Threads(const ThreadLaunch& launch)
        : launch_(launch), threads_(launch.shape.x * launch.shape.y * launch.shape.z) {}

    void run() {
        for (bool any_waits = true; any_waits;) {
            bool any_spins = false;
            for (size_t first = 0; first < threads_.size(); first += kWarpLanes) any_spins |= run_warp(first);
            if (any_spins) continue;
            accesses_.check();
            any_waits = false;
            for (Thread& thread : threads_) {
                if (thread.state == State::AtBarrier) thread.state = State::Ready, any_waits = true;
            }
            barriers_ += any_waits;
        }
        spend(cycles(costs()), bytes_);
    }

    cce::dim3 shape() const { return launch_.shape; }
    int current() const { return current_; }

    void await_all() { pause(State::AtBarrier); }

    uint64_t join(Caller caller, Contribution contribution) {
        Thread& thread = threads_[current_];
        thread.place = caller.return_address;
        thread.site = site_id(caller);
        thread.contribution = contribution;
        pause(State::InCollective);
        return thread.contribution.bits;
    }

    void atomic(const char* name, Caller caller, const void* address, size_t bytes) {
        constexpr int64_t kAtomicsOfATurn = 4096;  // it may be spinning on what another thread does
        if (++atomics_ % kAtomicsOfATurn == 0) pause(State::Ready);
        const Site site = {name, site_id(caller)};
        act_as(site);
        if (!check_bounds(Range(address, bytes), Use::AtomicWrite)) halt();
        on_access(site, address, bytes, Use::AtomicWrite);
    }

  private:
    enum class State : uint8_t { Ready, InCollective, AtBarrier, Done };

    struct Context {
        ucontext_t registers;
        char* stack_top;
    };

    struct Thread {
        State state = State::Ready;
        Context* context = nullptr;  // once it has started
        const void *place = nullptr, *site = nullptr;
        Contribution contribution = {};
        int64_t accesses = 0, gm_loads = 0;
    };

    void on_access(Site site, const void* address, size_t bytes, Use use) override {
        Thread& thread = threads_[current_];
        const bool in_gm = space_of(address) == Space::GM;
        ++thread.accesses;
        bytes_ += bytes;
        thread.gm_loads += in_gm && use == Use::Read;
        accesses_.add(site, use, address, bytes, current_);
        if (in_gm) return;
        check_share_of_ub(address_of(address) + bytes);
        if (use != Use::Write && !is_written(address, bytes))
            report_unwritten(Range(address, bytes), "hands them to a thread");
        if (use != Use::Read) set_written(const_cast<void*>(address), bytes, true);
    }

    // The threads' data cache takes the top of UB.
    static void check_share_of_ub(size_t end) {
        constexpr size_t kUsual = 128 << 10, kMost = 216 << 10;
        if (end > kMost) {
            fault(Fault::OutOfBounds, "a kernel with threads has only the first 216 KiB of UB");
        } else if (end > kUsual) {
            warn(Fault::OutOfBounds,
                 "a kernel with threads has only the first 128 KiB of UB, unless its launch asks for more");
        }
    }

    // Until each lane is at the barrier or done. True if one has given up its turn instead.
    bool run_warp(size_t first) {
        const size_t end = std::min(first + kWarpLanes, threads_.size());
        for (;;) {
            bool any_spins = false;
            for (size_t i = first; i < end; ++i) {
                if (threads_[i].state == State::Ready) resume(int(i));
                any_spins |= threads_[i].state == State::Ready;
            }
            if (any_spins || !settle_collective(first, end)) return any_spins;
        }
    }

    // Of lanes that have diverged, those at the earliest call go first, so that they can catch up with the others.
    bool settle_collective(size_t first, size_t end) {
        const Thread* earliest = nullptr;
        for (size_t i = first; i < end; ++i) {
            const Thread& thread = threads_[i];
            if (thread.state == State::InCollective && (!earliest || thread.place < earliest->place))
                earliest = &thread;
        }
        if (!earliest) return false;
        Contribution* lanes[kWarpLanes] = {};
        for (size_t i = first; i < end; ++i) {
            if (threads_[i].state != State::InCollective || threads_[i].site != earliest->site) continue;
            lanes[i - first] = &threads_[i].contribution;
            threads_[i].state = State::Ready;
        }
        combine_warp(lanes, earliest->contribution);
        ++collectives_;
        return true;
    }

    void resume(int index) {
        current_ = index;
        Context*& context = threads_[index].context;
        if (!context) context = idle_context();
        run_observed(*this, context->stack_top, [](Observer& self) {
            Threads& threads = static_cast<Threads&>(self);
            swapcontext(&threads.scheduler_, &threads.threads_[threads.current_].context->registers);
        });
        if (threads_[current_].state == State::Done) idle_.push_back(threads_[current_].context);
    }

    void pause(State state) {
        threads_[current_].state = state;
        swapcontext(&threads_[current_].context->registers, &scheduler_);
    }

    Context* idle_context() {
        if (!idle_.empty()) {
            Context* context = idle_.back();
            idle_.pop_back();
            return context;
        }
        Context& context = contexts_.emplace_back();
        context.stack_top = stacks_->top(contexts_.size() - 1);
        getcontext(&context.registers);
        context.registers.uc_stack.ss_sp = context.stack_top - ThreadStacks::kBytes;
        context.registers.uc_stack.ss_size = ThreadStacks::kBytes;
        makecontext(&context.registers, [] { static_cast<Threads*>(of_core().get())->work(); }, 0);
        return &context;
    }

    // Runs one thread after another on one stack, and goes straight on to the next lane of the warp where it can.
    [[noreturn]] void work() {
        alignas(16) char closure[sizeof launch_.closure];
        std::memcpy(closure, launch_.closure, sizeof closure);
        for (;;) {
            launch_.run(closure);
            const size_t next = current_ + 1;
            if (next % kWarpLanes == 0 || next == threads_.size() || threads_[next].context) {
                pause(State::Done);
                continue;
            }
            threads_[current_].state = State::Done;
            threads_[next].context = threads_[current_++].context;
        }
    }

    // Only loads, stores and built-ins are seen, so an access stands for the arithmetic around it too.
    double cycles(const machine::Costs& cost) const {
        int64_t warp_accesses = 0, gm_loads = 0;
        for (size_t first = 0; first < threads_.size(); first += kWarpLanes) {
            int64_t longest = 0;
            for (size_t i = first; i < std::min(first + kWarpLanes, threads_.size()); ++i) {
                longest = std::max(longest, threads_[i].accesses);
                gm_loads = std::max(gm_loads, threads_[i].gm_loads);
            }
            warp_accesses += longest;
        }
        const double issuing =
            warp_accesses * cost.warp_access + collectives_ * cost.warp_collective + atomics_ * cost.thread_atomic;
        const double moving = std::max(accesses_.gm_sectors() * 32 / cost.gm_to_ub, gm_loads * cost.gm_latency);
        return std::ceil(cost.threads_fixed + barriers_ * cost.thread_barrier + std::max(issuing, moving));
    }

    const ThreadLaunch& launch_;
    std::vector<Thread> threads_;
    int current_ = 0;
    machine::Pool<ThreadStacks>::Lease stacks_ = machine::Pool<ThreadStacks>::take();
    std::deque<Context> contexts_;
    std::vector<Context*> idle_;
    ucontext_t scheduler_;
    ThreadAccesses accesses_;
    int64_t barriers_ = 0, collectives_ = 0, atomics_ = 0, bytes_ = 0;
};

inline void run_threads(const ThreadLaunch& launch) {
    Threads::of_core() = std::make_shared<Threads>(launch);
    static_cast<Threads*>(Threads::of_core().get())->run();
    Threads::of_core().reset();
}

PTOSIM_BODY void launch_threads(const ThreadLaunch& launch) {
    const cce::dim3 shape = launch.shape;
    const double count = double(shape.x) * shape.y * shape.z;
    if (count < 1 || count > kMostThreads) {
        return fault(Fault::InvalidArgument, "async_invoke asks for %u by %u by %u threads, but takes 1 to %d in all",
                     shape.x, shape.y, shape.z, kMostThreads);
    }
    Instruction(Pipe::V).costs(Work::Add, 0, 0).issue<run_threads>(launch);
}

PTOSIM_BODY cce::dim3 thread_counts(Caller caller) { return Threads::running(caller).shape(); }

PTOSIM_BODY cce::dim3 thread_index(Caller caller) {
    const Threads& threads = Threads::running(caller);
    const uint32_t index = threads.current(), x = threads.shape().x, y = threads.shape().y;
    return {index % x, index / x % y, index / x / y};
}

PTOSIM_BODY int32_t lane_index(Caller caller) { return Threads::running(caller).current() % kWarpLanes; }
PTOSIM_BODY void await_threads(Caller caller) { Threads::running(caller).await_all(); }

PTOSIM_BODY uint64_t join_warp(Caller caller, Collective kind, DType type, uint64_t bits, int32_t from) {
    return Threads::running(caller).join(caller, {kind, type, bits, from});
}

PTOSIM_BODY void begin_atomic(const char* name, Caller caller, const volatile void* address, size_t bytes) {
    if (Threads::of_core()) return Threads::running(caller).atomic(name, caller, const_cast<void*>(address), bytes);
    const Call call(name, caller);
    scalar_read(const_cast<void*>(address), bytes);
    scalar_write(const_cast<void*>(address), bytes);
}

PTOSIM_BODY float exponential(float x) { return simd::exponential(simd::splat(x))[0]; }

}  // namespace ptosim::a5
