"""Which work the vector unit is bad at, and which a thread can do for one element alone."""

from collections.abc import Mapping
from itertools import combinations

from ptogen.dialects.pto.op_table import converts
from ptogen.ir.dataflow import nested
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import F32, I32, I64
from ptogen.target import Arch
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.machine_ops import Pick
from ptogen.tensor.block.types import Shape, squeezed
from ptogen.tensor.transforms.threads.divergence import vote_of

ELEMENTWISE = (ops.Map, ops.Broadcast, ops.Reshape)
Users = Mapping[Value, list[Operation]]


def is_slow(op: Operation) -> bool:
    """Whether the scalar unit would have to work through it."""
    if not isinstance(op, ops.Map | ops.Broadcast | Pick) or not op.result.shape:
        return False
    source, result = op.operands[-1], op.result
    if not isinstance(op, ops.Map):
        return result.dtype is I64 and ops.constant_of(result) not in (0, -1)
    if op.function == "bitcast" or (
        op.function in functions.CONVERSIONS and converts(Arch.A5, source.dtype, result.dtype)
    ):
        return False
    if op.function in ("shli", "shrsi", "shrui") and result.dtype is not I64:
        return bool(source.shape) or (op.function == "shrui" and result.dtype is I32 and not ops.constant_of(source))
    is_unsigned = op.function in ("minui", "maxui") and result.dtype is I32
    return is_unsigned or op.function in functions.DIVISIONS or I64 in (source.dtype, result.dtype)


def is_irregular(op: Operation) -> bool:
    if isinstance(op, ops.MemoryOp):
        return isinstance(op, ops.Atomic) or op.access.offsets is not None
    return bool(vote_of(op)) or is_slow(op)


def _has_scalar_form(op: Operation) -> bool:
    if any(value.on_cube for value in (*op.operands, *op.results)):
        return False
    match op:
        case ops.Map():
            return op.function not in functions.WITHOUT_SCALAR_FORM
        case ops.Reshape():
            return bool(op.result.shape)
        case ops.Store(adds=True) if op.buffer.dtype not in (F32, I32):
            return False
        case ops.MemoryOp():
            return is_irregular(op) or not op.access.axes
    return isinstance(op, (ops.Constant, ops.Iota, ops.Broadcast, Pick, ops.Yield, *ops.CONTROL))


def domain_of(op: Operation, users: Users) -> Shape | None:
    """The shape, without axes of size 1, for whose elements threads could each do the op alone."""
    inside, vote = nested(op), vote_of(op)
    if vote:  # the threads do without it, so nothing but the loop's condition may read it
        voting = {inner for each in vote.ops for inner in nested(each)}
        if not {*voting, op.body.ops[-1]}.issuperset(user for each in vote.ops for user in users[each.result]):
            return None
        inside = [each for each in inside if each not in voting]
    if not all(map(_has_scalar_form, inside)):
        return None
    effects = [each for each in inside if isinstance(each, ops.MemoryOp) and each.has_effect]
    if op.regions:
        accesses = [each for each in inside if isinstance(each, ops.MemoryOp)]
        if not all(each.attr("adds") or each.attr("function") not in (None, "exchange") for each in effects):
            return None  # the last iteration's write must be the one that stays
        if any(ops.clash(*pair) for pair in combinations(accesses, 2)) or any(
            users[x] for x in op.results if not x.shape
        ):
            return None
        own = {value for each in inside for value in each.results}
        own.update(value for each in inside for block in each.blocks for value in block.arguments)
        if any(isinstance(each, Pick) and each.operands[0] in own for each in inside):
            return None
    wholes = [*op.results, *(vote.operands if vote else ()), *(each.operands[0] for each in effects)]
    wholes += [value for each in inside for block in each.blocks for value in (*block.arguments, *each.results)]
    shapes = {squeezed(value.shape) for value in wholes if value.shape}
    return shapes.pop() if len(shapes) == 1 else None
