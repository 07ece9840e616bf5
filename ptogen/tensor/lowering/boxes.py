"""Tiles of the cube core. Each is whole boxes, and what lies beyond an operand's block is zero."""

from ptogen.ir.nodes import Value
from ptogen.ir.types import F16, I32, ScalarType, TileType
from ptogen.target import Arch, Space
from ptogen.tensor.block.types import Index, round_up
from ptogen.tensor.lowering.writer import Condition, PtoWriter
from ptogen.tensor.transforms.residence import LONGEST_CUBE_STRIDE


def box_side(element: ScalarType) -> int:
    """Bytes come in boxes of 16 by 32 and may be transposed, so they and their i32 sums take 32 each way."""
    return 32 if element.bytes == 1 or element is I32 else 16


def boxed_type(space: Space, element: ScalarType, rows: int, columns: int, arch: Arch) -> TileType:
    rows, columns = round_up(rows, box_side(element)), round_up(columns, box_side(element))
    shape = (space, rows, columns, element, rows, columns)
    if space is Space.RIGHT:
        return TileType(*shape, "row_major", "col_major")
    if space is Space.LEFT and arch is Arch.A3:
        return TileType(*shape, "row_major", "row_major")
    return TileType(*shape, "col_major", "row_major", 1024 if space is Space.ACC else 512)


def transposed(w: PtoWriter, tile: Value) -> Value:
    """NZ read as ZN, or the reverse."""
    type_ = tile.tile
    rows, columns = type_.cols, type_.rows
    return w.reinterpret(
        tile, rows=rows, cols=columns, valid_rows=rows, valid_cols=columns, blayout=type_.slayout, slayout=type_.blayout
    )


def clear(w: PtoWriter, tile: Value) -> Value:
    columns = tile.tile.cols * tile.tile.element.bytes // 2
    w.instruction(
        "texpands", [w.constant(0.0, F16)], w.reinterpret(tile, element=F16, cols=columns, valid_cols=columns)
    )
    return tile


def load(
    w: PtoWriter,
    tile: Value,
    pointer: Value,
    offset: Index,
    rows: Index,
    columns: Index,
    stride: Index,
    is_live: Condition = True,
) -> Value:
    height, width = tile.tile.shape
    is_in_reach = w.all_of(w.test("sgt", stride, 0), w.test("sle", stride, LONGEST_CUBE_STRIDE[w.arch]))
    for whole in w.cases(w.all_of(is_live, is_in_reach, w.test("eq", rows, height), w.test("eq", columns, width))):
        if whole:
            w.instruction("tload", [w.view(pointer, offset, height, width, stride)], tile)
            continue
        clear(w, tile)
        for _ in w.when(w.all_of(is_live, w.test("sgt", rows, 0), w.test("sgt", columns, 0))):
            for at_once in w.cases(is_in_reach):
                if at_once:
                    view = w.view(pointer, offset, rows, columns, stride)
                    w.instruction("tload", [view], w.corner(tile, rows, columns))
                else:
                    _load_row_by_row(w, tile, pointer, offset, rows, columns, stride)
    return tile


def _load_row_by_row(
    w: PtoWriter, tile: Value, pointer: Value, offset: Index, rows: Index, columns: Index, stride: Index
) -> None:
    """A window keeps the tile's distance between boxes, so one that starts inside a box places its row rightly."""
    shape = box_side(tile.tile.element), tile.tile.cols
    with w.counting(0, rows, name="row") as row:
        view = w.view(pointer, w.advanced(offset, row, stride), 1, columns, tile.tile.cols)
        w.instruction("tload", [view], w.window(tile, row, shape, 1, columns))
