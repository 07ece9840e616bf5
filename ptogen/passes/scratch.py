"""Gives each instruction the scratch tile that its call needs and its op lacks. Memory planning then places it."""

from ptogen.dialects.pto.tiles import VALID_ROLES
from ptogen.ir.builder import Builder
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import INDEX, TileType
from ptogen.options import Options


def add_scratch_tiles(module: Module, options: Options) -> None:
    needs: dict[Operation, dict[str, TileType]] = {}
    for op in module.walk():
        if op.definition.scratch:
            wanted = op.definition.scratch(op, module.arch)
            if missing := {role: tile for role, tile in wanted.items() if role not in op.roles}:
                needs[op] = missing
    for block in {op.parent: None for op in needs}:
        assert block
        builder = Builder(Block())
        for op in block.ops:
            builder.location = op.location
            for role, tile in needs.get(op, {}).items():
                op.add(role, builder.value("pto.alloc_tile", tile, "scratch", **_valid_sizes(builder, op, tile)))
            builder.block.append(op)
        block.set_ops(builder.block.ops)


def _valid_sizes(builder: Builder, op: Operation, tile: TileType) -> dict[str, Value]:
    """A size that is known only at run time is that of the operand which the scratch is shaped like."""
    if None not in tile.valid:
        return {}
    model = next(
        value
        for value in op.operands
        if isinstance(value.type, TileType) and (value.type.shape, value.type.valid) == (tile.shape, tile.valid)
    )
    sizes = builder.op("pto.get_validshape", [INDEX, INDEX], source=model).results
    return {role: size for role, size, fixed in zip(VALID_ROLES, sizes, tile.valid, strict=True) if fixed is None}
