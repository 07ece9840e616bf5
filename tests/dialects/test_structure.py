"""The rules of tiles, views, flags and functions, and the passes that settle what the text leaves open."""

import re

import pytest
from support.instruction_examples import ACC, E8M0, FACTORS
from support.instruction_kernels import compile_instruction, tile_type
from support.kernel_text import compiled, kernel

from ptogen.common.diagnostics import CompileError
from ptogen.target import Arch


def subview(offsets, sizes):
    return f"tile a; %s = pto.subview %a[{offsets}] sizes [{sizes}] : TILE"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("tile a 48", "a multiple of 32 bytes"),
        ("%a = pto.alloc_tile : !pto.tile_buf<vec, 8x64xf32, valid=?x?>", "valid_row"),
        ("ring r 2; slot a r 2", "the slots are 0 to 1, not 2"),
        ("%m = arith.constant -1 : index; " + subview("%m, %0", "4, 64"), "the row offset must not be negative"),
        ("tile a; %b = pto.treshape %a : TILE -> !pto.tile_buf<vec, 16x64xf32>", "bytes"),
        ("tile a; pto.texp ins(%a : TILE) outs(%a : TILE) {precisionTipe = 1}", "did you mean 'precisionType'"),
        ('tile a; "pto.tadd"(%a, %n, %a) : (TILE, index, TILE) -> ()', "src1 must be a tile"),
        ("func.call @missing() : () -> ()", "there is no function @missing"),
        ("func.call @k(%x, %y, %n, %c) : (!pto.ptr<f32>, !pto.ptr<f32>, index, i1) -> ()", "calls itself"),
    ],
)
def test_a_fault_is_refused(body, reason):
    with pytest.raises(CompileError, match=re.escape(reason)):
        compiled(kernel(body))


def test_the_layout_of_a_tile_parameter_is_checked():
    (warning,) = compiled(
        kernel("", before="func.func private @f(%t: !pto.tile_buf<vec, 8x2xf32>) { return }")
    ).warnings
    assert "for %t, a row must be a multiple of 32 bytes, not 8" in warning.message


def test_a_subview_that_leaves_its_source_is_a_warning():
    assert not compiled(kernel(subview("%4, %0", "4, 64"))).warnings
    (warning,) = compiled(kernel(subview("%6, %0", "4, 64"))).warnings
    assert "inside the source's 8, but they reach to 10" in warning.message


@pytest.mark.parametrize(
    ("shape", "strides", "tile", "layout"),
    [
        ("%8, %64", "%64, %1", "8x64xf32", "nd"),
        ("%8, %64", "%1, %8", "8x64xf32/DN", "dn"),
        ("%8, %1", "%1, %1", "8x1xf32/DN", "dn"),
        ("%8, %1", "%1, %1", "8x8xf32/8x1", "nd"),
    ],
)
def test_a_view_takes_its_layout_from_its_strides_and_then_its_tile(shape, strides, tile, layout):
    part = f"!pto.partition_tensor_view<{shape.replace('%', '').replace(', ', 'x')}xf32>"
    body = f"""tile a
        %v = pto.make_tensor_view %x, shape = [{shape}], strides = [{strides}] : !pto.tensor_view<?x?xf32>
        %p = pto.partition_view %v, offsets = [%0, %0], sizes = [{shape}] : !pto.tensor_view<?x?xf32> -> {part}
        pto.tload ins(%p : {part}) outs(%a : TILE)"""
    module = compiled(kernel(body, str(tile_type(tile))))
    assert [op.attrs["layout"] for op in module.walk() if op.name == "pto.make_tensor_view"] == [layout]
    assert not module.warnings


@pytest.mark.parametrize(("arch", "layout"), [("a3", "ZZ"), ("a5", "NZ")])
def test_a_left_tile_takes_the_box_order_of_the_target(arch, layout):
    module = compile_instruction(f"tmatmul {FACTORS} dst={ACC}", arch).module
    assert [op["lhs"].tile.layout for op in module.walk() if op.name == "pto.tmatmul"] == [layout]


def test_scales_get_their_address_before_they_are_copied():
    left = tile_type("left:16x64xf8E4M3FN")
    staged, scales = (tile_type(f"{space}:16x2x{E8M0}/ZZ/fractal=32") for space in ("mat", "scaling"))
    body = f"""%a = pto.alloc_tile : {left}; %m = pto.alloc_tile : {staged}; %s = pto.alloc_tile : {scales}
        pto.tmov ins(%m : {staged}) outs(%s : {scales})
        pto.tget_scale_addr ins(%a : {left}) outs(%s : {scales})"""
    names = [op.name for op in compiled(kernel(body).replace("<vector>", "<cube>"), arch=Arch.A5).walk()]
    assert names.index("pto.tget_scale_addr") < names.index("pto.tmov")
