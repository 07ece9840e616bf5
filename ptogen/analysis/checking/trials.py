"""Unrolls a function and its calls for chosen values of its unknowns, to turn a suspicion into a run that shows it."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from random import Random

from ptogen.analysis.aliases import is_handle
from ptogen.analysis.calls import Calls
from ptogen.analysis.integers import Integers
from ptogen.dialects.pto.sync import SECTIONS
from ptogen.ir.builder import Builder
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.symbolic.polynomials import Polynomial

_MOST_OPS = 20_000  # in one trial
_MOST_OPS_IN_ALL = 150_000
_MIXED_TRIALS = 12


class _Stop(Exception):
    """The run is too long, or cannot be followed further."""


class Trial(Integers):
    """Each unknown integer gets one of `choices`. `function` is the run as straight-line code, or its beginning."""

    def __init__(self, source: Operation, calls: Calls, choices: list[int], seed: int) -> None:
        super().__init__()
        self.calls = calls
        self.choices = choices
        self.random = Random(seed)
        self.chosen: dict[str, int] = {}
        self.size = 0
        self.cells: dict[tuple[object, ...], Value] = {}  # of local arrays
        self.function = Operation(source.definition, source.location)
        self.function.attrs = source.attrs
        self.function.add_region([Block()])
        self.builder = Builder(self.function.body, source.location)
        self.values = {old: self.function.body.add_argument(old.type, old.name) for old in source.body.arguments}
        try:
            self._block(source.body)
            self.is_complete = True
        except _Stop:
            self.is_complete = False

    def unknown(self, value: Value, low: float = -inf, high: float = inf) -> Polynomial:
        """The same for every read of one source, so that the run is a possible one."""
        general = super().unknown(value, low, high)
        if general.high - general.low < 2 or not (value.op and value.op.name.startswith("arith.")):
            name = value.op.name.removeprefix("pto.") if value.op and not value.op.operands else f"%{value.name}"
            choice = self.random.choice(self.choices)
            choice = choice % 2 + int(general.low) if general.high - general.low == 1 else int(max(choice, general.low))
            return Polynomial(self.chosen.setdefault(name, choice))
        return general

    @property
    def witness(self) -> str:
        return ", ".join(f"{name} = {number}" for name, number in list(self.chosen.items())[:6])

    def _number(self, value: Value) -> int:
        number = self[self.values[value]].number
        if number is None:
            raise _Stop
        return number

    def _block(self, block: Block, arguments: list[Value] | None = None) -> list[Value]:
        """Runs it, and returns what it yields."""
        self.values.update(zip(block.arguments, arguments or (), strict=False))
        for op in block.ops:
            self.size += 1
            if self.size > _MOST_OPS or op.successors:
                raise _Stop
            if op.definition.terminator:
                return [self.values[value] for value in op.operands]
            self.values.update(zip(op.results, self._op(op), strict=True))
        return []

    def _op(self, op: Operation) -> list[Value]:
        if op.name == "scf.if":
            region = op.regions[0 if self._number(op.operands[0]) else 1]
            return self._block(region[0]) if region else []
        if op.name == "scf.for":
            carried = [self.values[value] for value in op.many("inits")]
            lower, upper, step = map(self._number, op.operands[:3])
            if step <= 0:
                raise _Stop
            for index in range(lower, upper, step):
                carried = self._block(op.body, [self.builder.constant(index, op.operands[0].type), *carried])
            return carried
        if op.name == "scf.while":
            carried = self._block(op.body, [self.values[value] for value in op.operands])[1:]
            while self._number(op.body.ops[-1].operands[0]):
                carried = self._block(op.body, self._block(op.regions[1][0], carried))[1:]
            return carried
        if op.name in SECTIONS:
            section = self.builder.op(op.name)
            section.add_region([Block()])
            with self.builder.inside(section.body):
                return self._block(op.body)
        if op.regions:
            return self._block(op.body)
        if op.name == "func.call" and self.calls.effects(op).queues_work:
            return self._call(op)
        if op.name == "arith.select" and is_handle(op.result):
            return [self.values[op.operands[1 if self._number(op.operands[0]) else 2]]]
        if op.name.endswith(("_array_get", "_array_set")):
            return self._cell(op)
        return self.builder.block.append(op.clone(self.values)).results

    def _call(self, op: Operation) -> list[Value]:
        callee, kind = self.calls.callee(op), self.function.attrs.get("pto.kernel_kind")
        if not callee or callee.attrs.get("pto.kernel_kind", kind) != kind or callee.find(SECTIONS):
            raise _Stop  # its code cannot be seen, or may be another core's
        return self._block(callee.body, [self.values[value] for value in op.operands])

    def _cell(self, op: Operation) -> list[Value]:
        array, *indexes = op.operands if op.results else op.operands[:-1]
        key = (self.values[array], *map(self._number, indexes))
        if not op.results:
            self.cells[key] = self.values[op.operands[-1]]
            return []
        return [self.cells.get(key) or self.builder.constant(0, op.result.type)]


def trials(function: Operation, calls: Calls) -> Iterator[Trial]:
    """Small values first, then multiples of the function's steps and divisors, then mixtures."""
    scaling = ("scf.for", "arith.divsi", "arith.divui", "arith.ceildivsi", "arith.ceildivui", "arith.floordivsi")
    scales = {op.operands[2 if op.regions else 1].constant for op in function.find(scaling)}
    numbers = [
        *range(7),
        9,
        *sorted({scale * times for scale in scales if scale and scale > 1 for times in (1, 2, 3, 5)}),
    ]
    numbers = list(dict.fromkeys(numbers))
    spent = 0
    for seed, choices in enumerate([*([number] for number in numbers), *[numbers] * _MIXED_TRIALS]):
        trial = Trial(function, calls, choices, seed)
        yield trial
        spent += trial.size
        if spent > _MOST_OPS_IN_ALL or not trial.chosen:
            return
