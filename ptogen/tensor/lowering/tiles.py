"""How a block lies in the vector core's memory, and the moves that every selection needs.

A matrix is a tile whose rows are padded to 32 bytes. A vector is one row, whichever way it points; the instructions
that take a column read the same bytes through a column-major type.
"""

from ptogen.dialects.pto.op_table import supports
from ptogen.ir.nodes import Value
from ptogen.ir.types import I8, I16, I32, ScalarType, TileType
from ptogen.target import Space
from ptogen.tensor.block.types import Shape, ceil_div, round_up, squeezed
from ptogen.tensor.lowering.writer import PtoWriter


def stored_shape(shape: Shape) -> tuple[int, int]:
    rows, columns = (1, 1, *squeezed(shape))[-2:]
    return rows, columns


def tile_type(element: ScalarType, rows: int, columns: int) -> TileType:
    return TileType(Space.VEC, rows, round_up(columns, max(8, 32 // element.bytes)), element, rows, columns)


def valid_shape(tile: Value) -> tuple[int, int]:
    rows, columns = tile.tile.valid
    assert rows is not None and columns is not None
    return rows, columns


def is_tile(value: Value) -> bool:
    return isinstance(value.type, TileType)


def as_column(w: PtoWriter, vector: Value) -> Value:
    type_ = vector.tile
    return w.reinterpret(
        vector, rows=type_.cols, cols=1, valid_rows=type_.valid_cols, valid_cols=1, blayout="col_major"
    )


def regrouped(w: PtoWriter, tile: Value, rows: int) -> Value:
    """A tile without padding, cut into another number of rows."""
    columns = tile.tile.rows * tile.tile.cols // rows
    return w.reinterpret(tile, rows=rows, cols=columns, valid_rows=rows, valid_cols=columns)


def as_elements(w: PtoWriter, tile: Value, element: ScalarType) -> Value:
    """The same rows, cut into elements of another width."""
    old, new = tile.tile.element.bytes, element.bytes
    return w.reinterpret(
        tile, element=element, cols=tile.tile.cols * old // new, valid_cols=ceil_div(valid_shape(tile)[1] * old, new)
    )


def fill(w: PtoWriter, tile: Value, scalar: Value) -> Value:
    element = tile.tile.element
    if element.bytes in (2, 4) and supports("texpands", w.arch, element):
        w.instruction("texpands", [scalar], tile)
    elif element is I8:
        fill(w, as_elements(w, tile, I16), w.binary("arith.muli", w.cast("extui", scalar, I16), w.constant(257, I16)))
    elif scalar.constant in (0, -1):
        fill(w, as_elements(w, tile, I32), w.constant(scalar.constant, I32))
    else:
        with w.counting(0, tile.tile.rows * tile.tile.cols) as offset:
            w.set(tile, offset, scalar)
    return tile


def copy(w: PtoWriter, target: Value, source: Value) -> Value:
    """From a tile of the same shape, or from a scalar that stands for a block."""
    if not is_tile(source):
        fill(w, target, source)
    elif target.tile.element.bytes == 8:
        w.instruction("tmov", [as_elements(w, source, I32)], as_elements(w, target, I32))
    else:
        w.instruction("tmov", [source], target)
    return target
