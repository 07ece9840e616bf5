"""The passes that rewrite what the device lacks, checked on the interpreter."""

import re

import ml_dtypes
import numpy as np
import pytest
from support import block_kernels as kernels
from support.block_math import RANGES, SPECIAL, TOLERANCES, math_sample
from support.block_programs import Sample, after_passes, assert_same, checked_text, interpreted
from support.random_blocks import random_sample

from ptogen.ir.types import F32, I64
from ptogen.tensor.block.types import F8E4M3, F8E5M2


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_mean_the_same_after_all_passes(seed):
    sample = random_sample(seed)
    sample.grid = (min(sample.grid[0], 3),)
    text = checked_text(sample, "share", limit=[65536, 512][seed % 2])
    assert not re.search(r"<(\d+x){3}", text)


@pytest.mark.parametrize("function", sorted(RANGES))
def test_math_functions_keep_their_documented_tolerance(function):
    sample = math_sample([function])
    expanded = after_passes(sample)
    assert_same(interpreted([sample], expanded), interpreted([sample]), *TOLERANCES[function])


@pytest.mark.parametrize(("dtype", "numpy_type"), [(F8E4M3, ml_dtypes.float8_e4m3fn), (F8E5M2, ml_dtypes.float8_e5m2)])
def test_fp8_conversions_are_exact(dtype, numpy_type):
    b, codes = Sample(), np.arange(256, dtype=np.uint8).view(numpy_type)
    b.output(b.convert(b.given(codes), F32))
    exact = codes.astype(np.float32)
    with np.errstate(invalid="ignore"):
        ties = (exact[1:] + exact[:-1]) / 2
        b.output(b.convert(b.given(np.concatenate([exact, ties, ties * 1.001, exact * 3])), dtype))
    assert "xf8" not in checked_text(b, "share")


@pytest.mark.parametrize("function", ["powf", "atan2", "remf", "maxnumf", "minnumf"])
def test_functions_of_two_special_values(function):
    b, special = Sample(), np.array([*SPECIAL, -0.5, 3.0, -3.0], np.float32)
    b.output(b.map(function, b.given(special[:, None]), b.given(special[None, :])))
    assert_same(interpreted([b], after_passes(b)), interpreted([b]), 2e-6)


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


@pytest.mark.parametrize(("prefers", "is_native"), [("cmpi.slt", True), ("cmpi.sgt", False)])
def test_only_a_true_argmax_needs_no_doubling_rounds(prefers, is_native):
    assert (checked_text(kernels.first_largest(prefers=prefers), "expand-blocks").count("block.for") == 0) == is_native


@pytest.mark.parametrize("diagonal", [-1, 14, 15, 40])
def test_a_range_mask_is_computed_only_where_it_may_be_false(diagonal):
    b = Sample()
    seen = b.map("cmpi.sge", b.map("addi", b.iota(32, 0, 2), b.number(diagonal)), b.iota(16, 1, 2))
    b.output(b.map("select", seen, b.given(kernels.whole_numbers((32, 16))), 9.0))
    text = checked_text(b, "skip-masks")
    assert text.index("block.if") < text.index("iota")


@pytest.mark.parametrize("first", [0, -1, 2**22 - 64, 2**22 - 63, 2**31 - 64])
@pytest.mark.parametrize("divisor", [1, 7, -7, 2**22 - 1, 2**31 - 1])
def test_division_in_floats_is_exact_or_not_taken(first, divisor):
    b = Sample()
    numbers = b.given((np.arange(64).reshape(4, 16) + first).astype(np.int32))
    for function in "divsi", "remsi":
        b.output(b.map(function, numbers, b.number(divisor)))
    assert checked_text(b, "share").count("divf") == 2


@pytest.mark.parametrize("relation", ["eq", "ne", "slt", "sle", "sgt", "sge"])
def test_an_i64_range_is_compared_in_i32(relation):
    b, limit = Sample(), 2**31
    narrow = b.convert(b.given(np.array([-limit, -1, 0, 5, limit - 1], np.int32)), I64)
    for start, bound in (0, 5), (0, limit), (0, -limit - 1), (2**40, 2**40 + 5), (-7, 2**63 - 1), (7, -(2**63)):
        block = b.map("addi", b.number(start, I64), b.along(narrow, 0, 2))
        b.output(b.map(f"cmpi.{relation}", block, b.number(bound, I64)))
        b.output(b.map(f"cmpi.{relation}", b.number(bound, I64), block))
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
    assert "<16x2xi32" not in checked_text(b, "share")
