"""Faults in the addresses that a kernel comes with."""

from __future__ import annotations

from collections.abc import Iterator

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


def address_faults(function: Operation, calls: Calls) -> Iterator[Diagnostic]:
    ops, sizes = calls.ops[function], MEMORY_BYTES[calls.arch]
    places = None
    for op in ops:
        if "addr" in op.roles and (pinned := pinned_range(op)) and pinned[1].stop > sizes[pinned[0]]:
            space, bytes_ = pinned
            message = f"this takes bytes {bytes_.start} to {bytes_.stop} of {space.memory}, which has {sizes[space]}"
            is_misplaced = space not in TOLERATED and len(bytes_) <= sizes[space]
            yield Diagnostic("error" if is_misplaced else "warning", op.location, f"{op.name}: {message}")
        # Whether other instructions survive an overlap depends on their valid shapes, which the emulator sees.
        elif op.name == "pto.tquant.mx" or (op.name == "pto.tmov" and "fp" in op.roles):
            places = places or Places(function, ops, Integers(), function in calls.called)
            for first, second in op.definition.apart(op, calls.arch):
                if _surely_overlap(op, (first, second), places):
                    yield Diagnostic("error", op.location, f"{op.name}: {first} and {second} must not share bytes")


def _surely_overlap(op: Operation, roles: tuple[str, str], places: Places) -> bool:
    first, second = (places[op[role]] for role in roles)
    if len(first) != 1 or len(second) != 1 or first[0].memory != second[0].memory:
        return False
    if any(each.start.terms or each.slot or not each.exact for each in (*first, *second)):
        return False
    return may_overlap(first[0], second[0], SAME_ITERATION)
