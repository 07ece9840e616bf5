// Defines what core_services.hpp, sync.hpp and instruction.hpp declare.
#pragma once

#include "../machine/body_access.hpp"
#include "../machine/cross_core_sync.hpp"
#include "../machine/scalar_access.hpp"
#include "composite.hpp"
#include "current_core.hpp"

namespace ptosim {

PTOSIM_BODY void enter_call(const char* name, Caller caller) {
    machine::Core& core = machine::current_core();
    if (core.depth++ == 0) machine::begin_call(core, name, caller);
}
PTOSIM_BODY void leave_call() { --machine::current_core().depth; }

PTOSIM_BODY const Identity& identity() { return machine::current_core().identity; }

// Reading the counter takes a cycle, so that a loop which waits for some time to pass ends.
PTOSIM_BODY int64_t scalar_cycles() { return static_cast<int64_t>(++machine::current_core().scalar().free_at); }

PTOSIM_BODY void* on_chip(Space space, uint64_t address) {
    machine::Core& core = machine::current_core();
    machine::Chip& chip = *core.block.chip;
    if (space == Space::GM) return reinterpret_cast<void*>(address);
    const bool second_ub =
        space == Space::UB && (core.seat == machine::Seat::Vector1 || chip.memory_at(address) == machine::kSecondUb);
    if (address >= machine::Chip::kWildAddress) {
        address = chip.holds(address) ? machine::Chip::address_in_window(address) : machine::Chip::kWildAddress;
    }
    return chip.window(second_ub ? machine::kSecondUb : static_cast<int>(space)) + address;
}
PTOSIM_BODY void* in_subblock(const void* ub_pointer, int subblock) {
    return machine::current_core().block.chip->window(subblock ? machine::kSecondUb : 0) + address_of(ub_pointer);
}
PTOSIM_BODY Space space_of(const void* pointer) {
    return machine::space_of_memory(machine::current_core().block.chip->memory_at(machine::host_address(pointer)));
}
PTOSIM_BODY uint32_t address_of(const void* on_chip_pointer) {
    return static_cast<uint32_t>(machine::Chip::address_in_window(machine::host_address(on_chip_pointer)));
}

PTOSIM_BODY void scalar_read(const void* pointer, size_t bytes) {
    PTOSIM_CALL("a scalar load");
    machine::perform_scalar_access(machine::current_core(), machine::host_address(pointer), bytes, Use::Read);
}
PTOSIM_BODY void scalar_write(void* pointer, size_t bytes) {
    PTOSIM_CALL("a scalar store");
    machine::perform_scalar_access(machine::current_core(), machine::host_address(pointer), bytes, Use::Write);
}

PTOSIM_BODY void flush_scalar_cache(const void* pointer) {
    PTOSIM_CALL("dcci");
    machine::perform_cache_flush(machine::current_core(), machine::host_address(pointer));
}

PTOSIM_BODY void await_write_backs() { machine::complete_write_backs(machine::current_core()); }

PTOSIM_BODY void* core_storage(const void* key, size_t bytes) { return machine::current_core().storage.at(key, bytes); }
PTOSIM_BODY void* block_storage(const void* key, size_t bytes) {
    return machine::current_core().block.storage.at(key, bytes);
}

PTOSIM_BODY void fault(Fault kind, const char* format, ...) {
    va_list values;
    va_start(values, format);
    machine::report(machine::current_core(), machine::rules::of_instruction(kind, machine::Grade::Error),
                    machine::format_list(format, values));
    va_end(values);
}
PTOSIM_BODY void warn(Fault kind, const char* format, ...) {
    va_list values;
    va_start(values, format);
    machine::report(machine::current_core(), machine::rules::of_instruction(kind, machine::Grade::Warning),
                    machine::format_list(format, values));
    va_end(values);
}
PTOSIM_BODY void device_limit(bool certain, const char* format, ...) {
    va_list values;
    va_start(values, format);
    machine::report(machine::current_core(), certain ? machine::rules::kLibraryLimit : machine::rules::kLibraryDoubt,
                    machine::format_list(format, values));
    va_end(values);
}
PTOSIM_BODY void at_core_end(void (*check)()) {
    machine::Core& core = machine::current_core();
    for (auto& [known, origin] : core.final_checks) {
        if (known == check) return void(origin = core.origin());
    }
    core.final_checks.emplace_back(check, core.origin());
}
PTOSIM_BODY void halt() { machine::halt_block(machine::current_core()); }

PTOSIM_BODY void print(const char* format, ...) {
    constexpr size_t kMostHeldBytes = 1 << 20;
    machine::Core& core = machine::current_core();
    machine::Block& block = core.block;
    if (block.run.journal) return;
    va_list values;
    va_start(values, format);
    block.output.text += machine::format_list(format, values);
    va_end(values);
    if (block.output.text.size() > kMostHeldBytes) machine::meet_other_blocks(core);
    if (block.admitted) block.run.output.take(block.output);
}
PTOSIM_BODY void print_place() {
    machine::Core& core = machine::current_core();
    if (!core.block.run.has(PTOSIM_NAMED_PRINTS) || core.block.run.journal) return;
    core.block.output.places.push_back({core.block.output.text.size(), core.origin(), core.on(core.active_pipe())});
}

PTOSIM_BODY void raise_flag(Pipe source, Pipe target, int id, Author author) {
    machine::issue_flag_set(machine::current_core(), source, target, id, author);
}
PTOSIM_BODY void await_flag(Pipe source, Pipe target, int id, Author author) {
    machine::issue_flag_wait(machine::current_core(), source, target, id, author);
}
PTOSIM_BODY void barrier(Pipe pipe, Author author) { machine::issue_barrier(machine::current_core(), pipe, author); }
PTOSIM_BODY void signal_cores(Pipe pipe, int mode, int id, bool by_store) {
    machine::issue_ffts_signal(machine::current_core(), pipe, mode, id, by_store);
}
PTOSIM_BODY void await_cores(Pipe pipe, int id) { machine::issue_ffts_wait(machine::current_core(), pipe, id); }
PTOSIM_BODY void signal_in_block(Pipe pipe, int id) { machine::issue_block_signal(machine::current_core(), pipe, id); }
PTOSIM_BODY void await_in_block(Pipe pipe, int id) { machine::issue_block_wait(machine::current_core(), pipe, id); }
PTOSIM_BODY void acquire_buffer(Pipe pipe, int id, int mode) {
    machine::issue_buffer_get(machine::current_core(), pipe, id, mode);
}
PTOSIM_BODY void release_buffer(Pipe pipe, int id, int mode) {
    machine::issue_buffer_release(machine::current_core(), pipe, id, mode);
}
PTOSIM_BODY void poll_until(const Range& words, Condition ready, const void* context) {
    machine::issue_poll(machine::current_core(), {words, ready, context}, true);
}
PTOSIM_BODY bool poll_once(const Range& words, Condition ready, const void* context) {
    return machine::issue_poll(machine::current_core(), {words, ready, context}, false);
}

PTOSIM_BODY void submit(const Instruction& instruction, const void* arguments, size_t argument_bytes) {
    PTOSIM_CALL("an instruction");
    machine::issue_instruction(machine::current_core(), instruction, arguments, argument_bytes);
}
PTOSIM_BODY void note_tile(const Matrix& layout, const char* dtype, const void* data, int32_t rows, int32_t cols) {
    machine::Core& core = machine::current_core();
    if (!core.block.run.journal) return;
    Matrix tile = layout;
    tile.data = const_cast<void*>(data), tile.rows = rows, tile.cols = cols;
    machine::note_operand(core, tile, dtype);
}
PTOSIM_BODY void note_view(const void* data, const char* dtype) { note_tile({}, dtype, data, 0, 0); }
PTOSIM_BODY bool touch(const Range& range, Use use, const void* stored) {
    return machine::touch_from_body(machine::current_core(), range, use, stored);
}

PTOSIM_BODY bool is_written(const void* pointer, size_t bytes) {
    machine::Core& core = machine::current_core();
    return !core.block.run.checks || !machine::has_garbage(core, machine::host_address(pointer), bytes);
}
PTOSIM_BODY void set_written(void* pointer, size_t bytes, bool written) {
    machine::Core& core = machine::current_core();
    if (core.block.run.checks) machine::mark_garbage(core, machine::host_address(pointer), bytes, !written);
}
PTOSIM_BODY void copy_written(void* target, const void* source, size_t bytes) {
    machine::Core& core = machine::current_core();
    if (core.block.run.checks) {
        machine::copy_garbage(core, machine::host_address(target), machine::host_address(source), bytes);
    }
}

}  // namespace ptosim
