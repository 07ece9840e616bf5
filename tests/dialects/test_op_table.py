"""The verifier and the instruction library take their types from one table, so what compiles cleanly also builds."""

import re
import subprocess

import pytest
from support.instruction_examples import OTHERS, VECTOR, on
from support.instruction_kernels import compile_instruction, kernels_text

from ptogen.common import resources
from ptogen.common.diagnostics import CompileError
from ptogen.compiler import compile_text
from ptogen.dialects.pto import op_table
from ptogen.dialects.pto.op_table_header import header
from ptogen.ir.definition import DEFINITIONS
from ptogen.ir.types import BF16, F16, I32
from ptogen.options import Options
from ptogen.target import Arch

ELEMENT = re.compile(r"(?<=[x:])(?:u?i\d+|b?f16|f32|f8E4M3FN)\b")
ALL_TYPES = "i8 ui8 i16 ui16 i32 ui32 i64 ui64 f16 bf16 f32 f8E4M3FN f8E5M2 !pto.hif8"


def test_the_header_is_current():
    assert (resources.INCLUDE_DIR / "pto/common/op_table.hpp").read_text() == header(), "see docs/contributing.md"


def test_each_row_names_operands_of_its_op():
    for name, rows in op_table.TYPES.items():
        if definition := DEFINITIONS.get(f"pto.{name}"):
            assert {operand for row in rows for operand in row.operands} <= definition.operand.keys(), name


def test_lowering_can_ask_about_a_type():
    assert [op_table.supports("pto.tadd", arch, BF16) for arch in Arch] == [False, True]
    assert [op_table.converts(arch, I32, F16) for arch in Arch] == [True, False]
    assert not op_table.supports("tgather", Arch.A3, F16, "indices")


def retyped(example, types):
    """The example with each of its element types in turn replaced, and with lines long enough for bytes."""
    example = re.sub(r"(?<!\d)8(?=x)|(?<=x)8(?= |$)", "32", example)
    for old in dict.fromkeys(ELEMENT.findall(example)):
        for new in types.split():
            yield ELEMENT.sub(lambda found, old=old, new=new: new if found[0] == old else found[0], example)


def is_clean(text, arch):
    try:
        return not compile_instruction(text, arch).module.warnings
    except CompileError:
        return False


def clean_variants(arch, types):
    examples = on("a3", VECTOR + OTHERS) + on("a5", VECTOR + OTHERS)
    variants = {text: None for example in dict.fromkeys(examples) for text in retyped(example, types)}
    return [text for text in variants if is_clean(text, arch)]


@pytest.mark.parametrize("arch", ["a3", "a5"])
@pytest.mark.parametrize("types", ["i8 bf16", pytest.param(ALL_TYPES, marks=pytest.mark.slow)])
def test_what_compiles_without_a_diagnostic_builds(arch, types):
    clean = clean_variants(arch, types)
    assert len(clean) > 50
    cpp = compile_text(kernels_text(clean), "all.pto", Options(arch=Arch(arch))).cpp
    macros = ["PTOGEN_PREBUILT", "__DAV_CUBE__", "__DAV_VEC__", f"__NPU_ARCH__={3101 if arch == 'a5' else 2201}"]
    command = ["g++", "-std=c++17", "-fsyntax-only", f"-I{resources.INCLUDE_DIR}", *(f"-D{each}" for each in macros)]
    done = subprocess.run([*command, "-xc++", "-"], input=cpp, capture_output=True, text=True)
    starts = {cpp.count("\n", 0, found.start()): int(found[1]) for found in re.finditer(r"void k(\d+)\(", cpp)}
    lines = [line for line in map(int, re.findall(r"<stdin>:(\d+):", done.stderr)) if line > min(starts)]
    failed = {clean[starts[max(start for start in starts if start < line)]] for line in lines}
    assert done.returncode == 0, "\n".join([*sorted(failed), *re.findall("error: .*", done.stderr)])
