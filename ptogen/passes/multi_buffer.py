"""Gives two or more slots to each tile that a transfer fills or drains in a loop, as far as memory allows.

It works on the PTO dialect, before memory is planned, so it serves hand-written kernels too. Tiles with an address
are left alone, and so are those that carry data from one iteration to the next.
"""

from collections import defaultdict
from dataclasses import replace

from ptogen.dialects.pto.tiles import VALID_ROLES
from ptogen.ir.builder import Builder
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import INDEX, MultiTileType
from ptogen.options import Options
from ptogen.passes.occupancy import Occupancy, room, size_of
from ptogen.passes.thread_share import default_share
from ptogen.target import FLAG_IDS, KIB, Arch, Pipe, Space

SELDOM_USED = "ptogen.seldom_used"  # marks a tile that is not worth a second slot
_BYTES_UNDER_WAY = 32 * KIB  # about what the cube core could load while it waits for global memory
_TRANSFER_PIPES = {Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX}


def multi_buffer(module: Module, options: Options) -> None:
    for function in module.functions:
        double_buffer(function, module.arch)


def double_buffer(function: Operation, arch: Arch, spared: frozenset[Space] = frozenset()) -> None:
    """The innermost loops are served first."""
    occupancy, share = Occupancy(function), default_share(function, arch)
    loops = {op: loop for op in occupancy.lives if (loop := _loop_of(op, occupancy, arch))}
    loaded: dict[Operation, list[Operation]] = defaultdict(list)
    for allocation, loop in loops.items():
        if any(touch.op.name == "pto.tload" for touch in occupancy.touches[allocation]):
            loaded[loop].append(allocation)
    slots: dict[tuple[Operation, int], Value] = {}
    replacements: dict[Value, Value] = {}
    served = sorted(loops.items(), key=lambda pair: -len(list(pair[1].ancestors())))
    for allocation, loop in served:
        _keep_through(loop, allocation, occupancy)
    for allocation, loop in served:
        space, size = allocation.result.tile.space, size_of(allocation)
        is_operand = space is Space.MAT and allocation in loaded[loop]
        count = slots_for_loads(list(map(size_of, loaded[loop]))) if is_operand else 2
        occupancy.add(space, occupancy.lives[allocation], -size)
        if space in spared or occupancy.peak(space, occupancy.span(loop)) + count * size > room(arch, space, share):
            occupancy.add(space, occupancy.lives[allocation], size)
            continue
        occupancy.add(space, occupancy.span(loop), count * size)
        slots[loop, count] = slots.get((loop, count)) or slot_number(loop, count)
        replacements[allocation.result] = _in_slots(allocation, loop, slots[loop, count], count)
    function.replace_uses(replacements)


def _keep_through(loop: Operation, allocation: Operation, occupancy: Occupancy) -> None:
    """One slot of its own for each tile comes first: a transfer into a temporary's bytes waits for all the work."""
    if allocation.result.tile.space is Space.VEC and not any(op.name == "scf.for" for op in loop.body.walk()):
        occupancy.add(Space.VEC, occupancy.lives[allocation], -size_of(allocation))
        occupancy.lives[allocation] = occupancy.span(loop)
        occupancy.add(Space.VEC, occupancy.lives[allocation], size_of(allocation))


def slots_for_loads(sizes: list[int]) -> int:
    """The cube is done with small tiles sooner than global memory answers, so more must be under way.

    Each slot takes a flag id.
    """
    are_small = sum(sizes) < _BYTES_UNDER_WAY
    return 3 if are_small and 3 * len(sizes) < FLAG_IDS else 2


def _loop_of(allocation: Operation, occupancy: Occupancy, arch: Arch) -> Operation | None:
    """The loop in whose iterations the tile is used afresh, if a second slot would let a transfer overlap."""
    touches = occupancy.touches[allocation]
    if allocation.name != "pto.alloc_tile" or "addr" in allocation.roles or allocation.result.tile.compact == 2:
        return None
    if SELDOM_USED in allocation.attrs:
        return None
    pipes = {touch.op.definition.pipe(touch.op, arch) for touch in touches}
    if len(pipes) < 2 or pipes.isdisjoint(_TRANSFER_PIPES) or any(touch.use is Use.NONE for touch in touches):
        return None
    first, last = touches[0], touches[-1]
    loops = (op for op in first.op.ancestors() if op.name == "scf.for")
    loop = next((op for op in loops if occupancy.order[last.op] in occupancy.span(op)), None)
    if loop is None:
        return None
    inside = occupancy.span(loop)
    if occupancy.order[allocation] in inside:
        return loop
    own = [touch.use for touch in touches if touch.op is first.op]
    is_overwritten = first.op.parent is loop.body and first.value is allocation.result and own == [Use.WRITE]
    is_overwritten = is_overwritten and first.op.name not in ("pto.tsetval", "pto.tinsert", "pto.tscatter")
    if is_overwritten and all(occupancy.order[window] in inside for window in occupancy.windows[allocation]):
        return loop
    return next((op for op in allocation.ancestors() if op.name == "scf.for"), None)


def _insert(block: Block, position: int, new: Builder) -> None:
    block.set_ops([*block.ops[:position], *new.block.ops, *block.ops[position:]])


def slot_number(loop: Operation, count: int) -> Value:
    b, counter = Builder(Block(), loop.location), loop.body.arguments[0]
    trips = b.binary("arith.divui", b.binary("arith.subi", counter, loop["lower"]), loop["step"])
    slot = b.binary("arith.remui", trips, b.constant(count, counter.type), "slot")
    if slot.type is not INDEX:
        slot = b.value("arith.index_cast", INDEX, "slot", source=slot)
    _insert(loop.body, 0, b)
    return slot


def _in_slots(allocation: Operation, loop: Operation, slot: Value, count: int) -> Value:
    """Puts the slots before the loop, and this iteration's slot where the tile was made or at the loop's head."""
    tile, name = allocation.result.tile, allocation.result.name
    whole = replace(tile, valid_rows=tile.rows, valid_cols=tile.cols) if None in tile.valid else tile
    assert loop.parent and allocation.parent and slot.op
    outside, inside = Builder(Block(), allocation.location), Builder(Block(), allocation.location)
    ring = outside.value("pto.alloc_multi_tile", MultiTileType(whole, count), name)
    current = inside.value("pto.multi_tile_get", whole, name, source=ring, slot=slot)
    if whole != tile:
        sizes = zip(VALID_ROLES, tile.valid, strict=True)
        valid = {role: allocation[role] if size is None else inside.constant(size) for role, size in sizes}
        offsets = [inside.constant(0)] * 2
        current = inside.value("pto.subview", tile, name, source=current, offsets=offsets, sizes=[*tile.shape], **valid)
    _insert(loop.parent, loop.parent.ops.index(loop), outside)
    if loop in allocation.ancestors():
        _insert(allocation.parent, allocation.parent.ops.index(allocation), inside)
    else:
        _insert(loop.body, loop.body.ops.index(slot.op) + 1, inside)
    allocation.parent.ops.remove(allocation)
    return current
