"""Plans one function, trying for each memory the placements that cost least first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ptogen.analysis.aliases import Aliases
from ptogen.analysis.calls import Calls
from ptogen.analysis.flow import Flow
from ptogen.analysis.reading import read_flows
from ptogen.analysis.segments import MOST_ACCESSES
from ptogen.common.diagnostics import CompileError, Diagnostic, note
from ptogen.ir.nodes import Operation
from ptogen.passes.memory import packing
from ptogen.passes.memory.buffers import RESERVATION, Buffer, find_lifetimes, needs_address
from ptogen.passes.memory.own_sync import unordered_uses
from ptogen.passes.memory.packing import Addresses, Memory
from ptogen.passes.memory.pinned import PINNED, Liveness, pinned_range, ranges
from ptogen.passes.memory.validation import TOLERATED, usable_sizes
from ptogen.target import ALIGNMENT, KIB, LIBRARY_SCRATCH, MEMORY_BYTES, Arch, Space

TakenBytes = dict[Space, list[range]]
_MOST_COMPARED = 1500  # buffers whose order under the kernel's own sync is worked out pair by pair
_MOST_LISTED = 12


class OutOfMemory(CompileError):
    def __init__(self, diagnostic: Diagnostic, space: Space) -> None:
        super().__init__([diagnostic])
        self.space = space


class Planner:
    """`elsewhere` is what called or calling functions take."""

    def __init__(self, function: Operation, calls: Calls, inserts_sync: bool, elsewhere: TakenBytes) -> None:
        self.function = function
        self.calls = calls
        self.arch = calls.arch
        self.ops = calls.ops[function]
        self.inserts_sync = inserts_sync
        self.elsewhere = elsewhere
        self.buffers = [Buffer(op) for op in self.ops if needs_address(op)]
        self.needs_fences = False  # bytes are shared that the kernel's own sync may not order
        self.warnings: list[Diagnostic] = []
        self.unbounded: list[Operation] = []  # they put a tile at a run-time address that may be anywhere

    @cached_property
    def flows(self) -> list[Flow]:
        flows = read_flows(self.function, self.calls, only_contested=True)
        find_lifetimes(self.buffers, self.ops, flows)
        return flows

    def plan(self) -> Addresses | OutOfMemory:
        by_space: dict[Space, list[Buffer]] = defaultdict(list)
        for buffer in self.buffers:
            by_space[buffer.space].append(buffer)
        addresses: Addresses = {}
        for space, buffers in by_space.items():
            found = next(filter(None, (self._place(space, buffers, size) for size in self._sizes(space))), None)
            if found is None:
                return self._out_of_memory(space, buffers)
            addresses |= {buffer: address if buffer.size else 0 for buffer, address in found.items()}
        return addresses

    def _sizes(self, space: Space) -> tuple[int, ...]:
        functions = self.calls.ops if len(self.calls.called) else [self.function]
        return usable_sizes(space, self.arch, (op for each in functions for op in self.calls.ops[each]))

    def _place(self, space: Space, buffers: list[Buffer], size: int) -> Addresses | None:
        found = next(filter(None, self._attempts(space, buffers, size)), None)
        if not found or (self.arch, space) != (Arch.A3, Space.VEC):
            return found
        # A2/A3's padding addresses the byte after a full row, which faults past the end of UB.
        pads = [op["dst"] for op in self.ops if op.name.startswith("pto.tfillpad")]
        aliases = Aliases(self.ops if pads else ())
        padded = {root.op for tile in pads for root in aliases.roots(tile)}
        if any(buffer.op in padded and address + buffer.size == size for buffer, address in found.items()):
            return next(filter(None, self._attempts(space, buffers, size - ALIGNMENT[space])), None)
        return found

    def _never_free(self, space: Space) -> list[range]:
        taken = list(self.elsewhere.get(space, ()))
        taken += [each for op in self.ops if op.name == RESERVATION for each in _pinned([op], space)]
        if space is Space.VEC and any(op.definition.inner(op, self.arch).library_scratch for op in self.ops):
            taken.append(LIBRARY_SCRATCH)
        return taken

    def _at_run_time_addresses(self, space: Space) -> list[range]:
        """All that such tiles can reach, where that has a bound."""
        if all(op["addr"].constant is not None for op in self.ops if "addr" in op.roles):
            return []
        accesses = [each for flow in self.flows for each in flow.accesses if each.footprint.memory is space]
        limit = MEMORY_BYTES[self.arch][space]
        bounded = {
            each: each.footprint for each in accesses if each.footprint.low >= 0 and each.footprint.high <= limit
        }
        aliases = Aliases(self.ops)
        loose = {root for each in accesses if each not in bounded and each.value for root in aliases.roots(each.value)}
        for op in self.ops:
            is_dynamic = op.name in PINNED and "addr" in op.roles and op["addr"].constant is None
            if is_dynamic and op not in self.unbounded and not loose.isdisjoint(aliases.roots(op.result)):
                self.unbounded.append(op)
        return list({range(int(each.low), int(each.high)) for each in bounded.values()})

    def _attempts(self, space: Space, buffers: list[Buffer], size: int) -> Iterator[Addresses | None]:
        bare = Memory(size, ALIGNMENT[space], self._never_free(space))
        pinned = _pinned(self.ops, space) + self._at_run_time_addresses(space)
        memory = bare._replace(reserved=bare.reserved + pinned)
        yield packing.apart(buffers, memory)
        flow = next(flow for flow in self.flows if flow.core in (None, space.core))
        if sum(buffer.size for buffer in packing.fullest_moment(buffers)) > 2 * max(bare.size, TOLERATED.get(space, 0)):
            return
        if self.inserts_sync:
            yield packing.by_dependencies(buffers, memory)
        elif len(buffers) <= _MOST_COMPARED and len(flow.accesses) <= 4 * MOST_ACCESSES:
            yield packing.tightly(buffers, memory, unordered_uses(flow))
        self.needs_fences = not self.inserts_sync
        yield packing.tightly(buffers, memory)
        yield packing.tightly(buffers, memory, in_place=True)
        elsewhere = (each.footprint.memory for other in self.flows if other is not flow for each in other.accesses)
        if pinned and space not in elsewhere:
            liveness = Liveness(flow, space)
            busy = {buffer: list(ranges(liveness.busy(buffer.start, buffer.end))) for buffer in buffers}
            yield packing.tightly(buffers, bare, forbidden=busy.__getitem__, in_place=True)
        if space in TOLERATED:
            message = f"the tiles need more than the {_in_words(bare.size)} of {space.memory}, so a device will fault"
            self.warnings.append(Diagnostic("warning", buffers[-1].op.location, message))
            yield packing.apart(buffers, memory._replace(size=TOLERATED[space]))

    def _out_of_memory(self, space: Space, buffers: list[Buffer]) -> OutOfMemory:
        live = packing.fullest_moment(buffers)
        needed, size = sum(buffer.size for buffer in live), self._sizes(space)[-1]
        taken = {at for each in self._never_free(space) + _pinned(self.ops, space) for at in each[::32] if at < size}
        message = f"the tiles do not fit in {space.memory}: "
        message += f"the {len(live)} that are live here need {_in_words(needed)} of its {_in_words(size)}"
        if taken:
            message += (
                f", and pinned tiles, reserved buffers or the library's scratch take {_in_words(32 * len(taken))}"
            )
        if needed + 32 * len(taken) <= size:
            message += ", but the free bytes lie in pieces that are too small"
        latest = max(live, key=lambda buffer: buffer.start)
        place = latest.accesses[0].step.op if latest.flow else latest.op
        live.sort(key=lambda buffer: -buffer.size)
        notes = [note(buffer.op.location, _lifetime(buffer)) for buffer in live[:_MOST_LISTED]]
        if rest := live[_MOST_LISTED:]:
            notes.append(
                note(rest[0].op.location, f"{len(rest)} more take {_in_words(sum(each.size for each in rest))}")
            )
        return OutOfMemory(Diagnostic("error", place.location, message, tuple(notes)), space)


def _pinned(ops: list[Operation], space: Space) -> list[range]:
    return list({pinned[1]: None for op in ops if (pinned := pinned_range(op)) and pinned[0] is space})


def _lifetime(buffer: Buffer) -> str:
    text = f"{buffer.name} takes {_in_words(buffer.size)}"
    if not buffer.flow:
        return f"{text} for the whole function"
    first, last = (buffer.accesses[end].step.op.location.line for end in (0, -1))
    return f"{text}, and is used from line {first} to line {last}"


def _in_words(size: int) -> str:
    return f"{size} bytes" if size % KIB else f"{size // KIB} KiB"
