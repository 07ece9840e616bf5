"""Which pairs of accesses need an order, by the rules of the machine."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable
from itertools import accumulate
from math import inf
from operator import or_

from ptogen.analysis.aliases import ALLOCATIONS
from ptogen.analysis.flow import Access, Flow
from ptogen.analysis.footprint import may_overlap
from ptogen.analysis.lag import Lag
from ptogen.analysis.rings import is_gate
from ptogen.dialects.pto.tiles import VALID_ROLES
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import TileType
from ptogen.target import REPEAT_BYTES, Arch, Pipe, Space

CHAINED_REPEATS = 16  # from this many repeats on, a vector result can be read with no barrier
CHAINED_FRACTALS = 10  # from this many 16x16 results on, a matmul can follow another with no barrier
_IRREGULAR = re.compile(
    r"pto\.(t(gather|scatter|trans|.*sort|extract|insert|concat|fillpad|part|.*interleave|quant)|m)"
)


class Hazards:
    """`rivals[n]` holds the accesses that may conflict with access n, and `between` looks closer at one pair."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.on_pipe = flow.on_pipe
        self._fractals: dict[Operation, int] = {}
        self.rivals = [0] * len(flow.accesses)
        by_memory: dict[Hashable, list[Access]] = defaultdict(list)
        for access in flow.accesses:
            by_memory[access.footprint.memory].append(access)
        ordered = ordered_pipes(flow.arch)
        for accesses in by_memory.values():
            if any(access.writes for access in accesses):
                self._find_rivals(accesses, ordered)

    def _find_rivals(self, accesses: list[Access], ordered: tuple[Pipe, ...]) -> None:
        starting: dict[float, int] = defaultdict(int)
        ending: dict[float, int] = defaultdict(int)
        written = 0
        base = accesses[0].number
        for access in accesses:
            if access.writes or access.pipe is not Pipe.S:  # a scalar read is over before anything later is issued
                bit = 1 << access.number - base
                starting[access.footprint.low] |= bit
                ending[access.footprint.high] |= bit
                if access.writes:
                    written |= bit
        starts, ends = sorted(starting), sorted(ending)
        started = [0, *accumulate(map(starting.__getitem__, starts), or_)]
        ended = [0, *accumulate(map(ending.__getitem__, ends), or_)]
        known: dict[Hashable, int] = {}
        for access in accesses:
            low, high, pipe = access.footprint.low, access.footprint.high, access.pipe
            key = (low, high, pipe, access.writes)
            if key not in known:
                rivals = started[bisect_left(starts, high)] & ~ended[bisect_right(ends, low)]
                rivals = (rivals if access.writes else rivals & written) << base
                known[key] = rivals & ~self.on_pipe[pipe] if pipe in ordered else rivals
            self.rivals[access.number] = known[key]

    def between(self, earlier: Access, later: Access, lag: Lag) -> bool:
        """For two rivals: whether the later one must wait for the earlier."""
        if earlier.pipe is later.pipe and self._pipe_copes(earlier, later, lag):
            return False
        if earlier.footprint.solid and later.footprint.solid and isinstance(later.footprint.memory, Space):
            return True
        if _adds_atomically(earlier) and _adds_atomically(later):
            return False
        return may_overlap(earlier.footprint, later.footprint, lag)

    def _pipe_copes(self, earlier: Access, later: Access, lag: Lag) -> bool:
        if earlier.value is None or later.value is None:
            return earlier.value is later.value
        if is_gate(earlier.step.op) or is_gate(later.step.op):
            return True
        if earlier.pipe is Pipe.M:
            first, second = earlier.footprint, later.footprint
            is_one_tile = (first.low, first.high, first.width) == (second.low, second.high, second.width)
            return is_one_tile and min(map(self._result_fractals, (earlier.step.op, later.step.op))) >= CHAINED_FRACTALS
        return earlier.pipe is Pipe.V and not lag.least and self._is_long_exact_read(earlier, later)

    def _result_fractals(self, matmul: Operation) -> int:
        """The hardware takes the rows from the left operand and the columns from the right one."""
        if matmul in self._fractals:
            return self._fractals[matmul]
        shapes = {tile.tile.space: valid_shape(tile, self.flow) for tile in _tiles(matmul)}
        rows, columns = shapes.get(Space.LEFT, (0, 0))[0] or 0, shapes.get(Space.RIGHT, (0, 0))[1] or 0
        return self._fractals.setdefault(matmul, -(-rows // 16) * -(-columns // 16))

    def _is_long_exact_read(self, earlier: Access, later: Access) -> bool:
        if later.use is Use.WRITE:  # work in place is as safe as its read
            return any(
                each.use is Use.READ and self._is_long_exact_read(earlier, each) and each.footprint is later.footprint
                for each in later.step.accesses
            )
        written, read = earlier.footprint, later.footprint
        return (
            not later.writes
            and earlier.use is Use.WRITE
            and written.width == read.width >= CHAINED_REPEATS * REPEAT_BYTES
            and (written.solid and written.exact and read.solid and read.exact and written.low == read.low)
            and self._is_plain(earlier)
            and self._is_plain(later)
        )

    def _is_plain(self, access: Access) -> bool:
        """Whether the instruction goes once through the whole tile."""
        assert access.value
        op, tile = access.step.op, access.value.tile
        shapes = {valid_shape(each, self.flow) for each in _tiles(op) if each is not op.optional("tmp")}
        if tile.layout != "ND" or valid_shape(access.value, self.flow) != tile.shape or _IRREGULAR.match(op.name):
            return False
        if op.name.startswith(("pto.trow", "pto.tcol")):  # the other operands are rows or columns of this one
            return all(rows in (1, tile.rows) and (cols or inf) <= tile.cols for rows, cols in shapes)
        return len(shapes) == 1


def valid_shape(value: Value, flow: Flow) -> tuple[int | None, int | None]:
    """What is sure of it while the kernel runs."""
    op, valid = value.op, value.tile.valid
    if op is not None and op.name == "pto.multi_tile_get":
        op = op.operands[0].op
    if None not in valid or op is None or op.name not in ALLOCATIONS or value in flow.resized:
        return valid
    rows, columns = (op[role].constant if size is None else size for size, role in zip(valid, VALID_ROLES, strict=True))
    return rows, columns


def ordered_pipes(arch: Arch) -> tuple[Pipe, ...]:
    """Those that finish one instruction before they start the next."""
    return (Pipe.S, Pipe.V) if arch is Arch.A5 else (Pipe.S,)


def _tiles(op: Operation) -> list[Value]:
    return [value for value in op.operands if isinstance(value.type, TileType)]


def _adds_atomically(access: Access) -> bool:
    kind = access.step.op.attrs.get("atomicType", "")
    return access.writes and "add" in str(kind).lower()
