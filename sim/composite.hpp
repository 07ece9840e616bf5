// For an instruction whose body stands for many calls of the kernel: a scope of register operations, or a launch of
// threads. It checks the order of its own accesses, and hands the machine their sum.
#pragma once

#include <memory>

#include "machine/costs.hpp"

namespace ptosim {

struct Site {
    const char* name;
    const void* id;
};

// Inside a body the chain of calls goes on with that of its instruction.
const void* site_id(Caller caller);

// The core's one object under `key`, null at first. It is released with the core, however that ends.
std::shared_ptr<void>& core_object(const void* key);

// Inside a scope, the kernel's own loads and stores on chip belong to pipe V.
void run_scalar_accesses_on(Pipe pipe);

// The rest are for bodies.
bool checks_are_on();
const machine::Costs& costs();
// Keeps the pipe busy for that much longer, with work on that many bytes.
void spend(double cycles, int64_t vector_bytes = 0);

// What follows is reported against this call instead of the instruction's own.
void act_as(Site site);

// The two halves of `touch`. Neither marks bytes as written.
bool check_bounds(const Range& range, Use use);
void check_order(const Range& range, Use use);

// One bit for each of the 64 bytes from `ub_pointer` on, set if the byte was never written.
uint64_t unwritten_bits(const void* ub_pointer);
// Reports that the current call hands never-written bytes on, as in "uses them as an address".
void report_unwritten(const Range& bytes, const char* fate);

enum class InnerRace : uint8_t { StoreThenLoad, Overwrite, BetweenWarps, InWarp, OneStore };
struct InnerAccess {
    Site site;
    Use use;
};
// `reason` ends the sentence "X reads these bytes, which Y writes".
void report_race(InnerRace kind, InnerAccess first, InnerAccess second, const Range& bytes, const char* reason,
                 const char* cure);

// Sees the loads and stores of kernel code that a body runs, just before each, once its bounds are checked.
struct Observer {
    virtual void on_access(Site site, const void* address, size_t bytes, Use use) = 0;

  protected:
    ~Observer() = default;
};

// Calls `code`, which runs kernel code on a stack that ends at `stack_top`. The 8 MiB below that are not watched.
void run_observed(Observer& observer, const void* stack_top, void (*code)(Observer&));

}  // namespace ptosim
