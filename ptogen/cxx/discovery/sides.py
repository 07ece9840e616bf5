"""What the functions of a C++ text do, as one kind of core sees them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ptogen.common.diagnostics import Location
from ptogen.cxx.builtins import tile_type_of
from ptogen.cxx.reader import Cursor, Kind, Unit, descendants, kind_of, read
from ptogen.cxx.source import CoreKind, CppSource

INSTANCE = "ptogen_instance"
_TILE_TYPE = re.compile(r"Tile<(?:pto::)?TileType::(\w+)")
_DELIBERATE = re.compile("static.assert")  # a file may forbid the core that it is not for
_FUNCTIONS = (Kind.FUNCTION_DECL, Kind.CXX_METHOD, Kind.CONSTRUCTOR)
_WORK = (Kind.CALL_EXPR, Kind.BINARY_OPERATOR, Kind.COMPOUND_ASSIGNMENT_OPERATOR)


@dataclass
class Body:
    """What one function does itself, as one kind of core sees it."""

    callees: dict[str, Cursor] = field(default_factory=dict)
    instructions: set[str] = field(default_factory=set)
    tile_types: set[str] = field(default_factory=set)
    statements: set[int] = field(default_factory=set)
    launches: list[tuple[int, Cursor]] = field(default_factory=list)  # each `<<<...>>>`, with its number
    ffts_parameters: set[int] = field(default_factory=set)


class Side:
    """The source under one core's macros."""

    def __init__(self, source: CppSource, core: CoreKind) -> None:
        self.unit: Unit = read(source, core)
        self.functions: dict[str, Cursor] = {}
        self._bodies: dict[str, Body] = {}
        for declaration in self.unit.declarations():
            if declaration.kind == Kind.FUNCTION_DECL and declaration.is_definition():
                self.functions[_qualified_name(declaration)] = declaration
            elif declaration.spelling == INSTANCE:
                named = (node.referenced for node in descendants(declaration) if kind_of(node) == Kind.DECL_REF_EXPR)
                if (found := next(named, None)) is not None and found.kind == Kind.FUNCTION_DECL:
                    self.functions[INSTANCE] = found

    def count_errors_as_work(self, other: "Side") -> None:
        """libclang drops what it cannot read. Code for this core alone must still reach g++, which reports it."""
        errors = [each.location for each in self.unit.errors() if not _DELIBERATE.search(each.message)]
        errors = [at for at in errors if not at.source.line_text(at.line).lstrip().startswith("#")]
        if not errors:
            return
        shared = other._lines() | {(each.location.file, each.location.line) for each in other.unit.errors()}
        for at in (at for at in errors if (at.file, at.line) not in shared):
            inside = [each for each in self.functions.values() if self._holds(each, at)]
            for function in inside or self.functions.values():
                self.body(function).statements.add(-1 - at.offset)

    def _holds(self, function: Cursor, at: Location) -> bool:
        lines = range(function.extent.start.line, function.extent.end.line + 1)
        return self.unit.location(function).file == at.file and at.line in lines

    def _lines(self) -> set[tuple[str, int]]:
        """Those with code that this core compiles. Of a function template, only the instances count."""
        roots = [each for each in self.unit.declarations() if each.kind != Kind.FUNCTION_TEMPLATE]
        roots += self.reach_from(list(self.functions.values())).callees.values()
        places = ((self.unit.location(root).file, [root, *descendants(root)]) for root in roots)
        return {(file, node.location.line) for file, nodes in places for node in nodes}

    def reach(self, name: str) -> Body:
        """What a function does, with all that it calls."""
        return self.reach_from([self.functions[name]] if name in self.functions else [])

    def reach_from(self, roots: list[Cursor]) -> Body:
        total, pending = Body(), list(roots)
        while pending:
            body = self.body(pending.pop())
            pending += [callee for usr, callee in body.callees.items() if usr not in total.callees]
            total.callees |= body.callees
            total.instructions |= body.instructions
            total.tile_types |= body.tile_types
            total.statements |= body.statements
            total.launches += body.launches
        return total

    def body(self, function: Cursor) -> Body:
        usr = function.get_usr() or str(function.hash)
        if usr not in self._bodies:
            body = self._bodies[usr] = Body()
            for node in descendants(function):
                kind = kind_of(node)
                if kind in _WORK:
                    body.statements.add(node.location.offset)
                if kind == Kind.CALL_EXPR and (callee := node.referenced) is not None and callee.kind in _FUNCTIONS:
                    self._note_call(body, function, node, callee)
        return self._bodies[usr]

    def _note_call(self, body: Body, function: Cursor, call: Cursor, callee: Cursor) -> None:
        name = callee.spelling
        if self.unit.is_users(callee) and (definition := callee.get_definition()) is not None:
            body.callees[definition.get_usr()] = definition
            ffts_positions = self.body(definition).ffts_parameters
        else:
            body.instructions.add(name)
            body.launches += [(callee.get_template_argument_unsigned_value(0), call)] if name == "enqueue" else []
            ffts_positions = {0} if name in ("set_ffts_base_addr", "InitAddr") else set()
            if name.isupper() and name != "TASSIGN":
                body.tile_types.update(_TILE_TYPE.findall(callee.type.get_canonical().spelling))
            elif tile_type := tile_type_of(name):
                body.tile_types.add(tile_type)
        if ffts_positions:
            parameters = list(function.get_arguments())
            for position, argument in enumerate(call.get_arguments()):
                origins = _origins(argument) if position in ffts_positions else []
                body.ffts_parameters.update(parameters.index(found) for found in origins if found in parameters)


def _origins(expression: Cursor) -> Iterator[Cursor]:
    """The declarations that an expression's value comes from, through the initialisers of local variables."""
    pending, seen = [expression], set()
    while pending:
        start = pending.pop()
        for node in [start, *descendants(start)]:
            if kind_of(node) == Kind.DECL_REF_EXPR and (declaration := node.referenced).hash not in seen:
                seen.add(declaration.hash)
                pending += [declaration] if declaration.kind == Kind.VAR_DECL else []
                yield declaration


def _qualified_name(cursor: Cursor) -> str:
    names = []
    while cursor.kind != Kind.TRANSLATION_UNIT:
        if cursor.spelling and not cursor.is_anonymous():
            names.append(cursor.spelling)
        cursor = cursor.semantic_parent
    return "::".join(reversed(names))
