"""The passes that rewrite what the device lacks, checked on the interpreter."""

import re
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from support import block_kernels as kernels
from support.block_math import RANGES, TOLERANCES, math_sample
from support.block_programs import Sample, after_passes, assert_same, checked_text, interpreted, program_of
from support.random_blocks import random_sample

from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.values import DType


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_mean_the_same_after_all_passes(seed):
    sample = random_sample(seed)
    sample.grid = (min(sample.grid[0], 3),)
    text = checked_text(sample, "share", limit=[65536, 512][seed % 2])
    assert not re.search(r": (\d+x){3}", text)


@pytest.mark.parametrize("function", sorted(RANGES))
def test_math_functions_keep_their_documented_tolerance(function):
    sample = math_sample([function])
    expanded = replace(program_of([sample]), kernels=[after_passes(sample).kernel])
    assert_same(interpreted([sample], expanded), interpreted([sample]), *TOLERANCES[function])


@pytest.mark.parametrize(
    ("dtype", "numpy_type"), [(DType.F8E4M3, ml_dtypes.float8_e4m3fn), (DType.F8E5M2, ml_dtypes.float8_e5m2)]
)
def test_fp8_conversions_are_exact(dtype, numpy_type):
    b, codes = Sample(), np.arange(256, dtype=np.uint8).view(numpy_type)
    b.output(b.convert(b.given(codes), DType.F32))
    exact = codes.astype(np.float32)
    with np.errstate(invalid="ignore"):
        ties = (exact[1:] + exact[:-1]) / 2
        b.output(b.convert(b.given(np.concatenate([exact, ties, ties * 1.001, exact * 3])), dtype))
    assert "xf8" not in checked_text(b, "share")


def test_f64_arrays_are_computed_in_f32():
    b = Sample()
    b.output(
        b.map(
            "mulf",
            b.given(np.array([0, -0.0, 1.5, -3e20, 2.0**-100, np.inf, -np.inf, np.nan], np.float32).astype(float)),
            2.0,
        )
    )
    assert "xf64" not in checked_text(b, "narrow-f64")


def test_atomics_that_the_device_lacks_become_loads_and_stores():
    assert "atomic" not in checked_text(kernels.ticket_counter(), "expand-atomics")
    assert after_passes(kernels.ticket_counter(), "expand-atomics").is_serial


def test_an_unused_atomic_sum_stays_parallel():
    b = Sample(grid=(3,))
    b.atomic("addf", Access(b.array(np.zeros(1, np.float32))), b.constant(1, DType.F32))
    assert "adds=True" in checked_text(b, "expand-atomics")
    assert not after_passes(b, "expand-atomics").is_serial


@pytest.mark.parametrize(("prefers", "is_native"), [("cmpi.slt", True), ("cmpi.sgt", False)])
def test_only_a_true_argmax_becomes_two_reductions(prefers, is_native):
    assert (checked_text(kernels.first_largest(prefers=prefers), "expand-blocks").count("reduce") == 2) == is_native


@pytest.mark.parametrize(
    ("columns", "gathers"),
    [
        (Axis(16, 2), 0),
        (Axis(16, -1), 0),
        (Axis(16, 1, low=3), 0),
        (Axis(16, 1, first=3, modulus=5), 0),
        (Axis(16, 9), 1),
    ],
)
def test_structured_loads_become_whole_transfers(columns, gathers):
    b = Sample()
    b.output(b.load(Access(b.array(kernels.whole_numbers(999)), 20, (Axis(4, 200), columns)), 7))
    assert checked_text(b, "choose-transfers").count("plus") == gathers


@pytest.mark.parametrize(("shift", "is_dropped"), [(0, True), (-1, False)])
def test_a_lower_bound_is_dropped_only_if_it_cannot_bite(shift, is_dropped):
    b = Sample(grid=(3,))
    start = b.index("addi", b.index("muli", b.program_id(0), 8), shift)
    b.output(b.load(Access(b.array(kernels.whole_numbers(24)), start, (Axis(8, 1, low=b.index("subi", 0, start)),))))
    assert ("live" not in checked_text(b, "drop-bounds")) == is_dropped


@pytest.mark.parametrize("diagonal", [-1, 14, 15, 40])
def test_a_range_mask_is_computed_only_where_it_may_be_false(diagonal):
    b = Sample()
    seen = b.map("cmpi.sge", b.map("addi", b.iota(32, 0, 2), b.number(diagonal)), b.iota(16, 1, 2))
    b.output(b.map("select", seen, b.given(kernels.whole_numbers((32, 16))), 9.0))
    text = checked_text(b, "skip-masks")
    assert text.index("= if") < text.index("iota")


@pytest.mark.parametrize("first", [0, -1, 2**22 - 64, 2**22 - 63, 2**31 - 64])
@pytest.mark.parametrize("divisor", [1, 7, -7, 2**22 - 1, 2**31 - 1])
def test_division_in_floats_is_exact_or_not_taken(first, divisor):
    b = Sample()
    numbers = b.given((np.arange(64).reshape(4, 16) + first).astype(np.int32))
    for function in "divsi", "remsi":
        b.output(b.map(function, numbers, b.number(divisor)))
    assert checked_text(b, "share").count("divf") == 2


def test_simplify_computes_on_what_is_broadcast_and_in_narrow_integers():
    b = Sample()
    wide = b.broadcast(b.convert(b.iota(64, 1, 2), DType.I64), (32, 64))
    b.output(b.convert(b.map("addi", b.map("muli", wide, 3), b.map("muli", wide, 3)), DType.I32))
    text = checked_text(b, "simplify")
    assert "xi64" not in text
    assert text.count("1x64xi32 = muli") == 1


@pytest.mark.parametrize("relation", ["eq", "ne", "slt", "sle", "sgt", "sge"])
def test_an_i64_range_is_compared_in_i32(relation):
    b, limit = Sample(), 2**31
    narrow = b.convert(b.given(np.array([-limit, -1, 0, 5, limit - 1], np.int32)), DType.I64)
    for start, bound in (0, 5), (0, limit), (0, -limit - 1), (2**40, 2**40 + 5), (-7, 2**63 - 1), (7, -(2**63)):
        block = b.map("addi", b.number(start, DType.I64), b.along(narrow, 0, 2))
        b.output(b.map(f"cmpi.{relation}", block, b.number(bound, DType.I64)))
        b.output(b.map(f"cmpi.{relation}", b.number(bound, DType.I64), block))
    assert "xi64" not in checked_text(b, "share")


@pytest.mark.parametrize("row_axes", [0, 2])
def test_the_steps_of_a_sort_are_computed_on_whole_rows(row_axes):
    b, shape = Sample(), (2, 2, 2, 2, 2)
    block = b.reshape(b.given(kernels.whole_numbers(32, np.int32)), shape)
    for axis in range(row_axes, 5):
        both = b.expand_dims(b.reduce([block], axis, "xori")[0], axis)
        side = b.map("xori", b.iota(2, axis, 5), b.iota(2, 4 - axis, 5))
        block = b.map("addi", b.map("xori", block, b.map("muli", both, side)), b.broadcast(side, shape))
    b.output(b.reshape(block, (32,)))
    assert "reduce" not in checked_text(b, "straighten-sorts")
    assert ": 16x2xi32" not in checked_text(b, "share")
