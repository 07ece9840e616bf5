"""The tiles that need an address, and the stretch of the program over which each holds data."""

from __future__ import annotations

from math import inf

from ptogen.analysis.aliases import ALLOCATIONS, WINDOWS, Aliases, is_handle
from ptogen.analysis.flow import Access, Branch, Flow, Loop, Node, Sequence, common_sequence
from ptogen.analysis.places import bytes_of, space_of
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Operation, Value
from ptogen.target import Pipe, Space

RESERVATION = "pto.reserve_buffer"
_HARMLESS = WINDOWS - {"pto.tile_buf_addr"} | {
    "arith.select",
    *(f"pto.{name}" for name in ("set_validshape", "get_validshape", "tile_valid_rows", "tile_valid_cols")),
}


class Buffer:
    """`start` and `end` are orders of points in `flow`. Without a flow it is kept for the whole function."""

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.space = Space(op.attrs["location"]) if op.name == RESERVATION else space_of(op.result)
        self.size = int(op.attrs["size"]) if op.name == RESERVATION else bytes_of(op.result)
        self.flow: Flow | None = None
        self.accesses: list[Access] = []
        self.start: float = -inf
        self.end: float = inf

    @property
    def name(self) -> str:
        return f"%{self.op.result.name}" if self.op.result.name else "a scratch tile"

    def can_take_over(self, dying: Buffer) -> bool:
        """Whether the instruction that first writes this one can do so in place of its last read of the other."""
        if not (self.flow and dying.flow is self.flow):
            return False
        write, read = self.accesses[0], dying.accesses[-1]
        step = write.step
        if read.step is not step or (self.start, dying.end) != (step.before.order, step.after.order):
            return False
        assert write.value and read.value
        op, result, source = step.op, write.value.tile, read.value.tile
        apart = [{*op.many(first), *op.many(second)} for first, second in op.definition.apart(op, self.flow.arch)]
        return (
            write.pipe is Pipe.V
            and all(self._is_whole(each, Use.WRITE) for each in step.accesses if each.footprint.memory is self.op)
            and all(dying._is_whole(each, Use.READ) for each in step.accesses if each.footprint.memory is dying.op)
            and (result.shape, result.layout, result.bytes) == (source.shape, source.layout, source.bytes)
            and not any(write.value in pair for pair in apart)
        )

    def _is_whole(self, access: Access, *uses: Use) -> bool:
        footprint = access.footprint
        return access.use in uses and footprint.solid and footprint.exact and footprint.width >= self.size

    def cover_accesses(self) -> Sequence:
        """Makes it live from its first access to its last, and gives the innermost sequence that holds all."""
        first, last = self.accesses[0].step, self.accesses[-1].step
        sequence = common_sequence(first, last)
        self.start, self.end = (
            _outermost_loop(first, sequence).before.order,
            _outermost_loop(last, sequence).after.order,
        )
        return sequence

    def find_lifetime(self, is_passed_on: bool) -> None:
        sequence = self.cover_accesses()
        if self._is_overwritten_first(sequence) and not is_passed_on:
            return
        made_in = set() if is_passed_on else set(self.op.ancestors())
        for around in sequence.outwards():
            if isinstance(loop := around.owner, Loop) and loop.op not in made_in:
                self.start, self.end = loop.before.order, loop.after.order

    def _is_overwritten_first(self, sequence: Sequence) -> bool:
        """Whether every path through the sequence replaces all of it before anything else touches it."""
        inside = [access for access in self.accesses if sequence.holds(access)]
        if not inside:
            return False
        node = inside[0].step.ancestor_in(sequence)
        if isinstance(node, Branch):
            return all(map(self._is_overwritten_first, node.arms))
        if isinstance(node, Loop):
            return node.fewest_trips >= 1 and self._is_overwritten_first(node.body)
        return all(self._replaces_all(access) for access in inside if access.step is node)

    def _replaces_all(self, access: Access) -> bool:
        """A write to a valid shape that changes leaves the rest to a later read."""
        assert self.flow
        return self._is_whole(access, Use.WRITE, Use.SCRATCH) and access.value not in self.flow.resized


def needs_address(op: Operation) -> bool:
    return ("addr" not in op.roles) if op.name in ALLOCATIONS else op.name == RESERVATION and "base" not in op.attrs


def find_lifetimes(buffers: list[Buffer], ops: list[Operation], flows: list[Flow]) -> None:
    by_op = {buffer.op: buffer for buffer in buffers}
    aliases = Aliases(ops)
    lasting = {root.op for op in ops for value in escaping(op) for root in aliases.roots(value)}
    passed_on = {root.op for value in aliases.choices if value.op is None for root in aliases.roots(value)}
    for flow in flows:
        for access in flow.accesses:
            memory = access.footprint.memory
            if isinstance(memory, Operation) and (buffer := by_op[memory]):
                if flow.core not in (None, buffer.space.core):  # another core works on it, at its own pace
                    lasting.add(memory)
                buffer.flow = flow
                buffer.accesses.append(access)
    for buffer in buffers:
        if buffer.op in lasting:
            buffer.flow = None
        elif buffer.flow:
            buffer.find_lifetime(buffer.op in passed_on)
        elif buffer.op.name != RESERVATION:  # nothing touches it
            buffer.size = 0


def escaping(op: Operation) -> list[Value]:
    """The tiles that the op hands to something that can use them later."""
    if op.name in _HARMLESS or op.name.startswith(("scf.", "cf.")) or (op.name == "func.call" and not op.results):
        return []
    is_deferred = "async" in op.name or op.name.startswith("pto.set_") or op.name == "func.call"
    touched = [] if is_deferred else [*op.many("tmp"), *(value for _, value, _ in op.definition.accesses(op))]
    return [value for value in op.operands if value not in touched and is_handle(value)]


def _outermost_loop(step: Node, within: Sequence) -> Node:
    """Around the step and inside the sequence; the step itself if there is none."""
    found = node = step
    while node.parent is not within:
        assert node.parent.owner
        node = node.parent.owner
        found = node if isinstance(node, Loop) else found
    return found
