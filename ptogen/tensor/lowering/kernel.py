"""Writes one kernel as a PTO function. Each core gets the ops that are its own, and the scalars that they need."""

import itertools
from collections.abc import Callable

from ptogen.ir.attributes import UNIT
from ptogen.ir.builder import Builder
from ptogen.ir.nodes import Block, Operation
from ptogen.ir.types import I8, I64, PointerType, Type
from ptogen.target import Arch, Core
from ptogen.tensor.block import builder as block_builder
from ptogen.tensor.block.dataflow import remove_dead
from ptogen.tensor.block.machine_ops import Channel, ChannelOp, Receive, Route, Send
from ptogen.tensor.block.ops import Op, Region
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.values import Buffer, DType, Value
from ptogen.tensor.lowering.channels import CubeEnds, Ring, VectorEnds, allocate_slots
from ptogen.tensor.lowering.core import Parameters
from ptogen.tensor.lowering.cube import CubeLowering
from ptogen.tensor.lowering.vector import VectorLowering
from ptogen.tensor.lowering.writer import PtoWriter, element_type
from ptogen.tensor.transforms.job import Job, slot_elements
from ptogen.tensor.transforms.pipeline_cores import SHARED_IDS


def lower_kernel(job: Job) -> Operation:
    """The job gains the workspaces of its channels."""
    kernel = job.kernel
    effects = [op for op in kernel.body.walk() if op.has_effect]
    blocks = (value for op in kernel.body.walk() for value in op.results if value.shape)
    cores = {Core.CUBE if value.on_cube else Core.VECTOR for value in blocks} or {Core.VECTOR}
    carried = _channel_blocks(effects)
    crossing = [channel for channel in carried if channel.route is not Route.WITHIN_VECTOR]
    workspaces = {
        channel: job.add_workspace(carried[channel].dtype, channel.depth * slot_elements(carried[channel]))
        for channel in (crossing if job.arch is Arch.A3 else ())
    }
    needs_ffts = bool(workspaces)
    function = _declare(job, cores, needs_ffts)
    w = PtoWriter(function, job.arch)
    parameters: Parameters = dict(zip(kernel.parameters, function.body.arguments, strict=False))
    if needs_ffts:
        w.op("pto.set_ffts", ffts=function.body.arguments[-1])
    own_ids = itertools.count(len(SHARED_IDS))
    rings = {}
    for channel, like in carried.items():
        flag = -1 if channel not in crossing else next(own_ids) if channel.depth > 1 else SHARED_IDS[channel.route]
        storage = parameters[workspaces[channel]] if channel in workspaces else allocate_slots(w, channel, like)
        rings[channel] = Ring(channel, like, flag, storage)
    for core in (core for core in Core if core in cores):
        target = function.body
        if len(cores) > 1:
            w.op(f"pto.section.{core}").add_region([target := Block()])
        with w.inside(target):
            (_lower_cube if core is Core.CUBE else _lower_vector)(w, job, parameters, rings, len(cores) > 1)
        w.location = kernel.location
    w.op("func.return")
    return function


def _is_the_cubes(op: Op) -> bool:
    return any(value.on_cube for value in (*op.operands, *op.results))


def _channel_blocks(effects: list[Op]) -> dict[Channel, Value]:
    """Each channel's block; of a split one, the whole that the cube has."""
    blocks: dict[Channel, Value] = {}
    for op in effects:
        if isinstance(op, ChannelOp) and (_is_the_cubes(op) or op.channel.route is Route.WITHIN_VECTOR):
            blocks[op.channel] = (op.operands or op.results)[0]
    return blocks


def _declare(job: Job, cores: set[Core], needs_ffts: bool) -> Operation:
    def type_of(parameter: Buffer | Value) -> Type:
        element = element_type(parameter.dtype)
        return PointerType(I8 if parameter.dtype is DType.I1 else element) if isinstance(parameter, Buffer) else element

    kernel = job.kernel
    parameters = [(parameter.name, type_of(parameter)) for parameter in kernel.parameters]
    parameters += [("ffts", PointerType(I64))] if needs_ffts else []
    attributes = {"pto.entry": UNIT, "pto.kernel_kind": str(*cores) if len(cores) == 1 else None}
    return Builder(Block(), kernel.location).function(kernel.name, parameters, attributes)


def _part(job: Job, is_needed: Callable[[Op], bool], flags_only: bool = False) -> Region:
    body = Rewriter(block_builder.Builder(job.kernel)).region(job.kernel.body)
    for op in body.walk() if flags_only else ():
        if isinstance(op, Send | Receive) and is_needed(op):
            op.operands, op.results = [], []
    remove_dead(body, is_needed)
    return body


def _lower_cube(w: PtoWriter, job: Job, parameters: Parameters, rings: dict[Channel, Ring], is_mixed: bool) -> None:
    ends = CubeEnds(w, rings, 2 if job.uses_both_vector_cores else 1)
    body = _part(job, lambda op: op.has_effect and _is_the_cubes(op)) if is_mixed else job.kernel.body
    with ends.opened():
        CubeLowering(w, parameters, ends).lower_region(body)


def _lower_vector(w: PtoWriter, job: Job, parameters: Parameters, rings: dict[Channel, Ring], is_mixed: bool) -> None:
    def is_own(op: Op) -> bool:
        return op.has_effect and not _is_the_cubes(op)

    def is_crossing(op: Op) -> bool:
        return is_own(op) and isinstance(op, ChannelOp) and op.channel.route is not Route.WITHIN_VECTOR

    ends = VectorEnds(w, rings)
    with ends.opened():
        for has_work in w.cases(not is_mixed or job.uses_both_vector_cores or w.test("eq", ends.own_number(), 0)):
            body = _part(job, is_own if has_work else is_crossing, not has_work) if is_mixed else job.kernel.body
            VectorLowering(w, parameters, body, ends).lower_region(body)
