"""Loops and branches that only add scalars to a block of offsets are made to carry the scalar instead.

That keeps `pointers += BLOCK_K * stride` as regular inside the loop as `pointers` was before it.
"""

from ptogen.ir.nodes import Block, Operation, Value
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import repeated_scalar

# "addi" or "subi", and a scalar.
_Steps = list[tuple[str, Value]]


def carry_scalars(b: Builder, region: Block) -> None:
    pending, region.ops = region.ops[:-1], region.ops[-1:]
    with b.inside(region):
        for op in pending:
            b.location = op.location
            for inner in op.blocks:
                carry_scalars(b, inner)
            after = []
            for position, result in enumerate(op.results):
                if result.shape and not result.dtype.is_float and (start := _carry_scalar(b, op, position)):
                    op.results[position] = advance = Value(result.dtype)
                    advance.op = op
                    after.append(_define(b, result, start, advance))
            for each in op, *after:
                b.append(each)


def _carry_scalar(b: Builder, op: Operation, position: int) -> Value | None:
    """If it can be done, rewrites all but the result, and returns the block that the scalar is added to."""
    if isinstance(op, ops.If):
        (start, first), (other, second) = (_peeled(arm.yields[position]) for arm in op.blocks)
        if start is not other:
            return None
        for arm, steps in zip(op.blocks, (first, second), strict=True):
            with b.inside(arm):
                arm.yields[position] = _advanced(b, b.constant(0, start.dtype), steps)
        return start
    if isinstance(op, ops.For):
        operand, places = position + 3, [(op.body, position + 1, position)]
    elif isinstance(op, ops.While) and position < len(op.operands):
        operand, places = position, [(op.body, position, position + 1), (op.blocks[1], position, position)]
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
        advance.block = body
        body.set_ops([_define(b, block, start, advance), *body.ops])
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


def _define(b: Builder, block: Value, start: Value, advance: Value) -> Operation:
    op = ops.Map.of("addi", [start, advance], block)
    op.location = b.location
    return op
