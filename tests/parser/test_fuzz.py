"""A quick share of benchmarks/fuzz.py."""

from itertools import islice

from support.corpus import manifest
from support.mutation import mutants
from support.snippets import EXAMPLES, GOLDEN, ROOT

from ptogen.cli.flags import parse_flags
from ptogen.common.diagnostics import Source
from ptogen.cxx import reader
from ptogen.cxx.source import CoreKind, CppSource
from ptogen.options import Options
from ptogen.passes.manager import SEPARATOR


def test_mutants_of_our_kernels_are_refused_or_give_valid_cpp():
    inputs = [
        (path.read_text(), Options(sync="flags")) for path in sorted([*EXAMPLES.glob("*.pto"), *GOLDEN.glob("*.pto")])
    ]
    accepted = {
        program.cpp: program for _, _, program in islice(mutants(inputs, 1), 1500) if program and not program.warnings
    }
    assert len(accepted) > 50
    for cpp, program in islice(accepted.items(), 50):
        unit = reader.read(CppSource(Source("mutant.cpp", cpp), program.arch), CoreKind.UNIFIED)
        assert list(map(str, unit.errors())) == []


def test_mutants_of_the_corpus_never_raise(shared):
    inputs = [
        ((shared / "corpus" / row["path"]).read_text(), parse_flags(row["flags"].split()))
        for row in manifest(shared, expect="accept", group="test")
    ]
    outcomes = [program is None for _, _, program in islice(mutants(inputs, 2), 2000)]
    assert 100 < sum(outcomes) < 1900


def test_mutants_of_block_ir_never_raise():
    pages = [(ROOT / "tests/tensor/passes" / f"{name}.mlir").read_text() for name in ("map-grid", "drop-bounds")]
    inputs = [(module.partition("\n")[2], Options()) for page in pages for module in page.split(SEPARATOR)]
    outcomes = [program is None for _, _, program in islice(mutants(inputs, 3), 300)]
    assert 30 < sum(outcomes) < 290
