"""Runs each pattern's two kernels, and writes the library's pages from what they show."""

import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptogen.audit.explanation import Explanation
from ptogen.audit.outline import read_outline
from ptogen.audit.pattern import Pattern
from ptogen.audit.patterns import PATTERNS
from ptogen.audit.recording import Recording
from ptogen.audit.sketch import ARRAYS, SIDE, Sketch
from ptogen.common.templating import render
from ptogen.compiler import compile_text
from ptogen.cxx.source import CoreKind
from ptogen.options import Options
from ptogen.runner.loading import load_program
from ptogen.target import Arch

_DTYPES = {"f32": np.float32, "f16": np.float16}
# Declarations and inserted flags follow from the instructions, and would bury the change.
_SHOWN = re.compile(
    r"(pto::comm::)?T(?!ASSIGN|SYNC)[A-Z0-9_]+[<(]|for |if |pipe_barrier\(PIPE_ALL"
    r"|.*(\.[GS]etValue|= y\[| % |TASSIGN.* \* |signal|\.data\(\)|\[7\])"
)


class Evidence(NamedTuple):
    pattern: Pattern
    present: Explanation
    absent: Explanation
    change: list[str]  # from the twin's C++ to that of the kernel with the pattern


def _name(index: int, present: bool) -> str:
    return f"pattern_{index}_{'with' if present else 'without'}"


def _statements(cpp: str, name: str) -> list[str]:
    body = cpp.partition(f" {name}(")[2].partition("\n}\n")[0]
    lines = (line for line in map(str.strip, body.splitlines()) if not line.startswith("//"))
    return [line for line in lines if _SHOWN.match(line) and "ptogen::" not in line and "PTOGEN_" not in line]


def gather() -> Iterator[Evidence]:
    for arch in Arch:
        yield from _gather(
            [each for each in PATTERNS if each.arch is arch], Options(arch, sync="flags", op_fusion=arch is Arch.A5)
        )


def _gather(patterns: list[Pattern], options: Options) -> Iterator[Evidence]:
    """All the kernels share one module, so that they are built once."""
    texts = []
    for index, pattern in enumerate(patterns):
        for present in True, False:
            pattern.sketch(sketch := Sketch(), present)
            texts.append(sketch.text(_name(index, present)))
    program = compile_text("".join(texts), "evidence.pto", options)
    outline = None
    for index, pattern in enumerate(patterns):
        twins = []
        for present in True, False:
            kernel = load_program(program, _name(index, present))
            outline = outline or read_outline(kernel.binary.source, [CoreKind.UNIFIED])
            random = np.random.default_rng(0)
            arrays = [random.uniform(0.1, 1, (SIDE, SIDE)).astype(_DTYPES[element]) for element in ARRAYS.values()]
            twins.append(
                Explanation(kernel, Recording(kernel.check(*arrays, trace=True, profile=True), outline, program.arch))
            )
        before, after = (_statements(program.cpp, _name(index, present)) for present in (False, True))
        lines = list(difflib.unified_diff(before, after, n=len(before)))[3:] or [f" {line}" for line in before]
        change = [f"{line[0]} {line[1:]}" for line in lines]
        yield Evidence(pattern, twins[0], twins[1], change)


def page(evidence: list[Evidence]) -> str:
    return render("audit/patterns.md.j2", evidence=evidence)


if __name__ == "__main__":
    print(page(list(gather())), end="")
