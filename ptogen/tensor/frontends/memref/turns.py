"""A cube function and its vector cores that wait for each other, as one program in an order that their flags allow."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ptogen.ir.nodes import Block, Operation, Value
from ptogen.tensor.frontends.memref.evaluator import MemrefEvaluator
from ptogen.tensor.frontends.semantics import control
from ptogen.tensor.frontends.semantics.evaluator import dtype_of

_SET, _WAIT = "hivm.hir.sync_block_set", "hivm.hir.sync_block_wait"
Signals = Counter[tuple[int, int, object]]  # not yet waited for: by sender, receiver and flag


def run_in_turns(cores: Sequence[MemrefEvaluator], bodies: Sequence[Block], arguments: Sequence[Any]) -> None:
    """The cube core is the first."""
    _run(cores, bodies, [arguments] * len(cores), Counter())


def _run(
    cores: Sequence[MemrefEvaluator], bodies: Sequence[Block], arguments: Sequence[Sequence[Any]], signals: Signals
) -> None:
    remaining = [list(reversed(body.ops[:-1])) for body in bodies]
    for k, body, values in zip(cores, bodies, arguments, strict=True):
        k.values.update(zip(body.arguments, values, strict=True))
    while any(remaining):
        if any([_advance(cores, number, ops, signals) for number, ops in enumerate(remaining)]):  # noqa: C419
            continue
        if not all(ops and ops[-1].name == "scf.for" for ops in remaining):
            raise next(ops for ops in remaining if ops)[-1].error(
                "cores that wait for each other must do so in straight code, or in loops that they all run together"
            )
        _run_loops(cores, [ops.pop() for ops in remaining], signals)


def _advance(cores: Sequence[MemrefEvaluator], number: int, ops: list[Operation], signals: Signals) -> bool:
    """Up to a wait that has to wait, or a region with flags. Whether it got anywhere."""
    k, count, others = cores[number], len(ops), range(1, len(cores)) if number == 0 else [0]
    while ops and not any(inner.name in (_SET, _WAIT) for block in ops[-1].blocks for inner in block.walk()):
        op = ops[-1]
        if op.name == _SET:
            signals.update((number, other, _flag(k, op)) for other in others)
        elif op.name == _WAIT:
            awaited = [(other, number, _flag(k, op)) for other in others]
            if not all(signals[each] for each in awaited):
                break
            signals.subtract(awaited)
        k.step(ops.pop())
    return len(ops) < count


def _flag(k: MemrefEvaluator, op: Operation) -> object:
    flag = k.b.number(k[op["flag"]]) if op.many("flag") else op.attrs.get("flag", op.attrs.get("static_flag_id"))
    if flag is None:
        raise op.error("cores that wait for each other need flags that are constants")
    return flag


def _run_loops(cores: Sequence[MemrefEvaluator], loops: Sequence[Operation], signals: Signals) -> None:
    b, operands = cores[0].b, [k.of(loop.operands) for k, loop in zip(cores, loops, strict=True)]
    bounds, ends = operands[0][:3], [0]
    for loop, values in zip(loops, operands, strict=True):
        b.location = loop.location
        for own, first in zip(values, bounds, strict=False):
            if b.number(same := b.compare("eq", own, first)) == 0:
                raise loop.error("loops in which cores wait for each other must have the same bounds")
            b.check(same, "the cube's and the vector cores' loops have different bounds")
        ends.append(ends[-1] + len(values) - 3)

    def iteration(counter: Value, items: list[Any]) -> list[Any]:
        counters = [b.convert(counter, dtype_of(loop.body.arguments[0].type)) for loop in loops]
        after = signals.copy()
        _run(
            cores,
            [loop.body for loop in loops],
            [[n, *items[i:j]] for n, (i, j) in zip(counters, pairwise(ends), strict=True)],
            after,
        )
        if +after != +signals:
            raise loops[0].error("each pass through this loop must wait for as many flags as it sets")
        return [item for k, loop in zip(cores, loops, strict=True) for item in k.of(loop.body.yields)]

    firsts = [item for values in operands for item in values[3:]]
    results = control.counted_loop(b, cores[0].cells, tuple(bounds), firsts, iteration)
    for k, loop, (start, end) in zip(cores, loops, pairwise(ends), strict=True):
        k.values.update(zip(loop.results, results[start:end], strict=True))
