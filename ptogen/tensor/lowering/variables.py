"""The tiles that hold the variables of loops and branches, with as few copies into them as is safe."""

from ptogen.ir.nodes import Block, Operation, Value
from ptogen.tensor.block import ops
from ptogen.tensor.lowering.tiles import copy
from ptogen.tensor.lowering.writer import PtoWriter

_STEMS = ("add", "sub", "mul", "div", "max", "min")
_WORK_IN_PLACE = frozenset(
    [f"pto.t{family}{stem}" for family in ("", "rowexpand", "colexpand") for stem in _STEMS]
    + [f"pto.t{name}" for name in ("adds", "subs", "muls", "maxs", "mins", "sel", "exp", "log", "sqrt", "abs")]
)


def passed_through(variable: Value, uses: dict[Value, list[Operation]]) -> Value | None:
    """A block that one arm of a branch yields as it is, and that dies there: the result can take over its tile."""
    branch = variable.op
    if not isinstance(branch, ops.If):
        return None
    inside = set(branch.walk())
    for arm in branch.blocks:
        value = arm.yields[branch.results.index(variable)]
        makes_its_own = isinstance(value.op, (ops.Map, ops.Load, ops.Reduce, *ops.CONTROL))
        if isinstance(value.op, ops.Map) and value.op.function == "bitcast":
            continue
        is_here = value.block is branch.parent or (makes_its_own and value.op and value.op.parent is branch.parent)
        places = {position for each in branch.blocks for position, other in enumerate(each.yields) if other is value}
        if is_here and len(places) == 1 and inside.issuperset(uses[value]):
            return value
    return None


def _allocation_of(tile: Value) -> Value:
    while tile.op and tile.op.name in ("pto.treshape", "pto.subview"):
        tile = tile.op.operands[0]
    return tile


def assign(w: PtoWriter, targets: list[Value], sources: list[Value]) -> None:
    """All at once: a source may be one of the targets."""
    held = [_allocation_of(source) for source in sources]
    pairs = []
    for target, source in zip(targets, sources, strict=True):
        is_free = target not in held and held.count(source) == 1
        if target is not source and not (is_free and _compute_into(w.block, target, source)):
            pairs.append((target, source))
    overwritten = {target for target, _ in pairs}
    saved = [
        copy(w, w.allocate(source.tile), source) if _allocation_of(source) in overwritten else source
        for _, source in pairs
    ]
    for (target, _), source in zip(pairs, saved, strict=True):
        copy(w, target, source)


def _compute_into(body: Block, target: Value, source: Value) -> bool:
    """At the end of a body, lets what made the source use the target instead, if the old contents are not needed."""
    allocation = source.op
    if not (allocation and allocation.name == "pto.alloc_tile" and allocation.parent is body):
        return False
    if source.type != target.type or (target.op and target.op.parent is body):
        return False
    later = [inner for op in body.ops[body.ops.index(allocation) + 1 :] for inner in (op, *op.walk())]
    working = [op for op in later if op.name not in ("pto.treshape", "pto.subview")]
    readers = [op for op in working if target in map(_allocation_of, op.operands)]
    writer = next(op for op in working if source in map(_allocation_of, op.operands))
    if readers and not (readers == [writer] and writer.name in _WORK_IN_PLACE and writer.parent is body):
        return False
    for op in later:
        op.operands = [target if operand is source else operand for operand in op.operands]
    body.ops.remove(allocation)
    return True
