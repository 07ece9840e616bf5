"""How an op of the block dialect is declared: a class whose fields are its attributes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

from ptogen.common.diagnostics import NOWHERE
from ptogen.ir.definition import Attribute, OpDef, Operand
from ptogen.ir.nodes import Block, Operation, Value

T = TypeVar("T")
BLOCK_OPS: dict[str, OpDef] = {}
_VALUES = [Operand("values", variadic=True)]


class Field(Generic[T]):
    """Reads and writes one entry of `op.attrs`. One with a default is there only while it differs."""

    def __init__(self, python_type: type[T] | tuple[type, ...], default: T | None = None) -> None:
        self.python_type, self.default = python_type, default

    def __set_name__(self, owner: type[Op], name: str) -> None:
        self.name = name
        owner.fields = (*owner.fields, Attribute(name, self.python_type, self.default, required=self.default is None))

    def __get__(self, op: Op, owner: type | None = None) -> T:
        return op.attrs.get(self.name, self.default)  # type: ignore[return-value]

    def __set__(self, op: Op, value: T) -> None:
        if value == self.default:
            op.attrs.pop(self.name, None)
        else:
            op.attrs[self.name] = value


class Op(Operation):
    """`class Take(Op, name="take", arity=2)` declares `block.take`. The operands all have one role."""

    fields: ClassVar[tuple[Attribute, ...]] = ()
    arity: ClassVar[int | None] = None  # None for any number of operands
    has_effect: ClassVar[bool] = False
    region_words: ClassVar[tuple[str, ...]] = ()  # what stands before each region in the text
    declaration: ClassVar[OpDef]

    def __init_subclass__(cls, name: str = "", arity: int | None = None) -> None:
        cls.arity = arity
        if name:
            cls.declaration = cls.declare(name)

    @classmethod
    def declare(cls, name: str) -> OpDef:
        definition = BLOCK_OPS[f"block.{name}"] = OpDef(
            f"block.{name}",
            operands=_VALUES,
            results=None,
            attributes=cls.fields,
            regions=len(cls.region_words),
            pure=not cls.has_effect,
            terminator=name == "yield",
            node=cls,
        )
        return definition

    @classmethod
    def create(cls, operands: list[Value], results: list[Value], *attributes: Any) -> Self:
        """An op that is in no block yet. The attributes are in the order of the fields."""
        op = cls(cls.declaration, NOWHERE).connected(operands, results)
        for field, attribute in zip(cls.fields, attributes, strict=False):
            setattr(op, field.name, attribute)
        return op

    def connected(self, operands: list[Value], results: list[Value]) -> Self:
        self.operands, self.roles, self.results = operands, ["values"] * len(operands), results
        for result in results:
            result.op, result.block = self, None
        return self

    @property
    def data(self) -> list[Value]:
        """The operands but those that make an address."""
        return self.operands

    def set_blocks(self, blocks: Sequence[Block]) -> None:
        self.regions = ()
        for block in blocks:
            self.add_region([block])

    def copied(self, new: Callable[[Value], Value], fresh: Callable[[Value], Value] = Value.like) -> Self:
        """The same op on other operands, with fresh results and without its regions."""
        twin = type(self)(self.definition, self.location)
        twin.attrs = dict(self.attrs)
        return twin.connected(list(map(new, self.operands)), list(map(fresh, self.results)))
