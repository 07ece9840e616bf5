"""Gives `pto.treshape` and `pto.bitcast` their source's elements and valid shape, where the library takes only its
address."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from ptogen.analysis.aliases import WINDOWS, Aliases
from ptogen.analysis.valid_shapes import ValidShapes
from ptogen.dialects.pto.sync import inserted_barrier
from ptogen.dialects.pto.tiles import storage_type
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import TileType
from ptogen.options import Options
from ptogen.passes.fold import fold_function
from ptogen.passes.index_builder import Index, IndexBuilder
from ptogen.target import Space

_RAGGED = "the source's valid elements make no rectangle in the new shape; say which count with pto.set_validshape"

T = TypeVar("T")


def expand_reshapes(module: Module, options: Options) -> None:
    for function in module.functions:
        reshapes = function.find(("pto.treshape", "pto.bitcast"))
        if not any(None in op.result.tile.valid or _is_strided(op["src"]) for op in reshapes):
            continue
        ops = function.walk()
        shapes = ValidShapes(ops, Aliases(ops))
        for op in reshapes:
            if None in op.result.tile.valid:
                _keep_valid_shape(op, shapes)
            if op.name == "pto.treshape" and _is_strided(op["src"]):
                _work_on_copy(op, function, fenced=options.sync == "none")
        fold_function(function)


def _is_strided(tile: Value) -> bool:
    """Whether it is a window with gaps between its lines."""
    type_, major = tile.tile, tile.tile.blayout == "col_major"
    return storage_type(tile).steps != type_.steps and type_.shape[major] > type_.box[major]


def _keep_valid_shape(op: Operation, shapes: ValidShapes) -> None:
    """The op gives a whole tile, and a subview of that takes over its result."""
    source, result = op["src"], op.result
    known = shapes.numbers(source, op)
    if tuple(known) == source.tile.shape or (op.name == "pto.bitcast" and result.tile.valid == (None, None)):
        return
    b, type_ = IndexBuilder(op), result.tile
    valid = b.valid_shape(source, known)
    if op.name == "pto.treshape":
        valid, is_exact = _reshaped(b, source.tile, type_, valid)
        if result not in shapes.changes:
            b.require(is_exact, _RAGGED)
    op.results = []
    whole = op.add_result(replace(type_, valid_rows=type_.rows, valid_cols=type_.cols), f"{result.name}_all")
    if op.name == "pto.bitcast":
        op.set("src", _whole(IndexBuilder(op), source))
    valid = [size if fixed is None else fixed for size, fixed in zip(valid, type_.valid, strict=True)]
    result.op = b.subview(whole, type_, (0, 0), valid).op
    assert result.op
    result.op.results = [result]
    b.insert(after=True)


def _whole(b: IndexBuilder, tile: Value) -> Value:
    type_ = tile.tile
    whole = b.subview(tile, replace(type_, valid_rows=type_.rows, valid_cols=type_.cols), (0, 0), type_.shape)
    b.insert()
    return whole


def _as_stored(tile: TileType, pair: Sequence[T]) -> list[T]:
    """Turns (rows, columns) into (lines, elements of a line), and back."""
    return list(pair if tile.blayout == "row_major" else reversed(pair))


def _reshaped(b: IndexBuilder, old: TileType, new: TileType, valid: list[Index]) -> tuple[list[Index], Index]:
    """The least valid shape that holds the same bytes, and whether it holds no others."""
    lines, length = _as_stored(old, valid)
    pitch, new_pitch = (_as_stored(each, each.shape)[1] * each.element.bytes for each in (old, new))
    if old.slayout != "none_box" and (pitch, _as_stored(old, old.box)) != (new_pitch, _as_stored(new, new.box)):
        return list(new.shape), b.all(*(b.test("eq", *pair) for pair in zip(valid, old.shape, strict=True)))
    width = b.index("muli", length, old.element.bytes)
    size, is_run = b.index("muli", lines, width), b.any(b.test("sle", lines, 1), b.test("eq", width, pitch))
    if pitch != new_pitch:
        reach = b.index("maxsi", b.index("addi", b.index("muli", b.index("subi", lines, 1), pitch), width), 0)
        lines, width = b.index("ceildivsi", reach, new_pitch), b.index("minsi", reach, new_pitch)
    length = b.index("ceildivsi", width, new.element.bytes)
    if pitch == new_pitch and old.element.bytes % new.element.bytes == 0:
        return _as_stored(new, [lines, length]), 1
    fixed_lines, fixed_length = _as_stored(new, new.valid)
    lines, length = lines if fixed_lines is None else fixed_lines, length if fixed_length is None else fixed_length
    fills = b.test("eq", b.index("muli", b.index("muli", lines, length), new.element.bytes), size)
    return _as_stored(new, [lines, length]), b.all(fills, 1 if pitch == new_pitch else is_run)


def _work_on_copy(reshape: Operation, function: Operation, fenced: bool) -> None:
    """A dense copy stands in for the window. It is filled before each use, and copied back after each write."""
    window = reshape["src"]
    if window.tile.space is not Space.VEC or window.tile.layout != "ND":
        raise reshape.error(f"{window} has gaps between its lines, and only a row-major vec tile can be copied dense")
    b = IndexBuilder(reshape)
    valid = b.valid_shape(window, window.tile.valid)
    sizes = [size if isinstance(size, Value) else None for size in valid]
    dense = b.value("pto.alloc_tile", window.tile, f"{window.name}_dense", valid_row=sizes[0], valid_col=sizes[1])
    b.insert()
    reshape.set("src", dense)
    derived = {reshape.result}
    for op in function.walk():
        if derived.isdisjoint(op.operands) or "valid" in op.name:
            continue
        uses = [use for _, value, use in op.definition.accesses(op) if value in derived]
        if op.name in WINDOWS and isinstance(op.result.type, TileType):
            derived.add(op.result)
        elif not uses:
            raise reshape.error(f"{window} has gaps between its rows, so the result cannot be passed to {op.name}")
        else:
            _copy(op, window, dense, fenced, after=False)
            if any(use in (Use.WRITE, Use.UPDATE) for use in uses):
                _copy(op, dense, window, fenced, after=True)


def _copy(user: Operation, source: Value, target: Value, fenced: bool, after: bool) -> None:
    """`fenced` is for a kernel with its own sync, which knows nothing of the copy."""
    b = IndexBuilder(user)
    zero = b.constant(0)
    b.op("pto.tinsert" if after else "pto.textract", src=source, indexRow=zero, indexCol=zero, dst=target)
    if fenced:
        b.block.ops = [inserted_barrier(user), *b.block.ops, inserted_barrier(user)]
    b.insert(after=after)
