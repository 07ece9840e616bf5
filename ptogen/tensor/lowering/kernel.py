"""Writes one kernel as a PTO function. Each core gets the ops that are its own, and the scalars that they need."""

import itertools
from collections.abc import Callable

from ptogen.ir.attributes import UNIT, Attributes
from ptogen.ir.builder import Builder
from ptogen.ir.dataflow import has_effect, remove_dead
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import I1, I8, I64, PointerType
from ptogen.options import Options
from ptogen.target import Arch, Core
from ptogen.tensor.block import builder as block_builder
from ptogen.tensor.block.kernel import Kernel, kernels_of
from ptogen.tensor.block.machine_ops import Channel, ChannelOp, Receive, Route, Send
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import slot_elements
from ptogen.tensor.lowering.channels import CubeEnds, Ring, VectorEnds, allocate_slots
from ptogen.tensor.lowering.core import Parameters
from ptogen.tensor.lowering.cube import CubeLowering
from ptogen.tensor.lowering.vector import VectorLowering
from ptogen.tensor.lowering.writer import PtoWriter
from ptogen.tensor.transforms.pipeline_cores import SHARED_IDS

LOWERED = "ptogen.lowered"  # marks a PTO module that the tensor level wrote


def lower_to_pto(program: Module, options: Options) -> None:
    program.body.set_ops(list(map(lower_kernel, kernels_of(program))))
    program.attrs[LOWERED] = UNIT


def lower_kernel(kernel: Kernel) -> Operation:
    """The kernel gains the workspaces of its channels."""
    blocks = (value for op in kernel.body.walk() for value in op.results if value.shape)
    cores = {Core.CUBE if value.on_cube else Core.VECTOR for value in blocks} or {Core.VECTOR}
    carried = _channel_blocks(kernel.body.find(ChannelOp))
    crossing = [channel for channel in carried if channel.route is not Route.WITHIN_VECTOR]
    workspaces = {
        channel: kernel.add_workspace(carried[channel].dtype, channel.depth * slot_elements(carried[channel]))
        for channel in (crossing if kernel.arch is Arch.A3 else ())
    }
    needs_ffts = bool(workspaces)
    function = _declare(kernel, cores, needs_ffts)
    w = PtoWriter(function, kernel.arch)
    parameters: Parameters = dict(zip(kernel.parameters, function.body.arguments, strict=False))
    if needs_ffts:
        w.op("pto.set_ffts", ffts=function.body.arguments[-1])
    own_ids = itertools.count(len(SHARED_IDS))
    rings = {}
    for channel, like in carried.items():
        flag = -1 if channel not in crossing else next(own_ids) if channel.depth > 1 else SHARED_IDS[channel.route]
        storage = (
            parameters[workspaces[channel].parameter] if channel in workspaces else allocate_slots(w, channel, like)
        )
        rings[channel] = Ring(channel, like, flag, storage)
    for core in (core for core in Core if core in cores):
        target = function.body
        if len(cores) > 1:
            w.op(f"pto.section.{core}").add_region([target := Block()])
        with w.inside(target):
            (_lower_cube if core is Core.CUBE else _lower_vector)(w, kernel, parameters, rings, len(cores) > 1)
        w.location = kernel.location
    w.op("func.return")
    return function


def _is_the_cubes(op: Operation) -> bool:
    return any(value.on_cube for value in (*op.operands, *op.results))


def _channel_blocks(ends: list[ChannelOp]) -> dict[Channel, Value]:
    """Each channel's block; of a split one, the whole that the cube has."""
    blocks: dict[Channel, Value] = {}
    for op in ends:
        if _is_the_cubes(op) or op.channel.route is Route.WITHIN_VECTOR:
            blocks[op.channel] = (op.operands or op.results)[0]
    return blocks


def _declare(kernel: Kernel, cores: set[Core], needs_ffts: bool) -> Operation:
    parameters = [
        (each.name, PointerType(I8) if each.type == PointerType(I1) else each.type) for each in kernel.parameters
    ]
    parameters += [("ffts", PointerType(I64))] if needs_ffts else []
    attributes: Attributes = {"pto.entry": UNIT, "pto.kernel_kind": str(*cores) if len(cores) == 1 else None}
    attributes["pto.may_alias"] = kernel.may_alias or None
    return Builder(Block(), kernel.location).function(kernel.sym_name, parameters, attributes)


def _part(kernel: Kernel, is_needed: Callable[[Operation], bool], flags_only: bool = False) -> Block:
    body = Rewriter(block_builder.Builder(kernel)).rebuilt()
    for op in body.walk() if flags_only else ():
        if isinstance(op, Send | Receive) and is_needed(op):
            op.connected([], [])
    remove_dead(body, is_needed)
    return body


def _lower_cube(
    w: PtoWriter, kernel: Kernel, parameters: Parameters, rings: dict[Channel, Ring], is_mixed: bool
) -> None:
    ends = CubeEnds(w, rings, 2 if kernel.both_vector_cores else 1)
    body = _part(kernel, lambda op: has_effect(op) and _is_the_cubes(op)) if is_mixed else kernel.body
    with ends.opened():
        CubeLowering(w, parameters, ends).lower_region(body)


def _lower_vector(
    w: PtoWriter, kernel: Kernel, parameters: Parameters, rings: dict[Channel, Ring], is_mixed: bool
) -> None:
    def is_own(op: Operation) -> bool:
        return has_effect(op) and not _is_the_cubes(op)

    def is_crossing(op: Operation) -> bool:
        return is_own(op) and isinstance(op, ChannelOp) and op.channel.route is not Route.WITHIN_VECTOR

    ends = VectorEnds(w, rings)
    with ends.opened():
        for has_work in w.cases(not is_mixed or kernel.both_vector_cores or w.test("eq", ends.own_number(), 0)):
            body = _part(kernel, is_own if has_work else is_crossing, not has_work) if is_mixed else kernel.body
            VectorLowering(w, parameters, body, ends, kernel.written()).lower_region(body)
