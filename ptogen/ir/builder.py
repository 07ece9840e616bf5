"""Making operations by their declared operand and attribute names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ptogen.common.diagnostics import NOWHERE, Location
from ptogen.ir.definition import DEFINITIONS
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import I1, INDEX, FunctionType, Type


def make(op_name: str, location: Location, results: Sequence[Type] = (), /, **fields: Any) -> Operation:
    """An operation that is in no block yet. Fields are operands or attributes; those that are None are left out."""
    definition = DEFINITIONS[op_name]
    op = Operation(definition, location)
    for name, field in fields.items():
        if field is None:
            continue
        if name not in definition.operand:
            op.attrs[name] = field
            continue
        for value in field if definition.operand[name].variadic else [field]:
            op.add(name, value)
    for type_ in results:
        op.add_result(type_)
    return op


def new_module(location: Location = NOWHERE) -> Module:
    module = Module(DEFINITIONS["builtin.module"], location)
    module.add_region([Block()])
    return module


class InsertionPoint:
    """Where a builder works: at the end of `block`, giving each operation `location`."""

    def __init__(self, block: Block, location: Location = NOWHERE) -> None:
        self.block = block
        self.location = location

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        outer, self.block = self.block, block
        try:
            yield block
        finally:
            self.block = outer


class Builder(InsertionPoint):
    def op(self, op_name: str, results: Sequence[Type] = (), /, **fields: Any) -> Operation:
        return self.block.append(make(op_name, self.location, results, **fields))

    def value(self, op_name: str, type_: Type, name: str = "", /, **fields: Any) -> Value:
        result = self.op(op_name, [type_], **fields).result
        result.name = name
        return result

    def constant(self, number: float, type_: Type = INDEX) -> Value:
        return self.value("arith.constant", type_, value=number)

    def binary(self, op_name: str, lhs: Value, rhs: Value, name: str = "") -> Value:
        return self.value(op_name, lhs.type, name, lhs=lhs, rhs=rhs)

    def compare(self, predicate: str, lhs: Value, rhs: Value) -> Value:
        return self.value("arith.cmpi", I1, predicate=predicate, lhs=lhs, rhs=rhs)

    def function(self, name: str, parameters: Sequence[tuple[str, Type]], attributes: dict[str, Any]) -> Operation:
        """An empty function, whose body must end in `func.return`."""
        signature = FunctionType(tuple(type_ for _, type_ in parameters), ())
        op = self.op("func.func", sym_name=name, function_type=signature, **attributes)
        op.add_region([Block()])
        for parameter, type_ in parameters:
            op.body.add_argument(type_, parameter)
        return op

    def loop(self, lower: Value, upper: Value, step: Value, inits: Sequence[Value] = (), name: str = "i") -> Operation:
        """An empty `scf.for`, whose body must end in `scf.yield`."""
        op = self.op("scf.for", [value.type for value in inits], lower=lower, upper=upper, step=step, inits=inits)
        op.add_region([Block()])
        op.body.add_argument(lower.type, name)
        for value in inits:
            op.body.add_argument(value.type, value.name)
        return op

    def branch(self, condition: Value, results: Sequence[Type] = (), with_else: bool = False) -> Operation:
        """An empty `scf.if`, whose blocks must end in `scf.yield`."""
        op = self.op("scf.if", results, condition=condition)
        op.add_region([Block()])
        op.add_region([Block()] if with_else or results else [])
        return op
