"""Ways of giving addresses to the buffers of one memory. Each returns None where they do not fit."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

from ptogen.analysis.flow import Loop
from ptogen.passes.memory.buffers import Buffer

Addresses = dict[Buffer, int]
_HARMLESS, _FRESH, _ONE_WAIT, _WAIT_EACH_ITERATION, _TAKEN = range(5)  # what it costs to use some bytes


class Memory(NamedTuple):
    size: int
    alignment: int
    reserved: list[range]

    def first_fit(self, size: int, taken: Iterable[range]) -> int | None:
        address = 0
        for each in sorted([*taken, *self.reserved], key=lambda each: each.start):
            if each.start >= address + size:
                break
            address = max(address, self.aligned(each.stop))
        return address if address + size <= self.size else None

    def aligned(self, address: int) -> int:
        return -(-address // self.alignment) * self.alignment


def apart(buffers: list[Buffer], memory: Memory) -> Addresses | None:
    """No two share a byte, which adds no dependency at all."""
    addresses = {}
    below = range(0)
    for buffer in buffers:
        address = memory.first_fit(buffer.size, [below])
        if address is None:
            return None
        addresses[buffer], below = address, range(max(below.stop, address + buffer.size))
    return addresses


class _Piece(NamedTuple):
    start: int
    stop: int
    last_user: Buffer | None
    is_reserved: bool = False


def by_dependencies(buffers: list[Buffer], memory: Memory) -> Addresses | None:
    """Goes through the program, and gives each buffer the dead bytes that make a pipe wait least."""
    pieces = [_Piece(0, memory.size, None)]
    for each in memory.reserved:
        pieces = _overwritten(pieces, _Piece(each.start, memory.aligned(each.stop), None, True))
    habits = {buffer: _Habits.of(buffer) for buffer in buffers if buffer.flow}
    addresses = {}
    for buffer in sorted(buffers, key=lambda buffer: (buffer.start, -buffer.size)):
        costs = [_cost(piece, buffer, habits) for piece in pieces]
        best = (_TAKEN, -inf, 0)
        for first, piece in enumerate(pieces):
            worst, last = costs[first], first
            while worst < best[:2] and pieces[last].stop < piece.start + buffer.size and last + 1 < len(pieces):
                last += 1
                worst = max(worst, costs[last])
            if worst < best[:2] and piece.start + buffer.size <= min(pieces[last].stop, memory.size):
                best = (*worst, piece.start)
        if best[0] == _TAKEN:
            return None
        addresses[buffer] = best[2]
        pieces = _overwritten(pieces, _Piece(best[2], memory.aligned(best[2] + buffer.size), buffer))
    return addresses


class _Habits(NamedTuple):
    pipes: frozenset[str]
    loops: frozenset[Loop]

    @staticmethod
    def of(buffer: Buffer) -> _Habits:
        around = (sequence.owner for sequence in buffer.accesses[0].step.parent.outwards())
        pipes = frozenset(access.pipe for access in buffer.accesses)
        return _Habits(pipes, frozenset(owner for owner in around if isinstance(owner, Loop)))


def _cost(piece: _Piece, buffer: Buffer, habits: dict[Buffer, _Habits]) -> tuple[int, float]:
    """Among equals, the bytes that have been dead for longest are best."""
    user = piece.last_user
    if piece.is_reserved or (user and user.end > buffer.start):
        return _TAKEN, 0
    if user is None:
        return _FRESH, 0
    old, new = habits[user], habits[buffer]
    if len(old.pipes | new.pipes) == 1:
        return _HARMLESS, 0
    if old.loops & new.loops:
        return _WAIT_EACH_ITERATION if old.loops == new.loops else _ONE_WAIT, user.end
    return (_HARMLESS, 0) if user.accesses[-1].pipe is buffer.accesses[0].pipe else (_ONE_WAIT, user.end)


def _overwritten(pieces: list[_Piece], new: _Piece) -> list[_Piece]:
    below = [
        piece._replace(stop=new.start) if piece.stop > new.start else piece
        for piece in pieces
        if piece.start < new.start
    ]
    above = [
        piece._replace(start=new.stop) if piece.start < new.stop else piece for piece in pieces if piece.stop > new.stop
    ]
    return [*below, new, *above]


def tightly(
    buffers: list[Buffer],
    memory: Memory,
    clashes: Callable[[Buffer, Buffer], bool] | None = None,
    forbidden: Callable[[Buffer], list[range]] = lambda buffer: [],
    in_place: bool = False,
) -> Addresses | None:
    """First fit in a few orders. Buffers stay apart where their lifetimes meet or `clashes` says so."""
    neighbours = live_together(buffers)
    if clashes:
        neighbours = {a: [*neighbours[a], *(b for b in buffers if clashes(a, b))] for a in buffers}
    families = _families(buffers, neighbours) if in_place else [[buffer] for buffer in buffers]
    orders: list[Callable[[list[Buffer]], tuple[float, float]]] = [
        lambda family: (-family[0].size, family[0].start),
        lambda family: (family[0].start, -family[0].size),
        lambda family: (family[0].start - family[-1].end, -family[0].size),
    ]
    for order in orders:
        addresses: Addresses = {}
        for family in sorted(families, key=order):
            placed = [other for buffer in family for other in neighbours[buffer] if other in addresses]
            taken = [range(addresses[other], addresses[other] + other.size) for other in placed]
            address = memory.first_fit(
                family[0].size, taken + [each for buffer in family for each in forbidden(buffer)]
            )
            if address is None:
                break
            addresses.update(dict.fromkeys(family, address))
        else:
            return addresses
    return None


def live_together(buffers: list[Buffer]) -> dict[Buffer, list[Buffer]]:
    neighbours: dict[Buffer, list[Buffer]] = {}
    live: list[Buffer] = []
    for buffer in sorted(buffers, key=lambda buffer: buffer.start):
        live = [other for other in live if other.end > buffer.start]
        neighbours[buffer] = list(live)
        for other in live:
            neighbours[other].append(buffer)
        live.append(buffer)
    return neighbours


def _families(buffers: list[Buffer], neighbours: dict[Buffer, list[Buffer]]) -> list[list[Buffer]]:
    """Chains in which each buffer is computed in place of the one before."""
    by_last: dict[Buffer, list[Buffer]] = {}
    for buffer in sorted(buffers, key=lambda buffer: buffer.start):
        dying = next((other for other in neighbours[buffer] if other in by_last and buffer.can_take_over(other)), None)
        by_last[buffer] = by_last.pop(dying) if dying else []
        by_last[buffer].append(buffer)
    return list(by_last.values())


def fullest_moment(buffers: list[Buffer]) -> list[Buffer]:
    changes = [(buffer.start, buffer.size) for buffer in buffers] + [(buffer.end, -buffer.size) for buffer in buffers]
    total, most, when = 0, 0, -inf
    for moment, change in sorted(changes):
        total += change
        if total > most:
            most, when = total, moment
    return [buffer for buffer in buffers if buffer.start <= when < buffer.end]
