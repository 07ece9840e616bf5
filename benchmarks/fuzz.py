"""Mutates inputs, and looks for a traceback, a slow compilation, or C++ that does not build without a warning."""

import argparse
import re
import sys
import time
import traceback
from collections import Counter
from itertools import count
from pathlib import Path

from corpus import CORPUS, manifest_rows

from ptogen.cli.flags import parse_flags
from ptogen.common.diagnostics import Source
from ptogen.common.files import read_source
from ptogen.compiler import read_ir
from ptogen.cxx import reader
from ptogen.cxx.source import CoreKind, CppSource
from ptogen.emitter.program import Program
from ptogen.ir.printer import print_ir
from ptogen.options import Options
from ptogen.target import Arch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.mutation import mutants

_SLOW_SECONDS = 5
_LARGEST_INPUT = 30_000


def build_error(program: Program) -> str | None:
    """libclang checks templates and static assertions as g++ does, many times faster."""
    errors = reader.read(CppSource(Source("mutant.cpp", program.cpp), program.arch), CoreKind.UNIFIED).errors()
    return str(errors[0]) if errors else None


def inputs_of(kind: str) -> list[tuple[str, Options]]:
    if kind == "pto":
        rows = [row for row in manifest_rows() if row["expect"] == "accept"]
        return [((CORPUS / row["path"]).read_text(), parse_flags(row["flags"].split())) for row in rows]
    cases = sorted(path for path in (CORPUS.parent / "cases").rglob("*") if path.suffix in (".ttir", ".mlir"))
    sources = [
        source for source in map(read_source, cases) if "pto." not in source.text and "!torch." not in source.text
    ]
    texts = [print_ir(read_ir(source, Options())) if kind == "block" else source.text for source in sources]
    return [(text, Options(arch=arch)) for text in texts for arch in Arch]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    parser.add_argument("--inputs", choices=["pto", "tensor", "block"], default="pto", help="the dialects to mutate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save one input for each kind of fault")
    arguments = parser.parse_args()
    inputs = [each for each in inputs_of(arguments.inputs) if len(each[0]) < _LARGEST_INPUT]
    totals: Counter[str] = Counter()
    faults: Counter[str] = Counter()
    built, seeds = set(), count(arguments.seed << 20)

    def record(kind: str, text: str) -> None:
        faults[kind] += 1
        if arguments.keep and faults[kind] == 1:
            (arguments.keep / f"{len(faults)}.txt").write_text(f"{kind}\n{text}")

    while time.process_time() < arguments.seconds:
        before = time.process_time()
        try:
            for text, options, program in mutants(inputs, next(seeds)):
                totals["refused" if program is None else "compiled"] += 1
                if time.process_time() - before > _SLOW_SECONDS:
                    record("slow", text)
                if program and not program.warnings and hash(program.cpp) not in built:
                    built.add(hash(program.cpp))
                    if error := build_error(program):
                        record(
                            re.sub(r".*?error: (static.*?: )?|'.*?'|\d+", "", error.splitlines()[0]),
                            f"{error}\n{options}\n{text}",
                        )
                if (before := time.process_time()) > arguments.seconds:
                    break
        except Exception as failure:
            place = traceback.extract_tb(failure.__traceback__)[-1]
            record(f"{type(failure).__name__} at {Path(place.filename).name}:{place.lineno}", traceback.format_exc())
    print(f"{dict(totals)}, {len(built)} distinct outputs checked, {faults.total()} faults")
    for kind, number in faults.most_common():
        print(f"{number:6} {kind}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
