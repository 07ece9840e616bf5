"""Older and other spellings of an op give the same C++ as the usual one."""

import pytest
from support.instruction_examples import ACC, CORNER, FP, F
from support.instruction_kernels import kernels_text
from support.kernel_text import kernel

from ptogen.compiler import compile_text
from ptogen.options import Options
from ptogen.target import Arch


def cpp(text, arch=Arch.A3):
    return compile_text(text, "k.pto", Options(arch=arch)).cpp


@pytest.mark.parametrize(
    ("instruction", "usual", "older"),
    [
        (f"tmov src={ACC} dst=mat:16x32xi8 {FP}", "pto.tmov", "pto.tmov.fp"),
        (f"tstore src={ACC} dst=view:16x32xi8 {FP}", "pto.tstore", "pto.tstore_fp"),
        (f"textract src={ACC} {CORNER} dst=mat:16x32xi8 {FP}", "pto.textract", "pto.textract_fp"),
        (f"tinsert src={ACC} {CORNER} dst=mat:32x32xi8 {FP}", "pto.tinsert", "pto.tinsert_fp"),
        (f"tfillpad src+dst={F}/6x50/pad=2", "pto.tfillpad", "pto.tfillpad_inplace"),
        (f"tfillpad src={F} dst=16x128xf32/pad=3", "pto.tfillpad", "pto.tfillpad_expand"),
        (f"tcvt src={F} dst=8x64xi16 sat_mode=ON", "sat_mode", "satmode"),
    ],
)
def test_an_older_name(instruction, usual, older):
    text = kernels_text([instruction])
    assert text.count(usual) == 1
    assert cpp(text.replace(usual, older)) == cpp(text)


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("add a b d", '"pto.tadd"(%a, %b, %d) : (TILE, TILE, TILE) -> ()'),
        ("set MTE2 V 1", "pto.record_event [<TLOAD>, <TVEC>, <EVENT_ID1>]"),
        ("wait V MTE3 2", "pto.wait_event [#pto.pipe_event_type<TVEC>, <TSTORE_VEC>, #pto.event<EVENT_ID2>]"),
        ("barrier MTE2", "pto.barrier_sync [<TLOAD>]"),
        ("pto.get_buf [#pto.pipe_event_type<TLOAD>, 3, 0]", 'pto.get_buf "PIPE_MTE2", 3, 0'),
        ("add a b d", "scf.execute_region {; add a b d; scf.yield; }"),
    ],
)
def test_another_form(usual, other):
    first, second = (kernel(f"tile a; tile b; tile d; {body}") for body in (usual, other))
    assert cpp(second, Arch.A5) == cpp(first, Arch.A5)
