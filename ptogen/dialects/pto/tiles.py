"""Making tiles, and other windows on the same bytes. None of these ops touches memory."""

from dataclasses import replace

from ptogen.dialects.constraints import type_rule
from ptogen.dialects.control import first_source
from ptogen.dialects.pto.views import ADDRESS, indices
from ptogen.ir.definition import (
    ANY,
    INDEX_KIND,
    MULTI_TILE,
    TILE,
    TILE_OR_VIEW,
    Advice,
    Attribute,
    OpDef,
    Operand,
    define,
)
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import INDEX, MultiTileType, TileType, Type, ViewType, spell_shape
from ptogen.parser.syntax import Format, gives
from ptogen.target import ALIGNMENT, MEMORY_BYTES, Arch, Space

VALID_ROLES = ("valid_row", "valid_col")
VALID_OPERANDS = [Operand(role, INDEX_KIND, optional=True) for role in VALID_ROLES]
_ALLOCATION = [Operand("addr", ADDRESS, optional=True), *VALID_OPERANDS]
_ALLOCATION_SYNTAX = Format("(? addr = %addr?)(? valid_row = %valid_row?)(? valid_col = %valid_col?){} : &result")
_CONVERSION_SYNTAX = Format(" %src{} : &src -> &result")


def slot_type(value: Value) -> TileType:
    """The type of a tile, or of one slot of a multi-slot tile."""
    type_ = value.type.tile if isinstance(value.type, MultiTileType) else value.type
    assert isinstance(type_, TileType)
    return type_


def slot_stride(tile: TileType) -> int:
    """Bytes from one slot of a multi-slot tile to the next."""
    alignment = ALIGNMENT[tile.space]
    return -(-tile.bytes // alignment) * alignment


def storage_type(value: Value) -> TileType:
    """A tile's type with the rows and columns that set its strides: a subview keeps those of its source."""
    op = value.op
    if op is not None and op.name == "pto.alloc_tile":
        return value.tile
    if op is not None and op.name == "pto.subview":
        source = storage_type(op["source"])
        return (
            value.tile if source.steps == value.tile.steps else replace(value.tile, rows=source.rows, cols=source.cols)
        )
    first = op["tile"] if op is not None and op.name == "pto.tassign" else first_source(value)
    return storage_type(first) if first else value.tile


def layout_fault(value: Value) -> str | None:
    """Why the library has no tile of this value's type. Any other type passes."""
    if not isinstance(value.type, TileType | MultiTileType):
        return None
    tile = slot_type(value)
    if tile.space is Space.GM:
        return "a tile lives on chip; global memory is reached through a tensor view"
    if any(valid is not None and valid > size for valid, size in zip(tile.valid, tile.shape, strict=True)):
        return f"the valid shape {spell_shape(tile.valid)} is larger than the tile's {spell_shape(tile.shape)}"
    if tile.slayout == "none_box":
        line, count = ("row", tile.cols) if tile.blayout == "row_major" else ("column", tile.rows)
        size = count * tile.element.bytes
        # The library counts each fp4 of a pair as a byte here.
        if size * max(tile.packing) % 32:
            return f"a {line} must be a multiple of 32 bytes, not {size}; pad it and use valid="
        return None
    height, width = tile.box
    free_rows = tile.space is Space.VEC or tile.fractal == 32 or tile.rows == 1
    if tile.cols % width or (tile.rows % height and not free_rows):
        return f"this {tile.layout} tile is made of whole {height}x{width} boxes, not {tile.rows}x{tile.cols}"
    return None


@type_rule
def _check_layout(op: Operation, arch: Arch) -> str | None:
    return layout_fault(op.result)


@type_rule
def _fits_a_memory(op: Operation, arch: Arch) -> str | None:
    """The planner weighs the tiles that are used; this also catches one that is not."""
    tile = slot_type(op.result)
    if tile.bytes <= max(MEMORY_BYTES[arch].values()):
        return None
    return f"the tile has {tile.bytes} bytes, but {tile.space.memory} has only {MEMORY_BYTES[arch][tile.space]}"


@type_rule
def _advise_layout(op: Operation, arch: Arch) -> str | None:
    """ptoas checks the layout only where a tile is allocated."""
    fault = _check_layout(op, arch)
    return Advice(fault) if fault else None


@type_rule
def _check_valid_operands(op: Operation, arch: Arch) -> str | None:
    tile = slot_type(op.result)
    for role, valid in zip(VALID_ROLES, tile.valid, strict=True):
        if (valid is None) != (role in op.roles):
            return f"{role} must be given exactly when the type's valid size is '?'"
    return None


def _valid_fits(op: Operation, tile: TileType) -> str | None:
    for role, size in ("valid_row", tile.rows), ("valid_col", tile.cols):
        number = op[role].constant if role in op.roles else None
        if number is not None and not 0 <= number <= size:
            return f"{role} must be from 0 to {size}, not {number}"
    return None


def _check_valid_range(op: Operation, arch: Arch) -> str | None:
    return _valid_fits(op, slot_type(op.result))


def _check_address(op: Operation, arch: Arch) -> str | None:
    address = op["addr"].constant if "addr" in op.roles else None
    if address is None or isinstance(op.result.type, ViewType):
        return None
    space = slot_type(op.result).space
    if address < 0 or address % 32:
        return f"an address in {space.memory} must be a multiple of 32 bytes and not negative, but this is {address}"
    if address % ALIGNMENT.get(space, 32):
        return Advice(
            f"the hardware wants {space.memory} addresses to be multiples of {ALIGNMENT[space]}, not {address}"
        )
    return None


@type_rule
def _check_slots(op: Operation, arch: Arch) -> str | None:
    padded = slot_type(op.result).compact == 2
    return "slots cannot have compact=2 (row plus one); use separate tiles" if padded else None


def _check_slot(op: Operation, arch: Arch) -> str | None:
    ring, slot = op["source"].type, op["slot"].constant
    assert isinstance(ring, MultiTileType)
    if op.result.type != ring.tile:
        return f"the result must be the slot's type, {ring.tile}"
    return None if slot is None or 0 <= slot < ring.count else f"the slots are 0 to {ring.count - 1}, not {slot}"


def _subview_valid(op: Operation) -> list[int | None]:
    return [
        op[role].constant if role in op.roles else size
        for role, size in zip(VALID_ROLES, op.attrs["sizes"], strict=True)
    ]


def _has_sizes(op: Operation) -> bool:
    sizes = op.attrs["sizes"]
    return isinstance(sizes, list) and len(sizes) == 2 and all(isinstance(size, int) and size > 0 for size in sizes)


def _subview_type(op: Operation) -> list[Type]:
    if not (_has_sizes(op) and TILE.accepts(op["source"].type)):
        raise op.error("needs a tile and two positive sizes")
    (rows, cols), (valid_rows, valid_cols) = op.attrs["sizes"], _subview_valid(op)
    return [replace(op["source"].tile, rows=rows, cols=cols, valid_rows=valid_rows, valid_cols=valid_cols)]


def _check_subview(op: Operation, arch: Arch) -> str | None:
    source, result, offsets = op["source"].tile, op.result.tile, op.many("offsets")
    if len(offsets) != 2 or not _has_sizes(op) or ("valid_row" in op.roles) != ("valid_col" in op.roles):
        return "needs two offsets, two positive sizes, and both valid sizes or neither"
    sizes = tuple(op.attrs["sizes"])
    if result != replace(
        source, rows=sizes[0], cols=sizes[1], valid_rows=result.valid_rows, valid_cols=result.valid_cols
    ):
        return f"the result must be {spell_shape(sizes)}, with the source's memory, element type and layout"
    for axis, wanted in enumerate(_subview_valid(op)):
        name, offset, box = ("row", "column")[axis], offsets[axis].constant, source.box[axis]
        valid = result.valid[axis]
        if "valid_row" not in op.roles:
            if valid is None or valid > sizes[axis]:
                return f"without valid [...], the result type must give from 0 to {sizes[axis]} valid {name}s"
        elif wanted is not None and valid not in (wanted, None):
            return f"the result type has {valid} valid {name}s, but the op gives {wanted}"
        if (offset or 0) < 0:
            return f"the {name} offset must not be negative"
        if (offset or 0) % box or sizes[axis] % box:
            return f"{name} offset and size must be multiples of {box}, the box of this {source.layout} tile"
    return _valid_fits(op, result) or _advise_reach(op)


def _advise_reach(op: Operation) -> str | None:
    source = op["source"].tile
    for name, offset, size, limit in zip(
        ("row", "column"), op.many("offsets"), op.result.tile.valid, source.shape, strict=True
    ):
        if (end := (offset.constant or 0) + (size or 0)) > limit:
            return Advice(f"the valid {name}s must lie inside the source's {limit}, but they reach to {end}")
    return None


def _check_valid_shape(op: Operation, arch: Arch) -> str | None:
    tile = op["source"].tile
    if tile.valid != (None, None):
        return f"the tile's valid shape is fixed at {spell_shape(tile.valid)}; declare it with valid=?x?"
    return _valid_fits(op, tile)


@type_rule
def _check_reshape(op: Operation, arch: Arch) -> str | None:
    source, result = op["src"].tile, op.result.tile
    if source.space is not result.space:
        return f"the result must stay in {source.space}"
    if source.bytes != result.bytes:
        return f"the source has {source.bytes} bytes and the result {result.bytes}; they must be equal"
    if (source.slayout == "none_box") != (result.slayout == "none_box"):
        return "a tile of boxes cannot be read as a plain one, nor the reverse"
    return None


@type_rule
def _check_bitcast(op: Operation, arch: Arch) -> str | None:
    source, result = op["src"].tile, op.result.tile
    if replace(source, element=result.element) != result:
        return "only the element type may change; pto.treshape changes shape and layout"
    return None if result.bytes <= source.bytes else f"{result.element} takes more bytes than the source has"


@type_rule
def _check_assign(op: Operation, arch: Arch) -> str | None:
    return None if op.result.type == op["tile"].type else f"the result must be {op['tile'].type} too"


for _definition in (
    OpDef(
        "pto.alloc_tile",
        "A tile, at the given address or at a planned one.",
        _ALLOCATION,
        results=[TILE],
        syntax=_ALLOCATION_SYNTAX,
        pure=True,
        rules=[_check_layout, _fits_a_memory, _check_valid_operands, _check_valid_range, _check_address],
    ),
    OpDef(
        "pto.alloc_multi_tile",
        "Several slots of one tile type, one after the other.",
        _ALLOCATION,
        results=[MULTI_TILE],
        syntax=_ALLOCATION_SYNTAX,
        pure=True,
        rules=[_check_layout, _check_slots, _check_valid_operands, _check_valid_range, _check_address],
    ),
    OpDef(
        "pto.multi_tile_get",
        "One slot of a multi-slot tile.",
        [Operand("source", MULTI_TILE), Operand("slot", INDEX_KIND)],
        results=[TILE],
        syntax=Format(" %source[%slot]{} : &source -> &result"),
        pure=True,
        rules=[_check_slot],
    ),
    OpDef(
        "pto.declare_tile",
        "A tile that `pto.tassign` or a pop will give its address.",
        results=[TILE_OR_VIEW],
        syntax=Format("{} -> &result"),
        pure=True,
        rules=[_advise_layout],
    ),
    OpDef(
        "pto.tassign",
        "Points a tile at an address. The result is the same tile.",
        [Operand("tile", TILE_OR_VIEW), Operand("addr", ADDRESS)],
        results=[TILE_OR_VIEW],
        syntax=Format(" %tile, %addr{} : &tile -> &result"),
        rules=[_check_assign, _check_address],
    ),
    OpDef(
        "pto.subview",
        "A box inside a tile, which keeps the tile's strides.",
        [Operand("source", TILE), indices("offsets"), *VALID_OPERANDS],
        results=[TILE],
        attributes=[Attribute("sizes", list, required=True)],
        syntax=Format(
            " %source[%offsets] sizes $sizes(? valid [%valid_row, %valid_col]?){} : &source(? -> &result?)",
            _subview_type,
        ),
        pure=True,
        rules=[_check_subview],
    ),
    OpDef(
        "pto.treshape",
        "The same bytes as a tile of another shape, layout or element type.",
        [Operand("src", TILE)],
        results=[TILE],
        syntax=_CONVERSION_SYNTAX,
        pure=True,
        rules=[_check_reshape, _advise_layout],
    ),
    OpDef(
        "pto.bitcast",
        "The same bytes as a tile of another element type.",
        [Operand("src", TILE)],
        results=[TILE],
        syntax=_CONVERSION_SYNTAX,
        pure=True,
        rules=[_check_bitcast],
    ),
    OpDef(
        "pto.set_validshape",
        "Changes a tile's valid shape for the instructions that follow.",
        [Operand("source", TILE), *(Operand(role, INDEX_KIND) for role in VALID_ROLES)],
        syntax=Format(" %source, %valid_row, %valid_col{} : &source"),
        rules=[_check_valid_shape],
    ),
    OpDef(
        "pto.get_validshape",
        "A tile's valid rows and columns.",
        [Operand("source", TILE)],
        results=[INDEX_KIND] * 2,
        syntax=Format(" %source{} : &source", gives(INDEX, INDEX)),
        pure=True,
    ),
    *(
        OpDef(
            f"pto.tile_valid_{axis}",
            f"A tile's valid {word}.",
            [Operand("src", TILE)],
            results=[INDEX_KIND],
            syntax=_CONVERSION_SYNTAX,
            pure=True,
        )
        for axis, word in (("rows", "rows"), ("cols", "columns"))
    ),
    OpDef(
        "pto.tile_buf_addr",
        "A pointer to a tile's first element.",
        [Operand("src", TILE)],
        results=[ANY],
        syntax=_CONVERSION_SYNTAX,
        pure=True,
    ),
):
    define(_definition)
