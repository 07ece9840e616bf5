"""Respells the tiles of a copy within UB, or of another instruction that the library walks as it does a copy."""

from dataclasses import replace

from ptogen.dialects.pto.tiles import storage_type
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I16
from ptogen.passes.legalize.rewriter import Rewriter, Size, Steps
from ptogen.target import BLOCK_BYTES, Space


def _as_rows(rewriter: Rewriter) -> None:
    rewriter.keep(**{role: rewriter.as_rows(rewriter.subject[role]) for role in ("dst", "src")})


def columns(op: Operation) -> Steps | None:
    """The library walks every tile by rows. That covers a column-major one only if it is a single run."""
    if op["dst"].tile.layout != "DN" or op["src"].tile.layout != "DN" or op["dst"].tile.space is not Space.VEC:
        return None
    tiles = map(storage_type, (op["src"], op["dst"]))
    return None if all(tile.valid == tile.shape or tile.cols == tile.valid_cols == 1 for tile in tiles) else _as_rows


def _as_extract(rewriter: Rewriter) -> None:
    op, corner = rewriter.subject, rewriter.constant(0)
    src, dst = op["src"], op["dst"]
    valid = list(map(rewriter.least, rewriter.valid_shape(src), rewriter.valid_shape(dst)))
    # The part must not be declared larger than the whole.
    if storage_type(dst).cols <= storage_type(src).cols:
        part = rewriter.window(dst, valid, shape=(min(src.tile.rows, dst.tile.rows), storage_type(dst).cols))
        rewriter.op("pto.textract", src=src, indexRow=corner, indexCol=corner, dst=part)
    else:
        part = rewriter.window(src, valid, shape=(min(src.tile.rows, dst.tile.rows), storage_type(src).cols))
        rewriter.op("pto.tinsert", src=part, indexRow=corner, indexCol=corner, dst=dst)


def _is_window(tile: Value) -> bool:
    """Whether the padding of its rows may be another's data."""
    return tile.op is not None and tile.op.name == "pto.subview" and tile.tile.cols < storage_type(tile).cols


def a3_move(op: Operation) -> Steps | None:
    """A2/A3 moves whole blocks, between tiles of one declared shape."""
    if op["dst"].tile.space is not Space.VEC or not op["dst"].tile.layout == op["src"].tile.layout == "ND":
        return columns(op)
    src, dst = storage_type(op["src"]), storage_type(op["dst"])
    is_ragged = dst.valid_cols is None or dst.valid_cols * dst.element.bytes % BLOCK_BYTES
    return _as_extract if src.shape != dst.shape or (is_ragged and _is_window(op["dst"])) else None


def bytes_in_pairs(op: Operation) -> Steps | None:
    """A2/A3 extracts and inserts bytes in pairs, and wants to see in the type that their number is even."""
    role, other = ("dst", "src") if op.name == "pto.textract" else ("src", "dst")
    part = op[role].tile
    if (
        part.element.bytes > 1
        or part.layout != "ND"
        or op[other].tile.space is not Space.VEC
        or part.space is not Space.VEC
    ):
        return None
    if part.valid == (1, 1) or (part.valid_cols is not None and part.valid_cols % 2 == 0):
        return None
    if role == "src" or _is_window(op["dst"]):
        raise op.error(
            "A2/A3 copies 8-bit elements in pairs, so into part of a tile their valid columns must be an even constant"
        )

    def steps(rewriter: Rewriter) -> None:
        def halved(size: Size) -> Size:
            if isinstance(size, int):
                return (size + 1) // 2
            return rewriter.binary("arith.ceildivsi", size, rewriter.constant(2))

        def paired(tile: Value) -> Value:
            stored, (rows, cols) = storage_type(tile), rewriter.valid_shape(tile)
            return rewriter.retyped(
                tile, replace(stored, cols=stored.cols // 2, element=I16), (rows, halved(cols)), "pairs"
            )

        column = op["indexCol"].constant
        column = rewriter.index(halved(op["indexCol"] if column is None else column))
        rewriter.keep(src=paired(op["src"]), dst=paired(op["dst"]), indexCol=column)

    return steps


def a5_move(op: Operation) -> Steps | None:
    """A5 steps by the row stride even through a single run."""
    src, dst = op["src"].tile, op["dst"].tile
    return _as_rows if src.layout == dst.layout == "DN" and src.space is dst.space is Space.VEC else None
