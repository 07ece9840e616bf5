"""The state of writing one function: its lines, names and aliases, and what each value is called."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, count
from typing import NamedTuple

from ptogen.dialects.pto.tiles import storage_type
from ptogen.emitter.expressions import ATOM, UNARY, Expr, Size, product, text_of
from ptogen.emitter.lines import Line
from ptogen.emitter.names import Names, identifier
from ptogen.emitter.spelling import Unsupported, integer_literal, literal, spell, tile_alias
from ptogen.emitter.view_types import View, open_view
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import ScalarType, TileType, Type, ViewType
from ptogen.options import Options
from ptogen.target import Arch

_INLINE_LENGTH = 60
_FALLBACK_NAMES: dict[type, str] = {TileType: "tile", ViewType: "view"}
_REPOINTING = ("pto.tpop", "pto.tassign")
_REPEATS_OPERANDS = ("pto.make_tensor_view", "pto.alloc_multi_tile", "pto.alloc_tile", "scf.for")


def _has_name(value: Value) -> bool:
    """The input's numbers mean nothing, and change whenever it is printed again."""
    return value.name[:1] not in "0123456789"


class EventType(NamedTuple):
    """One of the small types that stand for a flag; see templates/event.hpp.j2."""

    name: str
    id_type: str
    is_static: bool
    set_call: str
    wait_call: str


class Shared(NamedTuple):
    """What the functions of one file have in common."""

    arch: Arch
    options: Options
    function_names: Mapping[str, str]
    handlers: Mapping[str, Callable[[FunctionWriter, Operation], None]]
    supports: set[str]
    events: dict[str, EventType]


class Preamble(NamedTuple):
    """The aliases and events that a function, or a section of it, names once at its top."""

    position: int
    depth: int
    names: dict[str, str]
    lines: list[Line]


class FunctionWriter:
    def __init__(self, function: Operation, shared: Shared) -> None:
        self.function = function
        self.shared = shared
        self.arch = shared.arch
        self.op = function  # the op being written
        self.ops = function.walk()
        self.lines: list[Line] = []
        self.depth = 1
        self.names = Names(set(shared.function_names.values()))
        self.expressions: dict[Value, Expr] = {}
        self.views: dict[Value, View] = {}
        self.addresses: dict[Value, Size] = {}  # of tiles that keep theirs
        self.labels: dict[Block, str] = {}
        self.repointed = {value for op in self.ops if op.name in _REPOINTING for value in op.operands}
        self._numbers: dict[str, Iterator[int]] = defaultdict(count)
        self._types: dict[Value, str] = {}
        self._preambles: list[Preamble] = []
        operands = [op.operands * 2 if op.name in _REPEATS_OPERANDS else op.operands for op in self.ops]
        self._uses = Counter(chain.from_iterable(operands))

    def block(self, ops: Sequence[Operation]) -> None:
        outer, handlers = self.op, self.shared.handlers
        for op in ops:
            self.op = op
            try:
                handler = op.definition.emit or handlers.get(op.name)
                if handler is None:
                    raise Unsupported("has no C++ form")
                handler(self, op)
            except Unsupported as fault:
                raise op.error(str(fault)) from None
        self.op = outer

    @contextmanager
    def braces(self, opening: str, closing: str = "}") -> Iterator[None]:
        if opening:
            self.line(opening)
        self.depth += 1
        self.names.open()
        yield
        self.names.close()
        self.depth -= 1
        if closing:
            self.line(closing)

    @contextmanager
    def preamble(self) -> Iterator[None]:
        preamble = Preamble(len(self.lines), self.depth, {}, [])
        self._preambles.append(preamble)
        yield
        self._preambles.pop()
        if preamble.lines:
            ordered = sorted(preamble.lines, key=lambda line: not line.text.startswith("using"))
            self.lines[preamble.position : preamble.position] = [*ordered, Line(0, "", self.op)]

    def once(self, hint: str, type_text: str, declaration: str) -> str:
        """Declares something in the preamble, unless it is there. `declaration` has a `{name}` and a `{type}`."""
        for preamble in self._preambles:
            if type_text in preamble.names:
                return preamble.names[type_text]
        preamble = self._preambles[-1]
        name = preamble.names[type_text] = self.names.fresh(hint, lasting=True)
        text = declaration.format(name=name, type=type_text)
        preamble.lines.append(Line(preamble.depth, text, self.function, name, True))
        return name

    def alias(self, hint: str, type_text: str) -> str:
        return self.once(hint, type_text, "using {name} = {type};")

    def line(self, text: str, owner: str = "") -> None:
        self.lines.append(Line(self.depth, text, self.op, owner))

    def directive(self, text: str) -> None:
        self.lines.append(Line(0, text, self.op))

    def call(self, function: str, arguments: Sequence[str], template: Sequence[str] = ()) -> None:
        self.line(f"{function}{'<' + ', '.join(template) + '>' if template else ''}({', '.join(arguments)});")

    def require(self, support: str) -> None:
        self.shared.supports.add(support)

    def expression(self, value: Value) -> Expr:
        known = self.expressions.get(value)
        if known is not None:
            return known
        if value.constant is None:
            raise Unsupported(f"{value} is not defined on every path that leads here")
        if not isinstance(value.type, ScalarType):
            return Expr(f"{spell(value.type)}{{}}")
        text = literal(value.constant, value.type)
        return Expr(text, UNARY if text[0] == "-" else ATOM)

    def size(self, value: Value) -> Size:
        number = value.constant
        return number if isinstance(number, int) else self.expression(value)

    def value(self, value: Value) -> str:
        return (self.expressions.get(value) or self.expression(value)).text

    def integer(self, value: Value) -> str:
        number = value.constant
        return integer_literal(number) if isinstance(number, int) else self.value(value)

    def spell(self, type_: Type) -> str:
        return self.alias(*tile_alias(type_)) if isinstance(type_, TileType) else spell(type_)

    def type_of(self, value: Value) -> str:
        if isinstance(value.type, TileType):
            return self.alias(*tile_alias(storage_type(value)))
        if value in self.views:
            return self.construct(self.views[value])[0]
        return self._types.get(value) or spell(value.type)

    def construct(self, view: View) -> tuple[str, str]:
        """The alias of the view's type, and the arguments of its constructor in their parentheses."""
        hint, type_text, arguments = view.spelling
        return self.alias(hint, type_text), f"({view.pointer.text}{arguments})"

    def name(self, value: Value) -> str:
        """Gives the value a variable's name, without declaring it."""
        fallback = _FALLBACK_NAMES.get(type(value.type), "v")
        stem = identifier(value.name, fallback) if _has_name(value) else f"{fallback}{next(self._numbers[fallback])}"
        name = self.names.fresh(stem)
        self.expressions[value] = Expr(name)
        return name

    def variable(self, name: str, type_text: str, initializer: str, *, droppable: bool = True) -> str:
        self.lines.append(Line(self.depth, f"{type_text} {name}{initializer};", self.op, name * droppable, droppable))
        return name

    def declare(self, value: Value, type_text: str, initializer: str = "") -> str:
        self._types[value] = type_text.removeprefix("const ")
        return self.variable(self.name(value), type_text, initializer, droppable=self.op.definition.pure)

    def temporary(self, hint: str, type_text: str, initializer: str = "") -> str:
        return self.variable(self.names.fresh(identifier(hint, "v")), type_text, initializer, droppable=False)

    def constant(self, value: Value, result: Expr) -> None:
        """Holds a scalar or pointer in a variable that never changes."""
        type_text = spell(value.type)
        declared = f"{type_text} const" if type_text.endswith("*") else f"const {type_text}"
        self.variable(self.name(value), declared, f" = {result.text}")

    def define(self, value: Value, result: Expr) -> None:
        """The same, but a short computation without a name of its own is written where it is used."""
        if not _has_name(value) and self._uses[value] <= 1 and len(result.text) <= _INLINE_LENGTH:
            self.expressions[value] = result
        else:
            self.constant(value, result)

    def declare_tile(self, value: Value, valid_rows: Value | None = None, valid_cols: Value | None = None) -> str:
        tile = value.tile
        sizes = []
        for axis, valid in (0, valid_rows), (1, valid_cols):
            if tile.valid[axis] is None:
                size, scale = self.size(valid) if valid else tile.shape[axis], tile.packing[axis]
                text = text_of(size if scale == 1 else product(size, scale))
                # Without the plus, `Tile t(int64_t(n))` would declare a function.
                sizes.append(f"+{text}" if text.startswith("int64_t(") else text)
        return self.variable(self.name(value), self.type_of(value), f"({', '.join(sizes)})" if sizes else "")

    def declare_view(self, value: Value, like: Value | None = None) -> str:
        assert isinstance(value.type, ViewType)
        view = self.views[like]._replace(pointer=Expr("nullptr")) if like else open_view(value.type)
        name = self.variable(self.name(value), *self.construct(view))
        self.views[value] = view.held_by(name)
        return name
