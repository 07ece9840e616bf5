// Every rule that the machine reports under. docs/findings.md explains each.
#pragma once

#include "../core_services.hpp"

namespace ptosim::machine {

enum class Grade : uint8_t { Error, Warning };

struct Rule {
    Fault kind;
    Grade grade;
    const char* name;
};

inline const char* label(Fault kind) {
    constexpr const char* kNames[] = {"race",          "deadlock",   "flag-misuse", "uninitialized",
                                      "out-of-bounds", "misaligned", "overlap",     "invalid-argument",
                                      "unsupported",   "crash",      "timeout"};
    return kNames[static_cast<int>(kind)];
}

namespace rules {

inline constexpr Rule kBetweenPipes = {Fault::Race, Grade::Error, "between-pipes"};
inline constexpr Rule kBetweenCores = {Fault::Race, Grade::Error, "between-cores"};
inline constexpr Rule kBetweenBlocks = {Fault::Race, Grade::Error, "between-blocks"};
inline constexpr Rule kVectorBarrier = {Fault::Race, Grade::Error, "vector-barrier"};
inline constexpr Rule kCacheLine = {Fault::Race, Grade::Error, "cache-line"};
inline constexpr Rule kMixedStores = {Fault::Race, Grade::Error, "mixed-stores"};
inline constexpr Rule kUnflushedStore = {Fault::Race, Grade::Error, "unflushed-store"};
inline constexpr Rule kStaleLine = {Fault::Race, Grade::Error, "stale-line"};
inline constexpr Rule kSamePipe = {Fault::Race, Grade::Warning, "same-pipe"};
inline constexpr Rule kAccumulatorReads = {Fault::Race, Grade::Warning, "accumulator-reads"};
inline constexpr Rule kScalarWrite = {Fault::Race, Grade::Warning, "scalar-write"};
inline constexpr Rule kEqualBytes = {Fault::Race, Grade::Warning, "equal-bytes"};
inline constexpr Rule kUnfencedStore = {Fault::Race, Grade::Warning, "unfenced-store"};
inline constexpr Rule kSpacedRead = {Fault::Race, Grade::Warning, "spaced-read"};
inline constexpr Rule kRegisterReload = {Fault::Race, Grade::Error, "register-reload"};
inline constexpr Rule kRegisterOverwrite = {Fault::Race, Grade::Warning, "register-overwrite"};
inline constexpr Rule kBetweenWarps = {Fault::Race, Grade::Error, "between-warps"};
inline constexpr Rule kInWarp = {Fault::Race, Grade::Warning, "in-warp"};
inline constexpr Rule kThreadStores = {Fault::Race, Grade::Warning, "thread-stores"};

inline constexpr Rule kDeadlock = {Fault::Deadlock, Grade::Error, "deadlock"};

inline constexpr Rule kSetTwice = {Fault::FlagMisuse, Grade::Error, "set-twice"};
inline constexpr Rule kEarlySet = {Fault::FlagMisuse, Grade::Error, "early-set"};
inline constexpr Rule kLeftSet = {Fault::FlagMisuse, Grade::Error, "left-set"};
inline constexpr Rule kCounterOverflow = {Fault::FlagMisuse, Grade::Error, "counter-overflow"};
inline constexpr Rule kMissingPipe = {Fault::FlagMisuse, Grade::Error, "missing-pipe"};
inline constexpr Rule kBadSync = {Fault::FlagMisuse, Grade::Error, "bad-sync"};
inline constexpr Rule kBufferId = {Fault::FlagMisuse, Grade::Error, "buffer-id"};
inline constexpr Rule kLeftoverCount = {Fault::FlagMisuse, Grade::Warning, "leftover-count"};
inline constexpr Rule kIdleSync = {Fault::FlagMisuse, Grade::Warning, "idle-sync"};
inline constexpr Rule kA5Barrier = {Fault::FlagMisuse, Grade::Warning, "a5-barrier"};

inline constexpr Rule kNeverWritten = {Fault::Uninitialized, Grade::Error, "never-written"};
inline constexpr Rule kClobbered = {Fault::Uninitialized, Grade::Error, "clobbered"};
inline constexpr Rule kUnsetLocal = {Fault::Uninitialized, Grade::Warning, "unset-local"};

inline constexpr Rule kPastMemory = {Fault::OutOfBounds, Grade::Error, "past-memory"};
inline constexpr Rule kMissingMemory = {Fault::OutOfBounds, Grade::Error, "missing-memory"};
inline constexpr Rule kOutsideArray = {Fault::OutOfBounds, Grade::Error, "outside-array"};
inline constexpr Rule kNoAddress = {Fault::OutOfBounds, Grade::Error, "no-address"};
inline constexpr Rule kReadOnly = {Fault::OutOfBounds, Grade::Error, "read-only"};

inline constexpr Rule kAlignment = {Fault::Misaligned, Grade::Error, "alignment"};
inline constexpr Rule kOperandOverlap = {Fault::Overlap, Grade::Error, "operand-overlap"};
inline constexpr Rule kTrailingOverlap = {Fault::Overlap, Grade::Warning, "trailing-overlap"};
inline constexpr Rule kNegativeExtent = {Fault::InvalidArgument, Grade::Error, "negative-extent"};
inline constexpr Rule kLibraryLimit = {Fault::InvalidArgument, Grade::Error, "library-limit"};
inline constexpr Rule kLibraryDoubt = {Fault::InvalidArgument, Grade::Warning, "library-limit"};
inline constexpr Rule kRawAddress = {Fault::Unsupported, Grade::Error, "raw-address"};
inline constexpr Rule kSignal = {Fault::Crash, Grade::Error, "signal"};
inline constexpr Rule kTimeLimit = {Fault::Timeout, Grade::Error, "time-limit"};

// What an instruction's own code reports through `fault` and `warn`.
constexpr Rule of_instruction(Fault kind, Grade grade) { return {kind, grade, "instruction"}; }

}  // namespace rules
}  // namespace ptosim::machine
