"""The state of writing one function: its statements, names and aliases, and what each value is called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from ptogen.dialects.pto.tiles import storage_type
from ptogen.emitter.expressions import ATOM, UNARY, Expr, Size, product, text_of
from ptogen.emitter.names import Names, identifier
from ptogen.emitter.ranges import BoundedRanges
from ptogen.emitter.spelling import Unsupported, integer_literal, literal, spell, tile_alias
from ptogen.emitter.statements import Assignment, Call, Declaration, Jump, Section, Statement
from ptogen.emitter.stems import has_name, stem_of
from ptogen.emitter.view_types import View, open_view
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import ScalarType, TileType, Type, ViewType
from ptogen.options import Options
from ptogen.target import Arch

_INLINE_LENGTH = 60
_REPOINTING = ("pto.tpop", "pto.tassign")
_REPEATS_OPERANDS = ("pto.make_tensor_view", "pto.alloc_multi_tile", "pto.alloc_tile", "scf.for")


class Helper(NamedTuple):
    """A function that stands above the kernels, and that `template` renders from `name` and `code`."""

    template: str
    name: str
    code: object
    macro: str  # of the section that calls it


class Shared(NamedTuple):
    """What the functions of one file have in common."""

    arch: Arch
    options: Options
    function_names: Mapping[str, str]
    handlers: Mapping[str, Callable[[FunctionWriter, Operation], None]]
    supports: set[str]
    thread_supports: set[str]
    events: set[str]  # the macros that declare them
    origins: list[Operation]
    helpers: dict[Hashable, Helper]


class FunctionWriter:
    def __init__(self, function: Operation, shared: Shared) -> None:
        self.function = function
        self.is_thread = function.name == "pto.threads"
        self.shared = shared
        self.arch = shared.arch
        self.op = function  # the op being written
        self.origin = len(shared.origins)  # and its number
        shared.origins.append(function)
        self.ops = function.walk()
        self.statements: list[Statement] = []  # of the innermost open block
        self.ranges = BoundedRanges()
        self.names = Names(set(shared.function_names.values()))
        self.expressions: dict[Value, Expr] = {}
        self.views: dict[Value, View] = {}
        self.addresses: dict[Value, Size] = {}  # of tiles that keep theirs
        self.waiting_loops: list[Operation] = []  # register loops that go into the scope of the next one
        self.labels: dict[Block, str] = {}
        self.repointed = {value for op in self.ops if op.name in _REPOINTING for value in op.operands}
        self._types: dict[Value, str] = {}
        self._sections: list[Section] = []
        operands = [op.operands * 2 if op.name in _REPEATS_OPERANDS else op.operands for op in self.ops]
        self._uses = Counter(chain.from_iterable(operands))

    @cached_property
    def _first_users(self) -> dict[Value, Operation]:
        return {value: op for op in reversed(self.ops) for value in op.operands}

    @cached_property
    def next_effects(self) -> dict[Operation, Operation]:
        """For each op that does more than give a value, the next one in its block."""
        blocks = (block for op in (self.function, *self.ops) for block in op.blocks)
        effects = (
            [op for op in block.ops if not op.definition.pure or op.definition.pipe(op, self.arch)] for block in blocks
        )
        return dict(chain.from_iterable(map(pairwise, effects)))

    def block(self, ops: Sequence[Operation]) -> None:
        outer, handlers, origins = (self.op, self.origin), self.shared.handlers, self.shared.origins
        for op in ops:
            if op.name == "arith.constant":  # written where it is used
                continue
            self.op, self.origin = op, len(origins)
            origins.append(op)
            try:
                handler = op.definition.emit or handlers.get(op.name)
                if handler is None:
                    raise Unsupported("has no C++ form")
                handler(self, op)
            except Unsupported as fault:
                raise op.error(str(fault)) from None
        self.op, self.origin = outer

    @contextmanager
    def nested(self) -> Iterator[list[Statement]]:
        """Collects the statements of an inner scope."""
        outer, self.statements = self.statements, []
        self.names.open()
        yield self.statements
        self.names.close()
        self.statements = outer

    @contextmanager
    def section(self, macro: str, *, has_braces: bool) -> Iterator[Section]:
        with self.nested() as body:
            self._sections.append(Section(self.origin, macro, has_braces, {}, {}, body))
            yield self._sections[-1]
            self._sections.pop()

    def alias(self, hint: str, type_text: str) -> str:
        for section in self._sections:
            if type_text in section.aliases:
                return section.aliases[type_text]
        name = self._sections[-1].aliases[type_text] = self.names.fresh(hint, lasting=True)
        return name

    def events(self, hint: str, *declaration: str) -> str:
        """Names the events that a macro declares with these arguments."""
        events = self._sections[-1].events
        if declaration not in events:
            events[declaration] = self.names.fresh(hint, lasting=True)
            self.shared.events.add(declaration[0])
        return events[declaration]

    def helper(self, template: str, hint: str, key: Hashable, code: object) -> str:
        """Names a function for the kernel to call, and asks for it unless one with this key is there."""
        helpers, macro = self.shared.helpers, "".join({section.macro for section in self._sections})
        key = self.function, macro, key
        if key not in helpers:
            self.names.reserve(each.name for each in helpers.values())
            stem = f"{self.shared.function_names[self.function.attrs['sym_name']]}_{hint}"
            helpers[key] = Helper(template, self.names.fresh(stem, lasting=True), code, macro)
        return helpers[key].name

    def call(self, function: str, arguments: Sequence[str], template: Sequence[str] = ()) -> None:
        function = f"{function}<{', '.join(template)}>" if template else function
        self.statements.append(Call(self.origin, function, ", ".join(arguments)))

    def assign(self, target: str, value: str) -> None:
        self.statements.append(Assignment(self.origin, target, value))

    def jump(self, keyword: str, operand: str = "") -> None:
        self.statements.append(Jump(self.origin, keyword, operand))

    def require(self, support: str) -> None:
        (self.shared.thread_supports if self.is_thread else self.shared.supports).add(support)

    def is_used(self, value: Value) -> bool:
        return value in self._uses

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
        name = self.names.fresh(identifier(value.name if has_name(value) else stem_of(value, self._first_users), "v"))
        self.expressions[value] = Expr(name)
        return name

    def variable(self, name: str, type_text: str, initializer: str, *, droppable: bool = True) -> str:
        self.statements.append(Declaration(self.origin, type_text, name, initializer, droppable))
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
        is_short = len(result.text) <= _INLINE_LENGTH if self._uses[value] <= 1 else result.text.isidentifier()
        if is_short and not has_name(value):
            self.expressions[value] = result
        else:
            self.constant(value, result)

    def declare_tile(
        self,
        value: Value,
        valid_rows: Value | None = None,
        valid_cols: Value | None = None,
        binding: tuple[str, str] = ("", ""),
    ) -> str:
        """`binding` is the instruction that gives the tile its bytes, and that instruction's source."""
        tile, initializer = value.tile, ""
        if None in tile.valid:
            sizes = []
            for axis, valid in (0, valid_rows), (1, valid_cols):
                if tile.valid[axis] is None:
                    size, scale = self.size(valid) if valid else tile.shape[axis], tile.packing[axis]
                    text = text_of(size if scale == 1 else product(size, scale))
                    # Without the plus, `Tile t(int64_t(n))` would declare a function.
                    sizes.append(f"+{text}" if text.startswith("int64_t(") else text)
            initializer = f"({', '.join(sizes)})"
        name = self.name(value)
        self.statements.append(Declaration(self.origin, self.type_of(value), name, initializer, True, *binding))
        return name

    def declare_view(self, value: Value, like: Value | None = None) -> str:
        assert isinstance(value.type, ViewType)
        view = self.views[like]._replace(pointer=Expr("nullptr")) if like else open_view(value.type)
        name = self.variable(self.name(value), *self.construct(view))
        self.views[value] = view.held_by(name)
        return name
