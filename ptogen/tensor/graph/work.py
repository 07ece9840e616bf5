"""Counts the transfers, instructions and temporaries that expressions take, for the estimates."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ptogen.ir.dataflow import post_order
from ptogen.symbolic.polynomials import Variable
from ptogen.tensor.block.functions import CASTS, COMPARISONS, WITHOUT_SCALAR_FORM
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.estimates import (
    Instructions,
    Stream,
    VectorWork,
)
from ptogen.tensor.graph.nests import estimate, length

Axes = Mapping[Variable, int]
_FAR = 1 << 20  # stands for the stride of an address that is not linear
_KINDS = {"mulf": "multiply", "muli": "multiply", "divf": "divide", "exp": "exp", "log": "log", "sqrt": "sqrt"}
_KINDS |= dict.fromkeys(CASTS, "convert") | dict.fromkeys(("floor", "ceil", "trunc", "round", "roundeven"), "convert")
_KINDS |= {"absf": "with_scalar", "negf": "with_scalar", "rsqrt": "divide", "exp2": "exp", "log2": "log"}
_EXPANSION = 16  # instructions, for a function that the device lacks


def stream_of(read: e.Read, axes: Axes) -> Stream:
    strides = [(abs(estimate(e.stride(read.address, each))) or _FAR, axes[each]) for each in read.variables & set(axes)]
    distinct = min(estimate(read.tensor.size), math.prod(map(length, read.variables)))
    return Stream(read.dtype.bytes, tuple((axis, stride) for stride, axis in sorted(strides)), distinct)


def _instructions(expression: e.Expression) -> Iterator[tuple[str, int]]:
    if isinstance(expression, e.Reduction | e.Product):
        yield "reduce", 1
    elif isinstance(expression, e.Apply):
        function, has_scalar = expression.function, not all(each.variables for each in expression.operands)
        if function in WITHOUT_SCALAR_FORM and function not in _KINDS:
            yield "add", _EXPANSION
        else:
            yield "with_scalar" if has_scalar and function != "divf" else _KINDS.get(function, "add"), 1


def work_of(roots: Sequence[e.Expression], stores: Sequence[e.Read], axes: Axes, on_cube: bool) -> VectorWork:
    """What the vector cores do for the roots, in the order in which it is built."""

    def operands(each: e.Expression) -> Sequence[e.Expression]:
        return () if on_cube and isinstance(each, e.Product | e.Attention) else each.children

    def own_axes(each: e.Expression) -> tuple[int, ...]:
        return tuple(sorted({axes[variable] for variable in each.variables if variable in axes}))

    order: dict[e.Expression, None] = {}
    for root in roots:
        for each in post_order(root, operands, order):
            order[each] = None
    readers = Counter(operand for each in order for operand in set(operands(each)))
    whole, counts = tuple(sorted(set(axes.values()))), Counter[tuple[str, tuple[int, ...]]]()
    alive: set[e.Expression] = set()
    most = 0
    for each in order:
        instructions = list(_instructions(each)) if operands(each) else []
        for kind, count in instructions:
            counts[kind, own_axes(each.operands[0] if each.bound else each)] += count
        is_involved = isinstance(each, e.Apply) and (each.function == "select" or each.function in COMPARISONS)
        is_gathered = isinstance(each, e.Read) and any(stride > 1 for _, stride in stream_of(each, axes).strides[:1])
        scratch = 3 if is_gathered or ("add", _EXPANSION) in instructions else int(is_involved or bool(each.bound))
        scratch *= own_axes(each.operands[0] if each.bound else each) == whole
        readers.subtract(set(operands(each)))
        before, alive = len(alive), {value for value in alive if readers[value]}
        if own_axes(each) == whole and (instructions or isinstance(each, e.Position)):
            alive.add(each)
        wide = sum(value.dtype.bytes > 4 for value in alive)
        most = max(most, max(before, len(alive)) + wide + scratch)
    return VectorWork(
        tuple(stream_of(each, axes) for each in order if isinstance(each, e.Read)),
        tuple(stream_of(each, axes) for each in stores),
        tuple(Instructions(*key, count) for key, count in counts.items()),
        most,
    )
