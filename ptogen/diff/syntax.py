"""libclang's tree, wrapped so that each node is asked about once, with the calls that its Python bindings lack."""

from __future__ import annotations

import ctypes
import re
from functools import cache, cached_property
from typing import Any

from clang import cindex

from ptogen.common.diagnostics import Location
from ptogen.cxx.reader import INTEGER_KINDS, SIGNED_KINDS, Cursor, Unit, kind_of
from ptogen.diff.terms import BOOL, Int

# Operators in the order of libclang's numbers.
_BINARY = "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
_UNARY = "? x++ x-- ++ -- & * + - ~ ! ? ? ? ?"
_TILE_DEFAULTS = ("CompactMode::Null", "PadValue::Null", "SLayout::NoneBox, 512", "SLayout::NoneBox")
_FULL_ROW_MAJOR = re.compile(r"(, (\d+), (\d+)), BLayout::RowMajor(?:, \2(?:, \3)?)?>")
_USUAL_FRACTAL = re.compile(r"(SLayout::\w+), 512>")
_USR_DESCRIPTOR = re.compile(r"@S@Tile>(?:#[^#]*){11}|@S@(?:Shape|Stride)>(?:#V[^#]*){5}")
_USR_VALUE = re.compile(r"V(?:\$[\w@]*?@E@(\w*?[A-Za-z_])|S\d+_|[A-Za-z])(-?\d+)(?=[#V>])")
_INTEGER_RESULT, _FLOAT_RESULT = 1, 2


class NotUnderstood(Exception):
    def __init__(self, node: Node, what: str) -> None:
        super().__init__(what)
        self.location = node.location


@cache
def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, cindex.conf.lib))


@cache
def _plain_name(spelling: str) -> str:
    """clang prints a tile's default arguments only if the file first wrote them, so they are taken off."""
    name = spelling.removeprefix("const ").removesuffix("const").replace("pto::", "").strip()
    for default in _TILE_DEFAULTS if "Tile<" in name else ():
        name = name.replace(f", {default}>", ">")
    return _FULL_ROW_MAJOR.sub(r"\1>", _USUAL_FRACTAL.sub(r"\1>", name))


class CppType:
    def __init__(self, type_: Any, decays: bool = False) -> None:
        type_ = type_.get_canonical()
        self.is_reference = "REFERENCE" in type_.kind.name
        self.raw = type_.get_pointee().get_canonical() if self.is_reference else type_
        self.kind: str = self.raw.kind.name
        self.is_const: bool = self.raw.is_const_qualified()
        self.is_decayed = decays and self.kind.endswith("ARRAY") and not self.is_reference
        if self.is_decayed:
            self.kind, self.name = "POINTER", f"{self.element.name} *"
            self.integer, self.step = Int(64, False), self.element.raw.get_size()

    @cached_property
    def name(self) -> str:
        return _plain_name(str(self.raw.spelling))

    @cached_property
    def integer(self) -> Int | None:
        """Pointers and enumerations count as integers."""
        if self.kind == "ENUM":
            return CppType(self.raw.get_declaration().enum_type).integer
        if self.kind in ("POINTER", "NULLPTR", *INTEGER_KINDS):
            return Int(8 * self.raw.get_size(), self.kind in SIGNED_KINDS)
        return BOOL if self.kind == "BOOL" else None

    @property
    def is_descriptor(self) -> bool:
        return self.kind == "RECORD" and self.name.startswith(("Tile<", "GlobalTensor<"))

    @cached_property
    def element(self) -> CppType:
        return CppType(self.raw.element_type)

    @property
    def holds_descriptors(self) -> bool:
        return self.kind == "CONSTANTARRAY" and (self.element.is_descriptor or self.element.holds_descriptors)

    @cached_property
    def step(self) -> int:
        """The bytes of what a pointer points at."""
        return max(int(self.raw.get_pointee().get_size()), 1)


class Node:
    def __init__(self, cursor: Cursor, tree: Tree) -> None:
        self.cursor = cursor
        self.tree = tree
        kind = kind_of(cursor)
        self.kind: str = kind.name if kind else "UNKNOWN"
        self.is_code: bool = kind is None or kind.is_expression() or kind.is_statement()

    @cached_property
    def children(self) -> list[Node]:
        return [Node(child, self.tree) for child in self.cursor.get_children()]

    @cached_property
    def code(self) -> list[Node]:
        """The children that are expressions or statements."""
        return [child for child in self.children if child.is_code]

    @cached_property
    def arguments(self) -> list[Node]:
        """A call's arguments, or a function's parameters."""
        nodes = (Node(each, self.tree) for each in self.cursor.get_arguments())
        return [node if node.is_code else self.tree.declaration(node.cursor) for node in nodes]

    @cached_property
    def name(self) -> str:
        return str(self.cursor.spelling)

    @cached_property
    def type(self) -> CppType:
        """libclang gives a parameter that is written as an array, and each use of it, the array's type."""
        type_ = CppType(self.cursor.type, self.kind == "PARM_DECL")
        if type_.kind.endswith("ARRAY") and self.is_code:
            source = self.referenced if self.kind == "DECL_REF_EXPR" else self.code[0] if self.code else None
            if source and source.type.is_decayed and self.kind != "ARRAY_SUBSCRIPT_EXPR":
                return source.type
        return type_

    @cached_property
    def referenced(self) -> Node | None:
        target = self.cursor.referenced
        return None if target is None else self.tree.declaration(target.get_definition() or target)

    @cached_property
    def is_users(self) -> bool:
        return self.tree.unit.is_users(self.cursor)

    @cached_property
    def body(self) -> Node | None:
        return next((child for child in self.children if child.kind == "COMPOUND_STMT"), None)

    @property
    def is_inline(self) -> bool:
        return bool(_function("clang_Cursor_isFunctionInlined", ctypes.c_uint, cindex.Cursor)(self.cursor))

    @property
    def is_exported(self) -> bool:
        return self.kind == "FUNCTION_DECL" and self.cursor.linkage.name == "EXTERNAL" and not self.is_inline

    @property
    def location(self) -> Location:
        return self.tree.unit.location(self.cursor)

    @cached_property
    def template(self) -> Node | None:
        """The definition that a function is an instance of."""
        found = cindex.conf.lib.clang_getSpecializedCursorTemplate(self.cursor)
        return self.tree.declaration(found.get_definition() or found) if found else None

    @cached_property
    def operator(self) -> str:
        names, arity = (_UNARY, "Unary") if self.kind == "UNARY_OPERATOR" else (_BINARY, "Binary")
        number: int = _function(f"clang_getCursor{arity}OperatorKind", ctypes.c_int, cindex.Cursor)(self.cursor)
        return names.split()[number]

    @cached_property
    def initializer(self) -> Node | None:
        cursor = _function("clang_Cursor_getVarDeclInitializer", cindex.Cursor, cindex.Cursor)(self.cursor)
        cursor._tu = self.cursor._tu
        return None if cursor == cindex.conf.lib.clang_getNullCursor() else Node(cursor, self.tree)

    @cached_property
    def constant(self) -> int | float | None:
        """The value that clang folds the expression to. It passes over side effects, so ask only about leaves."""
        result = _function("clang_Cursor_Evaluate", ctypes.c_void_p, cindex.Cursor)(self.cursor)
        if not result:
            return None
        kind = _function("clang_EvalResult_getKind", ctypes.c_int, ctypes.c_void_p)(result)
        getters = {_INTEGER_RESULT: ("LongLong", ctypes.c_longlong), _FLOAT_RESULT: ("Double", ctypes.c_double)}
        value: int | float | None = None
        if kind in getters:
            value = _function(f"clang_EvalResult_getAs{getters[kind][0]}", getters[kind][1], ctypes.c_void_p)(result)
        _function("clang_EvalResult_dispose", None, ctypes.c_void_p)(result)
        return value

    @cached_property
    def template_arguments(self) -> tuple[str, ...]:
        """Numbers, and types other than tiles and views, which are compared where they are passed."""
        kind = _function("clang_Cursor_getTemplateArgumentKind", ctypes.c_int, cindex.Cursor, ctypes.c_uint)
        types = [
            CppType(self.cursor.get_template_argument_type(index)).name
            for index in range(self.cursor.get_num_template_arguments())
            if kind(self.cursor, index) == cindex.TemplateArgumentKind.TYPE.value
        ]
        # libclang does not open a pack of arguments, but its name for the function lists every value.
        values = _USR_VALUE.findall(_USR_DESCRIPTOR.sub("", self.cursor.get_usr().partition(f"@F@{self.name}<")[2]))
        named = (name for name in types if not name.startswith(("Tile<", "GlobalTensor<")))
        return *named, *(f"{enum}({number})" if enum else number for enum, number in values)

    @cached_property
    def casts_to_reference(self) -> bool:
        """libclang gives such a cast the type that is referred to, so only its text shows it."""
        if not self.kind.endswith("CAST_EXPR"):
            return False
        if any(child.kind == "TYPE_REF" and child.type.is_reference for child in self.children):
            return True
        operand = self.code[-1].cursor.extent.start.offset
        return any("&" in token.spelling for token in self.cursor.get_tokens() if token.location.offset < operand)

    @cached_property
    def returns(self) -> bool:
        """Whether a statement holds a return of its own function."""
        return self.kind == "RETURN_STMT" or any(each.returns for each in self.children if each.kind.endswith("STMT"))

    def walk(self) -> list[Node]:
        return [self, *(node for child in self.children for node in child.walk())]


class Tree:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.followed: set[Node | None] = set()  # the functions that have been run, and their templates
        self._declarations: dict[int, list[Node]] = {}

    def declaration(self, cursor: Cursor) -> Node:
        """The one node of a declaration, by which variables are told apart."""
        bucket = self._declarations.setdefault(cursor.hash, [])
        for node in bucket:
            if node.cursor == cursor:
                return node
        bucket.append(Node(cursor, self))
        return bucket[-1]
