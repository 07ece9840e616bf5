"""One reader for the custom forms of all tensor-level ops, which are sequences of the same few kinds of clause.

| Clause | Where it goes |
|---|---|
| `%a, %b` and `(%a, %b)` | operands of the role "values" |
| `ins(%a : T)`, `pad_value = %a : T` | operands of that role |
| `scale %a`, in `tt.dot_scaled` | an operand of the role "lhs_scale" or "rhs_scale" |
| `sizes [%a, 4]` | operands of that role, and the attribute `static_sizes` with `DYNAMIC` in their places |
| `axis = 1`, `dim(1)`, `{...}` | attributes |
| `acq_rel`, `<sum>`, `channel<0>`, `"text"`, `0` | the list attribute "words" |
| `: T -> U`, `: T to U` | the result types |
"""

from dataclasses import replace
from typing import Any

from ptogen.common.diagnostics import CompileError, error
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import INDEX, FunctionType, OpaqueType, ShapedType, Type
from ptogen.parser.cursor import is_number
from ptogen.parser.parser import Parser
from ptogen.parser.scanner import END
from ptogen.parser.types import BadType, parse_type

DYNAMIC = -(2**63)
_SLICE = ("offsets", "sizes", "strides")
# The roles of bracketed lists that no keyword names, in order. Those of other ops are "indices".
_LISTS = {
    **dict.fromkeys(["tensor.extract_slice", "tensor.insert_slice", "memref.subview"], _SLICE),
    **dict.fromkeys(["tt.make_tensor_ptr", "tt.make_tensor_descriptor"], ("sizes", "strides", "offsets")),
}
_STRIPPED = {"tt.make_tensor_ptr": "!tt.ptr", "tt.advance": "!tt.ptr", "tt.make_tensor_descriptor": "!tt.tensordesc"}
_OPS_WITHOUT_DIALECT = ("return", "call", "module", "unrealized_conversion_cast")
_JOINING_WORDS = ("to", "into", "in", "from")


def mixed_list(op: Operation, role: str) -> list[int | Value]:
    values = iter(op.many(role))
    listed = op.attrs.get(f"static_{role}")
    return list(values) if listed is None else [next(values) if each == DYNAMIC else each for each in listed]


def pointee(type_: Type) -> Type:
    """What a `!tt.ptr` or a descriptor points to."""
    if not isinstance(type_, OpaqueType):
        raise BadType(f"{type_} is no pointer")
    body = type_.body.removesuffix(", 1")
    return parse_type(f"tensor<{body}>" if body[:1].isdigit() else body)


def read_clauses(parser: Parser, op: Operation) -> None:
    reader, count = _Reader(parser, op), parser.result_count
    try:
        while reader.clause():
            pass
    except CompileError as fault:
        first = fault.diagnostics[0]
        if first.location.line != op.location.line or first.message.startswith(op.name):
            raise
        raise error(parser.with_loc_ahead(first.location), f"{op.name}: {first.message}") from None
    if count:
        try:
            types = reader.result_types()
        except (BadType, IndexError):
            raise op.error("the type of its result is missing or wrong") from None
        for type_ in types * count if len(types) == 1 else types:
            op.add_result(type_)
    stated = reader.types[0].inputs if reader.types and isinstance(reader.types[0], FunctionType) else reader.types
    for type_ in stated if op.operands else ():
        is_result = not reader.results and any(value.type == type_ for value in op.results)
        if isinstance(type_, ShapedType) and not is_result and all(value.type != type_ for value in op.operands):
            raise op.error(f"none of its operands has the type {type_}")


class _Reader:
    def __init__(self, parser: Parser, op: Operation) -> None:
        self.parser = parser
        self.op = op
        self.types: list[Type] = []
        self.results: list[Type] = []
        self.unnamed_lists = iter(_LISTS.get(op.name, ()))

    def clause(self) -> bool:
        """Reads one clause, or returns False where the next op begins."""
        parser, op, token = self.parser, self.op, self.parser.peek()
        if token[0] == "%":
            if not parser.at_value():
                return False
            self._add("values", parser.values())
        elif token == ",":
            parser.take()
        elif token == "{":
            self._braces()
        elif token == "(":
            self._parentheses()
        elif token == "[":
            self._list(next(self.unnamed_lists, "indices"))
        elif token == "<":
            self._word(self._angled())
        elif parser.accept(":"):
            self._types()
        elif parser.accept("->"):
            self.results = parser.result_types() if parser.peek() == "(" else parser.types()
        elif (token[0] == "#" and parser.peek(1) != "=") or token.startswith("affine_map<"):
            op.attrs["map"] = parser.attribute()
        elif token[0] == "@" and parser.peek(1) in ("(", "="):  # a global and its value
            self._keyword(parser.take())
        elif (token[0] in '@"' and parser.peek(1) != "(") or (token[0].isalpha() and token[-1] == ">"):
            self._word(parser.attribute(with_type=False))
        elif is_number(token):
            self._word(parser.number())
        elif token is not END and token.isidentifier() and token not in _OPS_WITHOUT_DIALECT:
            self._keyword(parser.take())
        else:
            return False
        return True

    def _add(self, role: str, values: list[Value]) -> None:
        """The operands of one role stay together, as `Operation` expects."""
        roles = self.op.roles
        end = roles.index(role) + roles.count(role) if role in roles else len(roles)
        self.op.operands[end:end] = values
        roles[end:end] = [role] * len(values)

    def _word(self, word: Any) -> None:
        self.op.attrs.setdefault("words", []).append(word)

    def _angled(self) -> str:
        self.parser.expect("<")
        parts = []
        while not self.parser.accept(">"):
            parts.append(self.parser.take())
        return "".join(parts)

    def _braces(self) -> None:
        if self.parser.peek(1)[0] in "^%":
            self.parser.region(self.op)
        else:
            self.op.attrs.update(self.parser.dictionary())

    def _parentheses(self) -> None:
        parser = self.parser
        if parser.peek(1)[0] == "%" and parser.peek(2) == ":":
            parser.region(self.op, parser.enclosed("(", parser.argument, ")"))
        else:
            self._add("values", parser.enclosed("(", parser.value, ")"))

    def _list(self, role: str) -> None:
        parser = self.parser

        def item() -> Any:
            if parser.peek()[0] != "%":
                return parser.attribute()
            self._add(role, [parser.value()])
            return DYNAMIC

        self.op.attrs[f"static_{role}"] = parser.enclosed("[", item, "]")

    def _keyword(self, word: str) -> None:
        parser, attrs = self.parser, self.op.attrs
        if word in _JOINING_WORDS:
            return
        if parser.peek() == "[" or (parser.peek(), parser.peek(1)) == (":", "["):
            parser.accept(":")
            self._list(word)
        elif parser.accept("("):
            if parser.peek()[0] in "%)":
                values = parser.values()
                self._add(word, values)
                if parser.accept(":"):
                    parser.types_of(values)
            else:
                attrs[word] = parser.attribute()
            parser.expect(")")
        elif word == "pad_value" and parser.peek()[0] == "%":
            self._add(word, [parser.value()])
            parser.expect(":")
            parser.type()
        elif word == "scale" and parser.at_value():
            self._add("lhs_scale" if len(self.op.many("values")) == 1 else "rhs_scale", [parser.value()])
        elif not parser.accept("="):
            self._word(word)
        elif parser.peek()[0] == "%":
            self._add(word, [parser.value()])
            if parser.accept(":"):
                parser.type()
        elif word == "attrs":
            attrs.update(parser.dictionary())
        else:
            attrs[word] = parser.attribute(with_type=False)

    def _type(self) -> Type:
        if self.parser.peek() == "<":
            return OpaqueType(_STRIPPED.get(self.op.name, "!tt.ptr"), self._angled())
        return self.parser.type()

    def _types(self) -> None:
        if self.parser.peek()[0] == "%":  # as `tt.print` lists its operands
            return
        self.types = [self._type()]
        while self.parser.peek() in (",", "*", *_JOINING_WORDS):
            is_result = self.parser.take() in ("to", "into")
            (self.results if is_result else self.types).append(self._type())
        if isinstance(self.types[0], FunctionType):
            self.results = list(self.types[0].results)

    def result_types(self) -> list[Type]:
        name, types = self.op.name, self.types
        if self.results:
            return self.results
        if name.endswith(".dim") or name in ("affine.apply", "affine.min", "affine.max"):
            return [INDEX]
        if not types:
            return [value.type for value in self.op.many("outs")]
        first = types[0]
        if name == "tt.load":
            return [replace(first, element=pointee(first.element)) if isinstance(first, ShapedType) else pointee(first)]
        if isinstance(first, ShapedType):
            if name in ("tensor.extract", "memref.load", "affine.load", "tt.unsplat"):
                return [first.element]
            if name == "bufferization.to_tensor":
                return [ShapedType("tensor", first.shape, first.element)]
        return [first if name == "tt.addptr" else types[-1]]
