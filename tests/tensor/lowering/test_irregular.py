"""Sorts, atomics, interleaved pairs and threads give what the interpreter gives, with no finding."""

import ml_dtypes
import numpy as np
import pytest
from support.block_kernels import whole_numbers
from support.block_programs import Sample, assert_same, compiled, emulated, interpreted

from ptogen.target import Arch
from ptogen.tensor.block.access import Access, Axis

each_arch = pytest.mark.parametrize("arch", list(Arch))
random = np.random.default_rng(0)


def check(samples, arch, **options):
    assert_same(emulated(samples, arch, **options), interpreted(samples))


def sorting(name, keys, keep=None, descending=False, signed=True):
    b = Sample(name)
    for each in b.sort(b.given(keys), keep or keys.shape[1], descending, signed):
        b.output(each)
    return b


def special_floats(shape, dtype=np.float32):
    return random.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-3, -2, 2], shape).astype(dtype)


def integers(shape, dtype):
    limits = np.iinfo(dtype)
    return random.choice(
        [limits.min, limits.max, limits.max - 1, *random.integers(limits.min, limits.max, 9)], shape
    ).astype(dtype)


@each_arch
def test_sorts_are_stable_and_put_nan_last(arch):
    samples = [
        sorting("specials", special_floats((3, 70))),
        sorting("top", whole_numbers((2, 1024)), 5, descending=True),
        sorting("unsigned", integers((5, 8), np.int32), signed=False),
        sorting("wide", integers((1, 40), np.int64), descending=True),
    ]
    check(samples, arch)


@pytest.mark.parametrize("arch", [Arch.A3, pytest.param(Arch.A5, marks=pytest.mark.slow)])
def test_a_row_that_is_longer_than_the_chip_is_merged_in_memory(arch):
    check([sorting("long", whole_numbers((2, 9000)), 7000)], arch)


@pytest.mark.slow
@each_arch
def test_sorts_of_many_shapes_and_types(arch):
    samples = [
        sorting("halves", special_floats((40, 300), ml_dtypes.bfloat16), descending=True),
        sorting("bytes", integers((7, 1), np.int8)),
        sorting("shorts", integers((2, 4096), np.int16), 64, signed=False),
        sorting("long_top", integers((1, 20000), np.int32), 50, descending=True),
        sorting("long_wide", integers((1, 5000), np.int64)),
        sorting("long_specials", special_floats((1, 5000)), descending=True),
    ]
    check(samples, arch)


def updating(name, function, axes, dtype=np.int32, offsets=None, masked=False):
    b = Sample(name)
    axes = tuple(Axis(size, b.number(stride[0]) if isinstance(stride, list) else stride) for size, stride in axes)
    shape = tuple(axis.size for axis in axes)
    mask = b.given(random.random(shape) < 0.7) if masked else None
    access = Access(b.array(whole_numbers(900, dtype)), 0, axes, None if offsets is None else b.given(offsets), mask)
    values = [b.given(whole_numbers(shape, dtype, seed=seed)) for seed in range(1, 2 + (function == "cas"))]
    b.output(b.atomic(function, access, *values))
    return b


@each_arch
def test_atomics_with_distinct_and_repeated_addresses(arch):
    places = random.integers(0, 9, 100).astype(np.int32)
    samples = [
        updating("matrix", "maxsi", [(12, 40), (40, 1)]),
        updating("apart", "minui", [(5, [20]), (16, 1)]),
        updating("overlapping", "xori", [(5, [3]), (16, 1)]),
        updating("tickets", "addi", [(100, 0)], offsets=places, masked=True),
        updating("unsigned", "maxui", [(100, 0)], offsets=places),
        updating("swaps", "cas", [(100, 0)], np.int64, offsets=places),
    ]
    check(samples, arch)


def strided_pairs(name, ends):
    b = Sample(name, (2,))
    data = b.array(whole_numbers(1024))
    start = b.index("muli", b.program_id(0), 512)
    accesses = [
        Access(data, b.index("addi", start, at), (Axis(4, 128), Axis(64, 2, high=b.number(end))))
        for at, end in enumerate(ends)
    ]
    odd, even = b.load(accesses[1]), b.load(accesses[0])
    b.store(accesses[0], b.map("subf", even, odd))
    b.store(accesses[1], b.map("addf", even, odd))
    return b


def fours():
    b = Sample("fours")
    block = b.map("mulf", b.given(whole_numbers((3, 16, 4))), b.given(whole_numbers((1, 1, 4))))
    block = b.map("addf", block, b.given(whole_numbers((3, 16, 1))))
    b.output(b.reduce([block], 2, "addf")[0])
    b.output(b.concat([b.slice(block, 2, at, 1) for at in (3, 1, 2, 0)], 2))
    return b


@each_arch
def test_interleaved_elements(arch):
    check([strided_pairs("odd_length", (31, 30)), strided_pairs("with_gaps", (9, 30)), fours()], arch)
    assert "MGATHER" not in compiled([fours()], arch).cpp


def test_a_gather_of_what_the_kernel_stored_first_drops_the_scalar_cache():
    cpp = compiled([updating("tickets", "addi", [(100, 0)], offsets=np.zeros(100, np.int32))], Arch.A3).cpp
    assert 0 < cpp.index("dcci(") < cpp.index("MGATHER")
