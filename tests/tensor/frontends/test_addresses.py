"""Triton kernels that turn numbers into pointers, and the extensions of Triton for Ascend."""

import numpy as np
import pytest
from support.importing import interpreted

import ptogen

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")


@triton.jit
def increment_each(table, SIZE: tl.constexpr):
    at = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32)) + tl.arange(0, SIZE)
    tl.store(at, tl.load(at) + 1)


def test_a_table_reaches_its_windows_and_nothing_else():
    arrays = {str(number): np.full(64, number, np.float32) for number in range(100)}
    table = np.array([each.ctypes.data for each in arrays.values()])
    kernel = ptogen.load(increment_each)
    kernel.launch(table, 64, blocks=100, windows=arrays)
    assert all((each == int(name) + 1).all() for name, each in arrays.items())
    del arrays["7"]
    assert {each.kind for each in kernel.check(table, 64, blocks=100, windows=arrays).findings} == {"out-of-bounds"}


@triton.jit
def round_trip(x, out, skipped):
    later = (x.to(tl.int64) + 4 * skipped).to(tl.pointer_type(tl.float32))
    tl.store(later + tl.arange(0, 8), -1.0)
    tl.store(out + tl.arange(0, 16), tl.load(x + tl.arange(0, 16)))


def test_a_pointer_made_from_an_argument_aliases_it():
    x, out = np.ones((2, 16), np.float32)
    ptogen.load(round_trip).launch(x, out, 8)
    assert out.tolist() == [1] * 8 + [-1] * 8


@triton.jit
def gather_through(table, out):
    at = tl.arange(0, 8)
    tl.store(out + at, tl.load(tl.load(table + at).to(tl.pointer_type(tl.float32))))


def test_a_gather_of_whole_addresses_is_refused():
    with pytest.raises(ptogen.CompileError, match="not to gather or scatter"):
        ptogen.load(gather_through).launch(np.zeros(8, np.int64), np.zeros(8, np.float32))


def changed(body, x):
    """The function that `body` gives, from %x to %y, on a block of 13."""
    block, pointers, out = "tensor<13xf32>", "tensor<13x!tt.ptr<f32>>", x.copy()
    text = f"""tt.func public @k(%p: !tt.ptr<f32>, %n: index) {{
      %r = tt.make_range {{end = 13 : i32, start = 0 : i32}} : tensor<13xi32>
      %s = tt.splat %p : !tt.ptr<f32> -> {pointers}
      %at = tt.addptr %s, %r : {pointers}, tensor<13xi32>
      %x = tt.load %at : {pointers}
      {body.replace("!b", block)}
      tt.store %at, %y : {pointers}
      tt.return
    }}"""
    interpreted(text, out, 2)
    return out


X = np.float32([3, np.nan, -1, 7, 7, 0, -np.inf, 12, 5, -4, np.inf, 1, 2])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%y = tt.sort %x, 0, false : !b -> !b", np.sort(X)),
        ("%y = ascend.sort %x, -1, true : !b -> !b", np.sort(X)[::-1]),
        (
            """%part = tensor.extract_slice %x[%n] [3] [2] : !b to tensor<3xf32>
            %y = tensor.insert_slice %part into %x[10] [3] [1] : tensor<3xf32> into !b""",
            np.r_[X[:10], X[2:7:2]],
        ),
        ("%one = tensor.extract %x[%n] : !b\n%y = tt.splat %one : f32 -> !b", np.full(13, -1)),
    ],
)
def test_the_ops_of_triton_for_ascend(body, expected):
    np.testing.assert_array_equal(changed(body, X), expected)
