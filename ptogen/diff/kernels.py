"""Reads a `.cpp` or a compiled input as the steps of each of its functions, on each kind of core."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ptogen.common.diagnostics import CompileError, Diagnostic, Location, Source, error
from ptogen.compiler import compile_source
from ptogen.cxx import reader
from ptogen.cxx.source import CoreKind, CppSource, is_cpp, stated_arch
from ptogen.diff.statements import Run
from ptogen.diff.steps import Scope, Step
from ptogen.diff.syntax import Node, NotUnderstood, Tree
from ptogen.emitter.program import Program
from ptogen.options import Options
from ptogen.target import Arch

_MAX_ERRORS = 5


class Function(NamedTuple):
    name: str
    core: CoreKind
    outcome: Step | Diagnostic  # its steps, or what could not be followed


class Reading(NamedTuple):
    source: CppSource
    functions: list[Function]
    program: Program | None = None

    def place(self, location: Location) -> Location:
        """Where the user wrote it: for a compiled input, the op that the C++ came from."""
        if not self.program:
            return location
        origins = self.program.origins if location.source is self.source.file else {}
        if op := origins.get(location.line):
            return op.location
        following = origins.get(min((line for line in origins if line > location.line), default=0))
        around = [following, *following.ancestors()] if following else []  # a signature is followed by its body
        return next((each for each in around if each.name == "func.func"), self.program.module).location


def as_cpp(file: Source, options: Options, arch: Arch | None = None) -> tuple[CppSource, Program | None]:
    """`arch` is the generation for C++ that neither the options nor its own first line give one."""
    if not is_cpp(file):
        program = compile_source(file, options)
        return CppSource(Source(f"{file.name}.cpp", program.cpp), program.arch), program
    arch = options.arch or stated_arch(file) or arch or Arch.A3
    return CppSource(file, arch, Path(file.name).parent), None


def _roots(tree: Tree, is_named: bool) -> Iterator[Node]:
    """The functions that something outside the file can run. A template's instance counts unless another ran it."""
    nodes = [tree.declaration(cursor) for cursor in tree.unit.declarations()]
    if is_named:
        assertion = [node for node in nodes if node.kind == "STATIC_ASSERT"][-1]
        named = next(each.referenced for each in assertion.walk() if each.kind == "DECL_REF_EXPR")
        yield from [named] if named and named.body else []
        return
    functions = [node for node in nodes if node.kind in ("FUNCTION_DECL", "FUNCTION_TEMPLATE") and node.body]
    roots = [node for node in functions if reader.is_global(node.cursor) or node.is_exported]
    roots = roots or [node for node in functions if node.cursor.semantic_parent.spelling != "ptogen"]
    for node in sorted(dict.fromkeys(roots), key=lambda node: (node.kind == "FUNCTION_TEMPLATE", bool(node.template))):
        if not (node.template or node.kind == "FUNCTION_TEMPLATE") or node not in tree.followed:
            yield node


def _function(node: Node, core: CoreKind, run: Run) -> Function:
    try:
        if node.kind == "FUNCTION_TEMPLATE":
            raise NotUnderstood(node, "a template that nothing instantiates (name an instance with --kernel)")
        return Function(node.name, core, run.function(node))
    except NotUnderstood as obstacle:
        location, what = obstacle.location, str(obstacle)
    except RecursionError:
        location, what = node.location, "code that is nested this deeply"
    return Function(node.name, core, Diagnostic("note", location, f"cannot follow {what}"))


@reader.interrupts_deferred()
def read_kernels(source: CppSource, scope: Scope, program: Program | None = None, kernel: str | None = None) -> Reading:
    """`kernel` names the one function to read, such as `add<float>`."""
    if kernel:
        source = replace(
            source, file=Source(source.file.name, f"{source.file.text}\nstatic_assert((&{kernel}, true));")
        )
    functions = []
    for core in CoreKind.CUBE, CoreKind.VECTOR:
        unit = reader.read(source, core)
        if errors := unit.errors():
            raise CompileError(errors[:_MAX_ERRORS])
        functions += [_function(node, core, Run(scope, bool(program))) for node in _roots(Tree(unit), bool(kernel))]
    if not functions or not re.search(r"\bpto\b|AICORE|__aicore__|__gm__", source.file.text):
        raise error(source.file.at_line(1), "there is no PTO kernel in this file")
    return Reading(source, functions, program)
