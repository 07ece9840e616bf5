"""Pipes whose pushes convert or quantise: checks both ends, and repeats the scales before each push."""

from ptogen.common.diagnostics import error, note
from ptogen.dialects.pto.instructions.fixpipe import QUANTISATIONS, Epilogue, epilogue_of
from ptogen.dialects.pto.instructions.pipes import init_of
from ptogen.dialects.pto.instructions.rules import dtype, listed
from ptogen.ir.nodes import Block, Operation
from ptogen.ir.types import TileType
from ptogen.passes.pipes.pairing import Channel
from ptogen.target import Space

_SCALE_OPS = "pto.set_quant_scalar", "pto.set_quant_vector"


def _steps(channel: Channel, name: str) -> list[Operation]:
    return [step for end in channel for step in end.steps if step.name == name]


def check_epilogue(channel: Channel) -> None:
    init = channel[0].init
    epilogue = epilogue_of(init)
    if epilogue is None:
        return
    pops = _steps(channel, "pto.tpop")
    if not pops:
        raise error(init.location, "a pipe with acc_push_epilogue needs a pop, whose tile tells what the push makes")
    for step in [*pops, *_steps(channel, "pto.tpush")]:
        if message := _fault(step, epilogue, pops[0]):
            raise error(step.location, message, note(init_of(step).location, "acc_push_epilogue is given here"))


def _fault(step: Operation, epilogue: Epilogue, first_pop: Operation) -> str | None:
    tile, mode = step["tile"].type, QUANTISATIONS[epilogue.quant]
    if not isinstance(tile, TileType):
        return "the entries of this pipe must be tiles"
    if step.name == "pto.tpush":
        sources = [str(dtype(first_pop["tile"].type))] if epilogue.quant == "no_convert" else mode.source.split()
        fits = tile.space is Space.ACC and str(dtype(tile)) in sources
        return (
            None if fits else f"with quant = {epilogue.quant} the push takes {listed(sources, 'or')} in acc, not {tile}"
        )
    layout = epilogue.layout.removeprefix("nz2").upper()
    if tile != first_pop["tile"].type:
        return f"all pops of this pipe must have one type, but the first has {first_pop['tile'].type}"
    if tile.element.name not in mode.target.split():
        return f"quant = {epilogue.quant} gives {listed(mode.target.split(), 'or')}, not {tile.element}"
    if tile.space is not Space.VEC or tile.layout != layout:
        return f"layout = {epilogue.layout} gives an {layout} tile in vec, not {tile}"
    if tile.bytes > init_of(step).attr("slot_size"):
        return f"the tile has {tile.bytes} bytes, more than slot_size"
    return None


def repeat_scales(function: Operation, channels: list[Channel]) -> None:
    """The fixpipe has one scale register, which all pipes share, so each push sets its own again."""
    own = {end.init: channel for channel in channels for end in channel if end.function is function}
    blocks = {op.parent: None for op in function.find({*_SCALE_OPS, "pto.tpush"})}
    for block in blocks:
        assert block
        _repeat_in(block, own)


def _repeat_in(block: Block, channels: dict[Operation, Channel]) -> None:
    scales: dict[int, Operation] = {}
    ops = []
    for op in block.ops:
        if op.name in _SCALE_OPS:
            epilogues = [epilogue_of(init) for init in channels if init.attr("id") == op.attr("id")]
            if not any(epilogue and epilogue.scale_op == op.name for epilogue in epilogues):
                kind = op.name.rpartition("_")[2]
                raise op.error(f"this function has no pipe with id = {op.attr('id')} whose quant takes a {kind} scale")
            scales[op.attr("id")] = op
            continue
        epilogue = epilogue_of(init_of(op)) if op.name == "pto.tpush" else None
        if epilogue and epilogue.scale_op:
            id_ = init_of(op).attr("id")
            if id_ not in scales:
                raise error(op.location, f"quant = {epilogue.quant} needs a {epilogue.scale_op} earlier in this block")
            ops.append(scales[id_].clone({}))
            if epilogue.scale_op == "pto.set_quant_scalar":
                ops[-1].attrs["target"] = _steps(channels[init_of(op)], "pto.tpop")[0]["tile"].tile.element
        ops.append(op)
    block.set_ops(ops)
