"""Fits loads and stores to the runs that A2/A3's transfer instructions can describe."""

from collections.abc import Sequence
from functools import partial

from ptogen.dialects.pto.instructions.declaration import extent
from ptogen.dialects.pto.op_table import MAX_BURSTS, MAX_GAP
from ptogen.dialects.pto.tiles import VALID_ROLES, storage_type
from ptogen.dialects.pto.views import layout_of
from ptogen.ir.nodes import Operation
from ptogen.ir.types import ViewType
from ptogen.passes.legalize.rewriter import Rewriter, Steps
from ptogen.passes.transfer_limits import static_shape, static_strides
from ptogen.target import BLOCK_BYTES, Arch, Space


def _roles(op: Operation) -> tuple[str, str]:
    """Of the tile, and of the view."""
    return ("dst", "src") if op.name == "pto.tload" else ("src", "dst")


def narrow_view(arch: Arch, op: Operation) -> Steps | None:
    """The widths must be equal: A2/A3 takes the gap between runs from the view, and a store from acc their ratio."""
    tile_role, view_role = _roles(op)
    tile, view = op[tile_role], op[view_role]
    if tile.tile.space is Space.ACC:
        is_affected = layout_of(view) == "nd"
    else:
        is_affected = arch is Arch.A3 and tile.tile.space is Space.VEC and tile.tile.slayout == "none_box"
    if not is_affected or len(shape := static_shape(view)) < 2:
        return None
    axis = int(tile.tile.layout != "DN")
    width, valid = shape[axis - 2], tile.tile.valid[axis]
    if valid is None and tile.op and (given := tile.op.optional(VALID_ROLES[axis])):
        valid = given.constant
    elif valid is None:
        return None
    if (
        width is None
        or (shape[-1 - axis] == 1 and tile.tile.space is Space.VEC)
        or (valid is not None and valid >= width)
    ):
        return None

    def steps(rewriter: Rewriter) -> None:
        length = rewriter.index(rewriter.least(rewriter.valid_shape(tile)[axis], width))
        rewriter.keep(**{view_role: rewriter.part_of_view(view, len(shape) - 2 + axis, rewriter.constant(0), length)})

    return steps


def _in_bands(roles: Sequence[str], axis: int, view_axis: int, step: int, unit: int, rewriter: Rewriter) -> None:
    """`unit` is how many of the tile's rows or columns one index of the view's axis stands for."""
    tile, view = (rewriter.subject[role] for role in roles)
    with rewriter.bands(rewriter.valid_shape(tile)[axis], step) as start:
        band, count = rewriter.band_of(tile, axis, start, step)
        if unit > 1:
            start, count = rewriter.binary("arith.divui", start, rewriter.constant(unit)), rewriter.constant(1)
        rewriter.keep(**{roles[0]: band, roles[1]: rewriter.part_of_view(view, view_axis, start, count)})


def split(op: Operation) -> Steps | None:
    """A2/A3 counts the runs of a transfer in 12 bits, and keeps 16 bits of their distance on the way to or from L1."""
    roles = _roles(op)
    tile, view = storage_type(op[roles[0]]), op[roles[1]]
    assert isinstance(view.type, ViewType)
    rank, axis = len(view.type.shape), int(tile.layout in ("DN", "ZN"))
    if tile.space is Space.VEC and tile.layout != "NZ" and tile.shape[axis] > MAX_BURSTS:
        step = MAX_BURSTS
    elif tile.space is Space.MAT and tile.layout in ("ND", "DN", "NZ", "ZN") and rank > 1:
        strides, shape = static_strides(view), static_shape(view)
        if tile.layout == "NZ" and rank >= 4 and shape[-2:] == (16, tile.box[1]) and shape[-4] != 1:
            gap = (strides[-4] or 0) // tile.box[1] - (tile.valid_rows or 0)
            is_single = rank == 4 or shape[0] == 1
            width = tile.box[1]
            return partial(_in_bands, roles, 1, rank - 4, width, width) if gap > MAX_GAP and is_single else None
        unit = BLOCK_BYTES // tile.element.bytes if tile.slayout == "none_box" else 1
        if (strides[axis - 2] or 0) // unit <= MAX_GAP or extent(tile)[axis] == 1:
            return None
        step = 1
    else:
        return None
    is_matrix = rank > 1 and all(size == 1 for size in static_shape(view)[:-2])
    return partial(_in_bands, roles, axis, rank - 2 + axis, step, 1) if is_matrix else None
