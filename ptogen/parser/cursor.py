"""A position in the token stream, with readers for types and attributes."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

from ptogen.common.diagnostics import CompileError, Location, Source, error
from ptogen.ir.attributes import UNIT, Attributes, DenseArray, Symbol, float_from_bits, tagged, typed
from ptogen.ir.types import SCALAR_NAMES, FunctionType, ScalarType, Type
from ptogen.parser.scanner import END, MAX_BRACKET_DEPTH, is_string, scan
from ptogen.parser.types import BadType, parse_type

T = TypeVar("T")
MAX_NESTING = 64
_MAX_TYPE_LENGTH = 1 << 14  # also stops aliases that double in size at each step
_MAX_NUMBER_LENGTH = 400
_ALIAS = re.compile(r"[!#][\w$]+(?![\w$.<])")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_SIMPLE_ESCAPES = {b"n": b"\n", b"t": b"\t"}
_TYPE_KEYWORDS = ("tensor<", "memref<", "vector<")
_CONSTANTS = {"true": True, "false": False, "unit": UNIT}


def _unescape(match: re.Match[bytes]) -> bytes:
    return bytes([int(match[1], 16)]) if len(match[1]) == 2 else _SIMPLE_ESCAPES.get(match[1], match[1])


def unquote(token: str) -> str:
    text = token[1:-1]
    return _ESCAPE.sub(_unescape, text.encode(errors="replace")).decode(errors="replace") if "\\" in text else text


def is_number(token: str) -> bool:
    return token[0] in "0123456789" or (token[0] == "-" and token[1:2].isdigit())


def is_type(token: str) -> bool:
    return token[0] == "!" or token in SCALAR_NAMES or token.startswith(_TYPE_KEYWORDS)


class Cursor:
    def __init__(self, source: Source, by_lines: bool) -> None:
        self.source = source
        self.tokens, self.offsets = scan(source, by_lines)
        self.position = 0
        self.attribute_aliases: dict[str, Any] = {}
        self.alias_spellings: dict[str, str] = {}
        self._types: dict[str, Type] = {}
        self._depth = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1) if ahead else self.position]

    def take(self) -> str:
        token = self.tokens[self.position]
        if token is END:
            raise self.error("the input ends too early")
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        if self.tokens[self.position] == token:
            self.position += 1
            return True
        return False

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if self.tokens[self.position] != token:
                raise self.expected(f"'{token}'")
            self.position += 1

    def here(self, back: int = 0) -> Location:
        return Location(self.source, self.offsets[self.position - back])

    def error(self, message: str, back: int = 0) -> CompileError:
        """An error at the next token, or at the one `back` tokens before it."""
        return error(self.here(back), message)

    def expected(self, what: str) -> CompileError:
        token = self.peek()
        return self.error(f"expected {what}, " + ("but the input ends" if token is END else f"not '{token[:60]}'"))

    def enter(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.error(f"nesting is deeper than the limit of {MAX_NESTING}")

    def leave(self) -> None:
        self._depth -= 1

    def separated(self, item: Callable[[], T]) -> list[T]:
        """One or more items, with commas between them."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def enclosed(self, opening: str, item: Callable[[], T], closing: str) -> list[T]:
        """Any number of items between brackets."""
        self.expect(opening)
        self.enter()
        items = [] if self.peek() == closing else self.separated(item)
        self.leave()
        self.expect(closing)
        return items

    def word(self) -> str:
        if not (self.peek()[0].isalpha() or self.peek()[0] == "_"):
            raise self.expected("a name")
        return self.take()

    def string(self) -> str:
        if not is_string(self.peek()):
            raise self.expected("a string with its closing quote")
        return unquote(self.take())

    def symbol(self) -> Symbol:
        if self.peek()[0] != "@" or len(self.peek()) < 2:
            raise self.expected("a name that starts with '@'")
        name = self.take()[1:]
        return Symbol(unquote(name) if name[0] == '"' else name)

    def number(self) -> int | float:
        token = self.peek()
        if not is_number(token) or len(token) > _MAX_NUMBER_LENGTH:
            raise self.expected("a number")
        self.position += 1
        if "x" in token:
            return int(token, 16)
        return int(token) if token.lstrip("-").isdigit() else float(token)

    def integer(self) -> int:
        number = self.number()
        if not isinstance(number, int):
            raise self.error("expected a whole number", back=1)
        return number

    def expand_aliases(self, spelling: str) -> str:
        length = 0

        def expand(match: re.Match[str]) -> str:
            nonlocal length
            text = self.alias_spellings.get(match[0], match[0])
            length += len(text)
            if length > _MAX_TYPE_LENGTH:
                raise self.error(f"a type is longer than the limit of {_MAX_TYPE_LENGTH} characters")
            return text

        return _ALIAS.sub(expand, spelling) if self.alias_spellings else spelling

    def type(self) -> Type:
        token = self.tokens[self.position]
        known = self._types.get(token)
        if known is None:
            if token == "(":
                return self.function_type()
            spelling = self.expand_aliases(token)
            if len(spelling) > _MAX_TYPE_LENGTH or spelling.count("<") > 8 * MAX_BRACKET_DEPTH:
                raise self.error("the type is too long or too deeply nested")
            try:
                known = self._types[token] = parse_type(spelling)
            except BadType as fault:
                raise self.error(str(fault)) from None
        self.position += 1
        return known

    def types(self) -> list[Type]:
        return self.separated(self.type)

    def result_types(self) -> list[Type]:
        """One type, or any number in parentheses."""
        return self.enclosed("(", self.type, ")") if self.peek() == "(" else [self.type()]

    def function_type(self) -> FunctionType:
        inputs = self.enclosed("(", self.type, ")")
        self.expect("->")
        return FunctionType(tuple(inputs), tuple(self.result_types()))

    def dictionary(self) -> Attributes:
        """`{name = value, ...}`, or nothing where no brace follows."""
        attributes: Attributes = {}

        def entry() -> None:
            name = self.string() if self.peek()[0] == '"' else self.word()
            if name in attributes:
                raise self.error(f"the attribute '{name}' is given twice", back=1)
            attributes[name] = self.attribute() if self.accept("=") else UNIT

        if self.tokens[self.position] == "{":
            self.enclosed("{", entry, "}")
        return attributes

    def attribute(self, *, with_type: bool = True) -> Any:
        """`with_type=False` leaves a following `: type` to the caller."""
        token = self.peek()
        first = token[0]
        if is_number(token):
            number = self.number()
            if not (with_type and self.accept(":")):
                return number
            return self.number_as(number, self.type(), is_bits="x" in token)
        if first == '"':
            return self.string()
        if first == "@":
            return self.symbol()
        if first == "[":
            return self.enclosed("[", self.attribute, "]")
        if first == "{":
            return self.dictionary()
        if first == "(" or is_type(token):
            return self.type()
        if token in _CONSTANTS:
            return _CONSTANTS[self.take()]
        if self.accept("<"):
            word = self.word()
            self.expect(">")
            return tagged(word, "", f"<{word}>")
        if first != "#" and not (first.isalpha() or first == "_"):
            raise self.expected("an attribute")
        return self._dialect_attribute(with_type)

    def number_as(self, number: float, type_: Type, *, is_bits: bool) -> float:
        """A literal that was just read together with its type. For a float, hexadecimal gives the bits."""
        if isinstance(type_, ScalarType) and type_.is_float:
            try:
                number = float_from_bits(int(number), type_) if is_bits else float(number)
            except (ValueError, OverflowError) as fault:
                raise self.error(str(fault), back=3) from None
        elif not isinstance(type_, ScalarType) or isinstance(number, float):
            raise self.error(f"{number} is no value of type {type_}", back=3)
        elif not -(1 << type_.bits - 1) <= number < 1 << type_.bits:
            raise self.error(f"{number} does not fit in {type_}", back=3)
        return typed(number, type_)

    def _dialect_attribute(self, with_type: bool) -> Any:
        token = self.take()
        name, bracket, body = token.partition("<")
        if token[0] == "#" and not bracket and "." not in name:
            if token not in self.attribute_aliases:
                raise self.error(f"the alias '{token}' is not defined", back=1)
            return self.attribute_aliases[token]
        tag, body = name.removeprefix("#"), body[:-1].strip()
        if name == "array" and bracket:
            return self._dense_array(body)
        if not bracket:
            return tagged(tag, "", token)
        if token[0] == "#" and "." not in tag and len(words := body.split(None, 1)) == 2:
            tag, body = f"{tag}.{words[0]}", words[1]
        attribute = tagged(body, tag, token)
        if name.startswith(("dense", "sparse")) and with_type and self.accept(":"):
            attribute.type = self.type()
        return attribute

    def _dense_array(self, body: str) -> DenseArray:
        element, _, listed = body.partition(":")
        items = [item.strip() for item in listed.split(",")] if listed.strip() else []
        try:
            number = float if element.startswith("f") else int
            array = DenseArray(item == "true" if item in ("true", "false") else number(item) for item in items)
        except ValueError:
            raise self.error("expected numbers in the array, as in array<i32: 1, 2>", back=1) from None
        array.element = element.strip()
        return array
