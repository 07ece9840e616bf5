"""Pinned tiles that reach past the end of their memory."""

from __future__ import annotations

from collections.abc import Iterator

from ptogen.analysis.calls import Calls
from ptogen.diagnostics import Diagnostic
from ptogen.ir.nodes import Operation
from ptogen.passes.memory.pinned import pinned_range
from ptogen.target import KIB, MEMORY_BYTES, Space

TOLERATED = {Space.BIAS: 64 * KIB, Space.SCALING: 248 * KIB}  # what ptoas plans in, beyond the hardware


def address_faults(function: Operation, calls: Calls) -> Iterator[Diagnostic]:
    ops, sizes = calls.ops[function], MEMORY_BYTES[calls.arch]
    for op in ops:
        if "addr" in op.roles and (pinned := pinned_range(op)) and pinned[1].stop > sizes[pinned[0]]:
            space, bytes_ = pinned
            message = f"this takes bytes {bytes_.start} to {bytes_.stop} of {space.memory}, which has {sizes[space]}"
            is_misplaced = space not in TOLERATED and len(bytes_) <= sizes[space]
            yield Diagnostic("error" if is_misplaced else "warning", op.location, f"{op.name}: {message}")
