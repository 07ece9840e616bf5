// The machine's numbers, for A2/A3 and then for A5. ptogen/target.py reads the rows of this file too, so they hold
// plain numbers only. docs/machine-model.md says where each comes from.
#pragma once

// In the order of Space: KiB on each generation, and the alignment that A2/A3 needs.
#define PTOSIM_MEMORIES(ROW) \
    ROW(UB, 192, 256, 32)    \
    ROW(L1, 512, 512, 32)    \
    ROW(L0A, 64, 64, 512)    \
    ROW(L0B, 64, 64, 512)    \
    ROW(L0C, 128, 256, 64)   \
    ROW(Bias, 1, 4, 64)      \
    ROW(Scaling, 2, 4, 128)  \
    ROW(ScaleLeft, 0, 4, 32) \
    ROW(ScaleRight, 0, 4, 32)

// The same on both. Some A2/A3 library instructions overwrite the scratch, a part of UB, without being asked.
#define PTOSIM_LIMITS(ROW)       \
    ROW(kVectorBlockBytes, 32)   \
    ROW(kRepeatBytes, 256)       \
    ROW(kCacheLineBytes, 64)     \
    ROW(kScratchAddress, 188416) \
    ROW(kScratchBytes, 8192)     \
    ROW(kFlagIds, 8)             \
    ROW(kCrossCoreIds, 16)       \
    ROW(kBufferIds, 32)          \
    ROW(kMaxBlocks, 65535)

// Bandwidths are bytes a cycle, on one core but for those of L2 and memory; the rest are cycles unless named otherwise.
#define PTOSIM_COSTS(ROW)             \
    ROW(clock_ghz, 1.85, 1.65)        \
    ROW(cube_cores, 24, 32)           \
    ROW(vector_cores, 48, 64)         \
    ROW(launch_microseconds, 6, 6)    \
    ROW(all_cores_microseconds, 6, 8) \
    ROW(memory_bandwidth, 865, 970)   \
    ROW(l2_bandwidth, 2640, 3200)     \
    ROW(l2_mebibytes, 192, 128)       \
    ROW(gm_granule, 128, 128)         \
    ROW(gm_to_ub, 59, 100)            \
    ROW(gm_to_l1, 88, 94)             \
    ROW(ub_to_gm, 109, 100)           \
    ROW(l0c_to_gm, 72, 68)            \
    ROW(l0c_to_chip, 74, 128)         \
    ROW(l1_to_l0a, 256, 256)          \
    ROW(l1_to_l0b, 128, 256)          \
    ROW(l1_to_other, 19, 19)          \
    ROW(ub_to_ub, 594, 594)           \
    ROW(gm_latency, 300, 300)         \
    ROW(l1_fixed, 30, 30)             \
    ROW(matmul_fixed, 6, 6)           \
    ROW(fp4_box, 1, 2)                \
    ROW(add_repeat, 2, 1.25)          \
    ROW(add_fixed, 24, 55)            \
    ROW(multiply_repeat, 2, 1.25)     \
    ROW(multiply_fixed, 25, 56)       \
    ROW(with_scalar_repeat, 1, 1)     \
    ROW(with_scalar_fixed, 31, 54)    \
    ROW(divide_repeat, 4, 2)          \
    ROW(divide_fixed, 30, 65)         \
    ROW(exp_repeat, 2, 2)             \
    ROW(exp_fixed, 31, 63)            \
    ROW(log_repeat, 2, 2)             \
    ROW(log_fixed, 33, 65)            \
    ROW(sqrt_repeat, 2, 2)            \
    ROW(sqrt_fixed, 39, 64)           \
    ROW(reduce_repeat, 7, 2)          \
    ROW(reduce_fixed, 46, 75)         \
    ROW(convert_repeat, 2, 1.3)       \
    ROW(convert_fixed, 32, 52)        \
    ROW(merge_record, 1.5, 1.5)       \
    ROW(merge_fixed, 20, 20)          \
    ROW(ragged_width, 16, 0)          \
    ROW(scope_fixed, 0, 30)           \
    ROW(scope_window, 0, 58)          \
    ROW(register_access, 0, 0.42)     \
    ROW(register_store, 0, 1)         \
    ROW(register_alu, 0, 0.5)         \
    ROW(register_sfu, 0, 2)           \
    ROW(register_reduce, 0, 1)        \
    ROW(register_gather, 0, 10)       \
    ROW(access_latency, 0, 9)         \
    ROW(alu_latency, 0, 7)            \
    ROW(sfu_latency, 0, 17)           \
    ROW(reduce_latency, 0, 20)        \
    ROW(gather_latency, 0, 27)        \
    ROW(threads_fixed, 0, 200)        \
    ROW(warp_access, 0, 4)            \
    ROW(warp_collective, 0, 8)        \
    ROW(thread_atomic, 0, 4)          \
    ROW(thread_barrier, 0, 30)        \
    ROW(flag_latency, 30, 30)         \
    ROW(cross_core_latency, 500, 500) \
    ROW(barrier, 30, 30)              \
    ROW(issue, 1, 1)                  \
    ROW(scalar_ub, 20, 20)            \
    ROW(scalar_gm, 100, 100)
