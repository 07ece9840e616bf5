"""On A5 only the first vector core takes part in an unsplit pipe; the second would wait for ever."""

from ptogen.dialects.pto.instructions.pipes import core_of
from ptogen.dialects.pto.sync import SECTIONS
from ptogen.ir.builder import Builder
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I64
from ptogen.target import Arch, Core


def keep_to_first_vector_core(function: Operation, arch: Arch) -> None:
    """Guards each vector function or section with such a pipe, unless it tells the cores apart itself."""
    if arch is not Arch.A5:
        return
    unsplit = [op for op in function.walk() if "pipe_handle" in op.roles and op.attr("split") == 0]
    scopes = {
        next((outer for outer in op.ancestors() if outer.name in SECTIONS), function): None
        for op in unsplit
        if core_of(op) is Core.VECTOR
    }
    for scope in scopes:
        if not scope.find({"pto.get_subblock_idx", "pto.get_subblock_num"}):
            _guard(scope)


def _is_first(builder: Builder) -> Value:
    return builder.compare("eq", builder.value("pto.get_subblock_idx", I64, "subblock"), builder.constant(0, I64))


def _guard(scope: Operation) -> None:
    if scope.name == "func.func" and (len(scope.blocks) > 1 or scope.attrs["function_type"].results):
        raise scope.error(
            "on A5 a function with an unsplit pipe must ask pto.get_subblock_idx, and use the pipe on core 0 alone"
        )
    body = scope.body
    ending = [op for op in body.ops[-1:] if op.definition.terminator]
    guarded = body.ops[: len(body.ops) - len(ending)]
    builder = Builder(Block(), scope.location)
    branch = builder.branch(_is_first(builder))
    branch.body.set_ops(guarded)
    Builder(branch.body, scope.location).op("scf.yield")
    body.set_ops([*builder.block.ops, *ending])
