"""Each instruction becomes the right call, which builds, and which the declared effects let the sync pass protect."""

import re
import subprocess

import ml_dtypes
import numpy as np
import pytest
from support.instruction_examples import OTHERS, VECTOR, on
from support.instruction_kernels import compile_instruction, kernels_text

from ptogen.common import resources
from ptogen.compiler import compile_text
from ptogen.options import Options
from ptogen.runner.loading import load_program
from ptogen.target import Arch

CASES = [(arch, text, call) for archs, text, call in VECTOR + OTHERS for arch in archs.split()]


@pytest.mark.parametrize(("arch", "text", "call"), CASES, ids=[f"{arch}-{text.split()[0]}" for arch, text, _ in CASES])
def test_an_instruction_becomes_its_call_with_no_warning(arch, text, call):
    program = compile_instruction(text, arch)
    pattern = re.sub(r"\b_\b", "[^,;]+", re.escape(call + ";"))
    assert re.search(rf" {pattern}", " ".join(program.cpp.split())), program.cpp
    assert not program.module.warnings


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_every_call_builds_against_the_library(arch):
    cpp = compile_text(kernels_text(on(arch, OTHERS)), "all.pto", Options(arch=Arch(arch))).cpp
    defines = [
        "-DPTOGEN_PREBUILT",
        "-D__DAV_CUBE__",
        "-D__DAV_VEC__",
        f"-D__NPU_ARCH__={3101 if arch == 'a5' else 2201}",
    ]
    command = ["g++", "-std=c++17", "-fsyntax-only", f"-I{resources.INCLUDE_DIR}", *defines, "-xc++", "-"]
    done = subprocess.run(command, input=cpp, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_the_emulator_finds_no_fault_in_the_sync_around_any_vector_instruction(arch):
    instructions = on(arch, VECTOR)
    program = compile_text(kernels_text(instructions, rounds=3), "all.pto", Options(arch=Arch(arch), sync="flags"))
    faults = {}
    for number, text in enumerate(instructions):
        kernel = load_program(program, kernel=f"k{number}")
        function = program.module.functions[number]
        report = kernel.check(*(_array(argument.type.element) for argument in function.body.arguments))
        if report.findings or report.warnings:
            faults[text] = str((report.findings + report.warnings)[0])
    assert not faults, "\n".join(f"{text}: {fault}" for text, fault in faults.items())


def _array(element):
    """Zeros are good indices, and ones good divisors."""
    if element.is_float:
        return np.ones(16384, {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}[element.name])
    return np.zeros(16384, element.name.replace("i", "int"))
