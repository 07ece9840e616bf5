"""The search for tiles, and the time that fusion takes."""

import random

import numpy as np
import pytest
from support.importing import imported

import ptogen
from ptogen.tensor.graph import expressions, tiling


def linear(rows, columns, depth):
    x, w, y = (f"tensor<{a}x{b}xf16>" for a, b in ((rows, depth), (columns, depth), (rows, columns)))
    text = f"""func.func @f(%x: {x}, %w: {w}) -> {y} {{
      %zeros = arith.constant dense<0.0> : {y}
      %y = linalg.matmul_transpose_b ins(%x, %w : {x}, {w}) outs(%zeros : {y}) -> {y}
      return %y : {y} }}"""
    return text, [(rows, depth), (columns, depth), (rows, columns)]


def softmax(rows, columns):
    x = f"tensor<{rows}x{columns}xf16>"
    text = f"""func.func @f(%x: {x}) -> {x} {{
      %y = linalg.softmax dimension(1) ins(%x : {x}) outs(%x : {x}) -> {x}
      return %y : {x} }}"""
    return text, [(rows, columns)] * 2


@pytest.fixture
def estimates(monkeypatch):
    """The estimated cycles of each tile that is chosen."""
    found, best = [], tiling._best

    def recorded(kernel, *choices):
        found.append(kernel.cycles(best(kernel, *choices)))
        return best(kernel, *choices)

    monkeypatch.setattr(tiling, "_best", recorded)
    return found


@pytest.mark.parametrize(("make", "usual"), [(linear, (300, 700, 512)), (softmax, (900, 1024))])
def test_no_shape_takes_twice_the_cycles_of_its_larger_neighbour(make, usual, tmp_path, estimates):
    draw, axis = random.Random(0), len(usual) - 2
    prime, tile = draw.choice([127, 251, 509]), draw.choice([128, 256, 512])

    def cycles(size):
        text, shapes = make(*usual[:axis], size, *usual[axis + 1 :])
        (tmp_path / f"{size}.mlir").write_text(text)
        report = ptogen.load(tmp_path / f"{size}.mlir").launch(*(np.ones(shape, np.float16) for shape in shapes))
        assert 0.6 < estimates[-1] / report.cycles < 1.6
        return report.cycles

    for size, larger in (1, 2), (prime, prime + 3), (tile + 1, tile + 16):
        assert cycles(size) <= 2 * cycles(larger)


def test_fusion_builds_a_few_expressions_for_each_op(monkeypatch):
    count, x, made = 600, "tensor<8x8xf32>", []
    steps = "".join(f"%v{at + 1} = arith.addf %v{at}, %v{at // 2} : {x}\n" for at in range(count))
    finish = expressions.Expression.__post_init__
    monkeypatch.setattr(expressions.Expression, "__post_init__", lambda each: made.append(finish(each)))
    imported(f"func.func @f(%v0: {x}) -> {x} {{\n{steps}return %v{count} : {x} }}")
    assert len(made) < 30 * count
