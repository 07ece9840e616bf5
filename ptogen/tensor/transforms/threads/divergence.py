"""Finds the loops that go on while any element is active, and leave the others as they are.

That is how a divergent loop is written on blocks. A thread can leave it as soon as its own element is done.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ptogen.ir.dataflow import has_effect, post_order
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I1
from ptogen.symbolic.folding import fold
from ptogen.tensor.block import ops
from ptogen.tensor.transforms.combiners import native_function

_EXTREMES = {"cmpi.sgt": "maxsi", "cmpi.sge": "maxsi", "cmpi.slt": "minsi", "cmpi.sle": "minsi"}
_SOME = (("cmpi.sgt", 0), ("cmpi.ugt", 0), ("cmpi.ne", 0), ("cmpi.sge", 1))


class Vote(NamedTuple):
    """A loop goes on while the `scalars` hold, and `function` of the `operands` does for some element."""

    function: str  # none if the one operand is a mask
    operands: list[Value]
    scalars: list[Value]
    ops: set[Operation]  # from there to the loop's condition


def vote_of(loop: Operation) -> Vote | None:
    vote = _vote(loop.body.yields[0]) if isinstance(loop, ops.While) else None
    if vote is None or any(each.result in loop.body.yields[1:] for each in vote.ops):
        return None
    terms = _Terms(loop, vote)
    first = [terms.of(value, {}) for value in loop.operands]
    later = terms.iteration([object() for _ in first])[1]
    return vote if terms.rests(first) and terms.rests(later) else None


def _vote(condition: Value) -> Vote | None:
    op = condition.op
    if not isinstance(op, ops.Map) or len(op.operands) != 2:
        return None
    if op.function == "andi":
        for one, other in op.operands, op.operands[::-1]:
            if vote := _vote(one):
                return vote._replace(scalars=[*vote.scalars, other], ops={*vote.ops, op})
        return None
    (block, bound), chain, folds = op.operands, set[Operation]([op]), set[str | None]()
    while isinstance(step := block.op, ops.Reduce) or (isinstance(step, ops.Reshape) and (block.size == 1 or folds)):
        if isinstance(step, ops.Reduce):
            folds.add(native_function(step))
        chain.add(step)
        block = step.operands[0]
    if len(folds) != 1 or not block.shape:
        return None
    is_mask = isinstance(step, ops.Map) and step.function == "extui" and step.operands[0].dtype is I1
    if (
        step
        and is_mask
        and block.dtype.bits >= 32
        and folds <= {"addi", "maxsi"}
        and (op.function, ops.constant_of(bound)) in _SOME
    ):
        return Vote("", step.operands, [], chain)
    return Vote(op.function, [block, bound], [], chain) if folds == {_EXTREMES.get(op.function, "")} else None


class _Terms:
    """Numbers the values of one element: a term is an int, or an object that only equal computations share."""

    def __init__(self, loop: Operation, vote: Vote) -> None:
        self.loop, self.vote = loop, vote
        self.terms: dict[Hashable, object] = {}
        self.assumed: dict[object, object] = {}
        self.negations: dict[object, object] = {}

    def rests(self, state: Sequence[object]) -> bool:
        """Whether an element that is inactive in this state stays so and changes nothing, whatever the scalars are."""
        variables = self.loop.operands

        def with_any_scalars() -> list[object]:
            pairs = zip(state, variables, strict=True)
            return [self.assumed.get(term, term) if value.shape else object() for term, value in pairs]

        self.assumed = {}
        active = self.iteration(with_any_scalars())[0]
        if active == 1:
            return True
        self.assumed = {active: 0} | ({self.negations[active]: 1} if active in self.negations else {})
        before = with_any_scalars()
        active, after, is_quiet = self.iteration(before)
        kept = all(old == new for old, new, value in zip(before, after, variables, strict=True) if value.shape)
        return active == 0 and is_quiet and kept

    def iteration(self, state: Sequence[object]) -> tuple[object, list[object], bool]:
        """Whether the element is active, its next state, and whether it is known to write nothing."""
        (test, body), vote = self.loop.blocks, self.vote
        known = dict(zip(test.arguments, state, strict=True))
        known |= {new: self.of(old, known) for new, old in zip(body.arguments, test.yields[1:], strict=True)}
        operands = [self.of(value, known) for value in vote.operands]
        active = self.applied(vote.function, operands, vote.operands[0], Value(I1)) if vote.function else operands[0]
        is_quiet = all(
            isinstance(op, ops.MemoryOp)
            and op.parent is body
            and op.access.mask
            and self.of(op.access.mask, known) == 0
            for op in filter(has_effect, self.loop.walk())
        )
        return active, [self.of(value, known) for value in body.yields], is_quiet

    def of(self, root: Value, known: dict[Value, object]) -> object:
        def sources(value: Value) -> list[Value]:
            is_whole = isinstance(value.op, ops.Reshape) and value.size == self.vote.operands[0].size
            return value.op.operands if value.op and (is_whole or isinstance(value.op, ops.Map | ops.Broadcast)) else []

        for value in post_order(root, sources, known):
            op, operands = value.op, [known[each] for each in sources(value)]
            owner = op or (value.block and value.block.parent)
            if isinstance(op, ops.Map):
                known[value] = self.applied(op.function, operands, op.operands[0], value)
            elif isinstance(op, ops.Constant) and isinstance(op.number, int):
                known[value] = op.number
            else:
                varies = owner and self.loop in owner.ancestors()
                known[value] = operands[0] if operands else object() if varies else self.assumed.get(value, value)
        return known[root]

    def applied(self, function: str, operands: list[object], source: Value, result: Value) -> object:
        if function.endswith(("gt", "ge")):
            function, operands = f"{function[:-2]}l{function[-1]}", operands[::-1]
        numbers = [each if isinstance(each, int) else None for each in operands]
        term = fold(function, operands, numbers, source.dtype.bits, result.dtype.bits)
        if term is None:
            term = self.terms.setdefault((function, source.dtype, result.dtype, *operands), object())
        if function == "xori" and result.dtype is I1 and operands[1] == 1:
            self.negations[term] = operands[0]
        return self.assumed.get(term, term)
