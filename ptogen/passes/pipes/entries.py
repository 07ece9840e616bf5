"""Checks the tiles and views that go through a pipe against its slots, and tells each op which entry it means."""

from collections import deque
from math import prod

from ptogen.common.diagnostics import error, note
from ptogen.dialects.pto.instructions.pipes import ON_CHIP, THROUGH_MEMORY, TO_VECTOR, entry_of, init_of
from ptogen.dialects.pto.instructions.rules import listed, shapes_agree
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import TileType, ViewType
from ptogen.passes.pipes.pairing import End
from ptogen.target import Space

_SPACES = {"pto.tpush": (Space.ACC, Space.VEC), "pto.tpop": (Space.VEC, Space.MAT)}


def check_entries(end: End) -> None:
    for step in end.steps:
        entry = entry_of(step)
        type_ = entry.type if entry else None
        message = _split_fault(step, end.init, type_)
        if not message and isinstance(type_, ViewType):
            message = _view_fault(step, end.init, type_)
        if not message and isinstance(type_, TileType):
            message = _tile_fault(step, end.init, type_)
        if message:
            raise error(step.location, message, note(end.init.location, "this is the pipe"))


def _split_fault(step: Operation, init: Operation, entry: object) -> str | None:
    split = step.attr("split")
    staged = init.name == THROUGH_MEMORY and init.attr("dir_mask") == TO_VECTOR and "local_addr" in init.roles
    if split > 2 and (not staged or isinstance(entry, ViewType)):
        return f"the odd split {split} works only for tiles, on a pipe from cube to vector through global memory"
    if step.name != "pto.tpush" or not split or not isinstance(entry, TileType) or entry.space is not Space.ACC:
        return None
    size, axis = (entry.valid_rows, "rows") if split in (1, 3) else (entry.valid_cols, "columns")
    if size is not None and size % 2 != (split > 2):
        return f"{size} valid {axis} need split = {split + 2 if size % 2 else split - 2}, not {split}"
    return None


def _tile_fault(step: Operation, init: Operation, entry: TileType) -> str | None:
    spaces = _SPACES.get(step.name)
    if spaces and entry.space not in spaces:
        return f"the tile must be in {listed(spaces, 'or')}, not in {entry.space}"
    if step.name == "pto.tpop" and "local_addr" not in init.roles:
        return "a tile can be popped only from a pipe that has a consumer's buffer"
    return None


def _view_fault(step: Operation, init: Operation, entry: ViewType) -> str | None:
    slot = init["gm_addr"].type if "gm_addr" in init.roles else None
    if not isinstance(slot, ViewType) or "local_addr" in init.roles:
        return "an entry can be a view only where the pipe has a gm_slot_tensor and no consumer's buffer"
    if slot.element is not entry.element or not shapes_agree(slot.shape, entry.shape):
        return f"the entry must have the type of the pipe's slot, {slot}, not {entry}"
    size = prod(size or 0 for size in entry.shape) * entry.element.bytes
    if size and init.attr("slot_size") not in (size, 2 * size if step.attr("split") else size):
        return (
            f"the entry has {size} bytes, but slot_size is {init.attr('slot_size')}; only a split entry is half a slot"
        )
    return None


def name_entries(function: Operation) -> None:
    """Gives a slot's view the ring's strides, and a free on chip the tile whose readers it must wait for."""
    popped: dict[Value, deque[Operation]] = {}
    for op in function.walk():
        if "pipe_handle" not in op.roles:
            continue
        init, entry, waiting = init_of(op), entry_of(op), popped.setdefault(op["pipe_handle"], deque())
        if entry and entry.op and entry.op.name == "pto.declare_global":
            _take_strides(entry.op, init)
        if op.name == "pto.tpop":
            waiting.append(op)
        elif op.name == "pto.tfree" and waiting:
            pop = waiting.popleft()
            in_scope = pop.parent in [op.parent, *(outer.parent for outer in op.ancestors())]
            if entry is None and in_scope and (init.name == ON_CHIP or isinstance(pop["tile"].type, ViewType)):
                op.add("entry", pop["tile"])


def _take_strides(declaration: Operation, init: Operation) -> None:
    """A view may be declared before the ring's own is made; it then moves down to the pipe."""
    declaration.set("like", init["gm_addr"])
    block = declaration.parent
    if block is not None and block is init.parent and block.ops.index(declaration) < block.ops.index(init):
        earlier = block.ops[block.ops.index(declaration) : block.ops.index(init)]
        if not any(declaration.result in each.operands for op in earlier for each in (op, *op.walk())):
            block.ops.remove(declaration)
            block.ops.insert(block.ops.index(init) + 1, declaration)
