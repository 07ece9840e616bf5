"""Beside threads, a launch that states no size gets only part of A5's UB. What the compiler tiles stays within it."""

from ptogen.analysis.calls import Calls
from ptogen.common.diagnostics import Diagnostic
from ptogen.ir.nodes import Module, Operation
from ptogen.passes.memory.planner import OutOfMemory, Planner
from ptogen.passes.memory.validation import usable_sizes
from ptogen.target import Arch, Space


def default_share(function: Operation, arch: Arch) -> int | None:
    """The bytes of that part, if the function runs threads."""
    share, *on_request = usable_sizes(Space.VEC, arch, function.walk())
    return share if on_request else None


def shortage_within(share: int | None, module: Module, function: Operation, inserts_sync: bool) -> OutOfMemory | None:
    """Why the function's tiles do not fit, with UB cut to the share if there is one."""
    addresses = Planner(function, Calls(module), inserts_sync, {}).plan()
    if isinstance(addresses, OutOfMemory):
        return addresses
    if share and any(each.space is Space.VEC and at + each.size > share for each, at in addresses.items()):
        return OutOfMemory(
            Diagnostic("error", function.location, f"the tiles take over {share} bytes of UB"), Space.VEC
        )
    return None
