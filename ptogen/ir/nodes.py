"""Values, operations and blocks."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from ptogen.common.diagnostics import CompileError, Diagnostic, Location, error
from ptogen.ir.attributes import Attributes
from ptogen.ir.types import ScalarType, TileType, Type
from ptogen.target import Arch

if TYPE_CHECKING:
    from ptogen.ir.definition import OpDef

Node = TypeVar("Node", bound="Operation")


class Value:
    """An operation's result or a block's argument. `name` is the source's, without `%`, and need not be unique."""

    __slots__ = ("block", "name", "op", "type")

    # Of a scalar, a pointer or a tensor of fixed shape.
    dtype = cast(ScalarType, property(attrgetter("type.element")))
    shape = cast(tuple[int, ...], property(attrgetter("type.shape")))
    size = cast(int, property(attrgetter("type.size")))
    on_cube = cast(bool, property(attrgetter("type.on_cube")))

    def __init__(self, type_: Type, name: str = "", op: Operation | None = None, block: Block | None = None) -> None:
        self.type = type_
        self.name = name
        self.op = op  # set for a result
        self.block = block  # set for an argument

    @property
    def tile(self) -> TileType:
        """The type of a value that is known to be a tile."""
        assert isinstance(self.type, TileType)
        return self.type

    @property
    def constant(self) -> Any:
        """The value of an `arith.constant`, else None."""
        op = self.op
        return op.attrs["value"] if op is not None and op.name == "arith.constant" else None

    def like(self) -> Value:
        """A new value of the same type and name."""
        return Value(self.type, self.name)

    def __repr__(self) -> str:
        return f"%{self.name}"


type_of = attrgetter("type")  # of a value, for `map`


class Block:
    __slots__ = ("arguments", "ops", "parent")

    def __init__(self, parent: Operation | None = None) -> None:
        self.arguments: list[Value] = []
        self.ops: list[Operation] = []
        self.parent = parent

    def add_argument(self, type_: Type, name: str = "") -> Value:
        self.arguments.append(Value(type_, name, block=self))
        return self.arguments[-1]

    def append(self, op: Operation) -> Operation:
        op.parent = self
        self.ops.append(op)
        return op

    def set_ops(self, ops: Iterable[Operation]) -> None:
        self.ops = list(ops)
        for op in self.ops:
            op.parent = self

    @property
    def yields(self) -> list[Value]:
        """The operands of its terminator."""
        return self.ops[-1].operands

    def walk(self) -> list[Operation]:
        """Every operation inside, each before what it holds. The list is a snapshot."""
        found = []
        for op in self.ops:
            found.append(op)
            if op.regions:
                op._collect(found)
        return found

    def find(self, kind: type[Node]) -> list[Node]:
        return [op for op in self.walk() if isinstance(op, kind)]


Region = list[Block]  # empty for a missing `else` or a function without a body


class Operation:
    """`roles` names, for each operand, the declared operand that it fills: `op["dst"]` looks one up.

    Operands stand in their declared order, so those of one role are neighbours.
    """

    __slots__ = (
        "attrs",
        "definition",
        "is_inserted",
        "location",
        "name",
        "operands",
        "parent",
        "regions",
        "results",
        "roles",
        "successors",
    )

    def __init__(self, definition: OpDef, location: Location) -> None:
        self.definition = definition
        self.name = definition.name
        self.location = location
        self.operands: list[Value] = []
        self.roles: list[str] = []
        self.results: list[Value] = []
        self.attrs: Attributes = {}
        self.regions: Sequence[Region] = ()
        self.successors: Sequence[Block] = ()
        self.parent: Block | None = None
        self.is_inserted = False  # it is sync that a pass added, which the kernel's author cannot delete

    def __getitem__(self, role: str) -> Value:
        return self.operands[self.roles.index(role)]

    def optional(self, role: str) -> Value | None:
        return self.operands[self.roles.index(role)] if role in self.roles else None

    def many(self, role: str) -> list[Value]:
        count = self.roles.count(role)
        first = self.roles.index(role) if count else 0
        return self.operands[first : first + count]

    def add(self, role: str, value: Value) -> None:
        """Adds an operand, keeping the declared order."""
        order = self.definition.operand_order
        at = len(self.roles)
        while at and order.get(self.roles[at - 1], 0) > order.get(role, 0):
            at -= 1
        self.operands.insert(at, value)
        self.roles.insert(at, role)

    def set(self, role: str, value: Value | None) -> None:
        """Adds, replaces or, with None, removes the operand of this role."""
        if role in self.roles:
            at = self.roles.index(role)
            del self.operands[at], self.roles[at]
        if value is not None:
            self.add(role, value)

    def attr(self, name: str) -> Any:
        """The attribute, or its declared default, or None."""
        if name in self.attrs:
            return self.attrs[name]
        declared = self.definition.attributes.get(name)
        return declared.default if declared else None

    def add_result(self, type_: Type, name: str = "") -> Value:
        self.results.append(Value(type_, name, self))
        return self.results[-1]

    def add_region(self, region: Region) -> None:
        self.regions = [*self.regions, region]
        for block in region:
            block.parent = self

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def body(self) -> Block:
        return self.regions[0][0]

    @property
    def blocks(self) -> list[Block]:
        return [block for region in self.regions for block in region]

    @property
    def parent_op(self) -> Operation | None:
        return self.parent.parent if self.parent else None

    def ancestors(self) -> Iterator[Operation]:
        op = self.parent_op
        while op is not None:
            yield op
            op = op.parent_op

    def walk(self) -> list[Operation]:
        """Every operation inside this one, each before what it holds. The list is a snapshot."""
        found: list[Operation] = []
        self._collect(found)
        return found

    def _collect(self, found: list[Operation]) -> None:
        for region in self.regions:
            for block in region:
                for op in block.ops:
                    found.append(op)
                    if op.regions:
                        op._collect(found)

    def find(self, names: Container[str]) -> list[Operation]:
        """Those of `walk` that have one of these names."""
        found = []
        for region in self.regions:
            for block in region:
                for op in block.ops:
                    if op.name in names:
                        found.append(op)
                    if op.regions:
                        found += op.find(names)
        return found

    def replace_uses(self, replacements: Mapping[Value, Value]) -> None:
        """Rewrites the operands of every operation inside this one."""
        for op in self.walk():
            op.operands = [replacements.get(value, value) for value in op.operands]

    def clone(self, values: dict[Value, Value]) -> Self:
        """A deep copy whose operands are looked up in `values`, which gains the copy's own values."""
        copy = type(self)(self.definition, self.location)
        copy.operands = [values.get(value, value) for value in self.operands]
        copy.roles, copy.attrs, copy.successors = list(self.roles), dict(self.attrs), self.successors
        for result in self.results:
            values[result] = copy.add_result(result.type, result.name)
        for region in self.regions:
            twins = {block: Block() for block in region}
            for block, twin in twins.items():
                values.update({old: twin.add_argument(old.type, old.name) for old in block.arguments})
            for block, twin in twins.items():
                for op in block.ops:
                    inner = twin.append(op.clone(values))
                    inner.successors = [twins[target] for target in op.successors]
            copy.add_region(list(twins.values()))
        return copy

    def result_hint(self) -> str:
        """What the printer calls a result that has no name."""
        return ""

    def error(self, message: str, *notes: Diagnostic) -> CompileError:
        return error(self.location, f"{self.name}: {message}", *notes)

    def __repr__(self) -> str:
        return f"<{self.name} at {self.location}>"


class Module(Operation):
    """The root of the IR, with the generation that it is compiled for and the warnings so far."""

    __slots__ = ("arch", "warnings")

    def __init__(self, definition: OpDef, location: Location) -> None:
        super().__init__(definition, location)
        self.arch = Arch.A3
        self.warnings: list[Diagnostic] = []

    @property
    def functions(self) -> list[Operation]:
        """The functions that have a body. Nested modules are flattened before any pass sees them."""
        return [op for op in self.body.ops if op.name == "func.func" and op.regions[0]]

    def warn(self, op: Operation, message: str, *notes: Diagnostic) -> None:
        self.warnings.append(Diagnostic("warning", op.location, message, notes))
