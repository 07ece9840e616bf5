"""Inserts the sync that a kernel lacks. docs/sync-and-memory.md tells how."""

from ptogen.analysis.calls import Calls
from ptogen.analysis.flow import Flow
from ptogen.analysis.reading import is_irregular, read_flows
from ptogen.analysis.segments import segments
from ptogen.common.diagnostics import error
from ptogen.ir.nodes import Module, Operation
from ptogen.options import Options
from ptogen.passes.sync.barriers import drain_at_exits, fence_everything, fence_the_opaque
from ptogen.passes.sync.buffer_ids import insert_buffer_ids
from ptogen.passes.sync.coherence import flush_between_cores
from ptogen.passes.sync.flags import Flag, insert_flags
from ptogen.passes.sync.scalar_cache import cache_flushes, widen_stores_to_lines
from ptogen.target import FLAG_IDS, Arch


def insert_sync(module: Module, options: Options) -> None:
    if options.sync == "buffer-ids" and module.arch is not Arch.A5:
        raise error(module.location, "only A5 has buffer ids; use --enable-insert-sync, or --pto-arch=a5")
    calls = Calls(module)
    flows = {function: _prepare(function, calls, options) for function in calls.callees_first()}
    # A flag can be up across a call, so functions that call each other keep clear of one another's.
    linked = {function for function in flows if function in calls.called or calls.sites[function]}
    shared = {flag for function in linked for flow in flows[function] for flag in _own_flags(flow)}
    inserted: dict[Operation, set[Flag]] = {function: set() for function in flows}
    for function in flows:
        below = set().union(*(inserted[callee] for callee in calls.reached_from(function)))
        for flow in flows[function]:
            flushes = cache_flushes(flow)
            widen_stores_to_lines(flow)
            taken = below | (shared if function in linked else _own_flags(flow))
            for piece in segments(flow) if options.sync != "barriers" and not is_irregular(function, calls) else ():
                inserted[function] |= insert_flags(piece, taken, options, starts_with_barrier=piece is not flow)
            flushes.apply()
        flush_between_cores(function, calls)
        drain_at_exits(function, calls)
    if options.replan:
        from ptogen.passes.sync.pruning import prune_sync

        prune_sync(module)


def _prepare(function: Operation, calls: Calls, options: Options) -> list[Flow]:
    """Inserts all but flags, and reads the result."""
    if options.sync == "barriers" or is_irregular(function, calls) or function in calls.reached_from(function):
        fence_everything(function, calls)
    else:
        fence_the_opaque(function, calls)
        for flow in read_flows(function, calls, only_contested=True) if options.sync == "buffer-ids" else ():
            for piece in segments(flow):
                insert_buffer_ids(piece, options.annotate_sync)
    return read_flows(function, calls, only_contested=True)


def _own_flags(flow: Flow) -> set[Flag]:
    """Those that the kernel's author or the library's instructions use."""
    flags = {flag for _, flag in flow.library_flags}
    for signal in flow.signals:
        if signal.target and signal.id:
            low, high = signal.id.low, signal.id.high
            flags.update((signal.pipe, signal.target, id_) for id_ in range(FLAG_IDS) if low <= id_ <= high)
    return flags
