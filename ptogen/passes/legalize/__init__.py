"""Rewrites each instruction that the device's library would miscompute, or not build, into ones that it gets right."""

from functools import partial

from ptogen.ir.nodes import Module
from ptogen.options import Options
from ptogen.passes.legalize import instructions, moves, shapes, transfers
from ptogen.passes.legalize.rewriter import apply_rewrites
from ptogen.target import Arch


def legalize_instructions(module: Module, options: Options) -> None:
    """May add tiles and use other pipes, so it runs before memory planning and sync."""
    apply_rewrites(module, instructions.REWRITES[module.arch])
    apply_rewrites(module, instructions.REINTERPRETING[module.arch])


def legalize_shapes(module: Module, options: Options) -> None:
    """Touches the same bytes on the same pipe, so it runs last, and planning and sync see whole instructions."""
    apply_rewrites(module, dict.fromkeys(["pto.tload", "pto.tstore"], partial(transfers.narrow_view, module.arch)))
    apply_rewrites(module, shapes.REWRITES[module.arch])
    if module.arch is Arch.A3:
        apply_rewrites(module, dict.fromkeys(["pto.textract", "pto.tinsert"], moves.bytes_in_pairs))
    apply_rewrites(module, shapes.for_empty_tiles(module))
