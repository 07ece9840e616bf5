"""Gives each view without a `layout` the one that its strides and its tiles call for, and warns where none fits."""

from collections.abc import Iterator

from ptogen.dialects.pto.views import layout_of
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import TileType, ViewType
from ptogen.options import Options
from ptogen.passes.transfer_limits import root_of, static_strides, stride_within_run, transfer_fault
from ptogen.target import BLOCK_BYTES, Space


def _wanted_by(tile: TileType) -> str | None:
    if tile.space is Space.MAT and "E8M0" in tile.element.name:
        return {"ZZ": "mx_a_zz" if tile.rows > 1 else None, "NN": "mx_b_nn"}.get(tile.layout)
    return {"ND": "nd", "DN": "dn", "NZ": "nz"}.get(tile.layout) if tile.space is Space.VEC else None


def _infer(op: Operation, wanted: set[str]) -> str:
    view = op.result.type
    assert isinstance(view, ViewType)
    preferred = next(iter(wanted)) if len(wanted) == 1 else None
    if preferred in ("mx_a_zz", "mx_b_nn"):
        return preferred
    *_, boxes, rows, cols = [1, 1, *(size.constant for size in op.many("shape"))]
    *_, row_step, col_step = [None, *(stride.constant for stride in op.many("strides"))]
    if len(view.shape) == 1:
        return "nd"
    # One fractal in the last dimensions is NZ only where no plain tile is moved through the view.
    fractal = boxes == 16 and rows and rows * view.element.bytes == 32 and col_step == 1 and row_step == cols
    is_boxed = len(view.shape) >= 4 and (rows, cols) == (16, BLOCK_BYTES // view.element.bytes) and row_step == cols
    if (fractal and wanted <= {"nz"}) or (is_boxed and wanted <= {"nz"}):
        return "nz"
    by_rows, by_columns = col_step == 1 or cols == 1, row_step == 1 or rows == 1
    if by_rows and by_columns and cols == 1:
        return preferred if preferred in ("nd", "dn") else ("dn" if rows != 1 and row_step == 1 else "nd")
    return "dn" if row_step == 1 and not by_rows else "nd"


def _transfers(ops: list[Operation]) -> Iterator[tuple[Operation, Value, TileType]]:
    for op in ops:
        if op.name in ("pto.tload", "pto.tstore"):
            view, tile = (op["src"], op["dst"]) if op.name == "pto.tload" else (op["dst"], op["src"])
            if isinstance(tile.type, TileType):
                yield op, view, tile.type
        elif "ping" in op.roles:  # a copy between devices, staged in this tile
            yield from ((op, view, op["ping"].tile) for view in op.operands if isinstance(view.type, ViewType))


def _check_stride(module: Module, op: Operation, view: Value, tile: TileType) -> None:
    """A transfer moves runs of neighbouring elements, whatever the view says."""
    stride = stride_within_run(view, tile)
    if stride in (1, None) or (
        op.name == "pto.tstore" and tile.layout == "DN" and tile.cols == 1 and layout_of(view) == "nd"
    ):
        return  # legalisation stores such a column as rows
    lines = "columns" if tile.layout in ("DN", "ZN") else "rows"
    fault = f"the view's elements are {stride} apart along the tile's {lines}, but a transfer moves neighbours"
    if static_strides(view)[-2:] != (stride, stride):
        raise op.error(f"{fault}; use a tile of the other layout, or pto.mgather")
    module.warn(op, f"{op.name}: {fault}")  # front ends write the pitch twice, and mean 1


def infer_layouts(module: Module, options: Options) -> None:
    ops = module.walk()
    open_views: dict[Value, set[str]] = {
        op.result: set() for op in ops if op.name == "pto.make_tensor_view" and "layout" not in op.attrs
    }
    transfers = list(_transfers(ops))
    for _, view, tile in transfers:
        if (wanted := _wanted_by(tile)) and root_of(view) in open_views:
            open_views[root_of(view)].add(wanted)
    for view, layouts in open_views.items():
        assert view.op
        view.op.attrs["layout"] = _infer(view.op, layouts)
    for op, view, tile in transfers:
        layout = layout_of(view)
        if layout and op.attrs.get("layout", layout) != layout:
            module.warn(op, f"{op.name}: its layout {op.attrs['layout']} has no effect; the view's, {layout}, decides")
        if fault := transfer_fault(op, view, layout, tile, module.arch):
            module.warn(op, f"{op.name}: {fault}; the device's library will refuse it")
        elif layout in ("nd", "dn") and op.name in ("pto.tload", "pto.tstore"):
            _check_stride(module, op, view, tile)
