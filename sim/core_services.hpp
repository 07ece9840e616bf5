// What code running on a simulated core may ask of it: who it is, its memories, its private state, and reports.
#pragma once

#include "hardware.hpp"
#include "linkage.hpp"

// The first statement of every PTOSIM_API function: all that is issued until it returns belongs to the caller's source
// line, under this name. The outermost call wins, so an instruction may be built from other instructions.
#define PTOSIM_CALL(name) const ::ptosim::Call ptosim_call(name, PTOSIM_CALLER)
#define PTOSIM_CALLER (::ptosim::Caller{__builtin_return_address(0), *static_cast<void**>(__builtin_frame_address(0))})

namespace ptosim {

struct Caller {
    const void* return_address;
    const void* frame;  // the frame pointer of the function that this returns to
};

void enter_call(const char* name, Caller caller);
void leave_call();

struct Call {
    Call(const char* name, Caller caller) { enter_call(name, caller); }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { leave_call(); }
};

struct Identity {
    Arch arch;
    CoreKind kind;
    int32_t block, block_count;
    int32_t subblock, subblock_count;  // 0 of 1, except on the vector cores of a mixed launch
    int32_t device, device_count;
    bool mixed;  // a block has one cube core and two vector cores
};

// Inside a body, this is the core that issued the instruction.
const Identity& identity();
inline Arch arch() { return identity().arch; }

// The host pointer for an on-chip address: what a tile holds and `tile.data()` returns. `address` is either an offset
// in the space or such a pointer cast to an integer. A cube core's UB is its first vector core's, and a vector core's
// L1 is its cube core's. An address out of range gives a pointer that is reported when it is used.
void* on_chip(Space space, uint64_t address);
// The same place in the UB of vector core `subblock` of this block.
void* in_subblock(const void* ub_pointer, int subblock);
Space space_of(const void* pointer);
uint32_t address_of(const void* on_chip_pointer);

// Call these just before reading or writing one element on the scalar unit, on chip or in GM. They do not return if
// the access is out of bounds.
void scalar_read(const void* pointer, size_t bytes);
void scalar_write(void* pointer, size_t bytes);

// Writes back and invalidates the line of the scalar cache that holds `pointer`, or with null all lines. A kernel that
// does so may be polling, so other cores get a turn.
void flush_scalar_cache(const void* pointer);
void await_write_backs();

// One zero-filled T for each core, fresh in each launch: control registers, event counters and the like. It belongs
// to the scalar program, so copy what a body needs into its arguments.
void* core_storage(const void* key, size_t bytes);
constexpr uintptr_t hash_of(const char* text) { return *text ? (hash_of(text + 1) ^ *text) * 0x100000001b3 : 1; }
template <typename T>
T& core_local() {
    // By name, since a kernel and the prebuilt bodies would each have their own copy of a static.
    constexpr uintptr_t kKey = hash_of(__PRETTY_FUNCTION__);
    return *static_cast<T*>(core_storage(reinterpret_cast<const void*>(kKey), sizeof(T)));
}

// The same for the cores of a block together.
void* block_storage(const void* key, size_t bytes);
template <typename T>
T& block_local() {
    constexpr uintptr_t kKey = hash_of(__PRETTY_FUNCTION__);
    return *static_cast<T*>(block_storage(reinterpret_cast<const void*>(kKey), sizeof(T)));
}

// What -ftrivial-auto-var-init=pattern fills a kernel's locals with.
#if defined(__clang__)
constexpr unsigned kUnsetByte = 0xAA;
#else
constexpr unsigned kUnsetByte = 0xFE;
#endif

enum class Fault : uint8_t {
    Race,
    Deadlock,
    FlagMisuse,
    Uninitialized,
    OutOfBounds,
    Misaligned,
    Overlap,
    InvalidArgument,  // what the device's headers assert at run time
    Unsupported,
    Crash,
    Timeout,
};

// Report against the current call, or inside a body against its instruction. The run goes on.
void fault(Fault kind, const char* format, ...) __attribute__((format(printf, 2, 3)));
void warn(Fault kind, const char* format, ...) __attribute__((format(printf, 2, 3)));
// The same for a form that the manual allows and the device's library gets wrong; a warning unless that is `certain`.
void device_limit(bool certain, const char* format, ...) __attribute__((format(printf, 2, 3)));
// Calls `check` once, when this core's kernel has returned and its pipes are drained. What it reports stands at the
// last call that asked for it.
void at_core_end(void (*check)());
// Ends the block, after a fault that leaves no way to go on.
[[noreturn]] void halt();

// Standard output, kept in block order however many host threads run.
void print(const char* format, ...) __attribute__((format(printf, 1, 2)));
// Lets a launcher that knows the source say here which line and pass the text that follows comes from.
void print_place();

}  // namespace ptosim
