// The C interface through which a launcher runs a kernel. docs/machine-model.md describes the report.
#pragma once

#include <stdint.h>

extern "C" {

// Unpacks `arguments` and calls the kernel. Block and subblock ids come from get_block_idx() and its kin.
typedef void (*ptosim_entry)(const void* arguments);

struct ptosim_array {
    const void* base;
    uint64_t bytes;
    const char* name;
    uint64_t read_only;  // if not 0, a store to it is a finding and is not carried out
};

enum ptosim_option : uint32_t {
    PTOSIM_NO_CHECKS = 1,       // no races or never-written data; bounds, flags and deadlocks are still checked
    PTOSIM_STRICT = 2,          // a set must be ordered after the last wait on its flag
    PTOSIM_SITES = 4,           // add "sites" to the report
    PTOSIM_TRACE = 8,           // add "trace" to the report
    PTOSIM_INTERRUPTS = 16,     // catch SIGINT during the launch, and end it with PTOSIM_INTERRUPTED
    PTOSIM_CALL_CHAINS = 32,    // the kernel keeps frame pointers, so a site can stand for a whole chain of calls
    PTOSIM_NAMED_PRINTS = 64,   // from the first printed tile on, what the kernel prints goes to the report's "output"
    PTOSIM_TRACE_SAMPLE = 128,  // with PTOSIM_TRACE: only the longest block, and the start of it if it is long
};

// One operand of one executed instruction, or one access of the scalar program.
struct ptosim_access {
    const void* site;
    int64_t offset;             // where the operand starts in its memory or array
    int64_t non_finite_offset;  // likewise the first element that `non_finite` is about
    uint32_t step;              // the same for all operands of one instruction
    uint32_t block;             // over all devices: block * devices + device
    uint32_t sequence, execution;
    uint32_t shape;       // in the report's "shapes"
    int32_t tile;         // likewise for the whole tile that it is a part of; -1 if that is not known
    int32_t tile_offset;  // where that starts
    int16_t memory;       // on chip as Space, with 9 for the second UB; array n is -1 - n
    uint8_t core, pipe, use, flow;
    uint8_t non_finite;  // 1 if it made an infinity that no source explains, 2 a NaN
};

// Asks for some bytes of an access's memory, as they are before it reads or after it writes.
struct ptosim_probe {
    uint64_t access;
    int64_t offset;
    uint64_t bytes;
    void* copy;
};

// A launch with a journal runs on one thread and prints nothing, so a second one numbers its accesses the same.
struct ptosim_journal {
    ptosim_access* accesses;
    uint64_t capacity;
    uint64_t count;              // set by the launch; it may pass the capacity
    const ptosim_probe* probes;  // ordered by access
    uint64_t probe_count;
    uint64_t seek_non_finite;
};

struct ptosim_launch {
    ptosim_entry cube;             // with `vector`: each block has one cube core and two vector cores
    ptosim_entry vector;           // either alone: each block is one core of that kind
    ptosim_entry unified;          // instead of both: each block is one core that has every pipe and memory
    const void* const* arguments;  // one packed block for each device
    const ptosim_array* arrays;    // all GM that any device may touch. Null: GM bounds are not checked
    const char* costs;             // null, or overrides of the cost table: "flag_latency=40,cube_cores=20"
    void* const* backups;          // null, or room for each array, which is copied there before it is first stored to
    ptosim_journal* journal;       // or null
    uint64_t schedule_seed;        // 0 runs each instruction as early as it can; others pick another legal order
    double time_limit;             // seconds of wall time; 0 for none
    uint32_t array_count;
    uint32_t blocks;   // on each device
    uint32_t devices;  // at least 1
    uint32_t arch;     // 0 for A2/A3, 1 for A5
    uint32_t options;  // ptosim_option bits
    uint32_t threads;  // most host threads to use; 0 for as many as the process may use
};

enum ptosim_status : int32_t {
    PTOSIM_CLEAN = 0,  // there may be warnings
    PTOSIM_FINDINGS = 1,
    PTOSIM_INTERRUPTED = 2,
    PTOSIM_REFUSED = 3,  // the report is {"error": "..."}
};

// Runs the launch and sets `*report` to a JSON text, which the caller hands to ptosim_free. Thread-safe.
int32_t ptosim_run(const ptosim_launch* launch, char** report);
void ptosim_free(char* report);

// The return addresses that a report's site stands for, innermost first and ended by null. Null if it is one itself.
const void* const* ptosim_call_chain(const void* site);

}  // extern "C"
