"""Checks at run time what the analyses assume of offsets and slots, wherever it is not known to hold.

The C++ otherwise holds only an address, which may well stay inside its memory while it leaves its view or tile.
"""

from collections.abc import Iterator
from math import isfinite

from ptogen.analysis.integers import ValueRanges
from ptogen.dialects.func import LOWERED
from ptogen.dialects.pto.tiles import VALID_ROLES
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import MultiTileType, TileType
from ptogen.options import Options
from ptogen.passes.index_builder import Index, IndexBuilder

_CHECK = "pto.check_partition"
_CHECKED = "ptogen.checked"  # on a function, so that its printed IR gets no second set
_Axis = tuple[Value, Index, Index]  # an offset, a size, and the extent that they must lie in


def check_bounds(module: Module, options: Options) -> None:
    ranges = ValueRanges()
    for function in module.functions:
        if LOWERED in module.attrs or _CHECKED in function.attrs:
            continue
        windows = function.find(("pto.partition_view", "pto.subview", "pto.multi_tile_get"))
        doubts = {op.result: axes for op in windows if (axes := list(_doubtful_axes(op, ranges)))}
        for op in function.walk() if doubts else ():
            for window in dict.fromkeys(value for _, value, _ in op.definition.accesses(op) if value in doubts):
                function.attrs[_CHECKED] = True
                is_written = any(
                    value is window and use is not Use.READ for _, value, use in op.definition.accesses(op)
                )
                _check(IndexBuilder(op), window, doubts[window], is_written)


def _doubtful_axes(op: Operation, ranges: ValueRanges) -> Iterator[_Axis]:
    """An offset with no upper bound is trusted in a view, since nearly every kernel has one from its block number."""
    source, axes = op["source"], list[_Axis]()
    if isinstance(source.type, MultiTileType):
        axes = [(op["slot"], 1, source.type.count)]
    elif op.name == "pto.subview":
        sizes = [
            op[role] if size is None else size for role, size in zip(VALID_ROLES, op.result.tile.valid, strict=True)
        ]
        axes = list(zip(op.many("offsets"), sizes, source.tile.shape, strict=True))
    elif source.op:
        axes = list(
            zip(op.many("offsets"), op.many("sizes"), source.op.many("shape") or source.op.many("sizes"), strict=False)
        )
    for number, axis in enumerate(axes):
        if axis[0].constant is None:
            offset, is_view = ranges[axis[0]], op.name == "pto.partition_view"
            if offset.low < 0:
                yield axis
            elif not is_view or (number and isfinite(offset.high)):
                size, extent = (each if isinstance(each, int) else ranges[each] for each in axis[1:])
                if (excess := (offset + size - extent).high) > 0 and (isfinite(excess) or not is_view):
                    yield axis


def _check(b: IndexBuilder, window: Value, axes: list[_Axis], is_written: bool) -> None:
    """Leaving a view, or reading past a tile, is a warning on the emulator. To spoil another tile is a trap."""
    for offset, size, extent in axes:
        if window.op and window.op.name == "pto.multi_tile_get":
            b.require(b.test("ult", offset, extent), f"the slot of {window} must be below {extent}")
        elif is_written and isinstance(window.type, TileType):
            is_inside = b.all(b.test("sge", offset, 0), b.test("sle", b.index("addi", offset, size), extent))
            b.require(
                b.any(is_inside, b.test("sle", size, 0)), f"{window} reaches outside the tile that it is a part of"
            )
        else:
            b.op(_CHECK, offset=offset, size=b.as_value(size), extent=b.as_value(extent))
    b.insert()
