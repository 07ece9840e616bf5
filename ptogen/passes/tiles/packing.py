"""Settles how each tile of the cube unit is laid out.

The cube is given no strides: it takes a tile as packed to the product's own m, k and n. A tile that all its users
see with one valid shape is made compact, so that they all pack it. Any other keeps its declared layout, and a product
that cannot use that layout as it is goes box by box.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ptogen.analysis.aliases import WINDOWS, Aliases
from ptogen.analysis.disjoint_sets import DisjointSets
from ptogen.analysis.valid_shapes import ValidShapes
from ptogen.common.diagnostics import note
from ptogen.dialects.pto.tiles import VALID_ROLES, storage_type
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import MultiTileType, TileType
from ptogen.options import Options
from ptogen.passes.fold import fold_function
from ptogen.passes.tiles.products import AXES, PRODUCTS, minor_axis, split_product
from ptogen.symbolic.polynomials import Polynomial
from ptogen.target import Arch, Space

_SPACES = (Space.LEFT, Space.RIGHT, Space.ACC)
_TELLING = PRODUCTS | {"pto.set_validshape"}
_DECLARED, _PACKED = 0, 1  # as a tile's `compact`


class _Use(NamedTuple):
    op: Operation
    role: str
    tile: Value
    extent: Polynomial | None  # along the axis that sets the pitch, in whole boxes if it is a constant


def pack_cube_tiles(module: Module, options: Options) -> None:
    for function in module.functions:
        ops = function.find(_TELLING)
        resized = {op["source"].tile.space for op in ops if op.name not in PRODUCTS}
        tiles = {tile for op in ops if op.name in PRODUCTS for tile in op.operands}
        if any(tile.tile.space in resized or not _is_whole(tile) for tile in tiles):
            _Packer(function, module.arch).run()


def _is_whole(tile: Value) -> bool:
    """A quick test, which spares most kernels the analysis."""
    op, type_ = tile.op, tile.tile
    if op is None or op.name != "pto.alloc_tile":
        return type_.valid == storage_type(tile).shape
    sizes = zip(VALID_ROLES, type_.valid, type_.shape, strict=True)
    return all((op[role].constant if valid is None else valid) == size for role, valid, size in sizes)


class _Packer:
    def __init__(self, function: Operation, arch: Arch) -> None:
        self.function = function
        self.arch = arch
        self.ops = function.walk()
        self.aliases = Aliases(self.ops)
        self.shapes = ValidShapes(self.ops, self.aliases)

    def run(self) -> None:
        strided: dict[Operation, set[str]] = defaultdict(set)
        for tiles, uses in self._groups():
            products = [use for use in uses if use.op.name in PRODUCTS]
            if not 0 < len(products) < len(uses) or all(map(_is_dense, uses)):
                continue
            layout = self._choose(tiles, uses)
            for tile in tiles:
                _lay_out(tile, layout)
            for use in products if layout == _DECLARED else ():
                if not _is_dense(use):
                    strided[use.op].add(use.role)
        for op, roles in strided.items():
            split_product(op, roles, self.shapes)
        if strided:
            fold_function(self.function)

    def _groups(self) -> Iterator[tuple[list[Value], list[_Use]]]:
        """The values that stand for one tile, and the instructions that use them."""
        sets = DisjointSets()
        values = [
            value for op in self.ops for each in (op.results, *(b.arguments for b in op.blocks)) for value in each
        ]
        keys = {value: list(map(self._key, self.aliases.roots(value))) for value in values if _is_cube_tile(value)}
        for roots in keys.values():
            sets.union(*roots)
        tiles: dict[Hashable, list[Value]] = defaultdict(list)
        uses: dict[Hashable, list[_Use]] = defaultdict(list)
        for value, (key, *_) in keys.items():
            tiles[sets.find(key)].append(value)
        for op in self.ops:
            touched = [(role, value) for role, value, _ in op.definition.accesses(op)]
            for role, value in zip(op.roles, op.operands, strict=True) if op.name == "func.call" else touched:
                if value in keys and not (role == "lhs" and "gemv" in op.name):
                    uses[sets.find(keys[value][0])].append(_Use(op, role, value, self._extent(op, role, value)))
        return ((tiles[key], uses[key]) for key in uses)

    def _key(self, root: Value) -> Hashable:
        """Front ends allocate a pinned tile anew for each use."""
        op = root.op
        if op is None or op.name != "pto.alloc_tile" or "addr" not in op.roles:
            return root
        return root.tile.space, root.tile.shape, self.shapes.integers[op["addr"]], self.shapes.initial(root)

    def _extent(self, op: Operation, role: str, tile: Value) -> Polynomial | None:
        axis = minor_axis(tile.tile)
        holder, along = AXES[role][axis] if op.name in PRODUCTS else (role, axis)
        extent = self.shapes.at(op[holder] if op.name in PRODUCTS else tile, op)[along]
        box = tile.tile.box[axis]
        return extent.ceildiv(box) * box if extent and not extent.terms else extent

    def _choose(self, tiles: list[Value], uses: list[_Use]) -> int:
        others = [use for use in uses if use.op.name not in PRODUCTS and not _is_dense(use)]
        able = {_DECLARED, _PACKED}.intersection(*map(self._layouts, others))
        extents = {use.extent for use in uses}
        is_trusted = uses[0].tile.tile.compact == _PACKED and None in extents
        if _PACKED in able and not any(map(_is_offset, tiles)) and (is_trusted or (len(extents) == 1 and all(extents))):
            return _PACKED
        if _DECLARED in able:
            return _DECLARED
        if None in extents and not any(map(_is_offset, tiles)):
            return uses[0].tile.tile.compact
        packing = next(use for use in others if _DECLARED not in self._layouts(use))
        raise packing.op.error(
            f"this takes {packing.tile} as packed to its valid shape, which its other users do not",
            *(note(use.op.location, "it is also used here") for use in uses[:3] if use is not packing),
        )

    def _layouts(self, use: _Use) -> set[int]:
        """Those in which the instruction can move the tile."""
        op, tile = use.op, use.tile.tile
        partner = next(
            (each.type for each in op.operands if isinstance(each.type, TileType) and each is not use.tile), None
        )
        if tile.space is not Space.ACC:
            if op.name not in ("pto.tmov", "pto.textract") or partner is None:
                return {tile.compact}
            transposes = partner.layout == ("ZN" if tile.space is Space.LEFT else "NZ")
            always_packs = self.arch is Arch.A5 or tile.space is Space.RIGHT or op.name == "pto.tmov"
            return {_PACKED} if transposes and tile.element.bits <= 8 and always_packs else {_DECLARED, _PACKED}
        target = op["dst"].tile if "dst" in op.roles and isinstance(op["dst"].type, TileType) else None
        if target is None and not (op.name == "pto.tpush" and self.arch is Arch.A5):
            return {tile.compact} if op.name == "func.call" else {_DECLARED, _PACKED}
        if op.name.startswith("pto.textract"):
            return {_DECLARED, _PACKED} if target and target.space is Space.VEC else {_DECLARED}
        if target and target.layout == "NZ":
            return {_DECLARED}
        return {_PACKED} if op.name.startswith("pto.tinsert") or tile.valid_rows is None else {_DECLARED}


def _is_cube_tile(value: Value) -> bool:
    type_ = value.type.tile if isinstance(value.type, MultiTileType) else value.type
    return isinstance(type_, TileType) and type_.space in _SPACES and type_.slayout != "none_box"


def _is_dense(use: _Use) -> bool:
    """Whether the packed layout is the declared one."""
    tile, minor = use.tile.tile, minor_axis(use.tile.tile)
    major = tile.valid[1 - minor] or tile.shape[1 - minor]
    pitch = storage_type(use.tile).shape[minor]
    return major <= tile.box[1 - minor] or pitch <= tile.box[minor] or use.extent == pitch


def _is_offset(tile: Value) -> bool:
    """Whether it is a window that finds its place by the declared layout."""
    op = tile.op
    if op is None or op.name not in WINDOWS or op.name == "pto.multi_tile_get":
        return False
    return op.name != "pto.subview" or any(offset.constant != 0 for offset in op.many("offsets"))


def _lay_out(value: Value, compact: int) -> None:
    type_ = value.type
    if isinstance(type_, MultiTileType):
        value.type = replace(type_, tile=replace(type_.tile, compact=compact))
    elif value.tile.compact != compact:
        value.type = replace(value.tile, compact=compact)
