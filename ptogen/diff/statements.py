"""Runs a function's statements on symbols, following calls of the user's own functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ptogen.cxx.reader import is_global
from ptogen.diff import algebra, library
from ptogen.diff.carried import Carried
from ptogen.diff.expressions import UNSET, Closure, Expressions
from ptogen.diff.steps import Memory, Place, Scope, State, Step, Variable
from ptogen.diff.syntax import Node, NotUnderstood
from ptogen.diff.terms import Term, term, unnamed

_MAX_STATEMENTS = 2_000_000
_MAX_CALL_DEPTH = 32
_SILENT_DECLARATIONS = ("TYPE_ALIAS_DECL", "TYPEDEF_DECL", "STRUCT_DECL", "ENUM_DECL", "STATIC_ASSERT", "USING_")
_LAUNCH = ("block count", "UB size", "stream")
_LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT")


class Exit(NamedTuple):
    """No path goes on from here: it has returned this value, or left a loop's body."""

    value: Term = UNSET


def _statements(node: Node) -> list[Node]:
    return node.children if node.kind == "COMPOUND_STMT" else [node]


def _continues(node: Node) -> bool:
    """Whether a loop's body holds a `continue` of that loop."""
    return node.kind == "CONTINUE_STMT" or (node.kind not in _LOOPS and any(map(_continues, node.code)))


def _holds(node: Node, *kinds: str) -> bool:
    return any(each.kind in kinds for each in node.walk())


class Run(Expressions):
    def __init__(self, scope: Scope, is_compiled: bool) -> None:
        super().__init__(State(scope))
        self._is_compiled = is_compiled
        self._budget = _MAX_STATEMENTS
        self._calls = 0
        self._loops: list[Carried] = []
        self._references: list[Variable] = []  # the tiles and views that the function's caller sees again
        self._loops_outside_call = 0

    def function(self, function: Node) -> Step:
        assert function.body
        function.tree.followed.update((function, function.template))
        fields = {}
        for index, parameter in enumerate(function.arguments):
            type_ = parameter.type
            value = term("parameter", index, range_=type_.integer, label=parameter.name or f"parameter {index + 1}")
            if type_.is_descriptor:
                empty = library.descriptor(type_, [])
                value = term("record", empty.detail, *(term("part", at, value) for at in range(len(empty.parts))))
            by_address = type_.is_reference or not library.is_value(type_)
            in_memory = by_address and not type_.is_descriptor
            self.variables[parameter] = place = Memory(value) if in_memory else self.state.variable(value, parameter)
            if type_.is_reference and isinstance(place, Variable):
                self._references.append(place)
            fields[f"parameter {index + 1}"] = term("type", type_.name + "&" * type_.is_reference)
        fields["linkage"] = term("linkage", "__global__" if is_global(function.cursor) else "not __global__")
        with self.state.block() as steps:
            returned = self.sequence(function.body.children)
            if results := self._results(returned.value if returned else UNSET):
                self.state.emit("return", results, function)
        return Step("function", fields, function.location, [steps])

    def _results(self, value: Term) -> dict[str, Term]:
        results = {f"reference {at + 1}": self.state.values[each.cell] for at, each in enumerate(self._references)}
        return results if value is UNSET else {"value": value, **results}

    def sequence(self, nodes: Sequence[Node]) -> Exit | None:
        for index, node in enumerate(nodes):
            self._budget -= 1
            if self._budget < 0:
                raise NotUnderstood(node, "this much code")
            kind = node.kind
            if kind in ("IF_STMT", "COMPOUND_STMT", "UNEXPOSED_STMT") and not self._in_loop and node.returns:
                rest = nodes[index + 1 :]  # what follows an early return is its else
                return self._branch(node, rest) if kind == "IF_STMT" else self.sequence([*node.code, *rest])
            if kind in ("RETURN_STMT", "BREAK_STMT", "CONTINUE_STMT"):
                return self._leave(node)
            if returned := self._statement(node):
                return returned
        return None

    @property
    def _in_loop(self) -> bool:
        return len(self._loops) > self._loops_outside_call

    def _statement(self, node: Node) -> Exit | None:
        kind = node.kind
        if kind == "DECL_STMT":
            for declaration in node.children:
                self._declare(node.tree.declaration(declaration.cursor))
        elif kind == "COMPOUND_STMT":
            return self.sequence(node.children)
        elif kind == "IF_STMT":
            return self._branch(node, [])
        elif kind in _LOOPS:
            self._loop(node)
        elif kind == "SWITCH_STMT":
            return self._switch(node)
        elif kind == "UNEXPOSED_STMT" and len(node.code) == 1:  # a statement with an attribute or a pragma
            return self.sequence(node.code)
        elif kind != "NULL_STMT":
            self.evaluate(node)
        return None

    def _declare(self, node: Node) -> None:
        if node.kind.startswith(_SILENT_DECLARATIONS):
            return
        type_, initializer = node.type, node.initializer if node.kind == "VAR_DECL" else None
        if node.kind != "VAR_DECL" or (node.cursor.storage_class.name == "STATIC" and not type_.is_const):
            raise NotUnderstood(node, "this declaration")
        declaration = Node(type_.raw.get_declaration(), node.tree) if type_.kind == "RECORD" else None
        if (
            declaration
            and declaration.is_users
            and any(each.kind in ("DESTRUCTOR", "CXX_BASE_SPECIFIER") for each in declaration.children)
        ):
            raise NotUnderstood(node, "a class with a destructor or a base")
        if initializer and type_.is_reference:
            self.variables[node] = self.place(initializer)
        elif library.is_value(type_) or (declaration and declaration.is_users):
            self.variables[node] = self.state.variable(self.value(initializer) if initializer else UNSET, node)
        else:
            content = self.value(initializer) if initializer else UNSET
            if content.kind == "unnamed":
                content.label = node.name
            is_object = type_.kind == "RECORD" and content.has_unnamed
            self.variables[node] = Memory(content if is_object else unnamed(type_.name, node.name, content))

    def _leave(self, node: Node) -> Exit:
        value = self.value(node.code[0]) if node.code else UNSET
        if not self._in_loop:
            return Exit(value)
        if node.kind == "RETURN_STMT" and self._calls:
            raise NotUnderstood(node, "a return from a loop in a helper")
        fields = self._results(value) if node.kind == "RETURN_STMT" else self._loops[-1].observe()
        self.state.emit(node.kind.removesuffix("_STMT").lower(), fields, node)
        return Exit()

    def _branch(self, node: Node, rest: Sequence[Node]) -> Exit | None:
        test, *arms = node.children
        if any(each.kind == "VAR_DECL" and each.type.name == "ptosim::a5::Scope" for each in test.children):
            with self.state.block() as steps:  # __VEC_SCOPE__
                left = self.sequence([arms[-1], *rest])
            self.state.steps.append(self.state.step("vector scope", {}, node))
            self.state.steps[-1].blocks = [steps]
            return left
        if not test.is_code or test.kind.endswith("STMT") or not 1 <= len(arms) <= 2 or test.type.kind != "BOOL":
            raise NotUnderstood(node, "an if with a declaration")
        condition = self.truth(test)
        ways = [[*_statements(arm), *rest] for arm in arms] + [list(rest)]
        if condition.number is not None:
            if len(arms) == 1 and not condition.number and arms[0].cursor.extent.start.offset > self._else_offset(node):
                return self.sequence(ways[0])
            return self.sequence(ways[0 if condition.number else 1])
        if condition.kind == "not":
            condition, ways = condition.parts[0], [ways[1], ways[0]]
        state, exits, blocks, assigned = self.state, [], [], []
        for way in ways[:2]:
            mark = state.mark()
            with state.block() as steps:
                exits.append(self.sequence(way))
            blocks.append(steps)
            assigned.append({cell: state.values[cell] for cell in reversed(state.assigned_since(mark))})
            state.undo(mark, values_only=True)
        for cell in assigned[0] | assigned[1]:
            yes, no = (each.get(cell, state.values[cell]) for each in assigned)
            jumped = self._in_loop and any(exits)  # the jump's own step holds the values on its path
            state.assign(cell, (no if exits[0] else yes) if jumped else algebra.choose(condition, yes, no))
        if any(blocks):
            state.steps.append(state.step("branch", {"condition": condition}, node))
            state.steps[-1].blocks = blocks
        if self._in_loop:
            return Exit() if all(exits) else None
        value = algebra.choose(condition, *(each.value if each else UNSET for each in exits))
        return None if value is UNSET else Exit(value)

    @staticmethod
    def _else_offset(node: Node) -> float:
        """An instantiated `if constexpr` has lost the arm that it does not take, so the text tells which is left."""
        depth = 0
        for token in node.cursor.get_tokens():
            depth += (token.spelling == "{") - (token.spelling == "}")
            if token.spelling == "else" and not depth:
                return int(token.location.offset)
        return float("inf")

    def _switch(self, node: Node) -> Exit | None:
        selector, labelled = self.value(node.children[0]), _statements(node.children[-1])
        if selector.number is None or len(node.children) != 2:
            raise NotUnderstood(node, "a switch on a value that is not constant")
        flat: list[Node] = []
        entries: dict[float | None, int] = {}
        for statement in labelled:
            while statement.kind in ("CASE_STMT", "DEFAULT_STMT"):
                entries[statement.children[0].constant if statement.kind == "CASE_STMT" else None] = len(flat)
                statement = statement.children[-1]
            flat.append(statement)
        taken = flat[entries.get(selector.number, entries.get(None, len(flat))) :]
        taken = taken[: next((at for at, each in enumerate(taken) if each.kind == "BREAK_STMT"), len(taken))]
        if any(_holds(each, "BREAK_STMT", "CASE_STMT", "DEFAULT_STMT") or each.returns for each in taken):
            raise NotUnderstood(node, "a jump from inside a case")
        return self.sequence(taken)

    def _loop(self, node: Node) -> None:
        parts = node.children
        if len(parts) != (4 if node.kind == "FOR_STMT" else 2) or not all(each.is_code for each in parts):
            raise NotUnderstood(node, "a loop that leaves out a part of its head")
        if node.kind == "FOR_STMT":
            self.sequence(parts[:1])
        test, body = (parts[1], parts[3]) if node.kind == "FOR_STMT" else parts[:: -1 if node.kind == "DO_STMT" else 1]
        advance = parts[2:3] if node.kind == "FOR_STMT" else []
        carried = Carried(self.state, len(self._loops))
        while True:
            carried.enter()
            self._loops.append(carried)
            mark = self.state.mark()
            with self.state.block() as first:
                condition = self.truth(test) if node.kind != "DO_STMT" else None
                if condition and self.state.assigned_since(mark):  # the loop can end here
                    self.state.emit("loop test", carried.observe(), node)
            with self.state.block() as steps:
                self.sequence(_statements(body))
                if _continues(body):
                    self.state.emit("continue", carried.observe(), node)
                    carried.resume()
            with self.state.block() as last:
                self.sequence(advance)
                condition = condition or self.truth(test)
            self._loops.pop()
            carried.observe()
            if carried.is_settled:
                break
        fields = {"condition" if node.kind != "DO_STMT" else "final condition": condition, **carried.fields()}
        step = self.state.step("loop", fields, node)
        step.blocks = [first, steps, last]
        if carried.leave(step) or any(step.blocks):
            self.state.steps.append(step)

    def call(self, node: Node) -> Term | Place:
        callee = node.referenced
        if callee is None or callee.kind not in ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "CONVERSION_FUNCTION"):
            if len(node.code) == 1 and node.code[0].type.name == node.type.name:  # a copy that the compiler leaves out
                return self.evaluate(node.code[0])
            raise NotUnderstood(node, "a call through a pointer")
        if callee.kind == "CONSTRUCTOR":
            return library.construct(self, node, callee)
        arguments, this = node.arguments, None
        if callee.kind != "FUNCTION_DECL" and not callee.cursor.is_static_method():
            if len(arguments) > len(callee.arguments):  # an operator's object comes first
                this, arguments = self.place(arguments[0]), arguments[1:]
            else:
                this = self.object_of(node.code[0])
        if callee.name == "enqueue" and not callee.is_users:
            return self._launch(node, arguments)
        if callee.name == "async_invoke" and not callee.is_users:
            return self._threads(node, arguments)
        if callee.name == "TSYNC" and arguments and callee.body:
            waits = [each.referenced for each in callee.body.walk() if each.kind == "CALL_EXPR" and each.name == "Wait"]
            for event, wait in zip(arguments, waits, strict=True):
                self._invoke(node, wait or callee, self.place(event), [])
            return UNSET
        return self._invoke(node, callee, this, arguments)

    def _launch(self, node: Node, arguments: list[Node]) -> Term:
        """`kernel<<<blocks, ...>>>(...)`, which the reader has turned into a call that takes a lambda."""
        closure, *configuration = map(self.value, arguments)
        step = self.state.step("launch", dict(zip(_LAUNCH, configuration, strict=False)), node)
        with self.state.block() as steps:
            self._run(closure.detail.node.code[-1], dict(closure.detail.variables), None, None)
        step.blocks = [steps]
        self.state.steps.append(step)
        return UNSET

    def _threads(self, node: Node, arguments: list[Node]) -> Term:
        """`cce::async_invoke<function>(shape, ...)` runs the function's steps on each thread."""
        named = (each.referenced for each in node.code[0].walk() if each.kind == "DECL_REF_EXPR")
        function = next((each for each in named if each and each.is_users and each.body), None)
        if function is None:
            raise NotUnderstood(node, "threads whose function is not named at their launch")
        step = self.state.step("threads", {"shape": self.value(arguments[0])}, node)
        with self.state.block() as steps:
            self._invoke(node, function, None, arguments[1:])
        step.blocks = [steps]
        self.state.steps.append(step)
        return UNSET

    def _invoke(self, node: Node, callee: Node, this: Place | None, arguments: list[Node]) -> Term:
        if not (callee.is_users and callee.body) or callee.cursor.is_default_method():
            return library.library_call(self, node, callee, this, arguments)
        if (
            self._calls > _MAX_CALL_DEPTH
            or callee.cursor.is_virtual_method()
            or len(arguments) != len(callee.arguments)
        ):
            raise NotUnderstood(node, "a recursive, virtual or variadic call")
        if callee.cursor.result_type.get_canonical().kind.name.endswith("REFERENCE"):
            raise NotUnderstood(node, "a function that returns a reference")
        callee.tree.followed.update((callee, callee.template))
        variables: dict[Node, Place] = {}
        if isinstance(this, Variable) and isinstance(closure := self.state.read(this, node).detail, Closure):
            variables, this = dict(closure.variables), closure.this
        for parameter, argument in zip(callee.arguments, arguments, strict=True):
            given = (
                parameter.code[-1]
                if argument.kind == "UNEXPOSED_EXPR" and not argument.code and parameter.code
                else argument
            )
            by_reference = parameter.type.is_reference
            variables[parameter] = (
                self.place(given) if by_reference else self.state.variable(self.decayed(given), parameter)
            )
        # A one-line helper is a way to spell its call. In a longer one, the reader wants the line inside it.
        is_spelling = len(callee.body.children) == 1 and not is_global(callee.cursor)
        is_spelling |= self._is_compiled and callee.is_inline  # no line of the input stands for those inside it
        return self._run(callee.body, variables, this, node if is_spelling else None)

    def _run(self, body: Node, variables: dict[Node, Place], this: Place | None, site: Node | None) -> Term:
        outer = self.variables, self.this, self.state.site, self._loops_outside_call
        self.variables, self.this, self._loops_outside_call = variables, this, len(self._loops)
        self.state.site = (self.state.site or site) if site else None
        self._calls += 1
        returned = self.sequence(body.children)
        self._calls -= 1
        self.variables, self.this, self.state.site, self._loops_outside_call = outer
        return returned.value if returned else UNSET
