"""Placement, the split over two vector cores, and pipelining."""

import re

import numpy as np
import pytest
from support import block_kernels as kernels
from support.block_programs import Sample, after_passes, checked_text, dense

from ptogen.target import Arch
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.printer import print_kernel
from ptogen.tensor.block.values import DType


def sent(text):
    return re.findall(r"send .*\((.*)\)", text)


def test_a_plain_matmul_stays_on_the_cube():
    text = checked_text(kernels.matmul(), "place")
    assert not sent(text)
    assert not re.search(r"\dx\w+ = ", text)


def test_an_accumulator_crosses_once_after_its_loop():
    text = checked_text(kernels.matmul(tail=kernels.relu), "place")
    assert sent(text) == ["cube to vector, depth 1"]
    assert text.index("send") > text.index("yield")


def test_an_operand_made_before_a_loop_crosses_before_it():
    b = Sample()
    x = kernels.relu(b, b.given(kernels.whole_numbers((16, 16))))
    b.output(b.loop(0, 3, 1, [b.constant(1, DType.F32, (16, 16))], lambda counter, total: [b.dot(x, x, total)])[0])
    text = checked_text(b, "place")
    assert [route.split(",")[0] for route in sent(text)] == ["vector to cube", "cube to vector"]
    assert text.index("send") < text.index(" for ")


def test_only_the_arm_that_the_cube_cannot_load_crosses():
    text = checked_text(kernels.matmul(wraps=True), "place", off=("drop-wraps",))
    assert sent(text) == ["vector to cube, depth 1"]
    assert text.count("on cube = load") == 2


def test_a_wrap_that_is_never_stored_is_dropped():
    assert " mod " not in checked_text(kernels.matmul(wraps=True), "drop-wraps")


def test_a_wrap_on_an_axis_that_is_broadcast_stays():
    b = Sample()
    row = Access(b.array(kernels.whole_numbers(12)), 0, (Axis(1, 4, first=4, modulus=3), Axis(4, 1)))
    b.output(b.broadcast(b.load(row), (5, 4)))
    assert " mod " in checked_text(b, "drop-wraps")


def test_a_wrap_that_is_summed_stays():
    def add_column_sums(b, total):
        return b.map("addf", total, b.expand_dims(b.reduce([total], 0, "addf")[0], 0))

    assert " mod " in checked_text(kernels.matmul(wraps=True, tail=add_column_sums), "drop-wraps")


def test_a_dot_under_a_condition_from_a_reduction_runs_on_the_vector_core():
    b = Sample()
    x = b.given(kernels.whole_numbers((8, 8)))
    [top] = b.reduce([b.reshape(x, (64,))], 0, "maxnumf")
    b.output(b.branch(b.map("cmpf.ogt", top, 0.0), lambda: [b.dot(x, x)], lambda: [x])[0])
    assert "on cube" not in checked_text(b, "share")


def test_the_cube_does_not_read_what_the_kernel_writes():
    b = Sample()
    place = dense(b.array(kernels.whole_numbers((16, 16))), (16, 16))
    b.store(place, kernels.relu(b, b.load(place)))
    b.output(b.dot(b.load(place), b.given(kernels.whole_numbers((16, 16)))))
    assert checked_text(b, "place").count("on cube = load") == 1


def test_each_vector_core_gets_half_of_the_rows():
    text = print_kernel(after_passes(kernels.attention_like(rows=64), "split-vector", off=()).kernel)
    assert [route.endswith("split") for route in sent(text)] == [True] * 3
    assert "32x16xf32 = subf" in text
    assert "64x16xf32 on cube = dot" in text


def test_rows_that_are_summed_are_not_split():
    def add_column_sums(b, total):
        return b.map("addf", total, b.expand_dims(b.reduce([total], 0, "addf")[0], 0))

    assert not after_passes(kernels.matmul(tail=add_column_sums), "split-vector", off=()).uses_both_vector_cores


@pytest.mark.parametrize("arch", list(Arch))
@pytest.mark.parametrize("steps", [0, 1, 2, 7])
def test_a_loop_that_goes_back_and_forth_is_skewed(arch, steps):
    text = checked_text(kernels.attention_like(steps=steps), "pipeline-cores", arch=arch)
    assert len(re.findall(r"\bif %", text)) == 4
    assert sorted(route.split(",")[0] for route in sent(text)) == [
        *["cube to vector"] * 2,
        "vector to cube",
        "vector to vector",
    ]


def test_a_variable_that_goes_through_the_cube_is_not_skewed():
    b = Sample()
    x = b.given(np.eye(16, dtype=np.float32))
    b.output(b.loop(0, 3, 1, [x], lambda counter, state: [b.map("addf", b.dot(state, x), 1.0)])[0])
    text = checked_text(b, "pipeline-cores")
    assert "if %" not in text
    assert all("depth 2" in route for route in sent(text))
