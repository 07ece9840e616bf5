"""Loops and branches that only add scalars to a block of offsets are made to carry the scalar instead.

That keeps `pointers += BLOCK_K * stride` as regular inside the loop as `pointers` was before it.
"""

from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import repeated_scalar
from ptogen.tensor.block.values import Value

# "addi" or "subi", and a scalar.
_Steps = list[tuple[str, Value]]


def carry_scalars(b: Builder, region: ops.Region) -> None:
    pending, region.ops = region.ops, []
    with b.inside(region):
        for op in pending:
            b.location = op.location
            for inner in op.regions:
                carry_scalars(b, inner)
            after = []
            for position, result in enumerate(op.results):
                if result.shape and not result.dtype.is_float and (start := _carry_scalar(b, op, position)):
                    op.results[position] = advance = Value(result.dtype)
                    advance.op = op
                    after.append(_define(b, result, start, advance))
            region.ops += [op, *after]


def _carry_scalar(b: Builder, op: ops.Op, position: int) -> Value | None:
    """If it can be done, rewrites all but the result, and returns the block that the scalar is added to."""
    if isinstance(op, ops.If):
        (start, first), (other, second) = (_peeled(arm.yields[position]) for arm in op.regions)
        if start is not other:
            return None
        for arm, steps in zip(op.regions, (first, second), strict=True):
            with b.inside(arm):
                arm.yields[position] = _advanced(b, b.constant(0, start.dtype), steps)
        return start
    if isinstance(op, ops.For):
        operand, places = position + 3, [(op.regions[0], position + 1, position)]
    elif isinstance(op, ops.While) and position < len(op.operands):
        operand, places = position, [(op.regions[0], position, position + 1), (op.regions[1], position, position)]
    else:
        return None
    if any(_peeled(body.yields[given])[0] is not body.arguments[taken] for body, taken, given in places):
        return None
    start = op.operands[operand]
    op.operands[operand] = b.constant(0, start.dtype)
    for body, taken, given in places:
        block, advance = body.arguments[taken], Value(start.dtype)
        with b.inside(body):
            body.yields[given] = _advanced(b, advance, _peeled(body.yields[given])[1])
        body.arguments[taken] = advance
        body.ops.insert(0, _define(b, block, start, advance))
    return start


def _peeled(block: Value) -> tuple[Value, _Steps]:
    steps: _Steps = []
    while isinstance(op := block.op, ops.Map) and op.function in ("addi", "subi"):
        left, right = op.operands
        if op.function == "addi" and repeated_scalar(left):
            left, right = right, left
        scalar = repeated_scalar(right)
        if scalar is None or left.shape != block.shape:
            break
        steps.append((op.function, scalar))
        block = left
    return block, steps


def _advanced(b: Builder, advance: Value, steps: _Steps) -> Value:
    for function, scalar in steps:
        advance = b.map(function, advance, scalar)
    return advance


def _define(b: Builder, block: Value, start: Value, advance: Value) -> ops.Op:
    op = ops.Map([start, advance], [block], "addi")
    op.location = b.location
    return op
