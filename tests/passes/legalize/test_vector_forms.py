"""Each form that the device's library gets wrong is reported as written, and is clean and right once legalised."""

from functools import cache
from unittest import mock

import numpy as np
import pytest
from support.instruction_kernels import compile_instruction, kernels_text, tile_type
from support.snippets import loaded

from ptogen.compiler import compile_text
from ptogen.options import Options
from ptogen.runner.loading import load_program
from ptogen.target import Arch

MASK = "dst=8x32xui8/8x8"


def bits(flags):
    return np.packbits(flags, axis=1, bitorder="little")


def padded(x, shape):
    return np.pad(x, [(0, full - size) for full, size in zip(shape, x.shape, strict=True)])


# The form, what is reported without legalisation (None where the C++ does not build), and the result from the sources.
A3 = [
    ("texpands scalar=7:f32 dst=16x8xf32/16x4", "one unbroken run", lambda: 7),
    ("tands src,dst=8x32xi16/8x20 scalar=5:i16", "one unbroken run", lambda x: x & 5),
    ("txors src,dst=8x32xi16/8x20 scalar=5:i16", "one unbroken run", lambda x: x ^ 5),
    ("tcolexpandmul src0,dst=3x2048xf32 src1=1x2048xf32", "pitch of 256", np.multiply),
    ("tcolexpandsub src0,dst=600x8xf32 src1=1x8xf32", "600 rows", np.subtract),
    ("tabs src=8x2048xf32/8x64 dst=8x64xf32", "skips whole repeats", np.abs),
    ("tabs src=256x128xf32/8x70 dst=8x128xf32/8x70", "skips whole repeats", np.abs),
    ("tmuls src=8x2048xf32/8x128 dst=8x128xf32 scalar=3:f32", "skips whole repeats", lambda x: 3 * x),
    ("tadds src+dst=2x16448xf32/2x16384 scalar=3:f32", "256 repeats", lambda x: x + 3),
    ("tadds src,dst=16x1xf32/?x?/DN scalar=3:f32", "as if by rows", lambda x: x + 3),
    ("tmov src,dst=16x4xf32/10x4/DN", "as if by rows", lambda x: x),
    ("trowexpandadd src0,dst=476x8xf32 src1=480x1xf32/476x1/DN", "rounds these 476 rows", np.add),
    ("trowexpandmul src0,dst=8x64xf32 src1=8x16xf32/8x8", "end to end", lambda x, y: x * np.tile(y, 8)),
    ("tfillpad src=600x8xf32/590x5 dst=600x8xf32/pad=1", "at most 510 rows", lambda x: padded(x, (600, 8))),
    ("tci S=31:i32 dst=1x32xi32 tmp=1x192xf32 descending=true", "minus the start", lambda: 31 - np.arange(32)),
    ("tci S=5:i32 dst=1x128xi32 tmp=1x192xf32", "tmp tile is too small", lambda: 5 + np.arange(128)),
    ("tci S=5:i32 dst=1x32xi32 tmp=1x192xi32", None, lambda: 5 + np.arange(32)),
    ("tsubs src,dst=8x64xi32 scalar=16777217:i32", "rounds the scalar", lambda x: x - 16777217),
    (f"tcmp src0,src1=8x64xi32 {MASK} cmpMode=lt", "only for equality", lambda x, y: bits(x < y)),
    (f"tcmp src0,src1=8x64xi32 {MASK} cmpMode=le", "only for equality", lambda x, y: bits(x <= y)),
    (f"tcmps src=8x64xi32 scalar=2:i32 {MASK} cmpMode=gt", "only for equality", lambda x: bits(x > 2)),
    (f"tcmps src=8x64xi32 scalar=2:i32 {MASK} cmpMode=ge", "only for equality", lambda x: bits(x >= 2)),
    (f"tcmps src=8x64xi16 scalar=-3:i16 {MASK} cmpMode=lt", "as half", lambda x: bits(x < -3)),
    (f"tcmps src=8x64xui16 scalar=3:ui16 {MASK} cmpMode=gt", "as half", lambda x: bits(x > 3)),
    ("ttrans src,tmp=8x16xf32 dst=16x16xf32/16x8", "tmp tile is too small", np.transpose),
    ("trowsum src=8x256xf32 tmp=8x64xf32 dst=8x1xf32/DN", "tmp tile is too small", lambda x: x.sum(1, keepdims=True)),
    ("trowmax src=8x96xf32 tmp=1x8xf32 dst=8x1xf32/DN", "skips the instruction", lambda x: x.max(1, keepdims=True)),
    ("tadds src+dst=4200x8xf32 scalar=1:f32", None, lambda x: x + 1),
    ("tgather src=8x64xf32 dst=4x64xf32 maskPattern=P1010 axis=col", "as many rows as src", lambda x: x[1::2]),
    ("textract src=5x64xi8 indexRow=1 indexCol=32 dst=4x32xi8/4x29", None, lambda x: x[1:, 32:61]),
    ("textract src=5x64xi8 indexRow=1 indexCol=32 dst=4x32xi8/?x?", None, lambda x: x[1:, 32:]),
    ("tmul src0,src1,dst=8x64xui32", None, np.multiply),
    ("tsubs src,dst=8x64xui16/?x? scalar=9:ui16", None, lambda x: x - 9),
]
A5 = [
    ("tmov src,dst=16x1xf32/DN", "as if by rows", lambda x: x),
    ("tmuls src,dst=16x4xf32/10x4/DN scalar=3:f32", "as if by rows", lambda x: 3 * x),
    ("textract src=8x64xi16 indexRow=4 indexCol=32 dst=4x32xi16", None, lambda x: x[4:, 32:]),
]
FORMS = {"a3": A3, "a5": A5}
CASES = [pytest.param(arch, *form, id=f"{arch}-{form[0]}") for arch, forms in FORMS.items() for form in forms]


@cache
def program(arch, legalised):
    texts = [text for text, reported, _ in FORMS[arch] if legalised or reported]
    options = Options(arch=Arch(arch), sync="flags")
    if legalised:
        return texts, compile_text(kernels_text(texts, rounds=2), "forms.pto", options)
    with mock.patch("ptogen.passes.legalize.apply_rewrites"):
        return texts, compile_text(kernels_text(texts, rounds=1), "forms.pto", options)


def arrays_for(text):
    """One for each source and then one for dst, each of its tile's valid shape and order."""
    fields = (field.split("=", 1) for field in text.split()[1:])
    tiles = {role: spec for roles, spec in fields for role in roles.replace("+", ",").split(",")}
    arrays, random = [], np.random.default_rng(0)
    for role in [*sorted(tiles.keys() & {"src", "src0", "src1"}), "dst"]:
        tile = tile_type(tiles[role])
        shape = [valid or size for valid, size in zip(tile.valid, tile.shape, strict=True)]
        dtype = tile.element.name.replace("f", "float").replace("i", "int")
        arrays.append(random.integers(-9, 10, shape).astype(dtype, order="F" if tile.layout == "DN" else "C"))
    return arrays


def check(arch, text, legalised):
    texts, compiled = program(arch, legalised)
    arrays = arrays_for(text)
    kernel = load_program(compiled, kernel=f"k{texts.index(text)}")
    return kernel.check(*(array.ravel(order="K") for array in arrays)), arrays


@pytest.mark.parametrize(("arch", "text", "reported", "expected"), CASES)
def test_a_form_is_reported_as_written_and_right_once_legalised(arch, text, reported, expected):
    report, (*sources, result) = check(arch, text, legalised=True)
    assert not [*map(str, report.findings + report.warnings), *program(arch, True)[1].module.warnings]
    np.testing.assert_array_equal(result, np.broadcast_to(expected(*sources), result.shape))
    if reported:
        report, _ = check(arch, text, legalised=False)
        assert reported in " ".join(finding.message for finding in report.findings + report.warnings)


def test_blocks_are_gathered_into_rows_that_end_inside_a_repeat():
    text = kernels_text(["tgatherb src,dst=3x136xf32 offsets=3x24xui32/3x17"], rounds=1)
    source, result = np.arange(408, dtype=np.float32), np.zeros(408, np.float32)
    blocks = np.random.default_rng(0).permutation(51).astype(np.uint32)
    loaded(text, insert_sync=True).launch(source, 32 * blocks, result)
    np.testing.assert_array_equal(result, source.reshape(51, 8)[blocks].ravel())
    with mock.patch("ptogen.passes.legalize.apply_rewrites"):
        assert "whole repeats" in loaded(text, insert_sync=True).check(source, 32 * blocks, result).findings[0].message


@pytest.mark.parametrize(
    "text",
    [
        "texpands scalar=7:f32 dst=1x8xf32/1x4",
        "tcolexpandmul src0,dst=255x8xf32 src1=1x8xf32",
        "tcolexpandmul src0,dst=2x2040xf32 src1=1x2040xf32",
        "tabs src=8x2040xf32/8x64 dst=8x64xf32",
        "tadds src,dst=16x1xf32/DN scalar=3:f32",
        "tsubs src,dst=8x64xi32 scalar=16777216:i32",
    ],
)
def test_a_form_just_inside_a_limit_is_left_alone(text):
    with mock.patch("ptogen.passes.legalize.apply_rewrites"):
        written = compile_instruction(text).cpp
    assert compile_instruction(text).cpp == written
