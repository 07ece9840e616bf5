// Defines what composite.hpp declares.
#pragma once

#include "../composite.hpp"
#include "../machine/body_access.hpp"
#include "../machine/observed_access.hpp"
#include "current_core.hpp"

namespace ptosim {

PTOSIM_BODY const void* site_id(Caller caller) { return machine::inner_site(machine::current_core(), caller); }

PTOSIM_BODY std::shared_ptr<void>& core_object(const void* key) { return machine::current_core().objects[key]; }

PTOSIM_BODY void run_scalar_accesses_on(Pipe pipe) { machine::current_core().scalar_accesses_on = pipe; }

PTOSIM_BODY bool checks_are_on() { return machine::current_core().block.run.checks; }
PTOSIM_BODY const machine::Costs& costs() { return machine::current_core().block.run.costs; }

PTOSIM_BODY void spend(double cycles, int64_t vector_bytes) {
    machine::Core& core = machine::current_core();
    machine::PipeState& pipe = *core.running_pipe;
    pipe.free_at += cycles;
    pipe.done_at = std::max(pipe.done_at, pipe.free_at);
    pipe.busy += cycles;
    core.running->totals->busy += cycles;
    core.block.counts.vector_bytes += vector_bytes;
    if (core.block.is_tracing) core.block.trace.back().end = pipe.free_at;
}

PTOSIM_BODY void act_as(Site site) { machine::act_as(machine::current_core(), site); }

PTOSIM_BODY bool check_bounds(const Range& range, Use use) {
    machine::Core& core = machine::current_core();
    if (use == Use::AtomicWrite) machine::meet_other_blocks(core);
    return machine::find_home(core, machine::host_address(range.base), machine::bounds_of(range), use).has_value();
}

PTOSIM_BODY void check_order(const Range& range, Use use) {
    machine::Core& core = machine::current_core();
    // A body that is moving garbage keeps its marks.
    const machine::Shadow::Taint taint = std::exchange(core.block.running_taint, ~machine::Shadow::kUntouched);
    machine::touch_from_body(core, range, use);
    core.block.running_taint = taint;
}

PTOSIM_BODY uint64_t unwritten_bits(const void* ub_pointer) {
    machine::Chip& chip = *machine::current_core().block.chip;
    const int64_t start = machine::host_address(ub_pointer);
    return chip.shadow(chip.memory_at(start)).garbage_bits(machine::Chip::address_in_window(start));
}

PTOSIM_BODY void report_unwritten(const Range& bytes, const char* fate) {
    machine::Core& core = machine::current_core();
    const int64_t start = machine::host_address(bytes.base), address = machine::Chip::address_in_window(start);
    machine::report_garbage(core, core.block.chip->memory_at(start), address,
                            machine::Strip::contiguous(address, bytes.bytes), fate);
}

PTOSIM_BODY void report_race(InnerRace kind, InnerAccess first, InnerAccess second, const Range& bytes,
                             const char* reason, const char* cure) {
    using namespace machine;
    static constexpr Rule kRules[] = {rules::kRegisterReload, rules::kRegisterOverwrite, rules::kBetweenWarps,
                                      rules::kInWarp, rules::kThreadStores};
    Core& core = current_core();
    Finding* finding = core.block.findings().count(kRules[static_cast<int>(kind)], first.site.id, second.site.id);
    if (!finding) return;

    const int64_t start = host_address(bytes.base);
    const int memory = core.block.chip->memory_at(start);
    Place place = {space_of_memory(memory), "", Chip::address_in_window(start)};
    if (memory == kNotOnChip) {
        const Array& array = core.block.run.arrays[core.block.run.arrays.holding({start, start + 1})];
        place = {Space::GM, array.name, start - array.span.begin};
    }
    place.bytes = {place.address, place.address + bytes.bytes};
    finding->message = formatted("%s %s %s, which %s %s%s", second.site.name, action_of(second.use),
                                 place.text().c_str(), first.site.name, action_of(first.use), reason);
    finding->cure = cure;
    for (const InnerAccess& access : {second, first}) {
        machine::act_as(core, access.site);
        finding->parties.push_back({core.origin(), core.on(core.active_pipe()), action_of(access.use), place});
    }
}

PTOSIM_BODY void run_observed(Observer& observer, const void* stack_top, void (*code)(Observer&)) {
    machine::Core& core = machine::current_core();
    const auto outer = std::make_tuple(core.depth, core.stack_bottom, core.call, core.call_totals);
    core.observer = &observer;
    core.stack_bottom = reinterpret_cast<uintptr_t>(stack_top) - machine::Stack::kBytes;
    core.depth = 0;
    code(observer);
    std::tie(core.depth, core.stack_bottom, core.call, core.call_totals) = outer;
    core.observer = nullptr;
}

}  // namespace ptosim
