"""Matrix products and attention. Sums are kept in f32 until the op's one rounding."""

import math
from typing import Any

import torch

from ptogen.tensor.frontends.semantics.evaluator import Unsupported
from ptogen.tensor.frontends.torch.builder import Position, Tensor
from ptogen.tensor.frontends.torch.lowerings.reductions import reduced
from ptogen.tensor.frontends.torch.registry import Context, aten, lowers
from ptogen.tensor.frontends.torch.scalars import Scalar


@lowers(aten.mm.default, aten.bmm.default, aten._int_mm, anchor=True)
def _product(g: Context, x: Tensor, y: Tensor) -> Tensor:
    def term(at: Position, k: Position) -> Scalar:
        return x[[*at[:-1], *k]] * y[[*at[:-2], *k, at[-1]]]

    return g.reduce("add", [*x.shape[:-1], y.shape[-1]], x.shape[-1:], term)


@lowers(aten.mv.default, anchor=True)
def _product_with_vector(g: Context, x: Tensor, y: Tensor) -> Tensor:
    return g.reduce("add", x.shape[:1], y.shape, lambda at, k: x[at + k] * y[k])


@lowers(aten.addmm.default, aten.baddbmm.default, anchor=True)
def _product_and_sum(g: Context, addend: Tensor, x: Tensor, y: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor:
    product = _product(g, x, y)

    def scaled(value: Scalar, factor: Any) -> Scalar:
        return value if factor == 1 else value * g.scalar(factor, value.type)

    def element(at: Position) -> Scalar:
        value = scaled(product[at], alpha)
        return value if beta == 0 else value + scaled(addend[at], beta)  # a NaN times a beta of 0 is dropped

    return g.generate(g.shape, element, g.dtype)


@lowers(aten._scaled_dot_product_flash_attention_for_cpu, anchor=True)
def _attention(
    g: Context,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    dropout: float,
    is_causal: bool,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> list[Tensor]:
    """The result and the logarithm of each softmax's sum. A row that is masked whole gives zeros."""
    if dropout:
        raise Unsupported("it draws random numbers; for a dropout, call .eval() first")
    batch, heads, rows, depth = queries.shape
    shape = (batch, heads, rows, keys.shape[2])

    def shared(at: Position, x: Tensor) -> Position:
        """Groups of query heads may share their keys and values."""
        return at[:2] if x.shape[1] == heads else [at[0], at[1] // (heads // x.shape[1])]

    def score(at: Position) -> Scalar:
        if scale is None and not isinstance(depth, int):
            value = products[at] * g.scalar(depth, "f32").math("rsqrt")
        else:
            value = products[at] * (depth**-0.5 if scale is None else scale)
        value = value if attn_mask is None else value + attn_mask[at]
        return (at[3] <= at[2]).select(value, -math.inf) if is_causal else value

    def unless_masked(x: Tensor, masked: float, instead: float) -> Tensor:
        return x if attn_mask is None else g.generate(x.shape, lambda at: (x[at] == masked).select(instead, x[at]))

    products = g.reduce("add", shape, [depth], lambda at, k: queries[at[:3] + k] * keys[[*shared(at, keys), at[3], *k]])
    scores = g.generate(shape, score)
    largest = unless_masked(reduced("max", scores, -1), -math.inf, 0.0)
    powers = g.generate(shape, lambda at: (scores[at] - largest[at]).math("exp"))
    total = unless_masked(reduced("add", powers, -1), 0.0, 1.0)
    weights = g.generate(shape, lambda at: powers[at] / total[at], values.dtype)
    result = g.reduce(
        "add", g.shape, shape[3:], lambda at, k: weights[at[:3] + k] * values[[*shared(at, values), *k, at[3]]]
    )
    return [result, g.generate(total.shape, lambda at: largest[at] + total[at].math("log"), torch.float32)]
