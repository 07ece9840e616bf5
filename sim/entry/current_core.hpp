// The core on whose behalf the machine was called.
#pragma once

#include "../launch.hpp"
#include "../machine/deadlock.hpp"
#include "../machine/leftovers.hpp"
#include "../report/text_report.hpp"

namespace ptosim::machine {

// Serves a program that calls a kernel as a plain function, with one unified core for each thread. The machine cannot
// see where such a kernel ends and the next begins, so it seeks no races. It prints what it found when the thread ends.
class UnlaunchedCore {
  public:
    UnlaunchedCore() : run_(settings()), block_(run_, 0) {
        block_.admitted = true;
        block_.slice_end = UINT64_MAX;
    }
    ~UnlaunchedCore() {
        report_deadlock({&block_});
        if (core().queued == 0) check_leftovers(block_);
        print_findings(run_);
    }

    Core& core() { return *block_.cores[0]; }

  private:
    static ptosim_launch settings() {
        ptosim_launch launch = Launch().options(PTOSIM_NO_CHECKS).settings;
        launch.unified = [](const void*) {};
        return launch;
    }

    Run run_;
    Block block_;
};

__attribute__((cold, noinline)) inline Core& unlaunched_core() {
    static thread_local const auto unlaunched = std::make_unique<UnlaunchedCore>();
    return unlaunched->core();
}

// Out of line, because a core may move to another thread between two calls, and a compiler assumes that it cannot.
__attribute__((noinline)) inline Core& current_core() {
    asm volatile("" ::: "memory");
    return running_core ? *running_core : unlaunched_core();
}

}  // namespace ptosim::machine
