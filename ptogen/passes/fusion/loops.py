"""Turns a group of instructions into the steps of one register loop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ptogen.dialects.pto.fused import Step, is_dense
from ptogen.ir.builder import Builder
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import ScalarType
from ptogen.passes.fusion.members import Elements, Member, leader
from ptogen.target import BLOCK_BYTES

_LOADS = {"tile": "load", "row": "load_row_value", "column": "load_column_values"}


class Scalar(NamedTuple):
    value: Value | float
    element: ScalarType


def producer(members: Sequence[Member], read: Elements) -> Member | None:
    """The last of them that writes any of these bytes."""
    return next((each for each in reversed(members) if each.write.overlaps(read)), None)


def _name(value: Value, otherwise: str) -> str:
    while not value.name and value.op is not None and value.op.name == "pto.treshape":
        value = value.op["src"]
    return value.name if value.name.isidentifier() and value.name.isascii() and len(value.name) <= 24 else otherwise


class RegisterLoop:
    """`stored` says of each member whether its result goes to UB."""

    def __init__(self, members: Sequence[Member], stored: Sequence[bool]) -> None:
        self.members = members
        self.domain = leader(members).domain
        self.steps: list[Step] = []
        self.loads: dict[int, Elements] = {}  # by step
        self.scalars: dict[int, Scalar] = {}
        self.stores: dict[int, Elements] = {}
        self._known: dict[object, int] = {}
        results: dict[Operation, int] = {}
        for at, member in enumerate(members):
            self._member = member
            earlier = [producer(members[:at], each) for each in member.reads]
            sources = [
                results[by.op] if by else self._load(each) for by, each in zip(earlier, member.reads, strict=True)
            ]
            results[member.op] = member.recipe.compute(self, member.op, *sources)
        # Stores come last, so that each follows the loads of its own elements.
        for member in (each for each, is_stored in zip(members, stored, strict=True) if is_stored):
            tile, source = member.write.value, results[member.op]
            name = _name(tile, member.recipe.reduction or self.steps[source].name)
            self.stores[len(self.steps)] = member.write
            self.steps.append(Step(name, member.recipe.reduction or "store", tile.tile.element, (source,)))

    @property
    def _element(self) -> ScalarType:
        member = self._member
        return (member.reads[0] if member.write.spread == "mask" else member.write).value.tile.element

    def _add(self, key: object, step: Step) -> int:
        if key not in self._known:
            self._known[key] = len(self.steps)
            self.steps.append(step)
        return self._known[key]

    def _load(self, read: Elements) -> int:
        name = _name(read.value, "input" if read.spread == "tile" else f"{read.spread}_value")
        element = read.value.tile.element
        at = self._add((read.identity, element), Step(name, _LOADS[read.spread], element))
        self.loads[at] = read
        return at

    def apply(self, action: str, *sources: int, modes: tuple[str, ...] = ()) -> int:
        step = Step(_name(self._member.write.value, action[1:]), action, self._element, sources, modes)
        return self._add(step[1:], step)

    def scalar(self, value: Value | float) -> int:
        name = _name(value, "scalar") if isinstance(value, Value) else "scalar"
        at = self._add((value, self._element), Step(name, "scalar", self._element))
        self.scalars[at] = Scalar(value, self._element)
        return at

    def broadcast(self, value: Value | float) -> int:
        step = Step("broadcast", "vbr", self._element, (self.scalar(value),))
        return self._add(step[1:], step)

    def needed_by(self, *last: int) -> set[int]:
        """The steps that these depend on, and they themselves."""
        needed = set(last)
        for at in reversed(range(len(self.steps))):
            needed.update(self.steps[at].sources if at in needed else ())
        return needed

    @property
    def is_safe(self) -> bool:
        """Without a barrier the hardware orders a store only after the loads that it depends on."""
        for at, write in self.stores.items():
            if write.spread == "mask" or any(
                write.overlaps(other) for other in self.stores.values() if other is not write
            ):
                return False
            overwritten = {step for step, read in self.loads.items() if read.overlaps(write)}
            if any(self.loads[step].identity != write.identity for step in overwritten) or overwritten - self.needed_by(
                at
            ):
                return False
        tiles = (each for each in (*self.loads.values(), *self.stores.values()) if each.spread == "tile")
        is_aligned = all(self._pitch(each) * each.value.tile.element.bytes % BLOCK_BYTES == 0 for each in tiles)
        return bool(self.stores) and (is_aligned or self.is_dense or self.domain[0] == 1)

    def _pitch(self, elements: Elements) -> int:
        cols = self.domain[1]
        return elements.pitch or (cols if isinstance(cols, int) else 0)

    @property
    def is_dense(self) -> bool:
        pitches = map(self._pitch, (*self.loads.values(), *self.stores.values()))
        return is_dense(self.steps, pitches, self.domain[1])

    def live_steps(self) -> list[Step]:
        places = {old: new for new, old in enumerate(sorted(self.needed_by(*self.stores)))}
        return [
            self.steps[at]._replace(sources=tuple(places[each] for each in self.steps[at].sources)) for at in places
        ]

    def ops(self) -> list[Operation]:
        """A `pto.fused`, after the constants that it takes."""
        builder, needed = Builder(Block(), self.members[-1].op.location), self.needed_by(*self.stores)
        rows, cols = (builder.constant(size) if isinstance(size, int) else size for size in self.domain)
        scalars = [
            value
            if isinstance(value, Value)
            else builder.constant(float(value) if element.is_float else value, element)
            for at, (value, element) in self.scalars.items()
            if at in needed
        ]
        loads = [each for at, each in self.loads.items() if at in needed]
        builder.op(
            "pto.fused",
            ins=[each.value for each in loads],
            scalars=scalars,
            rows=rows,
            cols=cols,
            outs=[each.value for each in self.stores.values()],
            pitches=list(map(self._pitch, (*loads, *self.stores.values()))),
            replaces=[each.op.name.removeprefix("pto.") for each in self.members],
            steps=list(map(str, self.live_steps())),
        )
        return builder.block.ops
