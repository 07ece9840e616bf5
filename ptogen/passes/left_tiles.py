"""Gives L0A tiles the box order of the target, whatever the text says, so that one file serves both generations."""

from dataclasses import replace
from functools import lru_cache

from ptogen.ir.nodes import Module
from ptogen.ir.types import BoxOrder, FunctionType, MultiTileType, ScalarType, TileType, Type
from ptogen.options import Options
from ptogen.target import Arch, Space


@lru_cache(maxsize=1024)
def _turned(tile: TileType, order: BoxOrder) -> TileType:
    return replace(tile, blayout=order)


def _oriented(type_: Type, order: BoxOrder) -> Type:
    if isinstance(type_, TileType):
        return _turned(type_, order) if type_.blayout != order and type_.space is Space.LEFT else type_
    if isinstance(type_, MultiTileType):
        return replace(type_, tile=_oriented(type_.tile, order))  # type: ignore[arg-type]
    if isinstance(type_, FunctionType):
        return FunctionType(*(tuple(_oriented(each, order) for each in side) for side in (type_.inputs, type_.results)))
    return type_


def orient_left_tiles(module: Module, options: Options) -> None:
    order: BoxOrder = "col_major" if module.arch is Arch.A5 else "row_major"
    for op in module.walk():
        for value in op.results:
            if not isinstance(value.type, ScalarType):
                value.type = _oriented(value.type, order)
        if op.regions:
            for value in (argument for block in op.blocks for argument in block.arguments):
                value.type = _oriented(value.type, order)
            if "function_type" in op.attrs:
                op.attrs["function_type"] = _oriented(op.attrs["function_type"], order)
