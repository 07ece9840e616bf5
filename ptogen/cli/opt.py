"""`ptogen opt`"""

import argparse
import re
import sys
from collections.abc import Sequence

from ptogen.cli.flags import add_compile_flags, options_from
from ptogen.cli.terminal import UsageError, print_diagnostic
from ptogen.common.diagnostics import Source, suggestion
from ptogen.common.files import read_source
from ptogen.compiler import read_ir
from ptogen.ir.nodes import Module
from ptogen.ir.printer import print_ir
from ptogen.options import Options
from ptogen.passes.manager import SEPARATOR, Pass, show_result
from ptogen.passes.pipeline import PIPELINE

HELP = "run chosen passes on IR, and print the result"
OPERANDS = "IN"
EXAMPLE = """
ptogen compile softmax.ttir --print-after simplify -o softmax.cpp 2> softmax.mlir
ptogen opt softmax.mlir -p map-grid,split-blocks
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="IN", help="any input, or what --print-after printed; - for standard input")
    add("-p", "--passes", action="append", default=[], metavar="PASS[,PASS...]", help="the passes to run, in order")
    add_compile_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    names = [name for listed in arguments.passes for name in listed.split(",")]
    sys.stdout.write(run_on_text(read_source(arguments.input), names, options_from(arguments)))
    return 0


def run_on_text(source: Source, names: Sequence[str], options: Options) -> str:
    """A line that starts with `// -----` parts the modules of one text, and is kept."""
    pieces, lines = [], 0
    for piece in re.split(f"^(?={SEPARATOR})", source.text, flags=re.MULTILINE):
        if piece.strip() or not source.text.strip():
            heading = piece.partition("\n")[0] + "\n" if piece.startswith(SEPARATOR) else ""
            module = read_ir(Source(source.name, "\n" * lines + piece), options)
            for name in names:
                _pass_for(module, name).run(module, options)
                show_result(name, module, options)
            for warning in module.warnings:
                print_diagnostic(str(warning))
            pieces.append(heading + print_ir(module))
        lines += piece.count("\n")
    return "".join(pieces)


def _pass_for(module: Module, name: str) -> Pass:
    from ptogen.tensor.pipeline import BLOCK_PASSES, LOWER_TO_PTO

    is_block_ir = any(op.name.startswith("block.") for op in module.body.ops)
    known = {each.name: each for each in ((*BLOCK_PASSES, LOWER_TO_PTO) if is_block_ir else PIPELINE)}
    if name not in known:
        hint = suggestion(name, known) or f"; it has {', '.join(known)}"
        raise UsageError(f"{'block' if is_block_ir else 'PTO'} IR has no pass '{name}'{hint}")
    return known[name]
