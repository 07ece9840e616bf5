// The machine's ways of ordering work. The intrinsics and the library instructions are both built on these.
#pragma once

#include "operand.hpp"

namespace ptosim {

// Library sync is checked like the kernel's, and collides with it, but is left out of the counts of sets and barriers.
enum class Author : uint8_t { Kernel, Library };

void raise_flag(Pipe source, Pipe target, int id, Author author = Author::Library);
void await_flag(Pipe source, Pipe target, int id, Author author = Author::Library);
void barrier(Pipe pipe, Author author = Author::Library);

// The set and wait with which a library instruction passes from one pipe to another.
inline void hand_over(Pipe source, Pipe target, int id = 0) {
    raise_flag(source, target, id);
    await_flag(source, target, id);
}

// FFTS. Mode 0 joins all cores of one kind, 1 the vector cores of a block, and 2 its cube and vector cores.
// The scalar unit can send one only `by_store`, to the FFTS address.
void signal_cores(Pipe pipe, int mode, int id, bool by_store = false);
// Holds `pipe`; Pipe::S stops all further issue, which is the only form on A2/A3.
void await_cores(Pipe pipe, int id);

// A5, one to one. The cube core uses `id` for its first vector core and `id + 16` for the second.
void signal_in_block(Pipe pipe, int id);
void await_in_block(Pipe pipe, int id);

// A5 buffer ids.
void acquire_buffer(Pipe pipe, int id, int mode);
void release_buffer(Pipe pipe, int id, int mode);

// Signal words in GM, for communication and software barriers. An instruction that `signals` a word publishes what is
// ordered before it, and whoever sees the word in one of these calls is ordered after that.
using Condition = bool (*)(const void* context);
// Stops the scalar program until `ready(context)`. If no core can make it so, that is a deadlock.
void poll_until(const Range& words, Condition ready, const void* context);
// Lets other cores run, then tests once.
bool poll_once(const Range& words, Condition ready, const void* context);

}  // namespace ptosim
