"""A quick estimate of how full each on-chip memory gets in a PTO function. It never counts on working in place."""

import itertools
from collections import defaultdict
from typing import NamedTuple

from ptogen.dialects.pto.tiles import slot_stride, slot_type
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import MultiTileType, TileType
from ptogen.target import KIB, MEMORY_BYTES, Arch, Space

_ALLOCATIONS = ("pto.alloc_tile", "pto.alloc_multi_tile")
_WINDOWS = ("pto.subview", "pto.treshape", "pto.bitcast", "pto.multi_tile_get")
_LOOPS = ("scf.for", "scf.while")
_KEPT_FROM_UB = 8 * KIB  # the library's scratch on A2/A3, and what the vendor's tools keep on A5


class TileUse(NamedTuple):
    op: Operation
    value: Value  # the tile itself, or a window on it
    use: Use  # NONE where the op only takes the tile as a handle


def room(arch: Arch, space: Space, ub_share: int | None = None) -> int:
    """`ub_share` is what threads leave of UB, in a function that has some."""
    if space is Space.VEC and ub_share:
        return ub_share
    return MEMORY_BYTES[arch][space] - (_KEPT_FROM_UB if space is Space.VEC else 0)


def size_of(allocation: Operation) -> int:
    type_ = allocation.result.type
    return slot_stride(slot_type(allocation.result)) * (type_.count if isinstance(type_, MultiTileType) else 1)


class Occupancy:
    def __init__(self, function: Operation) -> None:
        ops = function.walk()
        self.order = {op: number for number, op in enumerate(ops)}
        self.touches: dict[Operation, list[TileUse]] = {}
        self.windows: dict[Operation, list[Operation]] = defaultdict(list)
        roots: dict[Value, Operation] = {}
        for op in ops:
            if op.name in _ALLOCATIONS:
                roots[op.result], self.touches[op] = op, []
            elif op.name in _WINDOWS and op.operands[0] in roots:
                roots[op.result] = roots[op.operands[0]]
                self.windows[roots[op.result]].append(op)
            else:
                for role, value in zip(op.roles, op.operands, strict=True):
                    if isinstance(value.type, TileType) and value in roots:
                        self.touches[roots[value]].append(TileUse(op, value, op.definition.operand[role].use))
        self._spans: dict[Operation, range] = {}
        self.lives = {op: self._life(op) for op, touches in self.touches.items() if touches}
        changes: dict[Space, list[int]] = defaultdict(lambda: [0] * (len(ops) + 1))
        for op, life in self.lives.items():
            changes[slot_type(op.result).space][life.start] += size_of(op)
            changes[slot_type(op.result).space][life.stop] -= size_of(op)
        self.bytes = {space: list(itertools.accumulate(steps)) for space, steps in changes.items()}

    def span(self, op: Operation) -> range:
        """The numbers of the op and of those inside it."""
        if op not in self._spans:
            self._spans[op] = range(self.order[op], self.order[op] + len(op.walk()) + 1)
        return self._spans[op]

    def _life(self, allocation: Operation) -> range:
        made, ends = self.order[allocation], []
        for touch in self.touches[allocation][0], self.touches[allocation][-1]:
            around = [op for op in touch.op.ancestors() if op.name in _LOOPS or op.name.startswith("pto.section")]
            ends.append(self.span(next((op for op in reversed(around) if self.order[op] > made), touch.op)))
        return range(ends[0].start, ends[1].stop)

    def peak(self, space: Space, during: range | None = None) -> int:
        return max(self.bytes[space][during.start : during.stop] if during else self.bytes[space])

    def add(self, space: Space, during: range, size: int) -> None:
        held = self.bytes[space]
        held[during.start : during.stop] = [each + size for each in held[during.start : during.stop]]
