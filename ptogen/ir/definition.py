"""The one declaration of an op, from which parser, printer, verifier, sync, planning, C++ and reference derive."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Flag, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import INDEX, MultiTileType, PointerType, ScalarType, TileType, Type, ViewType
from ptogen.target import Arch, Pipe

if TYPE_CHECKING:
    from ptogen.ir.writer import Writer


class Use(Flag):
    """What an op does to the bytes behind an operand."""

    NONE = 0
    READ = auto()
    WRITE = auto()
    GARBAGE = auto()
    UPDATE = READ | WRITE
    SCRATCH = WRITE | GARBAGE


class Kind(NamedTuple):
    """A class of types, with the words that an error uses for it."""

    description: str
    accepts: Callable[[Type], bool]


ANY = Kind("any value", lambda type_: True)
TILE = Kind("a tile", lambda type_: isinstance(type_, TileType))
MULTI_TILE = Kind("a multi-slot tile", lambda type_: isinstance(type_, MultiTileType))
VIEW = Kind("a tensor view", lambda type_: isinstance(type_, ViewType))
TILE_OR_VIEW = Kind("a tile or a tensor view", lambda type_: isinstance(type_, TileType | ViewType))
POINTER = Kind("a !pto.ptr", lambda type_: isinstance(type_, PointerType))
SCALAR = Kind("a scalar", lambda type_: isinstance(type_, ScalarType))
INTEGER = Kind("an integer", lambda type_: isinstance(type_, ScalarType) and type_.is_integer)
FLOAT = Kind("a float", lambda type_: isinstance(type_, ScalarType) and type_.is_float)
INDEX_KIND = Kind("an index", lambda type_: type_ is INDEX)


class Operand(NamedTuple):
    name: str
    kind: Kind = ANY
    use: Use = Use.NONE
    optional: bool = False
    variadic: bool = False
    output: bool = False  # it stands in `outs(...)`
    recent: bool = False  # the last operand, which the operandSegmentSizes of older files do not count


class Attribute(NamedTuple):
    """A declared attribute. The verifier checks it against `python_type` and `choices`, and refuses undeclared ones."""

    name: str
    python_type: type | tuple[type, ...] = str
    default: Any = None
    required: bool = False
    choices: Mapping[str, str] | None = None  # each keyword with its C++
    spelling: str = ""  # how a keyword is printed, as in "#pto<round_mode {}>"


class Inner(NamedTuple):
    """What a library instruction does inside, beyond running on its pipe."""

    operand_pipes: Mapping[str, tuple[Pipe, ...]] = {}  # operands that other pipes touch, each in order of use
    flags: tuple[tuple[Pipe, Pipe, int], ...] = ()  # the (source, destination, id) that it sets and waits on, in order
    barriers: tuple[Pipe, ...] = ()
    library_scratch: bool = False  # it overwrites target.LIBRARY_SCRATCH


PLAIN = Inner()


class Advice(str):
    """What a rule returns for a warning; a plain string is an error."""


Rule = Callable[[Operation, Arch], str | None]


class Syntax(Protocol):
    """An op's custom form; see ptogen.parser.syntax."""

    def parse(self, parser: Any, op: Operation) -> None: ...

    def print(self, printer: Any, op: Operation) -> str | None:
        """The text after the op's name, or None to use the generic form."""


class OpDef:
    def __init__(
        self,
        name: str,
        summary: str = "",
        operands: Sequence[Operand] = (),
        *,
        results: Sequence[Kind] | None = (),
        attributes: Iterable[Attribute] = (),
        regions: int = 0,
        syntax: Syntax | None = None,
        pure: bool = False,
        terminator: bool = False,
        pipe: Pipe | Callable[[Operation, Arch], Pipe] | None = None,
        inner: Callable[[Operation, Arch], Inner] | None = None,
        apart: Callable[[Operation, Arch], Iterable[tuple[str, str]]] | None = None,
        scratch: Callable[[Operation, Arch], Mapping[str, TileType]] | None = None,
        rules: Sequence[Rule] = (),
        emit: Callable[[Writer, Operation], None] | None = None,
        node: type[Operation] = Operation,
    ) -> None:
        self.name = name
        self.summary = summary
        self.operands = operands  # in the order of the generic form
        self.results = results  # None for any number
        self.attributes = {attribute.name: attribute for attribute in attributes}
        self.regions = regions
        self.syntax = syntax
        self.pure = pure  # it can be dropped when nothing uses its results
        self.terminator = terminator
        self.declared_pipe = pipe
        self._inner = inner
        self._apart = apart
        self.scratch = scratch  # the scratch operands that must be supplied when the op has none
        self.rules = rules  # run in order, once kinds and attributes are right, until one gives an error
        self.emit = emit
        self.node = node  # the class of its ops, for a dialect that gives them typed accessors

    @cached_property
    def operand_order(self) -> dict[str, int]:
        return {operand.name: index for index, operand in enumerate(self.operands)}

    @cached_property
    def operand(self) -> dict[str, Operand]:
        return {operand.name: operand for operand in self.operands}

    @cached_property
    def _declared_uses(self) -> dict[str, Use]:
        return {operand.name: operand.use for operand in self.operands if operand.use is not Use.NONE}

    def pipe(self, op: Operation, arch: Arch) -> Pipe | None:
        """The pipe that runs the op; None where it touches no memory."""
        return self.declared_pipe(op, arch) if callable(self.declared_pipe) else self.declared_pipe

    def inner(self, op: Operation, arch: Arch) -> Inner:
        return self._inner(op, arch) if self._inner else PLAIN

    def apart(self, op: Operation, arch: Arch) -> Iterable[tuple[str, str]]:
        """Pairs of operands that must not share bytes, not even exactly."""
        return self._apart(op, arch) if self._apart else ()

    def accesses(self, op: Operation) -> list[tuple[str, Value, Use]]:
        """The operands whose bytes the op reads or writes."""
        uses, operands = self._declared_uses, op.operands
        return [(role, operands[at], uses[role]) for at, role in enumerate(op.roles) if role in uses]


DEFINITIONS: dict[str, OpDef] = {}


def define(definition: OpDef, *other_names: str) -> OpDef:
    """Registers an op. Other spellings of its name parse to the same op."""
    for name in (definition.name, *other_names):
        DEFINITIONS[name] = definition
    return definition


def assign_roles(declared: Sequence[Operand], values: Sequence[Value]) -> list[str] | None:
    """Matches values to operands in order. Spare values go to the first optional operands that take their kind."""
    spare = len(values) - sum(not (operand.optional or operand.variadic) for operand in declared)
    roles: list[str] = []
    if spare < 0:
        return None
    for operand in declared:
        if operand.variadic:
            roles += [operand.name] * spare
            spare = 0
        elif not operand.optional:
            roles.append(operand.name)
        elif spare and operand.kind.accepts(values[len(roles)].type):
            roles.append(operand.name)
            spare -= 1
    return None if spare else roles
