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

constexpr Rule kBetweenPipes = {Fault::Race, Grade::Error, "between-pipes"};
constexpr Rule kBetweenCores = {Fault::Race, Grade::Error, "between-cores"};
constexpr Rule kBetweenBlocks = {Fault::Race, Grade::Error, "between-blocks"};
constexpr Rule kVectorBarrier = {Fault::Race, Grade::Error, "vector-barrier"};
constexpr Rule kCacheLine = {Fault::Race, Grade::Error, "cache-line"};
constexpr Rule kSamePipe = {Fault::Race, Grade::Warning, "same-pipe"};
constexpr Rule kAccumulatorReads = {Fault::Race, Grade::Warning, "accumulator-reads"};
constexpr Rule kScalarWrite = {Fault::Race, Grade::Warning, "scalar-write"};
constexpr Rule kEqualBytes = {Fault::Race, Grade::Warning, "equal-bytes"};
constexpr Rule kMixedStores = {Fault::Race, Grade::Warning, "mixed-stores"};

constexpr Rule kDeadlock = {Fault::Deadlock, Grade::Error, "deadlock"};

constexpr Rule kSetTwice = {Fault::FlagMisuse, Grade::Error, "set-twice"};
constexpr Rule kEarlySet = {Fault::FlagMisuse, Grade::Error, "early-set"};
constexpr Rule kLeftSet = {Fault::FlagMisuse, Grade::Error, "left-set"};
constexpr Rule kCounterOverflow = {Fault::FlagMisuse, Grade::Error, "counter-overflow"};
constexpr Rule kMissingPipe = {Fault::FlagMisuse, Grade::Error, "missing-pipe"};
constexpr Rule kBadSync = {Fault::FlagMisuse, Grade::Error, "bad-sync"};
constexpr Rule kBufferId = {Fault::FlagMisuse, Grade::Error, "buffer-id"};
constexpr Rule kLeftoverCount = {Fault::FlagMisuse, Grade::Warning, "leftover-count"};
constexpr Rule kIdleSync = {Fault::FlagMisuse, Grade::Warning, "idle-sync"};
constexpr Rule kA5Barrier = {Fault::FlagMisuse, Grade::Warning, "a5-barrier"};

constexpr Rule kNeverWritten = {Fault::Uninitialized, Grade::Error, "never-written"};
constexpr Rule kClobbered = {Fault::Uninitialized, Grade::Error, "clobbered"};

constexpr Rule kPastMemory = {Fault::OutOfBounds, Grade::Error, "past-memory"};
constexpr Rule kMissingMemory = {Fault::OutOfBounds, Grade::Error, "missing-memory"};
constexpr Rule kOutsideArray = {Fault::OutOfBounds, Grade::Error, "outside-array"};
constexpr Rule kReadOnly = {Fault::OutOfBounds, Grade::Error, "read-only"};

constexpr Rule kAlignment = {Fault::Misaligned, Grade::Error, "alignment"};
constexpr Rule kOperandOverlap = {Fault::Overlap, Grade::Error, "operand-overlap"};
constexpr Rule kTrailingOverlap = {Fault::Overlap, Grade::Warning, "trailing-overlap"};
constexpr Rule kNegativeExtent = {Fault::InvalidArgument, Grade::Error, "negative-extent"};
constexpr Rule kRawAddress = {Fault::Unsupported, Grade::Error, "raw-address"};
constexpr Rule kSignal = {Fault::Crash, Grade::Error, "signal"};
constexpr Rule kTimeLimit = {Fault::Timeout, Grade::Error, "time-limit"};

// What an instruction's own code reports through `fault` and `warn`.
constexpr Rule of_instruction(Fault kind, Grade grade) { return {kind, grade, "instruction"}; }

}  // namespace rules
}  // namespace ptosim::machine
