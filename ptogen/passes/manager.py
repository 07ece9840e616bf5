"""Runs passes on a module, at any level, and shows their results."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from ptogen.common.files import write_atomically
from ptogen.ir.nodes import Module
from ptogen.ir.printer import print_ir
from ptogen.options import Options

SEPARATOR = "// -----"  # starts the line between the modules of one file


class Pass(NamedTuple):
    """`function` takes the module and the options, or, with an `anchor`, each op of that name in the module's body."""

    name: str
    function: str  # MODULE:NAME, imported only if the pass runs, since start-up counts
    wanted: Callable[[Options], bool] = lambda options: True
    anchor: str = ""

    def run(self, module: Module, options: Options) -> None:
        function = _resolve(self.function)
        if not self.anchor:
            function(module, options)
            return
        for op in [op for op in module.body.ops if op.name == self.anchor]:
            function(op)


@cache
def _resolve(function: str) -> Any:
    home, _, entry = function.partition(":")
    return getattr(import_module(home), entry)


def run_passes(module: Module, options: Options, passes: Iterable[Pass]) -> None:
    for each in passes:
        if each.wanted(options):
            each.run(module, options)
            show_result(each.name, module, options)


def show_result(name: str, module: Module, options: Options) -> None:
    """Prints or saves the IR after a pass, where the user asked for it."""
    if not options.print_after & {name, "all"}:
        return
    if options.dump_dir is None:
        print(f"{SEPARATOR} IR after {name} -----\n{print_ir(module)}", file=sys.stderr)
        return
    os.makedirs(options.dump_dir, exist_ok=True)
    stem = os.path.basename(module.location.file).partition(".")[0]
    write_atomically(os.path.join(options.dump_dir, f"{stem}{'.' * bool(stem)}{name}.mlir"), print_ir(module))
