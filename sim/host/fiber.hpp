// A stack of its own for each simulated core, so that a wait really blocks and a failed core can be abandoned.
#pragma once

#include <stdint.h>
#include <ucontext.h>

#include "pages.hpp"

namespace ptosim::machine {

class Stack {
  public:
    static constexpr size_t kMostKept = 96;
    static constexpr size_t kBytes = 8 << 20;
    static constexpr size_t kGuardBytes = 4 << 20;  // wide, so that a large frame does not step over it

    Stack() : pages_(kGuardBytes + kBytes) { mprotect(pages_.start(), kGuardBytes, PROT_NONE); }

    char* bottom() const { return pages_.start() + kGuardBytes; }

  private:
    Pages pages_;
};

class Fiber {
  public:
    // `entry` must start with `entered` and end with `abandon`.
    explicit Fiber(void (*entry)()) : stack_(Pool<Stack>::take()) {
        allow(stack_->bottom(), Stack::kBytes);  // an abandoned fiber leaves its frames marked
        if (__tsan_create_fiber) tsan_own_ = __tsan_create_fiber(0);
        getcontext(&own_);
        own_.uc_stack.ss_sp = stack_->bottom();
        own_.uc_stack.ss_size = Stack::kBytes;
        own_.uc_link = nullptr;
        makecontext(&own_, entry, 0);
    }
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;
    ~Fiber() {
        if (tsan_own_) __tsan_destroy_fiber(tsan_own_);
    }

    uintptr_t stack_bottom() const { return reinterpret_cast<uintptr_t>(stack_->bottom()); }

    // Runs the fiber until it suspends or is abandoned.
    void resume() {
        if (tsan_own_) tsan_caller_ = __tsan_get_current_fiber();
        void* fake_stack = nullptr;
        announce(&fake_stack, stack_->bottom(), Stack::kBytes, tsan_own_);
        swapcontext(&caller_, &own_);
        if (__sanitizer_finish_switch_fiber) __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
    }

    void entered(void* fake_stack = nullptr) {
        if (__sanitizer_finish_switch_fiber) {
            __sanitizer_finish_switch_fiber(fake_stack, &caller_bottom_, &caller_bytes_);
        }
    }
    void suspend() {
        void* fake_stack = nullptr;
        announce(&fake_stack, caller_bottom_, caller_bytes_, tsan_caller_);
        swapcontext(&own_, &caller_);
        entered(fake_stack);
    }
    // May be called from a signal handler. Nothing on the fiber's stack is destroyed.
    [[noreturn]] void abandon() {
        announce(nullptr, caller_bottom_, caller_bytes_, tsan_caller_);
        setcontext(&caller_);
        __builtin_trap();
    }

  private:
    static void announce(void** fake_stack, const void* bottom, size_t bytes, void* tsan_fiber) {
        if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(fake_stack, bottom, bytes);
        if (tsan_fiber) __tsan_switch_to_fiber(tsan_fiber, 0);
    }

    Pool<Stack>::Lease stack_;
    ucontext_t own_, caller_;
    const void* caller_bottom_ = nullptr;
    size_t caller_bytes_ = 0;
    void *tsan_own_ = nullptr, *tsan_caller_ = nullptr;
};

}  // namespace ptosim::machine
