// What a launch counts, and what it traces on request.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "../check/access.hpp"
#include "../memory/arrays.hpp"
#include "costs.hpp"

namespace ptosim::machine {

constexpr int kPipeCount = 7;
constexpr Pipe kPipes[kPipeCount] = {Pipe::S, Pipe::V, Pipe::M, Pipe::MTE1, Pipe::MTE2, Pipe::MTE3, Pipe::FIX};

inline int index_of(Pipe pipe) { return pipe == Pipe::FIX ? kPipeCount - 1 : static_cast<int>(pipe); }

// A bit for each of the first 64 arrays that a site has read, and that it has written.
using ArraySets = std::array<uint64_t, 2>;

struct SiteTotals {
    const void* site = nullptr;
    const char* name = "";
    Pipe pipe = Pipe::S;
    uint64_t count = 0;
    Cycles busy = 0, waited = 0;
    uint64_t bytes_read = 0, bytes_written = 0, gm_read = 0, gm_written = 0;
    ArraySets arrays = {};

    void merge(const SiteTotals& other) {
        site = other.site, name = other.name, pipe = other.pipe;
        count += other.count;
        busy += other.busy;
        waited += other.waited;
        bytes_read += other.bytes_read;
        bytes_written += other.bytes_written;
        gm_read += other.gm_read;
        gm_written += other.gm_written;
    }
};

inline void count_bytes(SiteTotals& totals, Use use, bool in_gm, int64_t bytes) {
    (use == Use::Read ? totals.bytes_read : totals.bytes_written) += bytes;
    if (in_gm) (use == Use::Read ? totals.gm_read : totals.gm_written) += bytes;
}

struct Counts {
    uint64_t instructions = 0, sets = 0, barriers = 0, signals = 0;
    uint64_t multiply_adds = 0, cube_cycles = 0, vector_bytes = 0;
    std::vector<ArrayUse> arrays;

    void merge(const Counts& other) {
        instructions += other.instructions;
        sets += other.sets;
        barriers += other.barriers;
        signals += other.signals;
        multiply_adds += other.multiply_adds;
        cube_cycles += other.cube_cycles;
        vector_bytes += other.vector_bytes;
        for (size_t i = 0; i < arrays.size(); ++i) arrays[i].merge(other.arrays[i]);
    }
};

enum class OpType : uint8_t { Work, Set, Wait, Barrier };

struct TraceEvent {
    struct Bytes {
        Use use;
        Space space;
        const char* array;
        Strip strip;
    };

    OpType type;
    bool library;
    Origin origin;
    Actor actor;
    Cycles start, end;
    std::string channel;
    std::vector<Bytes> accesses;
    bool inner_barrier = false;
    Cycles complete = 0;  // of work, which may be later than its pipe is free
};

// Bytes that cross the shared levels of memory, and how long the launch would take if only one thing limited it.
struct Traffic {
    double loaded = 0, stored = 0, behind_l2 = 0;
    Cycles core_cycles = 0, l2_cycles = 0, memory_cycles = 0;
};

// The sum over a launch's finished blocks.
struct Totals {
    Cycles cycles = 0;
    Counts counts;
    Cycles busy[3][kPipeCount] = {};  // by CoreKind
    uint64_t cores[3] = {};           // that ran a block
    double loaded_by[3] = {};
    Traffic traffic;
    std::map<const void*, ArraySets> arrays_by_site;
    std::map<std::pair<uintptr_t, CoreKind>, SiteTotals> sites;
    std::vector<TraceEvent> trace;
    bool trace_complete = true;
};

}  // namespace ptosim::machine
