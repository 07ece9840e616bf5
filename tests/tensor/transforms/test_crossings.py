"""Placement, the split over two vector cores, and pipelining."""

import pytest
from support import block_kernels as kernels
from support.block_programs import Sample, checked_text
from support.importing import imported

from ptogen.ir.types import F32
from ptogen.target import Arch
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.machine_ops import Send


def sent(text):
    return [op.route for op in imported(text).body.find(Send)]


def test_an_operand_made_before_a_loop_crosses_before_it():
    b = Sample()
    x = kernels.relu(b, b.given(kernels.whole_numbers((16, 16))))
    b.output(b.loop(0, 3, 1, [b.constant(1, F32, (16, 16))], lambda counter, total: [b.dot(x, x, total)])[0])
    text = checked_text(b, "place")
    assert sent(text) == ["to_cube", "to_vector"]
    assert text.index("send") < text.index("block.for")


def test_only_the_arm_that_the_cube_cannot_load_crosses():
    text = checked_text(kernels.matmul(wraps=True), "place", off=("drop-wraps",))
    assert sent(text) == ["to_cube"]
    assert sum(op.result.on_cube for op in imported(text).body.find(ops.Load)) == 2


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
    assert "#block.cube" not in checked_text(b, "share")


@pytest.mark.parametrize("arch", list(Arch))
@pytest.mark.parametrize("steps", [0, 1, 2, 7])
def test_a_loop_that_goes_back_and_forth_is_skewed(arch, steps):
    text = checked_text(kernels.attention_like(steps=steps), "pipeline-cores", arch=arch)
    assert len(imported(text).body.find(ops.If)) == 4
    assert sorted(sent(text)) == ["to_cube", "to_vector", "to_vector", "within_vector"]
