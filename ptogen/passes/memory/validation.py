"""Faults in the addresses that a kernel comes with."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from ptogen.analysis.calls import Calls
from ptogen.analysis.footprint import may_overlap
from ptogen.analysis.integers import Integers
from ptogen.analysis.linear import SAME_ITERATION
from ptogen.analysis.places import Places
from ptogen.diagnostics import Diagnostic
from ptogen.ir.nodes import Operation
from ptogen.passes.memory.pinned import pinned_range
from ptogen.target import KIB, MEMORY_BYTES, Space

TOLERATED = {Space.BIAS: 64 * KIB, Space.SCALING: 248 * KIB}  # what ptoas plans in, beyond the hardware
# Whether other instructions survive an overlap depends on their valid shapes, which the emulator sees.
_OVERLAP_GRADES: dict[str, Literal["error", "warning"]] = {
    **dict.fromkeys(["pto.tquant.mx", "pto.tmov"], "error"),
    **dict.fromkeys(["pto.trecip", "pto.tdivs", "pto.ttrans", "pto.tgather", "pto.tscatter"], "warning"),
}


def address_faults(function: Operation, calls: Calls) -> Iterator[Diagnostic]:
    ops, sizes = calls.ops[function], MEMORY_BYTES[calls.arch]
    places = None
    for op in ops:
        if op.name.startswith("arith."):
            continue
        if (pinned := pinned_range(op)) and pinned[1].stop > sizes[pinned[0]]:
            space, bytes_ = pinned
            message = f"this takes bytes {bytes_.start} to {bytes_.stop} of {space.memory}, which has {sizes[space]}"
            yield Diagnostic("warning" if space in TOLERATED else "error", op.location, f"{op.name}: {message}")
        for roles in op.definition.apart(op, calls.arch) if _is_judged(op) else ():
            places = places or Places(function, ops, Integers(), function in calls.called)
            if _surely_overlap(op, roles, places):
                message = f"{op.name}: {roles[0]} and {roles[1]} share bytes, which spoils the result on a device"
                yield Diagnostic(_OVERLAP_GRADES[op.name], op.location, message)


def _is_judged(op: Operation) -> bool:
    return op.name in _OVERLAP_GRADES and (op.name != "pto.tmov" or "fp" in op.roles)


def _surely_overlap(op: Operation, roles: tuple[str, str], places: Places) -> bool:
    first, second = (places[op[role]] for role in roles)
    if len(first) != 1 or len(second) != 1 or first[0].memory != second[0].memory:
        return False
    if any(each.start.terms or each.slot or not each.exact for each in (*first, *second)):
        return False
    return may_overlap(first[0], second[0], SAME_ITERATION)
