"""`maxnumf` and `minnumf` pass over a NaN, and the vector unit's maximum and minimum do not.

They are written with selects, unless `relax_extrema` finds that the difference never shows.
"""

import math
from enum import IntEnum

from ptogen.ir.dataflow import users_in
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I32
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.types import resized
from ptogen.tensor.transforms.combiners import fold_all, native_function

PROPAGATING = {"maxnumf": "maximumf", "minnumf": "minimumf"}
_KEEP_NAN = frozenset(
    [
        "addf",
        "subf",
        "mulf",
        "divf",
        "negf",
        "absf",
        "exp",
        "exp2",
        "log",
        "log2",
        "sqrt",
        "extf",
        "truncf",
        "maximumf",
        "minimumf",
    ]
)


class _NaNs(IntEnum):
    """What is known of a row of a value, where that row of the reduced block holds a NaN."""

    UNKNOWN = 0
    SOME = 1
    ALL = 2


def relax_extrema(kernel: Kernel) -> None:
    """A softmax may take a maximum that is NaN, since that row comes out as NaN whatever its maximum is."""
    reductions = [op for op in kernel.body.find(ops.Reduce) if native_function(op) in PROPAGATING]
    users = users_in(kernel.body) if reductions else {}
    for op in reductions:
        if _is_absorbed(op, users):
            combine = op.body.yields[0].op
            assert isinstance(combine, ops.Map)
            relaxed = ops.Map.of(PROPAGATING[combine.function], combine.operands, combine.result)
            relaxed.location = combine.location
            op.body.set_ops([relaxed, op.body.ops[-1]])


def _is_absorbed(reduction: ops.Reduce, users: dict[Value, list[Operation]]) -> bool:
    """Whether all that depends on the result turns into rows of NaN before it is stored or leaves its block."""
    source, block = reduction.operands[0], reduction.parent
    assert block
    row_shapes = (source.shape, resized(source.shape, reduction.axis, 1), reduction.result.shape)
    known, differing, unseen = {source: _NaNs.SOME}, {reduction.result}, set(users[reduction.result])
    for op in block.ops[block.ops.index(reduction) + 1 :]:
        if not unseen:
            break
        is_row_sum = isinstance(op, ops.Reduce) and (native_function(op), op.axis) == ("addf", reduction.axis)
        is_moved = isinstance(op, ops.Broadcast) or (isinstance(op, ops.Reshape) and op.result.size < source.size)
        if is_row_sum and op.operands[0].shape == source.shape:
            known[op.result] = _NaNs.ALL if known.get(op.operands[0]) else _NaNs.UNKNOWN
        elif (is_moved or isinstance(op, ops.Map)) and op.result.shape in row_shapes:
            keeps_nan = not isinstance(op, ops.Map) or op.function in _KEEP_NAN
            known[op.result] = (
                max(known.get(each, _NaNs.UNKNOWN) for each in op.operands) if keeps_nan else _NaNs.UNKNOWN
            )
        else:
            continue
        unseen.discard(op)
        if known[op.result] is not _NaNs.ALL and not differing.isdisjoint(op.operands):
            differing.add(op.result)
            unseen.update(users[op.result])
    return not unseen


def extremum_of_numbers(b: Builder, function: str, x: Value, y: Value) -> Value:
    x, y = (y, x) if _is_number(x) else (x, y)
    if not _is_number(y):
        y = b.map("select", b.map("cmpf.oeq", y, y), y, x)
    return b.map("select", b.map("cmpf.ogt" if function == "maxnumf" else "cmpf.olt", x, y), x, y)


def _is_number(value: Value) -> bool:
    number = constant_of(value)
    return number is not None and not math.isnan(number)


def reduce_numbers(b: Builder, function: str, block: Value, axis: int) -> Value:
    """The instruction's result stands unless it holds a NaN, which is seldom."""
    [plain] = b.reduce([block], axis, PROPAGATING[function])

    def without_nans() -> list[Value]:
        is_number = b.map("cmpf.oeq", block, block)
        numbers = b.map("select", is_number, block, -math.inf if function == "maxnumf" else math.inf)
        [best] = b.reduce([numbers], axis, PROPAGATING[function])
        [has_number] = b.reduce([b.convert(is_number, I32)], axis, "maxsi")
        return [b.map("select", b.map("cmpi.eq", has_number, 0), plain, best)]

    worst = fold_all(b, plain, "maximumf")
    return b.branch(b.map("cmpf.oeq", worst, worst), lambda: [plain], without_nans)[0]
