"""Loops and branches over things that are more than one value: pointers, views and local buffers.

Such a thing is a frozen dataclass. Only those of its parts that really change are carried, so a stride of 1 or the
buffer that a pointer belongs to is still known inside a loop and after it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ptogen.ir.nodes import Block, Value
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import new_block
from ptogen.tensor.frontends.semantics.evaluator import Unsupported

Arm = Callable[[], list[Any]]
Step = Callable[[list[Any]], list[Any]]


class Cell:
    """A local buffer, whose contents are replaced with each write."""

    def __init__(self, contents: Value) -> None:
        self.contents = contents
        self.unwritten: Value | None = None  # what stands for the contents of a new buffer


def _leaves(item: Any) -> Iterator[Any]:
    if is_dataclass(item):
        item = [getattr(item, field.name) for field in fields(item)]
    if isinstance(item, list | tuple):
        for part in item:
            yield from _leaves(part)
    else:
        yield item


def _rebuilt(item: Any, leaves: Iterator[Any]) -> Any:
    if is_dataclass(item) and not isinstance(item, type):
        return replace(item, **{field.name: _rebuilt(getattr(item, field.name), leaves) for field in fields(item)})
    if isinstance(item, list | tuple):
        return type(item)(_rebuilt(part, leaves) for part in item)
    return next(leaves)


class _State:
    """Some items and the contents of some cells, at one point of the program."""

    def __init__(self, items: Sequence[Any], cells: Sequence[Cell]) -> None:
        self.cells = cells
        self.parts = [list(items), [cell.contents for cell in cells]]
        self.leaves = list(_leaves(self.parts))

    def differences(self, other: "_State") -> set[int]:
        pairs = list(enumerate(zip(self.leaves, other.leaves, strict=True)))
        if any(first != second and not isinstance(first, int | Value) for _, (first, second) in pairs):
            raise Unsupported("a value is a different local buffer, or of a different type, on different paths")
        return {place for place, (first, second) in pairs if first != second}

    def values(self, b: Builder, places: set[int]) -> list[Value]:
        chosen = [self.leaves[place] for place in sorted(places)]
        return [b.as_value(leaf) if isinstance(leaf, int) else leaf for leaf in chosen]

    def resumed(self, places: set[int], values: Sequence[Value]) -> list[Any]:
        """Sets the cells and returns the items, with `values` in those places."""
        new = dict(zip(sorted(places), values, strict=True))
        items, contents = _rebuilt(self.parts, (new.get(place, leaf) for place, leaf in enumerate(self.leaves)))
        for cell, content in zip(self.cells, contents, strict=True):
            cell.contents = content
        return list(items)

    def likely_to_change(self) -> set[int]:
        """The first leaf of each item, which saves most loops a second pass."""
        places, place = set(), 0
        for item in self.parts[0]:
            if isinstance(self.leaves[place], int | Value):
                places.add(place)
            place += sum(1 for _ in _leaves(item))
        return places


def branch(b: Builder, cells: Sequence[Cell], condition: Value, arms: Sequence[Arm]) -> list[Any]:
    known = ops.constant_of(condition)
    if known is not None:
        return arms[0 if known else 1]()
    before, regions, states = _State([], list(cells)), [new_block(), new_block()], []
    for region, arm in zip(regions, arms, strict=True):
        before.resumed(set(), [])
        with b.inside(region):
            states.append(_State(arm(), before.cells))
    places = states[0].differences(states[1])

    def replay(region: Block, state: _State) -> list[Value]:
        b.block.set_ops([*region.ops[:-1], *b.block.ops])
        return state.values(b, places)

    results = b.branch(condition, lambda: replay(regions[0], states[0]), lambda: replay(regions[1], states[1]))
    return states[0].resumed(places, results)


def counted_loop(
    b: Builder,
    cells: Sequence[Cell],
    bounds: tuple[Value, Value, Value],
    firsts: Sequence[Any],
    body: Callable[[Value, list[Any]], list[Any]],
) -> list[Any]:
    first = _State(firsts, list(cells))
    places, changed = first.likely_to_change(), set[int]()

    def iteration(counter: Value, *values: Value) -> list[Value]:
        last = _State(body(counter, first.resumed(places, values)), first.cells)
        changed.update(first.differences(last))
        return last.values(b, places)

    while True:
        results = b.loop(*bounds, first.values(b, places), iteration)
        if changed <= places:
            return first.resumed(places, results)
        b.block.ops.pop(-2)
        places |= changed


def tested_loop(b: Builder, cells: Sequence[Cell], firsts: Sequence[Any], before: Step, after: Step) -> list[Any]:
    """`before` returns the condition and then the items for `after`, as in `scf.while`."""
    first = _State(firsts, list(cells))
    places, changed, passed_places = first.likely_to_change(), set[int](), set[int]()
    passed = first

    def test(*values: Value) -> list[Value]:
        nonlocal passed, passed_places
        condition, *items = before(first.resumed(places, values))
        passed = _State(items, first.cells)
        inner = {*values, *(result for op in b.block.ops for result in op.results)}
        passed_places = {place for place, leaf in enumerate(passed.leaves) if isinstance(leaf, Value) and leaf in inner}
        return [condition, *passed.values(b, passed_places)]

    def iteration(*values: Value) -> list[Value]:
        last = _State(after(passed.resumed(passed_places, values)), first.cells)
        changed.update(first.differences(last))
        return last.values(b, places)

    while True:
        results = b.while_loop(first.values(b, places), test, iteration)
        if changed <= places:
            return passed.resumed(passed_places, results)
        b.block.ops.pop(-2)
        places |= changed
