"""Full barriers: before every instruction, around what the analysis cannot follow, and at a function's end."""

from __future__ import annotations

from itertools import pairwise

from ptogen.analysis.aliases import is_handle
from ptogen.analysis.calls import Calls
from ptogen.analysis.reading import is_irregular
from ptogen.dialects.pto.sync import inserted_barrier, is_full_barrier
from ptogen.ir.nodes import Operation
from ptogen.passes.sync.edits import Edits
from ptogen.target import Pipe


def fence_everything(function: Operation, calls: Calls) -> None:
    _fence([op for op in function.walk() if _works(op, calls)], [])


def fence_the_opaque(function: Operation, calls: Calls) -> None:
    """Around calls that queue work, and all through loops made of jumps."""
    before = [call for call in calls.sites[function] if _works(call, calls) and calls.effects(call).queues_work]
    after = list(before)
    for op in calls.ops[function]:
        if op.regions and is_irregular(op, calls):
            before += [inner for inner in op.walk() if _works(inner, calls)]
            after.append(op)
    _fence(before, after)


def drain_at_exits(function: Operation, calls: Calls) -> None:
    """A kernel ends with its pipes empty. So does a function, since its caller does not know what it has queued."""
    if any(_works(op, calls) for op in calls.ops[function]) and not _is_scalar_helper(function, calls):
        _fence([block.ops[-1] for block in function.blocks if block.ops[-1].name == "func.return"], [])


def _is_scalar_helper(function: Operation, calls: Calls) -> bool:
    pipes = (op.definition.pipe(op, calls.arch) for op in calls.ops[function])
    return function in calls.called and set(pipes) <= {None, Pipe.S}


def _works(op: Operation, calls: Calls) -> bool:
    if op.name == "func.call":
        return any(map(is_handle, op.operands)) or (bool(calls.callee(op)) and calls.effects(op).queues_work)
    return op.definition.pipe(op, calls.arch) is not None


def _fence(before: list[Operation], after: list[Operation]) -> None:
    if not (before or after):
        return
    edits = Edits()
    fences = [inserted_barrier(op) for op in (*before, *after)]
    for op, fence in zip(before, fences, strict=False):
        edits.before[op].append(fence)
    for op, fence in zip(after, fences[len(before) :], strict=True):
        edits.after[op].append(fence)
    edits.apply()
    added = set(fences)
    for block in dict.fromkeys(fence.parent for fence in fences):
        assert block
        doubled = {op for last, op in pairwise(block.ops) if op in added and is_full_barrier(last)}
        block.ops = [op for op in block.ops if op not in doubled]
