"""How much of each memory tiles may take, and the pinned ones that take more."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ptogen.analysis.calls import Calls
from ptogen.common.diagnostics import Diagnostic
from ptogen.ir.nodes import Operation
from ptogen.ir.types import TileType
from ptogen.passes.memory.pinned import pinned_range
from ptogen.target import KIB, MEMORY_BYTES, Arch, Space

TOLERATED = {Space.BIAS: 64 * KIB, Space.SCALING: 248 * KIB}  # what ptoas plans in, beyond the hardware
_A5_USABLE_UB = 248 * KIB  # the vendor's tools keep the rest
_UB_BESIDE_THREADS = 128 * KIB, 216 * KIB  # on A5; the second needs a launch that states its size


def usable_sizes(space: Space, arch: Arch, ops: Iterable[Operation]) -> tuple[int, ...]:
    """The bytes to plan in, the safest first."""
    if (arch, space) != (Arch.A5, Space.VEC):
        return (MEMORY_BYTES[arch][space],)
    return _UB_BESIDE_THREADS if any(map(_runs_threads, ops)) else (_A5_USABLE_UB,)


def _runs_threads(op: Operation) -> bool:
    return op.name in ("pto.mgather", "pto.mscatter", "pto.threads") and all(
        value.type.space is Space.VEC for value in op.operands if isinstance(value.type, TileType)
    )


def address_faults(function: Operation, calls: Calls) -> Iterator[Diagnostic]:
    ops, sizes = calls.ops[function], MEMORY_BYTES[calls.arch]
    if calls.arch is Arch.A5 and any(map(_runs_threads, ops)):
        limit = _UB_BESIDE_THREADS[-1]
        for op in ops:
            if (pinned := pinned_range(op)) and pinned[0] is Space.VEC and pinned[1].stop > limit:
                message = f"this ends at byte {pinned[1].stop}, but a gather or scatter on threads leaves {limit} of UB"
                yield Diagnostic("error", op.location, f"{op.name}: {message}")
    for op in ops:
        if "addr" in op.roles and (pinned := pinned_range(op)) and pinned[1].stop > sizes[pinned[0]]:
            space, bytes_ = pinned
            message = f"this takes bytes {bytes_.start} to {bytes_.stop} of {space.memory}, which has {sizes[space]}"
            is_misplaced = space not in TOLERATED and len(bytes_) <= sizes[space]
            yield Diagnostic("error" if is_misplaced else "warning", op.location, f"{op.name}: {message}")
