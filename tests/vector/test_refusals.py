"""What the device's headers refuse at compile time is refused with a message that says why."""

import subprocess
from functools import cache
from pathlib import Path

import pytest

INCLUDE = Path(__file__).parents[2] / "include"
PRELUDE = """#include <pto/pto-inst.hpp>
using namespace pto;
Tile<TileType::Vec, float, 32, 32> f32, other;
Tile<TileType::Vec, bfloat16_t, 32, 32> bf16;
Tile<TileType::Vec, int8_t, 32, 32> i8;
Tile<TileType::Vec, int32_t, 32, 32> i32;
Tile<TileType::Vec, float, 32, 32, BLayout::ColMajor> columns;
Tile<TileType::Mat, float, 32, 32> in_l1;
TRandomKey key;
TRandomCounter counter;
"""
A2A3, A5 = 2201, 3101
REFUSED = [
    (A2A3, "TADD(bf16, bf16, bf16)", "TADD: on A2/A3 the element type must be one of (int16_t, int32_t, half, float)"),
    (A2A3, "TSUB(f32, f32, i32)", "TSUB: the tiles must have one element type"),
    (A2A3, "TMUL(f32, columns, f32)", "TMUL: these tiles must be row-major"),
    (A2A3, "TEXP(in_l1, in_l1)", "TEXP: the tiles must be Vec tiles"),
    (A2A3, "TDIV(i32, i32, i32)", "TDIV: on A2/A3 the element type must be one of (half, float)"),
    (A2A3, "TROWSUM(columns, f32, other)", "TROWSUM: a destination must be row-major, or column-major with one column"),
    (A2A3, "TFILLPAD(f32, other)", "TFILLPAD: the destination needs a pad value"),
    (A2A3, "TSEL(i8, i8, i8, i8, i8)", "TSEL: A2/A3 selects among elements of 16 or 32 bits"),
    (A2A3, "TRANDOM(i32, key, counter)", "TRANDOM: only A5 has this instruction"),
    (A2A3, "TQUANT<QuantType::INT8_SYM>(i8, f32, other)", "TQUANT: on A2/A3 it needs a tmp tile"),
    (A5, "TMUL(i8, i8, i8)", "TMUL: on A5 the element type must be one of"),
    (A5, "TCVT(i8, f32, RoundMode::CAST_RINT)", "TCVT: A5 has no conversion between these element types"),
    (A5, "TSCATTER(i8, i8, i32)", "TSCATTER: elements of up to 16 bits take 16-bit indices"),
    (A5, "TMRGSORT(f32, other, 64)", "TMRGSORT: each tile must have one row"),
]


@cache
def errors(generation):
    calls = "".join(f"{call};\n" for npu, call, _ in REFUSED if npu == generation)
    command = [
        "g++",
        "-std=c++17",
        "-fsyntax-only",
        "-DPTOGEN_PREBUILT",
        f"-D__NPU_ARCH__={generation}",
        f"-I{INCLUDE}",
        "-xc++",
        "-",
    ]
    return subprocess.run(command, input=f"{PRELUDE}void kernel() {{\n{calls}}}", capture_output=True, text=True).stderr


@pytest.mark.parametrize(("generation", "call", "message"), REFUSED)
def test_refusal(generation, call, message):
    assert f"static assertion failed: {message}" in errors(generation)
