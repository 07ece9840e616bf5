// Keeps the caller alive: a core that crashes, overflows its stack or never ends is abandoned from a signal handler.
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../machine/block.hpp"

namespace ptosim::machine {

// The handlers are in place only while some launch is running, and pass on every signal that is not a core's.
class SignalHandlers {
  public:
    using Handler = void (*)(int, siginfo_t*, void*);

    // Ignored by default, so a tick that arrives after the launch does no harm.
    static constexpr int kTick = SIGURG;

    explicit SignalHandlers(Handler handler) {
        const std::lock_guard<std::mutex> lock(process_mutex());
        if (users_++) return;
        struct sigaction action = {};
        action.sa_sigaction = handler;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
        for (const int signal : kSignals) sigaction(signal, &action, &previous_[signal]);
    }
    SignalHandlers(const SignalHandlers&) = delete;
    SignalHandlers& operator=(const SignalHandlers&) = delete;
    ~SignalHandlers() {
        const std::lock_guard<std::mutex> lock(process_mutex());
        if (--users_) return;
        for (const int signal : kSignals) sigaction(signal, &previous_[signal], nullptr);
    }

    static bool was_ignored(int signal) { return previous_[signal].sa_handler == SIG_IGN; }

    static void pass_on(int signal, siginfo_t* info, void* context) {
        const struct sigaction& previous = previous_[signal];
        if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN) {
            return previous.sa_flags & SA_SIGINFO ? previous.sa_sigaction(signal, info, context)
                                                  : previous.sa_handler(signal);
        }
        if (signal == kTick || (signal == SIGINT && was_ignored(signal))) return;
        sigaction(signal, &previous, nullptr);
        raise(signal);
    }

  private:
    static constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGINT, kTick};
    static inline int users_ = 0;
    static inline struct sigaction previous_[32];
};

// One for each host thread that runs cores.
class Guard {
  public:
    explicit Guard(Run& run) : run_(run), handlers_(on_signal), stack_(Pool<Stack>::take()) {
        const stack_t signal_stack = {stack_->bottom(), 0, Stack::kBytes};
        sigaltstack(&signal_stack, &previous_stack_);
        outer_ = std::exchange(current_, this);
        if (run.launch.time_limit > 0 || run.has(PTOSIM_INTERRUPTS)) start_ticking();
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard() {
        if (ticking_) syscall(SYS_timer_delete, timer_);
        current_ = outer_;
        sigaltstack(&previous_stack_, nullptr);
    }

  private:
    static constexpr long kTickNanoseconds = 20'000'000;
    // After a stop, a core normally halts at its next call, or a tick later at its next load or store. One that
    // still spins in its own code is abandoned.
    // In a library or the machine it has no line to report and may hold the allocator's lock, so that is put off.
    static constexpr int kTicksForCalls = 2, kTicksForKernel = 3, kTicksForLibrary = 30, kTicksForMachine = 250;

    // By system call, because older C libraries keep timers in a library of their own.
    void start_ticking() {
        sigevent event = {};
        event.sigev_notify = SIGEV_THREAD_ID;
        event.sigev_signo = SignalHandlers::kTick;
        event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
        ticking_ = syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer_) == 0;
        const itimerspec period = {{0, kTickNanoseconds}, {0, kTickNanoseconds}};
        if (ticking_) syscall(SYS_timer_settime, timer_, 0, &period, nullptr);
    }

    // As if the interrupted instruction were a call: return addresses point just past theirs.
    static Caller interrupted(void* context) {
        [[maybe_unused]] const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
        return {reinterpret_cast<void*>(registers.gregs[REG_RIP] + 1),
                reinterpret_cast<void*>(registers.gregs[REG_RBP])};
#elif defined(__aarch64__)
        return {reinterpret_cast<void*>(registers.pc + 1), reinterpret_cast<void*>(registers.regs[29])};
#else
        return {};
#endif
    }

    static bool is_in_own_code(const Core& core, void* context) {
        return core.code.holds(host_address(interrupted(context).return_address));
    }

    [[noreturn]] static void abandon(Core& core, int signal, const void* address, void* context) {
        Block& block = core.block;
        block.halted = true;
        block.signal = signal;
        block.fault_address = address;
        block.fault_caller = core.depth == 0 ? interrupted(context) : Caller{};
        core.fiber->abandon();
    }

    void on_tick(Core* core, void* context) {
        const double limit = run_.launch.time_limit;
        Stop none = Stop::None;
        if (run_.has(PTOSIM_INTERRUPTS) && interrupts_ != interrupts_at_start_) {
            run_.stop.compare_exchange_strong(none, Stop::Interrupt);
        }
        if (limit > 0 && seconds_now() - run_.started > limit) run_.stop.compare_exchange_strong(none, Stop::TimeLimit);
        if (run_.stop == Stop::None || !core) return;
        const int patience = core->depth                      ? kTicksForMachine
                             : is_in_own_code(*core, context) ? kTicksForKernel
                                                              : kTicksForLibrary;
        if (++ticks_since_stop_ >= patience) abandon(*core, 0, nullptr, context);
        if (ticks_since_stop_ >= kTicksForCalls && !core->depth) core->unwatched_bytes = 0;
    }

    static void on_signal(int signal, siginfo_t* info, void* context) {
        Core* core = running_core && running_core->fiber ? running_core : nullptr;
        if (signal == SIGINT) {
            if (!SignalHandlers::was_ignored(signal)) ++interrupts_;
        } else if (signal == SignalHandlers::kTick) {
            if (current_ && info->si_code == SI_TIMER) return current_->on_tick(core, context);
        } else if (core && (info->si_code > 0 || info->si_pid == getpid())) {
            abandon(*core, signal, info->si_addr, context);
        }
        SignalHandlers::pass_on(signal, info, context);
    }

    static inline std::atomic<uint64_t> interrupts_{0};
    static inline thread_local Guard* current_ __attribute__((tls_model("initial-exec"))) = nullptr;

    Run& run_;
    const uint64_t interrupts_at_start_ = interrupts_;
    SignalHandlers handlers_;
    Pool<Stack>::Lease stack_;
    stack_t previous_stack_;
    Guard* outer_;
    int timer_ = 0;
    bool ticking_ = false;
    int ticks_since_stop_ = 0;
};

}  // namespace ptosim::machine
