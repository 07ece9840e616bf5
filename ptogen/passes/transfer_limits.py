"""The pairs of a view and a tile that ptoas lets through and the device's library refuses."""

from math import prod

from ptogen.dialects.pto.instructions.declaration import extent
from ptogen.dialects.pto.op_table import MAX_BURSTS
from ptogen.dialects.pto.views import layout_of
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import Shape, TileType, ViewType, spell_shape
from ptogen.target import BLOCK_BYTES, Arch, Space

_PLAIN = ("nd", "dn", "nz")


def transfer_fault(op: Operation, view: Value, layout: str | None, tile: TileType, arch: Arch) -> str | None:
    if layout not in _PLAIN or "E8M0" in tile.element.name:  # scales have rules of their own
        return None
    allowed = _layouts_for(op, tile, arch)
    if layout not in allowed:
        remedy = f"it needs layout {' or '.join(allowed)}" if allowed[0] in _PLAIN else "no view can"
        return f"a view of layout {layout} cannot go with this {tile.layout} tile ({remedy})"
    if op.name == "pto.tload":
        return _load_fault(view, layout, tile, arch)
    return _box_fault(view, of_accumulator=True) if layout == "nz" and tile.space is Space.ACC else None


def _layouts_for(op: Operation, tile: TileType, arch: Arch) -> tuple[str, ...]:
    if op.name == "pto.tstore" and tile.space is Space.ACC:
        return "nd", "nz"
    if tile.space not in (Space.VEC, Space.MAT) or (op.name == "pto.tstore" and 1 in tile.shape):
        return _PLAIN
    if op.name != "pto.tstore" and tile.space is Space.MAT and tile.layout in ("NZ", "ZN"):
        return ("dn",) if tile.layout == "ZN" else ("nd", "nz", "dn") if arch is Arch.A5 else ("nd", "nz")
    return (tile.layout.lower(),)


def static_shape(view: Value) -> Shape:
    """The sizes that the view's C++ type holds."""
    assert isinstance(view.type, ViewType)
    op, shape = view.op, view.type.shape
    if op is None or op.name not in ("pto.make_tensor_view", "pto.partition_view"):
        return shape
    given = tuple([size.constant for size in op.many("sizes") or op.many("shape")])
    if op.name == "pto.make_tensor_view" or len(given) != len(shape):
        return given
    return tuple([fixed or size for fixed, size in zip(shape, given, strict=True)])


def root_of(view: Value) -> Value:
    while view.op is not None and view.op.name == "pto.partition_view":
        view = view.op["source"]
    return view


def static_strides(view: Value) -> Shape:
    assert isinstance(view.type, ViewType)
    maker = root_of(view).op
    if maker is None or maker.name != "pto.make_tensor_view":
        return (None,) * len(view.type.shape)
    return tuple([stride.constant for stride in maker.many("strides")])


def stride_within_run(view: Value, tile: TileType) -> int | None:
    """The view's stride along the elements that a transfer takes to be neighbours, if known and of use."""
    strides, shape = static_strides(view), static_shape(view)
    axis = -2 if tile.layout in ("DN", "ZN") or (tile.layout == "NZ" and layout_of(view) == "dn") else -1
    return (
        strides[axis]
        if min(len(strides), len(shape)) >= -axis and shape[axis] != 1 and extent(tile)[axis] > 1
        else None
    )


def _box_fault(view: Value, *, of_accumulator: bool = False) -> str | None:
    assert isinstance(view.type, ViewType)
    size, (*_, rows, cols) = view.type.element.bytes, (1, *static_shape(view))
    fits = cols == BLOCK_BYTES // size or (of_accumulator and size == 4 and cols == 16)
    return None if fits and rows == 16 else "a view of layout nz must end in 16 rows of 32 bytes"


def _load_fault(view: Value, layout: str, tile: TileType, arch: Arch) -> str | None:
    if tile.slayout != "none_box":
        return _boxed_load_fault(view, layout, tile, arch)
    if tile.space is not Space.VEC or layout != "nd":
        return None
    if arch is Arch.A3:
        is_matrix = len(static_shape(view)) > 1 and all(size == 1 for size in static_shape(view)[:-2])
        return (
            None if tile.rows <= MAX_BURSTS or is_matrix else f"A2/A3 loads at most {MAX_BURSTS} rows from such a view"
        )
    if tile.valid == (None, None):
        return None
    *outer, cols = shape = static_shape(view)
    rows = prod(size or 0 for size in outer)
    if any(valid and size and valid != size for valid, size in zip(tile.valid, (rows, cols), strict=True)):
        return f"on A5 the view, {spell_shape(shape)}, must have the tile's valid shape, {spell_shape(tile.valid)}"
    return None


def _boxed_load_fault(view: Value, layout: str, tile: TileType, arch: Arch) -> str | None:
    if (arch is Arch.A3 or layout != "nz") and (tile.fractal != 512 or tile.element.bytes == 8):
        return "the tile must have fractal=512, and elements of at most 4 bytes"
    if layout == "nz":
        return _box_fault(view)
    if (arch is Arch.A3 or tile.layout == "NZ") and any(size != 1 for size in static_shape(view)[:-2]):
        return "a view that is loaded into boxes must have size 1 in all but its last two dimensions"
    return None
