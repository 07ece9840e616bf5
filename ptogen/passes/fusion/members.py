"""Instructions that can join a register loop, with the elements that each reads and writes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ptogen.analysis.aliases import ALLOCATIONS
from ptogen.analysis.flow import Flow, Step
from ptogen.analysis.footprint import Footprint
from ptogen.dialects.pto.tiles import VALID_ROLES, storage_type
from ptogen.ir.nodes import Operation, Value
from ptogen.passes.fusion.recipes import Recipe, Spread, recipe_of

Size = int | Value
Domain = tuple[Size, Size]


def overlap(first: Footprint, second: Footprint) -> bool:
    return first.memory == second.memory and first.low < second.high and second.low < first.high


class Elements(NamedTuple):
    """One operand. Two with the same `identity` have the same element at every place of the loop."""

    value: Value
    spread: Spread
    footprints: list[Footprint]
    identity: Hashable
    pitch: int | None  # in elements; None without gaps between rows, where any shape of that size will do

    def overlaps(self, other: Elements) -> bool:
        return any(overlap(first, second) for first in self.footprints for second in other.footprints)

    def is_same(self, other: Elements) -> bool:
        """As `identity` has only their width, this also asks for one type."""
        return self.identity == other.identity and self.value.tile.element is other.value.tile.element


class Member(NamedTuple):
    op: Operation
    recipe: Recipe
    domain: Domain
    reads: list[Elements]
    write: Elements

    @property
    def is_shapeless(self) -> bool:
        """Whether it can run over any domain with as many elements."""
        return all(each.pitch is None or each.spread == "mask" for each in (*self.reads, self.write))


def leader(members: Sequence[Member]) -> Member:
    """The one whose domain a loop of them takes."""
    return next((each for each in members if not each.is_shapeless), members[0])


def size_of(domain: Domain) -> int | None:
    rows, cols = domain
    return rows * cols if isinstance(rows, int) and isinstance(cols, int) else None


def valid_sizes(value: Value, flow: Flow) -> Domain | None:
    """None unless they are settled where the tile is made."""
    op = value.op
    if op is not None and op.name == "pto.multi_tile_get":
        op = op["source"].op
    sizes: list[Size] = []
    for fixed, role in zip(value.tile.valid, VALID_ROLES, strict=True):
        if fixed is not None:
            sizes.append(fixed)
        elif op and op.name in (*ALLOCATIONS, "pto.subview") and role in op.roles and value not in flow.resized:
            sizes.append(op[role] if op[role].constant is None else op[role].constant)
        else:
            return None
    return sizes[0], sizes[1]


def _elements(step: Step, value: Value, spread: Spread, domain: Domain, is_moved: bool) -> Elements:
    footprints = list({each.footprint: None for each in step.accesses if each.value is value})
    first, start = footprints[0], value
    while not is_moved and start.op is not None and start.op.name in ("pto.treshape", "pto.bitcast"):
        start = start.op["src"]
    is_fixed = len(footprints) == 1 and first.exact and not (first.start.terms or first.slot)
    place = (first.memory, first.start.constant) if is_fixed else (start, step.op if is_moved else None)
    pitch = storage_type(value).steps[0]
    is_dense = spread == "tile" and size_of(domain) and (domain[0] == 1 or domain[1] == pitch)
    shape = size_of(domain) if is_dense else (domain, 0 if domain[0] == 1 else pitch)
    return Elements(
        value, spread, footprints, (place, spread, shape, value.tile.element.bytes), None if is_dense else pitch
    )


def member_of(step: Step, flow: Flow, moved: set[Value]) -> Member | None:
    """`moved` has the tiles that can point at different bytes from one instruction to the next."""
    op = step.op
    recipe = recipe_of(op)
    if recipe is None:
        return None
    domain = valid_sizes(op["dst" if recipe.writes == "tile" else next(iter(recipe.reads))], flow)
    if (
        domain is None
        or 0 in domain
        or not {each.value for each in step.accesses} >= {op[role] for role in (*recipe.reads, "dst")}
    ):
        return None
    # Where the library takes a size from another operand, the two must be known to agree.
    if op.name == "pto.tmov" and valid_sizes(op["src"], flow) != domain:
        return None
    *reads, write = (
        _elements(step, op[role], spread, domain, op[role] in moved)
        for role, spread in (*recipe.reads.items(), ("dst", recipe.writes))
    )
    return Member(op, recipe, domain, reads, write)
