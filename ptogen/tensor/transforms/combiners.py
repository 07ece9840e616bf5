"""Recognises and builds the reductions that the vector unit has instructions for."""

import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from ptogen.ir.nodes import Block, Value
from ptogen.ir.types import I1, I32, I64
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import squeezed

_NATIVE = frozenset({"addf", "addi", "maxnumf", "minnumf", "maximumf", "minimumf", "maxsi", "minsi"})
_ORDER_ONLY: dict[str, Callable[..., Any]] = {
    "andi": operator.and_,
    "ori": operator.or_,
    "select": lambda condition, chosen, other: chosen if condition else other,
    **{f"cmpf.o{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{f"cmpi.s{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    "cmpi.eq": operator.eq,
    "cmpi.ne": operator.ne,
}


Reduce = Callable[[Builder, str, Value, int], Value]


def fold_all(b: Builder, block: Value, function: str) -> Value:
    """All elements of a block of rank 2 or less into one scalar, with a function that an instruction folds."""
    if len(squeezed(block.shape)) == 2:
        [block] = b.reduce([block], 0, function)
    if block.size > 1:
        [block] = b.reduce([b.reshape(block, (1, block.size))], 1, function)
    return b.reshape(block, ())


def native_function(op: ops.Reduce) -> str | None:
    """The function, if the combiner is just one that an instruction folds."""
    [combiner] = op.blocks
    inner = combiner.yields[0].op
    if len(op.operands) > 1 or not isinstance(inner, ops.Map) or set(inner.operands) != set(combiner.arguments):
        return None
    dtype = op.result.dtype
    native = ("andi", "ori") if dtype is I1 else () if dtype is I64 else _NATIVE
    return inner.function if inner.function in native else None


class PositionFinder(NamedTuple):
    """An argmax or argmin: the best value, and the least position among those that hold it."""

    takes_largest: bool

    def reduce(self, b: Builder, operands: list[Value], axis: int, reduce: Reduce) -> list[Value]:
        """A NaN is passed over, unless there is nothing else."""
        values, positions = operands
        name = ("max" if self.takes_largest else "min") + ("numf" if values.dtype.is_float else "si")
        best = reduce(b, name, values, axis)
        is_best = b.map("cmpf.oeq" if values.dtype.is_float else "cmpi.eq", values, b.expand_dims(best, axis))
        [found] = b.reduce([b.map("select", is_best, positions, 2**31 - 1)], axis, "minsi")
        if values.dtype.is_float:
            found = b.map("select", b.map("cmpf.oeq", best, best), found, b.reduce([positions], axis, "minsi")[0])
        return [best, found]


def position_finder(op: ops.Reduce) -> PositionFinder | None:
    """A combiner that only compares like with like and selects is fixed by what it does in each order of its inputs."""
    if len(op.operands) != 2 or op.operands[0].dtype in (I1, I64) or op.operands[1].dtype is not I32:
        return None
    probes = list(itertools.product((10, 11), (0, 1), repeat=2))
    outcomes = [_evaluate(op.body, probe) for probe in probes]
    for sign in 1, -1:
        expected = [max(probe[:2], probe[2:], key=lambda pair: (sign * pair[0], -pair[1])) for probe in probes]
        if outcomes == expected:
            return PositionFinder(takes_largest=sign == 1)
    return None


def _evaluate(combiner: Block, numbers: tuple[int, ...]) -> tuple[Any, ...] | None:
    known: dict[Value, Any] = dict(zip(combiner.arguments, numbers, strict=True))
    for op in combiner.ops[:-1]:
        if not (isinstance(op, ops.Map) and op.function in _ORDER_ONLY and known.keys() >= set(op.operands)):
            return None
        operands = [known[operand] for operand in op.operands]
        mixes_kinds = op.function.startswith("cmp") and abs(operands[0] - operands[1]) > 1
        if mixes_kinds or (op.function in ("andi", "ori") and op.result.dtype is not I1):
            return None
        known[op.result] = _ORDER_ONLY[op.function](*operands)
    return tuple(known.get(value) for value in combiner.yields)
