import numpy as np
import pytest
from support.block_programs import Sample, dense, interpreted

from ptogen.common.diagnostics import CompileError
from ptogen.ir.types import I8
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.interpreter import InterpreterError
from ptogen.tensor.block.ops import constant_of

NUMBERS = np.arange(100, dtype=np.float32)


def last_output(sample):
    return list(interpreted([sample]).values())[-1][0]


def test_integer_constants_fold_and_wrap():
    b = Sample()
    assert b.index("ceildivsi", 7, 2) == 4
    assert b.index("remsi", -7, 2) == -1
    assert constant_of(b.map("addi", b.constant(127, I8), 1)) == -128
    n = b.number(3)
    assert b.map("muli", b.map("addi", n, 0), 1) is n


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda b, x: b.map("addf", x, b.reshape(x, (3, 2))), "do not broadcast"),
        (lambda b, x: b.map("addi", x, x), "does not apply to f32"),
        (lambda b, x: b.dot(x, x), "cannot multiply"),
        (lambda b, x: b.slice(x, 1, 2, 2), "leaves its source"),
        (lambda b, x: b.loop(0, 2, 1, [x], lambda counter, each: [b.transpose(each)]), "a loop has"),
    ],
)
def test_misuse_is_a_compile_error(misuse, message):
    b = Sample()
    with pytest.raises(CompileError, match=message):
        misuse(b, b.given(np.zeros((2, 3), np.float32)))


def test_an_access_adds_a_term_for_each_axis():
    b = Sample()
    rows = Axis(3, 10, indices=b.given(np.array([4, 0, 2], np.int64)), high=2)
    columns = Axis(4, 1, low=1, first=1, modulus=3)
    b.output(b.load(Access(b.array(NUMBERS), 5, (rows, columns)), -1))
    np.testing.assert_array_equal(last_output(b), [[-1, 47, 45, 46], [-1, 7, 5, 6], [-1, -1, -1, -1]])


def test_the_interpreter_refuses_a_live_element_outside_its_array():
    b = Sample()
    b.output(b.load(dense(b.array(NUMBERS), (8,), 95)))
    with pytest.raises(InterpreterError, match="95 to 102"):
        interpreted([b])


def test_a_scan_keeps_the_order_of_its_elements():
    b = Sample()
    x = b.given(np.array([0, 3, 0, 0, 5, 0, 0], np.int32))
    b.output(b.scan([x], 0, lambda old, new: [b.map("select", b.map("cmpi.eq", new, 0), old, new)])[0])
    np.testing.assert_array_equal(last_output(b), [0, 3, 3, 3, 5, 5, 5])
