"""A matrix product box by box, for operands whose pitch the cube unit cannot be told."""

from __future__ import annotations

from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import replace

from ptogen.analysis.valid_shapes import ValidShapes
from ptogen.dialects.pto.sync import inserted_barrier
from ptogen.dialects.pto.tiles import storage_type
from ptogen.ir.definition import DEFINITIONS
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import TileType
from ptogen.passes.index_builder import Index, IndexBuilder
from ptogen.target import Pipe

PRODUCTS = frozenset(name for name in DEFINITIONS if name.startswith(("pto.tmatmul", "pto.tgemv")))
_SPLITTABLE = ("pto.tmatmul", "pto.tmatmul.acc", "pto.tmatmul.bias")
_M, _K, _N = ("lhs", 0), ("lhs", 1), ("rhs", 1)  # the operand and the axis that the cube takes each size from
AXES = {"lhs": (_M, _K), "rhs": (_K, _N), "dst": (_M, _N), "acc_in": (_M, _N)}
_Axis = tuple[str, int]
_Box = dict[_Axis, tuple[Index, int, Index]]  # along each axis: the offset, the size and the valid size


def minor_axis(tile: TileType) -> int:
    """That along which boxes follow one another. Its size is the pitch."""
    return int(tile.blayout == "row_major")


def split_product(op: Operation, strided: Set[str], shapes: ValidShapes) -> None:
    """The operands of the roles `strided` have their declared layout. Where that is packed too, the op stays whole."""
    b = IndexBuilder(op)
    valid = {role: b.valid_shape(op[role], shapes.numbers(op[role], op)) for role in ("lhs", "rhs")}
    sizes = {(role, axis): valid[role][axis] for role, axis in (_M, _K, _N)}
    is_packed = b.all(*(_is_packed(b, op[role], [sizes[axis] for axis in AXES[role]]) for role in sorted(strided)))
    if op.name not in _SPLITTABLE or op.attr("accPhase") != "unspecified":
        tile = op[min(strided)]
        b.require(is_packed, f"the cube takes no strides, so {tile} must be packed to its valid shape, and is not")
        b.insert()
        return
    if isinstance(is_packed, Value):
        branch = b.branch(is_packed, with_else=True)
        with b.inside(branch.body):
            b.block.append(op.clone({}))
            b.op("scf.yield")
        with b.inside(branch.regions[1][0]):
            _by_boxes(b, op, sizes)
            b.op("scf.yield")
    elif is_packed:
        return
    else:
        _by_boxes(b, op, sizes)
    b.insert(replace=True)


def _is_packed(b: IndexBuilder, tile: Value, sizes: list[Index]) -> Index:
    minor, box = minor_axis(tile.tile), tile.tile.box
    fills_pitch = b.test("sgt", sizes[minor], storage_type(tile).shape[minor] - box[minor])
    return b.any(fills_pitch, b.test("sle", sizes[1 - minor], box[1 - minor]))


def _by_boxes(b: IndexBuilder, op: Operation, sizes: dict[_Axis, Index]) -> None:
    left = op["lhs"].tile
    depth = left.box[1]
    height = left.rows if left.layout == "NZ" else left.box[0]  # a column of NZ boxes is one run
    steps = {_M: height, _K: depth, _N: op["dst"].tile.box[1]}

    def layer(name: str, box: _Box) -> None:
        with _along(b, _M, 0, sizes, steps, box) as rows, _along(b, _N, 0, sizes, steps, rows) as each:
            parts = {
                role: _part(b, op[role], [each[axis] for axis in AXES[role]], role, sizes)
                for role in AXES
                if role != "acc_in"
            }
            if name.endswith("bias"):
                bias = op["bias"]
                type_ = replace(bias.tile, cols=steps[_N], valid_rows=1, valid_cols=None)
                parts["bias"] = b.subview(bias, type_, (0, each[_N][0]), (1, each[_N][2]))
            b.op(name, acc_in=parts["dst"] if name.endswith("acc") else None, **parts)

    layer(op.name, {_K: (0, depth, b.index("minsi", sizes[_K], depth))})
    with _along(b, _K, depth, sizes, steps, {}) as box:
        b.block.append(inserted_barrier(op, Pipe.M))
        layer("pto.tmatmul.acc", box)


@contextmanager
def _along(
    b: IndexBuilder, axis: _Axis, start: int, sizes: dict[_Axis, Index], steps: dict[_Axis, int], outer: _Box
) -> Iterator[_Box]:
    size, step = sizes[axis], steps[axis]
    if isinstance(size, int) and not start and size <= step:
        yield outer | {axis: (0, step, size)}
        return
    loop = b.loop(b.constant(start), b.as_value(size), b.constant(step), name="mkn"[[_M, _K, _N].index(axis)])
    with b.inside(loop.body):
        at = loop.body.arguments[0]
        is_even = isinstance(size, int) and size % step == 0
        yield outer | {axis: (at, step, step if is_even else b.index("minsi", b.index("subi", size, at), step))}
        b.op("scf.yield")


def _part(
    b: IndexBuilder, tile: Value, box: list[tuple[Index, int, Index]], role: str, sizes: dict[_Axis, Index]
) -> Value:
    type_, minor = tile.tile, minor_axis(tile.tile)
    offsets = [offset for offset, _, _ in box]
    if type_.compact == 1:  # its pitch is its valid size, so the whole distance is put on the minor axis
        pitch = b.round_up(sizes[AXES[role][minor]], type_.box[minor])
        lines = b.index("divsi", offsets[1 - minor], type_.box[1 - minor])
        offsets[minor], offsets[1 - minor] = b.index("addi", offsets[minor], b.index("muli", lines, pitch)), 0
    part = replace(type_, rows=box[0][1], cols=box[1][1], valid_rows=None, valid_cols=None)
    return b.subview(tile, part, offsets, [valid for _, _, valid in box])
