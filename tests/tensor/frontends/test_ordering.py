"""Sorts and scans of graphs, which are kernels of their own, in the interpreter."""

import numpy as np
import pytest
from support.importing import imported

from ptogen.tensor.block.interpreter import interpret

random = np.random.default_rng(0)


def tensor(shape, element):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def declared(shape, axis, is_dynamic):
    return [("?" if is_dynamic and at == axis else size) for at, size in enumerate(shape)]


@pytest.mark.parametrize(
    ("shape", "axis", "keep", "is_dynamic"),
    [
        ((100, 7), 1, 7, False),
        ((3, 40, 9), 1, 5, False),
        ((2, 4100), 1, 50, False),
        ((2500, 2), 0, 2500, False),
        ((2, 1300), 1, 1300, True),
    ],
)
def test_a_sort_is_stable_and_may_keep_only_the_first(shape, axis, keep, is_dynamic):
    given = declared(shape, axis, is_dynamic)
    kept = given if is_dynamic else [*shape[:axis], keep, *shape[axis + 1 :]]
    inputs, results = ([tensor(sizes, element) for element in ("f32", "i32")] for sizes in (given, kept))
    program = imported(f"""func.func @top(%x: {inputs[0]}, %y: {inputs[1]}) -> ({", ".join(results)}) {{
      %a, %b = tm_tensor.sort dimension({axis}) outs(%x, %y : {", ".join(inputs)}) {{
      ^bb0(%p: f32, %q: f32, %r: i32, %s: i32):
        %first = arith.cmpf oge, %p, %q : f32
        tm_tensor.yield %first : i1
      }} -> {", ".join(results)}
      return %a, %b : {", ".join(results)}
    }}""")
    x, y = random.integers(0, 300, shape).astype(np.float32), random.integers(0, 9999, shape, np.int32)
    order = np.argsort(-x, axis, kind="stable").take(range(keep), axis)
    keys, others = np.zeros(order.shape, np.float32), np.zeros(order.shape, np.int32)
    interpret(program, x, y, keys, others)
    assert (keys == np.take_along_axis(x, order, axis)).all() and (others == np.take_along_axis(y, order, axis)).all()


@pytest.mark.parametrize(
    ("shape", "axis", "reverse", "is_dynamic"),
    [
        ((2, 9000), 1, False, False),
        ((300, 5), 0, False, False),
        ((70, 2100), 1, True, False),
        ((3, 700), 1, False, True),
    ],
)
def test_a_scan_carries_on_from_piece_to_piece(shape, axis, reverse, is_dynamic):
    type_ = tensor(declared(shape, axis, is_dynamic), "i32")
    program = imported(f"""func.func @sums(%x: {type_}) -> {type_} {{
      %y = "hfusion.cumsum"(%x) {{cum_dims = array<i64: {axis}>, reverse = {str(reverse).lower()}}}
        : ({type_}) -> {type_}
      return %y : {type_}
    }}""")
    x, sums, flipped = random.integers(-9, 9, shape, np.int32), np.zeros(shape, np.int32), (axis,) * reverse
    interpret(program, x, sums)
    assert (sums == np.flip(np.flip(x, flipped).cumsum(axis), flipped)).all()
