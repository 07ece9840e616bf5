import numpy as np
import pytest

import ptogen
from ptogen.compiler import compile_text
from ptogen.options import Options

KERNEL = """
!tile = !pto.tile_buf<vec, {rows}x256xf32>
!part = !pto.partition_tensor_view<{rows}x256xf32>
func.func @running_sum(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %n: index)
    attributes {{pto.kernel_kind = #pto.kernel_kind<vector>}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = arith.constant {rows} : index
  %width = arith.constant 256 : index
  %zero = arith.constant 0.0 : f32
  %xs = pto.make_tensor_view %x, shape = [%n, %width], strides = [%width, %c1] : !pto.tensor_view<?x?xf32>
  %ys = pto.make_tensor_view %y, shape = [%n, %width], strides = [%width, %c1] : !pto.tensor_view<?x?xf32>
  %loaded = pto.alloc_tile : !tile
  %sum = pto.alloc_tile : !tile
  pto.texpands ins(%zero : f32) outs(%sum : !tile)
  scf.for %row = %c0 to %n step %rows {{
    %from = pto.partition_view %xs, offsets = [%row, %c0], sizes = [%rows, %width] : !pto.tensor_view<?x?xf32> -> !part
    %to = pto.partition_view %ys, offsets = [%row, %c0], sizes = [%rows, %width] : !pto.tensor_view<?x?xf32> -> !part
    pto.tload ins(%from : !part) outs(%loaded : !tile)
    pto.tadd ins(%sum, %loaded : !tile, !tile) outs(%sum : !tile)
    pto.tstore ins(%sum : !tile) outs(%to : !part)
  }}
  return
}}
"""


@pytest.mark.parametrize(("rows", "doubled"), [(8, ["loaded"]), (80, [])])
def test_a_tile_gets_two_slots_if_it_fits_and_carries_nothing(rows, doubled):
    module = compile_text(KERNEL.format(rows=rows), "k.pto", Options(sync="flags", multi_buffer=True)).module
    assert [op.result.name for op in module.walk() if op.name == "pto.alloc_multi_tile"] == doubled


def test_a_hand_written_kernel_stays_right_and_gets_faster(tmp_path):
    path = tmp_path / "k.pto"
    path.write_text(KERNEL.format(rows=8))
    x, cycles = np.arange(56 * 256, dtype=np.float32).reshape(7, 8, 256), {}
    for multi_buffer in False, True:
        y = np.zeros_like(x)
        cycles[multi_buffer] = ptogen.load(path, insert_sync=True, multi_buffer=multi_buffer).launch(x, y, 56).cycles
        np.testing.assert_array_equal(y, x.cumsum(0))
    assert cycles[True] < cycles[False]
