"""Gives an address to each tile and reserved buffer that has none. docs/sync-and-memory.md tells how."""

from collections import defaultdict

from ptogen.analysis.calls import Calls
from ptogen.analysis.places import bytes_of, space_of
from ptogen.analysis.reading import read_flows
from ptogen.analysis.wording import subject
from ptogen.common.diagnostics import CompileError, note
from ptogen.ir.builder import make
from ptogen.ir.nodes import Module, Operation
from ptogen.ir.types import I64, INDEX
from ptogen.options import Options
from ptogen.passes.index_builder import IndexBuilder
from ptogen.passes.memory.buffers import RESERVATION, needs_address
from ptogen.passes.memory.library_scratch import give_own_scratch, overwriting_live_tiles
from ptogen.passes.memory.own_sync import fence_shared_bytes
from ptogen.passes.memory.packing import Addresses
from ptogen.passes.memory.pinned import PINNED, granules, pinned_range, ranges
from ptogen.passes.memory.planner import OutOfMemory, Planner, TakenBytes
from ptogen.passes.memory.validation import address_faults
from ptogen.target import LIBRARY_SCRATCH

__all__ = ["OutOfMemory", "plan_memory"]
_Plans = dict[Operation, tuple[Planner, Addresses]]


def plan_memory(module: Module, options: Options) -> None:
    """Raises OutOfMemory, and then gives no tile an address."""
    calls = Calls(module)
    faults = [fault for function in calls.ops for fault in address_faults(function, calls)]
    if errors := [fault for fault in faults if fault.severity == "error"]:
        raise CompileError(errors)
    module.warnings += faults
    for function in calls.ops:
        for op in overwriting_live_tiles(function, calls):
            if options.sync == "none":  # the kernel stays as its author synced it, and a run reports the fault
                module.warn(
                    op,
                    f"{op.name}: without `tmp`, this overwrites UB from byte {LIBRARY_SCRATCH.start}, where a tile "
                    "holds data; give it a `tmp`, move that tile, or pass --enable-insert-sync",
                )
                continue
            give_own_scratch(op)
            calls.ops[function] = function.walk()
    if isinstance(plans := _plans(calls, options), OutOfMemory):
        raise plans
    for function, (planner, addresses) in plans.items():
        _assign(function, addresses)
        module.warnings += planner.warnings
        _keep_off_planned_tiles(planner.unbounded, addresses)
        if planner.needs_fences:
            _fence(module, function, calls, {buffer.op for buffer in addresses})


def _plans(calls: Calls, options: Options) -> _Plans | OutOfMemory:
    plans: _Plans = {}
    for function in calls.callees_first():
        if any(needs_address(op) for op in calls.ops[function] if op.name in PINNED):
            planner = Planner(function, calls, options.sync != "none", _taken_elsewhere(function, calls, plans))
            if isinstance(addresses := planner.plan(), OutOfMemory):
                return addresses
            plans[function] = planner, addresses
    return plans


def _taken_elsewhere(function: Operation, calls: Calls, plans: _Plans) -> TakenBytes:
    taken: TakenBytes = defaultdict(list)
    callees = calls.reached_from(function)
    callers = [other for other in calls.ops if function in calls.called and function in calls.reached_from(other)]
    for other in (*callees, *callers):
        for space, bytes_ in filter(None, map(pinned_range, calls.ops[other])):
            taken[space].append(bytes_)
        for buffer, address in plans[other][1].items() if other in plans else ():
            taken[buffer.space].append(range(address, address + buffer.size))
    return taken


def _assign(function: Operation, addresses: Addresses) -> None:
    constants: dict[int, Operation] = {}
    for buffer, address in addresses.items():
        if buffer.op.name == RESERVATION:
            buffer.op.attrs.update(base=address, autoAlloc=False)
            continue
        if address not in constants:
            constants[address] = make("arith.constant", buffer.op.location, [I64], value=address)
        buffer.op.set("addr", constants[address].result)
    function.body.set_ops([*constants.values(), *function.body.ops])


def _keep_off_planned_tiles(placements: list[Operation], addresses: Addresses) -> None:
    """The planner cannot keep clear of an address with no known bound, so the kernel checks it."""
    for op in placements:
        space, b = space_of(op.result), IndexBuilder(op)
        taken = 0
        for buffer, address in addresses.items():
            taken |= granules(address, address + buffer.size, address + buffer.size) if buffer.space is space else 0
        start = b.value("arith.index_cast", INDEX, source=op["addr"])
        for run in ranges(taken):
            is_clear = b.any(b.test("sge", start, run.stop), b.test("sle", start, run.start - bytes_of(op.result)))
            b.require(is_clear, f"{op.result} lies on planned tiles, which take bytes {run.start} to {run.stop}")
        b.insert()


def _fence(module: Module, function: Operation, calls: Calls, planned: set[Operation]) -> None:
    conflicts = [conflict for flow in read_flows(function, calls) for conflict in fence_shared_bytes(flow, planned)]
    if conflicts:
        earlier, later = conflicts[0].earlier, conflicts[0].later
        module.warn(
            later.step.op,
            f"to fit, {subject(later)} shares bytes with {subject(earlier)}, and the kernel's own sync does not order "
            f"their uses; full barriers are added at {len(conflicts)} of its instructions, "
            "where --enable-insert-sync would use flags",
            note(earlier.step.op.location, f"{subject(earlier)} is used here"),
        )
