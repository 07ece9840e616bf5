"""Conflicts that the kernel's own sync leaves unordered."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection

from ptogen.analysis.checking.findings import Finding
from ptogen.analysis.checking.signals import WAITS
from ptogen.analysis.flow import Access, Flow, Loop, Signal, Step
from ptogen.analysis.hazards import CHAINED_REPEATS, Hazards, valid_shape
from ptogen.analysis.ordering import Conflict, ConflictSearch, Known
from ptogen.analysis.wording import action
from ptogen.ir.definition import Use
from ptogen.ir.types import TileType
from ptogen.target import REPEAT_BYTES, Core, Pipe


class _Search(ConflictSearch):
    def __init__(self, flow: Flow, hazards: Hazards, left_out: Collection[Signal], strict: bool) -> None:
        super().__init__(flow, hazards)
        self.left_out = left_out
        self.strict = strict
        self.conflicts: list[Conflict] = []

    def signal(self, signal: Signal, known: Known) -> Known:
        return known if signal in self.left_out else super().signal(signal, known)

    def meet(self, step: Step, known: Known) -> Known:
        known = super().meet(step, known)
        for pipe in step.op.definition.inner(step.op, self.flow.arch).barriers:
            known = self.after_barrier(known, pipe, step.first)
        return known

    def resolve(self, conflict: Conflict, known: Known) -> Known:
        """Goes on as if the missing sync were there, so that one gap gives one report."""
        earlier, later = conflict.earlier, conflict.later
        over = 1 << earlier.number
        if self.strict or not _is_allowed(earlier, later):
            self.conflicts.append(conflict)
            over |= conflict.suspects | known[earlier.pipe] if _is_error(conflict) else 0
        return known | {later.pipe: known[later.pipe] | over}


def find_conflicts(
    flow: Flow, hazards: Hazards, left_out: Collection[Signal] = (), strict: bool = False
) -> list[Conflict]:
    """`strict` also counts what an author may leave unordered, and inserted sync does not."""
    search = _Search(flow, hazards, left_out, strict)
    search.run()
    return search.conflicts


def _is_allowed(earlier: Access, later: Access) -> bool:
    ops = earlier.step.op, later.step.op
    if {earlier.pipe, later.pipe} == {Pipe.M, Pipe.FIX}:  # phases switch on a handshake in the hardware
        phases = [[str(value).lower() for name, value in op.attrs.items() if "phase" in name.lower()] for op in ops]
        return all(each and "unspecified" not in each for each in phases)
    if ops[0].name == "pto.tload" and ops[1].name.startswith("pto.tfillpad"):  # in place it touches only the padding
        return len({access.footprint.low for access in later.step.accesses}) == 1
    return False


def _is_error(conflict: Conflict) -> bool:
    earlier, later = conflict.earlier, conflict.later
    if earlier.pipe is later.pipe:
        return earlier.pipe is Pipe.V and earlier.writes and Use.READ in later.use and not _is_spaced(conflict)
    return earlier.pipe is not Pipe.S


def _is_spaced(conflict: Conflict) -> bool:
    """Whether a long vector instruction runs between the two, which the vendor's own kernels rely on."""
    first, last = conflict.earlier.step, conflict.later.step
    if conflict.carried or first.parent is not last.parent:
        return False
    nodes = first.parent.nodes
    start, stop = (bisect_right(nodes, step.before.order, key=lambda node: node.before.order) for step in (first, last))
    accesses = (each for node in nodes[start : stop - 1] if isinstance(node, Step) for each in node.accesses)
    tiles = (each.value.tile for each in accesses if each.pipe is Pipe.V and each.value and each.use is Use.WRITE)
    return any(tile.valid == tile.shape and tile.bytes >= CHAINED_REPEATS * REPEAT_BYTES for tile in tiles)


def cross_core_waits(flow: Flow) -> list[int]:
    return [at for op, at in flow.textual_order.items() if op.name in WAITS]


def describe(conflict: Conflict, flow: Flow, paths_are_real: bool, waits: list[int]) -> Finding:
    earlier, later = conflict.earlier, conflict.later
    source, target = earlier.pipe, later.pipe
    when = " in an earlier iteration" if conflict.carried else ""
    cure = f"a barrier on {source}" if source is target else f"a flag from {source} to {target}"
    return Finding(
        "race",
        _is_error(conflict),
        later.step.op,
        f"{action(later)} on {target.name} while {action(earlier)} on {source.name}",
        ((earlier.step.op, f"{action(earlier)} here{when}; {cure} between the two would order them"),),
        certain=paths_are_real and _surely_overlap(conflict, flow) and not _other_core_may_order(conflict, flow, waits),
        gap=(source, target, Core.CUBE if flow.is_cube else Core.VECTOR),
    )


def _surely_overlap(conflict: Conflict, flow: Flow) -> bool:
    accesses = conflict.earlier, conflict.later
    footprints = [access.footprint for access in accesses]
    if conflict.assumed or any(each.start.terms or each.slot or not each.exact for each in footprints):
        return False
    if any(map(_has_many_places, accesses)):
        return False
    tiles = [access.value for access in accesses if access.value and isinstance(access.value.type, TileType)]
    return footprints[0].low == footprints[1].low or all(valid_shape(tile, flow) == tile.tile.shape for tile in tiles)


def _has_many_places(access: Access) -> bool:
    """An operand that may lie in several places has an access for each. So has one that is passed several times."""
    places = sum(other.value is access.value for other in access.step.accesses)
    return places > max(2, sum(each is access.value for each in access.step.op.operands))


def _other_core_may_order(conflict: Conflict, flow: Flow, waits: list[int]) -> bool:
    """A signal that goes to another core and comes back orders pipes too."""
    order = flow.textual_order
    first, last = order[conflict.earlier.step.op], order[conflict.later.step.op]
    if conflict.carried and waits:
        loops = [each.owner for each in conflict.later.step.parent.outwards() if isinstance(each.owner, Loop)]
        first = order.get(loops[-1].op, 0)
        last = first + len(loops[-1].op.walk())
    return bisect_right(waits, first) < bisect_right(waits, last)
