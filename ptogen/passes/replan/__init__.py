"""Gives pinned tiles new addresses and second slots, where that lets the pipes overlap more.

docs/sync-and-memory.md tells how.
"""

from __future__ import annotations

from ptogen.analysis.aliases import ALLOCATIONS, WINDOWS, Aliases
from ptogen.analysis.calls import Calls
from ptogen.analysis.flow import Flow
from ptogen.analysis.places import space_of
from ptogen.analysis.reading import read_flows
from ptogen.analysis.segments import MOST_ACCESSES
from ptogen.analysis.valid_shapes import ValidShapes
from ptogen.common.diagnostics import error
from ptogen.dialects.func import LOWERED
from ptogen.dialects.pto.instructions.pipes import ring_of
from ptogen.dialects.pto.instructions.reservations import reservation
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import I64
from ptogen.options import Options
from ptogen.passes.fold import fold_function
from ptogen.passes.index_builder import IndexBuilder
from ptogen.passes.kernels import tile_cores
from ptogen.passes.memory.buffers import RESERVATION, Buffer, escaping, needs_address
from ptogen.passes.memory.packing import Memory
from ptogen.passes.memory.pinned import PINNED, pinned_range
from ptogen.passes.memory.validation import usable_sizes
from ptogen.passes.multi_buffer import double_buffer, slot_number
from ptogen.passes.replan.estimate import Estimator
from ptogen.passes.replan.search import Grouping, Plan, best_plan
from ptogen.passes.replan.webs import Dataflow, Web, find_webs
from ptogen.target import ALIGNMENT, LIBRARY_SCRATCH, Space

_SPACES = (Space.VEC, Space.MAT, Space.LEFT, Space.RIGHT, Space.ACC)
_OWN_SYNC = ("pto.set_flag", "pto.wait_flag", "pto.barrier", "pto.get_buf", "pto.rls_buf")
# Sync beside these may be for another core, or for the scalar cache.
_BEYOND_ANALYSIS = ("pto.sync", "pto.comm.", "pto.cmo.", "pto.fence.", "pto.talloc", "pto.tpush", "pto.tpop")
_DEEPEST = 5  # loops inside one another


def replan(module: Module, options: Options) -> None:
    if LOWERED in module.attrs:
        return
    if options.sync == "none":
        raise error(module.location, "tiles that move need new sync; add --enable-insert-sync to --replan")
    calls = Calls(module)
    crossed = {
        space_of(op["dst"])
        for ops in calls.ops.values()
        for op in ops
        if "dst" in op.roles and len(tile_cores([op])) > 1
    }
    for function in module.functions:
        if function in calls.called or calls.sites[function]:
            continue
        if not any(op.name.startswith(_BEYOND_ANALYSIS) or op.name.endswith("_block") for op in calls.ops[function]):
            for block in (block for op in (function, *calls.ops[function]) for block in op.blocks):
                block.ops = [op for op in block.ops if op.is_inserted or not op.name.startswith(_OWN_SYNC)]
        if not any(map(pinned_range, calls.ops[function])):
            double_buffer(function, module.arch)
            continue
        plans = [_plan(flow, crossed) for flow in read_flows(function, calls)]
        _apply({web: move for plan in plans for web, move in plan.items()})
        fold_function(function)


def _plan(flow: Flow, crossed: set[Space]) -> Plan:
    ops = list(flow.textual_order)
    if (
        flow.irregular
        or len(flow.accesses) > MOST_ACCESSES
        or any(each.counter.depth > _DEEPEST for each in flow.loops)
    ):
        return {}
    aliases = Aliases(ops)
    shapes = ValidShapes(ops, aliases)
    held = [value for op in ops for value in (op.operands if op.name == "pto.tpop" else escaping(op))]
    fixed = {root.op for value in held for root in aliases.roots(value) if root.op}
    groupings: dict[Space, list[Grouping]] = {}
    for space in set(_SPACES) - crossed - _untraceable(ops):
        if flow.core in (None, space.core) and (data := Dataflow(flow, space, shapes)).accesses:
            ways = (find_webs(data, fixed, in_place) for in_place in (False, True)[: 1 + (space is Space.VEC)])
            groupings[space] = [Grouping(webs, _memory(flow, space, webs, taken)) for webs, taken in ways]
    for web in (web for ways in groupings.values() for grouping in ways for web in grouping.webs):
        if web.loop and not all(_can_stand_in(web.loop.op, op, ops) for op in web.allocations):
            web.loop = None
    return best_plan(dict(sorted(groupings.items())), Estimator(flow))


def _untraceable(ops: list[Operation]) -> set[Space]:
    """The memories in which something has a place that is not plain to see."""
    spaces = {
        space_of(op.result) for op in ops if op.name in PINNED and "addr" in op.roles and op["addr"].constant is None
    }
    spaces |= {space_of(op.result) for op in ops if op.name == "pto.tassign"}
    if any(op.name == "pto.tpop" and (base := ring_of(op).base) and not reservation(base) for op in ops):
        spaces |= {Space.VEC, Space.MAT}
    return (
        spaces | {Space.LEFT, Space.RIGHT} if any(".mx" in op.name or "scale_addr" in op.name for op in ops) else spaces
    )


def _memory(flow: Flow, space: Space, webs: list[Web], taken: list[range]) -> Memory:
    """It leaves room at the top for the tiles that the planner has yet to place."""
    ops, moving = flow.textual_order, {op for web in webs for op in web.allocations}
    taken = taken + [each[1] for op in ops if op not in moving and (each := pinned_range(op)) and each[0] is space]
    unplaced = [Buffer(op) for op in ops if op.name in (*ALLOCATIONS, RESERVATION) and needs_address(op)]
    alignment = ALIGNMENT[space]
    size = usable_sizes(space, flow.arch, ops)[0] - sum(
        each.size + alignment for each in unplaced if each.space is space
    )
    if space is Space.VEC:
        taken += [LIBRARY_SCRATCH] * any(op.definition.inner(op, flow.arch).library_scratch for op in ops)
        size -= alignment * any(op.name.startswith("pto.tfillpad") for op in ops)
    return Memory(size, alignment, taken)


def _can_stand_in(loop: Operation, allocation: Operation, ops: list[Operation]) -> bool:
    if loop in allocation.ancestors():
        return True
    users = [op for op in ops if allocation.result in op.operands]
    return all(loop in op.ancestors() and (op.name in WINDOWS or op.definition.accesses(op)) for op in users)


def _apply(plan: Plan) -> None:
    slots: dict[tuple[Operation, int], Value] = {}
    for web, move in plan.items():
        for allocation in web.allocations:
            if move.loop:
                loop = move.loop.op
                slot = slots[loop, move.slots] = slots.get((loop, move.slots)) or slot_number(loop, move.slots)
                if loop not in allocation.ancestors():
                    assert allocation.parent and slot.op
                    allocation.parent.ops.remove(allocation)
                    loop.body.ops.insert(loop.body.ops.index(slot.op) + 1, allocation)
                    allocation.parent = loop.body
            b = IndexBuilder(allocation)
            address = b.constant(allocation["addr"].constant + move.shift, I64)
            if move.loop:
                offset = b.as_value(b.index("muli", slot, move.stride))
                address = b.binary("arith.addi", b.value("arith.index_cast", I64, source=offset), address, "address")
            b.insert()
            allocation.set("addr", address)
