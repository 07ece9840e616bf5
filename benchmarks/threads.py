"""Estimated cycles of irregular Triton kernels on A5, with the SIMT partition as by default and without it."""

import numpy as np
import triton
import triton.language as tl

import ptogen

PROGRAMS, BLOCK, BINS = 64, 1024, 256


@triton.jit
def histogram(keys, table, out, BLOCK: tl.constexpr, BINS: tl.constexpr):
    key = tl.load(keys + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    tl.atomic_add(out + tl.arange(0, BINS), tl.histogram(key & (BINS - 1), BINS))


@triton.jit
def histogram_by_atomics(keys, table, out, BLOCK: tl.constexpr, BINS: tl.constexpr):
    key = tl.load(keys + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    tl.atomic_add(out + (key & (BINS - 1)), 1)


@triton.jit
def largest_of_each_bin(keys, table, out, BLOCK: tl.constexpr, BINS: tl.constexpr):
    key = tl.load(keys + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    tl.atomic_max(out + (key & (BINS - 1)), key)


@triton.jit
def hash_in_i64(keys, table, out, BLOCK: tl.constexpr, BINS: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, (tl.load(keys + at).to(tl.int64) * 2654435761 % 1000003).to(tl.int32))


@triton.jit
def binary_search(keys, table, out, BLOCK: tl.constexpr, BINS: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    key, low, high = tl.load(keys + at), tl.zeros((BLOCK,), tl.int32), tl.full((BLOCK,), BINS, tl.int32)
    while tl.max((low < high).to(tl.int32)) > 0:
        active, middle = low < high, (low + high) >> 1
        is_after = tl.load(table + middle, mask=active) <= key
        low, high = tl.where(active & is_after, middle + 1, low), tl.where(active & ~is_after, middle, high)
    tl.store(out + at, low)


def main() -> None:
    keys = np.random.default_rng(0).integers(0, 2**30, PROGRAMS * BLOCK, np.int32)
    table = np.sort(keys[:BINS])
    for function in histogram, histogram_by_atomics, largest_of_each_bin, hash_in_i64, binary_search:
        outs = np.zeros((2, len(keys)), np.int32)
        before, after = (
            ptogen.load(function, arch="a5", simt=simt).launch(keys, table, out, BLOCK, BINS, blocks=PROGRAMS).cycles
            for simt, out in zip((False, None), outs, strict=True)
        )
        np.testing.assert_array_equal(*outs)
        print(
            f"{function.__name__}: {before:,} cycles without threads, {after:,} with, a ratio of {after / before:.3g}"
        )


if __name__ == "__main__":
    main()
