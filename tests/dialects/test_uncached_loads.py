"""The `offset` of pto.tload, by which a load reaches the uncached mapping of its data."""

import numpy as np
import pytest
from support.snippets import compiled, function, loaded

from ptogen.ir.printer import print_ir

VIEW, TILE = "!pto.tensor_view<1x8xf32>", "!pto.tile_buf<vec, 1x8xf32>"
BYPASS = "{cache_policy = #pto.load_cache_policy<l2_bypass>}"


def copy(load):
    """Copies 8 elements to y through this load, and 8 to z through a plain one."""
    views = "\n".join(
        f"%{name}s = pto.make_tensor_view %{name}, shape = [%1, %8], strides = [%8, %1] : {VIEW}" for name in "xyz"
    )
    body = f"""%1 = arith.constant 1 : index %8 = arith.constant 8 : index
    {views}
    %t = pto.alloc_tile : {TILE}
    {load}
    pto.tstore ins(%t : {TILE}) outs(%ys : {VIEW})
    {PLAIN}
    pto.tstore ins(%t : {TILE}) outs(%zs : {VIEW})"""
    return function(body, "%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %z: !pto.ptr<f32>, %distance: i64")


PLAIN = f"pto.tload ins(%xs : {VIEW}) outs(%t : {TILE})"
UNCACHED = copy(f"{PLAIN} {BYPASS}\noffset = %distance : i64")


@pytest.mark.parametrize("distance", [0, 32])
def test_the_offset_moves_that_one_load_by_bytes(distance):
    x, y, z = np.arange(16, dtype=np.float32), np.zeros(8, np.float32), np.zeros(8, np.float32)
    loaded(UNCACHED, insert_sync=True).launch(x, y, z, distance)
    np.testing.assert_array_equal(y, x[distance // 4 :][:8])
    np.testing.assert_array_equal(z, x[:8])


def test_it_prints_and_parses_back_without_a_warning():
    program = compiled(UNCACHED)
    assert not program.warnings
    assert compiled(print_ir(program.module)).cpp == program.cpp


def test_an_offset_alone_moves_nothing_and_gets_a_warning():
    program = compiled(copy(f"{PLAIN} offset = %distance : i64"))
    assert program.cpp == compiled(copy(PLAIN)).cpp
    assert "offset has no effect without l2_bypass" in str(program.warnings[0])


def test_the_generic_form_need_not_count_it():
    sizes = "{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>}"
    assert compiled(copy(f'"pto.tload"(%xs, %t) {sizes} : ({VIEW}, {TILE}) -> ()')).cpp == compiled(copy(PLAIN)).cpp
