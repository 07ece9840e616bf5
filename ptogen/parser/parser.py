"""Reads operations, regions and whole files. An op's custom form is read by the `syntax` of its declaration."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ptogen.common.diagnostics import CompileError, Location, Source, error, suggestion
from ptogen.ir.attributes import spell_attribute
from ptogen.ir.builder import make, new_module
from ptogen.ir.definition import DEFINITIONS, OpDef, assign_roles
from ptogen.ir.nodes import Block, Module, Operation, Region, Value
from ptogen.ir.types import Type
from ptogen.parser.cursor import Cursor, unquote
from ptogen.parser.scanner import END

Lookup = Callable[[str], OpDef | None]
Argument = tuple[str, Type]  # a name with its `%`, and a type
_SEGMENT_ATTRIBUTES = ("operandSegmentSizes", "operand_segment_sizes")
_ISOLATED = ("func.func", "tt.func", "builtin.module", "block.kernel")
_MAX_RESULTS = 4096


class Parser(Cursor):
    def __init__(self, source: Source, lookup: Lookup, by_lines: bool = False) -> None:
        super().__init__(source, by_lines)
        self._lookup = lookup
        self._values: dict[str, Value] = {}
        self._scope: list[str] = []
        self._labels: dict[str, tuple[Block, Location]] = {}
        self.result_count = 0  # how many results the op being read is given names for
        self.has_inferred = False  # a result type has been worked out from operands, whose values may count

    def at_value(self) -> bool:
        """Whether an operand follows, as opposed to the results of the next op."""
        at, tokens = self.position, self.tokens
        if tokens[at][0] != "%":
            return False
        while tokens[at + 1] == "," and tokens[at + 2][0] == "%":
            at += 2
        return tokens[at + 1] != "=" and not (tokens[at + 1] == ":" and tokens[at + 2].isdigit())

    def value(self) -> Value:
        token = self.tokens[self.position]
        value = self._values.get(token)
        if value is None:
            if token[0] != "%":
                raise self.expected("a value such as %x")
            value = self._values.get(token.removesuffix("#0"))
            if value is None:
                raise self.error(f"{token} is not defined here{suggestion(token, self._values)}")
        self.position += 1
        return value

    def values(self) -> list[Value]:
        """Any number of values. A comma that leads to something else is left to the caller."""
        tokens = self.tokens
        if tokens[self.position][0] != "%":
            return []
        values = [self.value()]
        while tokens[self.position] == "," and tokens[self.position + 1][0] == "%":
            self.position += 1
            values.append(self.value())
        return values

    def type_of(self, value: Value) -> None:
        """Reads a type, which must be the value's."""
        type_ = self.type()
        if type_ is not value.type and type_ != value.type:
            raise self.error(f"{value} has type {value.type}, not {type_}", back=1)

    def types_of(self, values: Sequence[Value]) -> None:
        for index, value in enumerate(values):
            if index and not self.accept(","):
                raise self.expected(f"',' and the type of {value}")
            self.type_of(value)

    def typed_value(self) -> Value:
        """`%a : i32`"""
        value = self.value()
        self.expect(":")
        self.type_of(value)
        return value

    def typed_values(self) -> list[Value]:
        """`%a, %b : i32, f32`, or nothing."""
        values = self.values() if self.at_value() else []
        if values:
            self.expect(":")
            self.types_of(values)
        return values

    def signature_of(self, op: Operation) -> None:
        """Reads `(operand types) -> result types`."""
        self.expect("(")
        self.types_of(op.operands)
        self.expect(")", "->")
        for type_ in self.result_types():
            op.add_result(type_)

    def new_name(self) -> str:
        if self.peek()[0] != "%" or len(self.peek()) < 2:
            raise self.expected("a name such as %x")
        return self.take()

    def argument(self) -> Argument:
        """`%name: type`, with any `loc(...)` after it."""
        name = self.new_name()
        self.expect(":")
        type_ = self.type()
        self.loc()
        return name, type_

    def loc(self) -> str:
        token = self.tokens[self.position]
        return self.take() if token[-1] == ")" and token[:3] == "loc" else ""

    def bind(self, op: Operation, values: Sequence[Value]) -> None:
        """Gives the values to the op's declared operands, in order."""
        declared = op.definition.operands
        roles = assign_roles(declared, values)
        if roles is None:
            names = ", ".join(each.name + "?" * each.optional + "..." * each.variadic for each in declared)
            raise op.error(f"takes the operands ({names}), and {len(values)} of these types do not match them")
        op.operands, op.roles = list(values), roles

    def _define(self, name: str, value: Value, location: Location) -> None:
        if name in self._values:
            raise error(location, f"{name} is already defined")
        self._values[name] = value
        self._scope.append(name)

    def successor(self) -> Block:
        if self.peek()[0] != "^":
            raise self.expected("a block such as ^bb1")
        location = self.here()
        return self._labels.setdefault(self.take(), (Block(), location))[0]

    def region(self, op: Operation, arguments: Sequence[Argument] = (), implicit_end: str = "") -> Region:
        """Reads `{ ... }` as the op's next region. `implicit_end` is a terminator that the text may leave out."""
        self.expect("{")
        self.enter()
        outer = self._values, self._scope, self._labels
        self._scope, self._labels = [], {}
        if op.name in _ISOLATED:
            self._values = {}
        region = self._blocks(op, arguments)
        for label, (block, used_at) in self._labels.items():
            if block.parent is None:
                raise error(used_at, f"the block {label} is not defined")
        for name in self._scope:
            del self._values[name]
        self._values, self._scope, self._labels = outer
        self.leave()
        if implicit_end and not (region[-1].ops and region[-1].ops[-1].definition.terminator):
            region[-1].append(make(implicit_end, self.here(1)))
        op.add_region(region)
        return region

    def _blocks(self, op: Operation, arguments: Sequence[Argument]) -> Region:
        block = Block(op)
        region = [] if self.peek()[0] == "^" and not arguments else [block]
        while True:
            for name, type_ in arguments:
                self._define(name, block.add_argument(type_, name[1:]), op.location)
            while (token := self.tokens[self.position]) != "}" and token[0] != "^":
                block.append(self.operation())
            if self.accept("}"):
                return region
            block = self.successor()
            if block.parent is not None:
                raise self.error(f"the block {token} is already defined", back=1)
            block.parent = op
            region.append(block)
            arguments = self.enclosed("(", self.argument, ")") if self.peek() == "(" else ()
            self.expect(":")

    def _result_names(self) -> list[str]:
        names = []
        while True:
            name = self.new_name()
            if self.accept(":"):
                count = self.integer()
                if not 0 < count <= _MAX_RESULTS:
                    raise self.error(f"an op has from 1 to {_MAX_RESULTS} results", back=1)
                names += [name, *(f"{name}#{index}" for index in range(1, count))]
            else:
                names.append(name)
            if not self.accept(","):
                self.expect("=")
                return names

    def operation(self) -> Operation:
        tokens, start = self.tokens, self.position
        location = Location(self.source, self.offsets[start])
        names: Sequence[str] = ()
        if tokens[start][0] == "%":
            if tokens[start + 1] == "=":
                names = (tokens[start],)
                self.position += 2
            else:
                names = self._result_names()
        token = tokens[self.position]
        definition = DEFINITIONS.get(token) or self._find(token)
        self.position += 1
        op = definition.node(definition, location)
        self.result_count = len(names)
        if token[0] == '"':
            self._generic(op)
        elif definition.syntax:
            definition.syntax.parse(self, op)
        else:
            raise op.error(f'can be written only in the generic form, "{op.name}"(...) : (...) -> (...)')
        if tokens[self.position][-1] == ")":
            location.loc = self.loc()
        if names:
            if len(names) != len(op.results):
                raise op.error(f"has {len(op.results)} results, but {len(names)} are named")
            for name, result in zip(names, op.results, strict=True):
                result.name = name[1:].replace("#", "_")
                self._define(name, result, location)
        return op

    def _find(self, token: str) -> OpDef:
        name = unquote(token) if token[0] == '"' else token
        if not name[:1].isalpha():
            raise self.expected("an operation or '}'")
        definition = DEFINITIONS.get(name) or self._lookup(name)
        if definition is None:
            raise self._unknown(name)
        return definition

    def with_loc_ahead(self, location: Location) -> Location:
        """For an op that cannot be read to its end: takes the `loc(...)` that closes the current line."""
        line = self.here().line
        at = self.position
        while self.tokens[at] is not END and Location(self.source, self.offsets[at]).line == line:
            if self.tokens[at].startswith("loc("):
                location.loc = self.tokens[at]
            at += 1
        for at, token in enumerate(self.tokens[:-2]):  # the aliases mostly stand at the end, unread as yet
            if token[0] == "#" and self.tokens[at + 1] == "=":
                self.source.loc_aliases[token] = self.tokens[at + 2]
        return location

    def _unknown(self, name: str) -> CompileError:
        location, hint = self.with_loc_ahead(self.here()), suggestion(name, DEFINITIONS)
        if name.startswith(("pto.v", "pto.mte_", "pto.copy_", "pto.pset", "pto.plt", "pto.mad", "pto.section.simt")):
            hint = "; it looks like an op of the VPTO back end, which is not supported"
        return error(location, f"unknown or unsupported op '{name[:80]}'{hint}")

    def _generic(self, op: Operation) -> None:
        values = self.enclosed("(", self.value, ")")
        if self.peek() == "[":
            op.successors = self.enclosed("[", self.successor, "]")
        if self.accept("<"):
            op.attrs = self.dictionary()
            self.expect(">")
        if self.peek() == "(":
            self.enclosed("(", lambda: self._generic_region(op), ")")
        op.attrs.update(self.dictionary())
        self.expect(":")
        op.operands = values
        self.signature_of(op)
        sizes = next((op.attrs.pop(name) for name in _SEGMENT_ATTRIBUTES if name in op.attrs), None)
        declared = op.definition.operands
        if sizes is None or (len(declared) == 1 and declared[0].variadic):
            self.bind(op, values)
            if sizes is not None:
                op.attrs[_SEGMENT_ATTRIBUTES[0]] = sizes
            return
        counts = sizes if isinstance(sizes, list) and all(type(n) is int and n >= 0 for n in sizes) else None
        if counts is not None and len(counts) == len(declared) - 1 and declared[-1].recent:
            counts = [*counts, 0]
        if counts is None or len(counts) != len(declared) or sum(counts) != len(values):
            names = ", ".join(operand.name for operand in declared)
            raise op.error(f"operandSegmentSizes must divide the {len(values)} operands among ({names})")
        op.roles = [operand.name for operand, count in zip(declared, counts, strict=True) for _ in range(count)]

    def _generic_region(self, op: Operation) -> None:
        if self.peek(1) == "}" and op.name in ("scf.if", "func.func", "tt.func"):
            self.expect("{", "}")
            op.add_region([])
        else:
            self.region(op)

    def _alias(self) -> None:
        name = self.take()
        self.expect("=")
        if name in self.alias_spellings or name in self.attribute_aliases:
            raise self.error(f"the alias {name} is already defined", back=2)
        if name[0] == "!":
            self.alias_spellings[name] = str(self.type())
        elif loc := self.loc():
            self.source.loc_aliases[name] = loc
        else:
            value = self.attribute_aliases[name] = self.attribute()
            if isinstance(value, str):
                self.alias_spellings[name] = spell_attribute(value)

    def module(self) -> Module:
        """Reads the whole input. Ops outside any `module` are put in one."""
        ops = []
        while (token := self.peek()) is not END:
            if token[0] in "#!":
                self._alias()
            else:
                ops.append(self.operation())
        module = new_module(Location(self.source, 0))
        if len(ops) == 1 and ops[0].name == module.name and len(ops[0].blocks) == 1:
            module.attrs, module.location, ops = ops[0].attrs, ops[0].location, ops[0].body.ops
        module.body.set_ops(ops)
        return module
