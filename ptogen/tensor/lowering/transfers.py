"""Moves blocks between global memory and a vector core, in the forms that choose_transfers.py leaves."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ptogen.ir.nodes import Value
from ptogen.ir.types import I32, TileType
from ptogen.target import Arch
from ptogen.tensor import GATHER_MARGIN
from ptogen.tensor.block.types import Index
from ptogen.tensor.lowering import tiles
from ptogen.tensor.lowering.writer import Condition, PtoWriter

_PADS = {0.0: 1, math.inf: 2, -math.inf: 3}
_ANY_LENGTH = 2**31 - 1  # a kernel does not know how long its arrays are


class Rows(NamedTuple):
    """Rows `first` to `end` of a tile, `columns` wide. Row r lies at `offset + stride * r`, or `indices[r]`."""

    pointer: Value
    offset: Index
    stride: Index
    first: Index
    end: Index
    columns: Index
    is_live: Condition = True
    indices: Value | None = None
    flags: Value | None = None  # a row is skipped where this is 0


def store_options(adds: bool) -> dict[str, str]:
    return {"atomicType": "atomic_add"} if adds else {}


def load_rows(w: PtoWriter, rows: Rows, type_: TileType, fill: Value, name: str) -> Value:
    """A transfer writes whole 32-byte units, and pads the last of a row as the tile's type says."""
    pad = _PADS.get(fill.constant, 0)
    tile = w.allocate(replace(type_, pad=pad), name)
    height, width = tiles.valid_shape(tile)
    is_whole = w.all_of(w.test("eq", rows.end, height), w.test("eq", rows.columns, width))
    # Filling first would hold the transfer up behind the vector unit's earlier work.
    pads_afterwards = bool(pad) and type_.element.bytes <= 4
    is_live, is_box = _is_live(w, rows), _is_box(w, rows, tile)
    for at_once in w.cases(w.all_of(is_live, is_box, pads_afterwards or is_whole)):
        if at_once:
            view, part = _box(w, rows, tile)
            w.instruction("tload", [view], part)
            for _ in w.unless(is_whole if pads_afterwards else True):
                w.instruction("tfillpad", [part], tile)
        else:
            tiles.fill(w, tile, fill)
            is_left = not (pads_afterwards and is_box is True) and is_live
            for view, part in _pieces(w, rows, tile, is_left, not pads_afterwards and is_box):
                w.instruction("tload", [view], part)
    return w.reinterpret(tile, pad=0)


def store_rows(w: PtoWriter, rows: Rows, tile: Value, adds: bool) -> None:
    for view, part in _pieces(w, rows, tile, _is_live(w, rows), _is_box(w, rows, tile)):
        w.instruction("tstore", [part], view, **store_options(adds))


def _is_live(w: PtoWriter, rows: Rows) -> Condition:
    return w.all_of(rows.is_live, w.test("slt", rows.first, rows.end), w.test("sgt", rows.columns, 0))


def _is_box(w: PtoWriter, rows: Rows, tile: Value) -> Condition:
    """Whether one transfer can take all the rows: it goes forward, with a gap between them."""
    if rows.indices or rows.flags:
        return False
    keeps_apart = isinstance(rows.stride, int) and rows.stride >= tiles.valid_shape(tile)[1]
    return w.all_of(w.test("eq", rows.first, 0), keeps_apart or w.test("sge", rows.stride, rows.columns))


def _box(w: PtoWriter, rows: Rows, tile: Value) -> tuple[Value, Value]:
    view = w.view(rows.pointer, rows.offset, rows.end, rows.columns, rows.stride)
    return view, w.corner(tile, rows.end, rows.columns)


def _pieces(
    w: PtoWriter, rows: Rows, tile: Value, is_live: Condition, is_box: Condition
) -> Iterator[tuple[Value, Value]]:
    """Each transfer's view of global memory and part of the tile, while writing at its place."""
    for _ in w.when(is_live):
        for at_once in w.cases(is_box):
            if at_once:
                yield _box(w, rows, tile)
                continue
            for row, offset in live_rows(w, rows):
                yield w.view(rows.pointer, offset, 1, rows.columns, tile.tile.cols), w.row(tile, row, rows.columns)


def live_rows(w: PtoWriter, rows: Rows) -> Iterator[tuple[Index, Index]]:
    """Writes a loop over the live rows, and gives each one's number and offset."""
    with w.counting(rows.first, rows.end, name="row") as row:
        for _ in w.when(rows.flags is None or w.test("ne", w.as_index(w.get(rows.flags, row)), 0)):
            place = w.as_index(w.get(rows.indices, row)) if rows.indices else row
            yield row, w.advanced(rows.offset, place, rows.stride)


def live_addresses(w: PtoWriter, offsets: Value, start: Index, flags: Value | None) -> Value:
    """The place of `start + offsets` in the table, or -1 where a flag is 0: that is past its end, so it is skipped."""
    start = w.index("addi", start, GATHER_MARGIN)

    def plus(tile: Value, index: Index) -> Value:
        number = w.constant(index, I32) if isinstance(index, int) else w.cast("index_cast", index, I32)
        return tile if index == 0 else w.instruction("tadds", [tile, number], w.allocate(tile.tile, "addresses"))

    if flags is None:
        return plus(offsets, start)
    return plus(w.instruction("tmul", [plus(offsets, w.index("addi", start, 1)), flags], w.allocate(flags.tile)), -1)


def _table(w: PtoWriter, pointer: Value) -> Value:
    return w.view(pointer, -GATHER_MARGIN, 1, _ANY_LENGTH, _ANY_LENGTH)


def gather(w: PtoWriter, pointer: Value, addresses: Value, tile: Value) -> None:
    w.instruction("mgather", [_table(w, pointer), addresses], tile, coalesce="elem", gatherOob="zero")


def scatter(w: PtoWriter, pointer: Value, addresses: Value, tile: Value, adds: bool) -> None:
    element = tile.tile.element
    if w.arch is Arch.A5 and not (adds and element.name == "bf16"):
        options = {"coalesce": "elem", "scatterOob": "skip", "scatterAtomicOp": "add" if adds else None}
        options["scatterConflict"] = None if adds else "default"  # else the library searches the whole table
        w.instruction("mscatter", [tile, addresses], _table(w, pointer), **options)
        return
    # A2/A3's mscatter stores scalars, which lose updates when cores share a cache line. One-element transfers do not.
    rows, columns = tiles.valid_shape(tile)
    with w.counting(0, rows, name="row") as row, w.counting(0, columns, name="column") as column:
        address = w.as_index(w.get(addresses, w.place(addresses, row, column)))
        for _ in w.when(w.test("sge", address, 0)):
            one = w.allocate(tiles.tile_type(element, 1, 1), "element")
            w.set(one, 0, w.get(tile, w.place(tile, row, column)))
            place = w.view(pointer, w.index("subi", address, GATHER_MARGIN), 1, 1, one.tile.cols)
            w.instruction("tstore", [one], place, **store_options(adds))
