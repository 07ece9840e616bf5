"""What the functions of a module do, as far as their callers must know."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ptogen.ir.definition import Use
from ptogen.ir.nodes import Module, Operation
from ptogen.target import Pipe


class CallEffects(NamedTuple):
    queues_work: bool  # on a pipe other than the scalar one, or in code that cannot be seen
    writes: bool


class Calls:
    def __init__(self, module: Module) -> None:
        self.arch = module.arch
        self.functions = {function.attrs["sym_name"]: function for function in module.functions}
        self.ops = {function: function.walk() for function in self.functions.values()}
        self.sites = {function: [op for op in ops if op.name == "func.call"] for function, ops in self.ops.items()}
        self.called = {callee for sites in self.sites.values() for call in sites if (callee := self.callee(call))}
        self._reached: dict[Operation, dict[Operation, None]] = {}
        self._effects: dict[Operation, CallEffects] = {}

    def callee(self, call: Operation) -> Operation | None:
        """None for a function that is only declared."""
        return self.functions.get(call.attrs["callee"])

    def reached_from(self, function: Operation) -> Collection[Operation]:
        """The functions that it calls, directly or not."""
        if function in self._reached:
            return self._reached[function]
        reached = self._reached[function] = {}
        pending = [function]
        while pending:
            for callee in map(self.callee, self.sites[pending.pop()]):
                if callee and callee not in reached:
                    reached[callee] = None
                    pending.append(callee)
        return reached

    def callees_first(self) -> list[Operation]:
        return sorted(self.ops, key=lambda function: len({function, *self.reached_from(function)}))

    def effects(self, call: Operation) -> CallEffects:
        callee = self.callee(call)
        if callee is None:
            return CallEffects(True, True)
        if callee not in self._effects:
            ops = [op for function in (callee, *self.reached_from(callee)) for op in self.ops[function]]
            unseen = any(op.name == "func.call" and not self.callee(op) for op in ops)
            pipes = {op.definition.pipe(op, self.arch) for op in ops} - {None, Pipe.S}
            writes = any(use is not Use.READ for op in ops for _, _, use in op.definition.accesses(op))
            self._effects[callee] = CallEffects(unseen or bool(pipes), unseen or writes)
        return self._effects[callee]
