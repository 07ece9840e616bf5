"""Replaces the front ends' pipe ops, which name a pipe by its id, with ops that take its handle."""

from typing import Any

from ptogen.common.diagnostics import note
from ptogen.dialects.pto.instructions.pipe_front_end import BUFFERS, INITIALISERS, STEPS
from ptogen.dialects.pto.instructions.pipes import BOTH_WAYS, ON_CHIP, THROUGH_MEMORY, TO_VECTOR
from ptogen.ir.builder import Builder
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import OpaqueType, ViewType
from ptogen.target import Arch


def replace_front_end_ops(function: Operation, arch: Arch) -> None:
    visible: dict[int, Value] = {}
    for block in function.blocks:
        _rewrite(block, visible, arch)


def _rewrite(block: Block, visible: dict[int, Value], arch: Arch) -> None:
    builder = Builder(Block())
    for op in block.ops:
        builder.location = op.location
        if op.name in INITIALISERS:
            if earlier := visible.get(op.attr("id")):
                assert earlier.op
                raise op.error(f"the id {op.attr('id')} is taken", note(earlier.op.location, "by this pipe"))
            visible[op.attr("id")] = _open(builder, op, arch)
        elif op.name in STEPS:
            _step(builder, op, visible)
        else:
            for inner in op.blocks:
                _rewrite(inner, dict(visible), arch)
            builder.block.append(op)
    block.set_ops(builder.block.ops)


def _open(builder: Builder, op: Operation, arch: Arch) -> Value:
    directions = op.attr("dir_mask")
    buffers = [op.optional(role) for direction, role in BUFFERS.items() if directions & direction]
    memory = op.optional("gm_slot_tensor") or (op.optional("gm_slot_buffer") if arch is Arch.A3 else None)
    fields: dict[str, Any] = {"id": 0, "slot_num": 4 if directions == BOTH_WAYS else 8, **op.attrs, "gm_addr": memory}
    fields |= zip(("local_addr", "peer_local_addr"), buffers, strict=False)
    return builder.value(THROUGH_MEMORY if memory else ON_CHIP, OpaqueType("!pto.pipe"), "pipe", **fields)


def _step(builder: Builder, op: Operation, visible: dict[int, Value]) -> None:
    name, direction = STEPS[op.name]
    handle = visible.get(op.attr("id"))
    if handle is None or handle.op is None:
        raise op.error(f"no pipe with id = {op.attr('id')} is initialised before this op")
    if not handle.op.attr("dir_mask") & direction:
        way = "cube to vector" if direction == TO_VECTOR else "vector to cube"
        remark = note(handle.op.location, f"its dir_mask would have to be {direction} or {BOTH_WAYS}")
        raise op.error(f"the pipe does not go from {way}", remark)
    entry = op.result if op.results else op.optional("tile") or op.optional("entry")
    if op.results:
        declared = builder.op("pto.declare_global" if isinstance(op.result.type, ViewType) else "pto.declare_tile")
        declared.results, op.result.op = op.results, declared
    if "valid_row" in op.roles:
        builder.op("pto.set_validshape", source=entry, valid_row=op["valid_row"], valid_col=op["valid_col"])
    role = "tile" if name in ("pto.tpush", "pto.tpop") else "entry"
    subblock = op.optional("aiv_subblockid")
    builder.op(name, pipe_handle=handle, aiv_subblockid=subblock, split=op.attr("split"), **{role: entry})
