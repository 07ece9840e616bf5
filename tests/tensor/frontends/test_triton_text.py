"""Triton IR written out, so that these run without Triton."""

import numpy as np
import pytest
from support.importing import accesses, imported, interpreted, is_transfer

from ptogen import CompileError
from ptogen.tensor.frontends.triton_stages import _with_parameter_names

INTS, POINTERS, FLOATS = "tensor<16xi32>", "tensor<16x!tt.ptr<f32>>", "tensor<16xf32>"
X, POSITIONS = np.arange(100, 164, dtype=np.float32), np.arange(16)


def kernel(body):
    """`body` makes %v, which is stored. It sees %i = 0..15, %ns = n sixteen times, and %xs = x sixteen times."""
    return f"""tt.func public @k(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {{
      %i = tt.make_range {{end = 16 : i32, start = 0 : i32}} : {INTS}
      %ns = tt.splat %n : i32 -> {INTS}
      %xs = tt.splat %x : !tt.ptr<f32> -> {POINTERS}
      {body}
      %outs = tt.splat %out : !tt.ptr<f32> -> {POINTERS}
      %to = tt.addptr %outs, %i : {POINTERS}, {INTS}
      tt.store %to, %v : {POINTERS}
      tt.return
    }}"""


def run(body, n):
    out = np.zeros(16, np.float32)
    program = interpreted(kernel(body), X, out, n)
    return out, accesses(program)[0]


@pytest.mark.parametrize("predicate", ["slt", "sle", "sgt", "sge", "eq"])
@pytest.mark.parametrize("stride", [1, 3, -1, -2])
def test_a_comparison_of_a_range_becomes_bounds(predicate, stride):
    body = f"""%s = arith.constant dense<{stride}> : {INTS}
      %scaled = arith.muli %i, %s : {INTS}
      %live = arith.cmpi {predicate}, %scaled, %ns : {INTS}
      %p = tt.addptr %xs, %i : {POINTERS}, {INTS}
      %v = tt.load %p, %live : {POINTERS}"""
    compare = {"slt": np.less, "sle": np.less_equal, "sgt": np.greater, "sge": np.greater_equal, "eq": np.equal}
    for n in (-40, -7, -6, 0, 6, 7, 60):
        out, access = run(body, n)
        assert access.mask is None
        np.testing.assert_array_equal(out, np.where(compare[predicate](POSITIONS * stride, n), X[:16], 0))


def test_a_remainder_becomes_a_wrap():
    out, access = run(
        f"""%r = arith.remsi %i, %ns : {INTS}
        %p = tt.addptr %xs, %r : {POINTERS}, {INTS}
        %v = tt.load %p : {POINTERS}""",
        5,
    )
    assert access.axes[0].modulus is not None
    np.testing.assert_array_equal(out, X[POSITIONS % 5])


def test_a_remainder_of_negative_numbers_keeps_its_sign():
    out, _ = run(
        f"""%c = arith.constant dense<7> : {INTS}
        %below = arith.subi %i, %c : {INTS}
        %r = arith.remsi %below, %ns : {INTS}
        %middle = tt.addptr %xs, %c : {POINTERS}, {INTS}
        %p = tt.addptr %middle, %r : {POINTERS}, {INTS}
        %v = tt.load %p : {POINTERS}""",
        5,
    )
    np.testing.assert_array_equal(out, X[7 + np.fmod(POSITIONS - 7, 5)])


def test_pointers_that_a_loop_and_a_branch_advance_stay_strided():
    out, access = run(
        f"""%c0 = arith.constant 0 : i32
        %c1 = arith.constant 1 : i32
        %first = tt.addptr %xs, %i : {POINTERS}, {INTS}
        %p = scf.for %k = %c0 to %n step %c1 iter_args(%q = %first) -> ({POINTERS}) : i32 {{
          %later = arith.cmpi sgt, %k, %c1 : i32
          %next = scf.if %later -> ({POINTERS}) {{
            %moved = tt.addptr %q, %ns : {POINTERS}, {INTS}
            scf.yield %moved : {POINTERS}
          }} else {{
            scf.yield %q : {POINTERS}
          }}
          scf.yield %next : {POINTERS}
        }}
        %v = tt.load %p : {POINTERS}""",
        5,
    )
    assert is_transfer(access)
    np.testing.assert_array_equal(out, X[15:31])


def test_a_block_pointer_pads_on_both_sides_and_keeps_its_stride_in_a_loop():
    window = "!tt.ptr<tensor<16xf32>>"
    out, access = run(
        f"""%c0 = arith.constant 0 : i32
        %c1 = arith.constant 1 : i32
        %back = arith.constant -1 : i32
        %one = arith.constant 1 : i64
        %size = arith.constant 9 : i64
        %first = tt.make_tensor_ptr %x, [%size], [%one], [%c0] {{order = array<i32: 0>}} : <{FLOATS}>
        %p = scf.for %k = %c0 to %n step %c1 iter_args(%q = %first) -> ({window}) : i32 {{
          %next = tt.advance %q, [%back] : <{FLOATS}>
          scf.yield %next : {window}
        }}
        %v = tt.load %p {{boundaryCheck = array<i32: 0>, padding = 2 : i32}} : {window}""",
        3,
    )
    assert access.axes[0].stride == 1
    np.testing.assert_array_equal(out, np.pad(X[:9], (3, 4), constant_values=np.nan))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f'%v = tt.elementwise_inline_asm "nop" {{pure = true}} %i : {INTS} -> {FLOATS}', "asm: this op is not"),
        (f'%v = tt.extern_elementwise %i {{symbol = "__nv_j0f"}} : ({INTS}) -> {FLOATS}', "'__nv_j0f' is not"),
        (
            f"%a = tt.custom %x : !tt.ptr<f32> -> i64 %v = tt.load %xs : {POINTERS}",
            "tt.custom: this op is not supported",
        ),
        (f"%v = tt.load %i : {POINTERS}", "tt.load: none of its operands"),
        (f"%v = tt.splat %n : i32 -> {FLOATS}", "give i32 of shape"),
        (f"%v = tt.call @missing() : () -> {FLOATS}", "@missing has no body"),
    ],
)
def test_refusals_name_the_line(body, message):
    with pytest.raises(CompileError, match=f"input.mlir:5:.*{message}"):
        imported(kernel(body))


def test_the_high_half_of_a_signed_product():
    body = f"""%big = arith.constant dense<-300000000> : {INTS}
      %steps = arith.subi %i, %ns : {INTS}
      %scaled = arith.muli %steps, %ns : {INTS}
      %low, %high = arith.mulsi_extended %scaled, %big : {INTS}
      %v = arith.sitofp %high : {INTS} to {FLOATS}"""
    out, _ = run(body, 9)
    np.testing.assert_array_equal(out, (POSITIONS - 9) * 9 * -300000000 >> 32)


def test_the_numbered_parameters_of_triton_3_2_get_their_names():
    text = '%cst = f %arg0, %arg1, %arg2, %arg12 {"%arg0"}'
    assert _with_parameter_names(text, ["x", "cst", "y"]) == '%cst = f %x, %arg1, %y, %arg12 {"%arg0"}'
