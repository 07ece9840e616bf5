"""The bytes behind each tile, view and pointer of a function.

Pointer parameters of a kernel are taken not to overlap, but for those that it lists in `pto.may_alias`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from math import inf

from ptogen.analysis.aliases import ALLOCATIONS, Aliases, aliased_parameters, is_handle, same_object, source_of
from ptogen.analysis.footprint import MAX_SLOTS, Box, Footprint, Slot, anywhere
from ptogen.analysis.integers import Integers
from ptogen.analysis.views import View
from ptogen.dialects.pto.tiles import slot_stride, storage_type
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import MultiTileType, PointerType, TileType
from ptogen.symbolic.polynomials import ZERO, Polynomial, polynomial, unknown
from ptogen.target import Space

Footprints = list[Footprint]  # the value is one of these
_MOST_CHOICES = 32


class Places:
    """Ops can point a tile elsewhere, so ask in textual order, and call `move` and `forget` on the way."""

    def __init__(self, function: Operation, ops: list[Operation], integers: Integers, is_called: bool) -> None:
        self.function = function
        self.integers = integers
        self.aliased = aliased_parameters(function, is_called)
        self.aliases = Aliases(ops)
        self.known: dict[Value, Footprints] = {}
        self.moves: dict[Value, list[Callable[[], Footprints]]] = defaultdict(list)  # every place a tile is given
        self._views: dict[Footprint, tuple[View, tuple[Polynomial, ...]]] = {}
        self._pinned: dict[tuple[Space, int, int], Footprints] = {}

    def __getitem__(self, value: Value) -> Footprints:
        known = self.known
        if value in known:
            return known[value]
        if value.op is not None and value.op.name in ALLOCATIONS:
            return known.setdefault(value, self._origin(value))
        windows = []
        value = same_object(value)
        while value not in known and (source := source_of(value)):
            windows.append(value)
            value = same_object(source)
        if value not in known:
            known[value] = self._merged(value) if value in self.aliases.choices else self._origin(value)
        found = known[value]
        for window in reversed(windows):
            assert window.op
            found = known[window] = [self._window(window.op, each) for each in found]
        return found

    def element(self, value: Value, offset: Value) -> Footprints:
        """One element of a tile or behind a pointer."""
        assert isinstance(value.type, (TileType, PointerType))
        size, number = value.type.element.bytes, self.integers[offset]
        found = []
        for whole in self[value]:
            part = Footprint(whole.memory, whole.start.plus(number, size), size, slot=whole.slot)
            is_bounded = isinstance(value.type, TileType) and number.terms
            found.append(whole if not whole.exact else part.within(whole) if is_bounded else part)
        return found

    def valid_rows(self, value: Value) -> Footprints:
        """What a load writes of a tile whose valid shape never changes: in a subview of an NZ tile, only those rows."""
        op, found = value.op, self[value]
        if op is None or op.name != "pto.subview" or value.tile.layout != "NZ" or "valid_row" not in op.roles:
            return found
        source, part, rows = op["source"], found[0], self.integers[op["valid_row"]]
        if source in self.moves or value in self.moves or not source.op or source.op.name != "pto.alloc_tile":
            return found
        whole = self[source][0]
        if not (whole.solid and part.exact and part.pitch and 0 < rows.high < value.tile.rows):
            return found
        offsets = self.integers.each(op.many("offsets"))
        window = Box((whole.start, source.type), 0, offsets, (rows, Polynomial(value.tile.cols)))
        width = part.width // value.tile.rows * rows.high
        return [Footprint(part.memory, part.start, width, part.runs, part.pitch, part.slot, window).within(whole)]

    def at_address(self, value: Value, address: Polynomial) -> Footprints:
        """The bytes of a tile or view that is put at this address."""
        if not isinstance(value.type, (TileType, MultiTileType)):
            return self.any_global()
        space, size = space_of(value), bytes_of(value)
        if not address.terms:
            key = (space, address.constant, size)
            return self._pinned.get(key) or self._pinned.setdefault(key, [Footprint(space, address, size)])
        symbol = address.only_atom
        if symbol and symbol.high - symbol.low < MAX_SLOTS:
            first, stride = int(symbol.low), address.terms[symbol]
            slot = Slot(polynomial(symbol) - first, int(symbol.high) - first + 1, stride, symbol.value)
            return [Footprint(space, Polynomial(address.constant + first * stride), size, slot=slot)]
        return [Footprint(space, address, size)]

    def move(self, tile: Value, to: Footprints) -> None:
        candidates = self.aliases.candidates(tile)
        if len(candidates) == 1:
            self.known[candidates[0]] = to
        else:
            self.forget(candidates)

    def forget(self, tiles: list[Value]) -> None:
        """These tiles can now be at any of their places."""
        for tile in tiles:
            self.known[tile] = self._everywhere(tile)

    def _everywhere(self, root: Value) -> Footprints:
        moved = [each for move in self.moves.get(root, ()) for each in move()]
        is_declared = root.op is not None and root.op.name.startswith("pto.declare_")
        return _distinct([each.blurred() for each in moved + ([] if moved and is_declared else self._origin(root))])

    def _origin(self, value: Value) -> Footprints:
        op = value.op
        if op is not None and op.name in ALLOCATIONS:
            if op.roles and op.roles[0] == "addr":
                return self.at_address(value, self.integers[op.operands[0]])
            return [Footprint(op, ZERO, bytes_of(value))]
        space = space_of(value)
        if space is not Space.GM:
            return [Footprint(space, unknown(0, inf), bytes_of(value)) if op is None else anywhere(space)]
        if op is None:
            width = 0 if isinstance(value.type, PointerType) else inf
            return [Footprint(space, unknown(), width) if value in self.aliased else Footprint(value, ZERO, width)]
        if op.name in ("pto.inttoptr", "pto.castptr"):
            address = self.integers[op.operands[0]]
            for symbol, factor in address.terms.items():
                cast = symbol.value.op if symbol.value else None
                if cast and factor == 1 and cast.name in ("pto.ptrtoint", "pto.castptr"):
                    return [_moved(each, address - polynomial(symbol)) for each in self[cast.operands[0]]]
        return self.any_global()

    def any_global(self) -> Footprints:
        parameters = [each for each in self.function.body.arguments if each not in self.aliased]
        return [
            anywhere(Space.GM),
            *(anywhere(each) for each in parameters if is_handle(each) and space_of(each) is Space.GM),
        ]

    def _merged(self, value: Value) -> Footprints:
        if value.op is not None and value.op.name == "arith.select" and (pair := self._selected(value.op)):
            return [pair]
        found = []
        for candidate in self.aliases.candidates(value):
            if self._is_settled(candidate):
                found += [each.blurred() for each in self[candidate]]
            else:
                found += [each.bounds() for root in self.aliases.roots(candidate) for each in self._everywhere(root)]
        return _distinct(found)

    def _is_settled(self, value: Value) -> bool:
        """Whether nothing that it is made from is merged or moved."""
        while source := source_of(value):
            value = same_object(source)
        return value not in self.aliases.choices and value not in self.moves

    def _selected(self, op: Operation) -> Footprint | None:
        """A choice between two fixed tiles is a ring of two slots."""
        condition, *tiles = op.operands
        if not isinstance(op.result.type, TileType) or not all(map(self._is_settled, tiles)):
            return None
        (chosen, *more), (other, *others) = self[tiles[0]], self[tiles[1]]
        if (
            more
            or others
            or not (chosen.solid and other.solid and chosen.exact and other.exact)
            or chosen.memory is not other.memory
        ):
            return None
        if not isinstance(chosen.memory, Space) or chosen.width != other.width:
            return None
        gap = chosen.start.constant - other.start.constant
        return self.at_address(op.result, other.start.plus(self.integers[condition], gap))[0]

    def _window(self, op: Operation, source: Footprint) -> Footprint:
        integers = self.integers
        if op.name == "pto.partition_view":
            if source not in self._views:
                return source if source.width else anywhere(source.memory)
            view, corner = self._views[source]
            offsets = integers.each(op.many("offsets"))
            if len(offsets) != len(corner):
                return source
            if any(first.terms or first.constant for first in corner):
                offsets = tuple(first + offset for first, offset in zip(corner, offsets, strict=True))
            part = view.box(offsets, integers.each(op.many("sizes")))
            self._views[part] = view, offsets
            return part
        if not source.exact:
            return source
        if op.name == "pto.make_tensor_view":
            view = View(op, source, integers)
            whole = view.whole()
            self._views[whole] = view, (ZERO,) * len(view.shape)
            return whole
        if op.name == "pto.addptr":
            assert isinstance(op.result.type, PointerType)
            return _moved(source, integers[op.operands[1]] * op.result.type.element.bytes)
        if op.name == "pto.tile_buf_addr":
            return anywhere(source.memory)
        if op.name in ("pto.castptr", "builtin.unrealized_conversion_cast"):
            return source
        if op.name == "pto.multi_tile_get":
            return self._slot(op, source)
        if op.name == "pto.subview":
            return self._subview(op, source)
        # A reshaped subview is read as if it were dense.
        return source if not source.pitch else Footprint(source.memory, source.start, source.extent, slot=source.slot)

    def _slot(self, op: Operation, ring: Footprint) -> Footprint:
        assert isinstance(op.operands[0].type, MultiTileType)
        tile, count, number = op.result.tile, op.operands[0].type.count, self.integers[op["slot"]]
        if number.terms and count <= MAX_SLOTS and not ring.slot:
            return Footprint(
                ring.memory, ring.start, tile.bytes, slot=Slot(number, count, slot_stride(tile), op["slot"])
            )
        start = ring.start.plus(number, slot_stride(tile))
        return Footprint(ring.memory, start, tile.bytes, slot=ring.slot).within(ring)

    def _subview(self, op: Operation, source: Footprint) -> Footprint:
        tile, storage = op.result.tile, storage_type(op.result)
        size, (row_step, column_step), (height, width) = tile.element.bytes, storage.steps, tile.box
        if storage.compact == 2:
            return source
        row, column = self.integers.each(op.many("offsets"))
        start = source.start.plus(row, row_step * size).plus(column, column_step * size)
        if tile.blayout == "row_major":
            runs, run, pitch = -(-tile.rows // height), tile.cols * height, row_step * height
        else:
            runs, run, pitch = -(-tile.cols // width), tile.rows * width, column_step * width
        slot, symbol = source.slot, start.only_atom
        if not slot and symbol and symbol.low == 0 and symbol.high < MAX_SLOTS:
            slot = Slot(polynomial(symbol), int(symbol.high) + 1, start.terms[symbol], symbol.value)
            start = Polynomial(start.constant)
        part = Footprint(source.memory, start, run * size, runs, pitch * size, slot)
        if source.slot and start.terms and (start - source.start).high + part.extent > source.extent:
            part = Footprint(source.memory, source.start, source.extent, slot=source.slot)  # it stays in its slot
            part.exact = False
        return part.within(source) if start.terms else part


def space_of(value: Value) -> Space:
    type_ = value.type.tile if isinstance(value.type, MultiTileType) else value.type
    return type_.space if isinstance(type_, (TileType, PointerType)) else Space.GM


def bytes_of(value: Value) -> int:
    type_ = value.type
    if isinstance(type_, MultiTileType):
        return slot_stride(type_.tile) * (type_.count - 1) + type_.tile.bytes
    return type_.bytes if isinstance(type_, TileType) else 0


def _moved(pointer: Footprint, offset: Polynomial) -> Footprint:
    return pointer if not pointer.exact else Footprint(pointer.memory, pointer.start + offset, 0)


def _distinct(footprints: Footprints) -> Footprints:
    distinct = list(
        {(each.memory, each.low, each.high, each.exact) if each.solid else each: each for each in footprints}.values()
    )
    if len(distinct) <= _MOST_CHOICES:
        return distinct
    return [anywhere(memory) for memory in dict.fromkeys(each.memory for each in distinct)]
