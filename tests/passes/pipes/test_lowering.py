"""The front ends' pipe ops become pipes that both ends agree on, and that carry the data."""

import re

import numpy as np
import pytest

from ptogen.common.diagnostics import CompileError
from ptogen.compiler import compile_text
from ptogen.options import Options
from ptogen.runner.loading import load_program
from ptogen.target import Arch

ROUNDS = 11  # more than a ring has slots


def tile(space, rows, blayout="row_major", slayout="none_box", fractal=512):
    shape = f"rows={rows}, cols=16, v_row={rows}, v_col=16"
    layout = f"blayout={blayout}, slayout={slayout}, fractal={fractal}, pad=0"
    return f"!pto.tile_buf<loc={space}, dtype=f32, {shape}, {layout}>"


MAT, ACC = tile("mat", 16, "col_major", "row_major"), tile("acc", 16, "col_major", "row_major", 1024)
LEFT, RIGHT = tile("left", 16, slayout="row_major"), tile("right", 16, slayout="col_major")
HEAD = f"""(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %ring: !pto.ptr<f32>)
    attributes {{pto.entry, pto.kernel_kind = #pto.kernel_kind<KIND>}} {{
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %8 = arith.constant 8 : index
  %16 = arith.constant 16 : index
  %all = arith.constant {16 * ROUNDS} : index"""


def opening(side, buffer, id_):
    return f"""pto.{side}_initialize_pipe {{id = {id_}, dir_mask = 1, slot_size = 1024}}
    (gm_slot_buffer = %ring : !pto.ptr<f32>, c2v_consumer_buf = %{buffer} : i32)"""


def ends(id_):
    name = f'name = "fifo{id_}"'
    return (
        f"%b{id_} = pto.import_reserved_buffer {{{name}, peer_func = @k_aiv}} -> i32\n{opening('aic', f'b{id_}', id_)}",
        f"%b{id_} = pto.reserve_buffer {{{name}, size = 8192, location = #pto.address_space<vec>, auto = true}} -> i32"
        f"\n{opening('aiv', f'b{id_}', id_)}",
    )


def squares(split=1, ids=(0,)):
    """The cube core squares each 16x16 block of x, and the vector cores store it in y."""
    rows = 8 if split else 16
    vec, block, part = tile("vec", rows), *(f"!pto.partition_tensor_view<{n}x16xf32>" for n in (16, rows))
    cube_ends, vector_ends = ("\n".join(side) for side in zip(*map(ends, ids), strict=True))
    own_row = "%at = arith.addi %row, %0 : index"
    if split:
        own_row = """%core = pto.get_subblock_idx
    %half = arith.index_cast %core : i64 to index
    %skip = arith.muli %half, %8 : index
    %at = arith.addi %row, %skip : index"""
    return f"""
func.func @k_aic{HEAD.replace("KIND", "cube")}
  {cube_ends}
  %xs = pto.make_tensor_view %x, shape = [%all, %16], strides = [%16, %1] : !pto.tensor_view<?x?xf32>
  scf.for %row = %0 to %all step %16 {{
    %mat = pto.alloc_tile : {MAT}
    %left = pto.alloc_tile : {LEFT}
    %right = pto.alloc_tile : {RIGHT}
    %acc = pto.alloc_tile : {ACC}
    %block = pto.partition_view %xs, offsets = [%row, %0], sizes = [%16, %16] : !pto.tensor_view<?x?xf32> -> {block}
    pto.tload ins(%block : {block}) outs(%mat : {MAT})
    pto.tmov ins(%mat : {MAT}) outs(%left : {LEFT})
    pto.tmov ins(%mat : {MAT}) outs(%right : {RIGHT})
    pto.tmatmul ins(%left, %right : {LEFT}, {RIGHT}) outs(%acc : {ACC})
    pto.tpush_to_aiv(%acc : {ACC}) {{id = 0, split = {split}}}
  }}
  return
}}
func.func @k_aiv{HEAD.replace("KIND", "vector")}
  {vector_ends}
  %ys = pto.make_tensor_view %y, shape = [%all, %16], strides = [%16, %1] : !pto.tensor_view<?x?xf32>
  scf.for %row = %0 to %all step %16 {{
    {own_row}
    %got = pto.tpop_from_aic {{id = 0, split = {split}}} -> {vec}
    %part = pto.partition_view %ys, offsets = [%at, %0], sizes = [%{rows}, %16] : !pto.tensor_view<?x?xf32> -> {part}
    pto.tstore ins(%got : {vec}) outs(%part : {part})
    pto.tfree_from_aic {{id = 0, split = {split}}}
  }}
  return
}}
"""


def compiled(text, arch="a3"):
    return compile_text(text, "pipe.pto", Options(arch=Arch(arch), sync="flags"))


def pipes_of(text, arch="a3"):
    ops = [op for op in compiled(text, arch).module.walk() if op.name.startswith("pto.initialize_")]
    return [(op.attr("id"), op.attr("flag_base")) for op in ops]


@pytest.mark.parametrize(("arch", "split"), [("a3", 1), ("a5", 1), ("a5", 0)])
def test_tiles_go_round_the_ring_from_cube_to_vector(arch, split):
    x = np.random.default_rng(0).integers(-4, 5, (ROUNDS, 16, 16)).astype(np.float32)
    y = np.zeros_like(x)
    report = load_program(compiled(squares(split), arch)).check(x, y, np.zeros(2048, np.float32))
    assert not report.findings
    np.testing.assert_array_equal(y, x @ x)


def test_a3_goes_through_global_memory_and_a5_stays_on_chip():
    names = {arch: {op.name for op in compiled(squares(), arch).module.walk()} for arch in ("a3", "a5")}
    assert "pto.initialize_l2g2l_pipe" in names["a3"] - names["a5"]
    assert "pto.initialize_l2l_pipe" in names["a5"] - names["a3"]


def test_flags_follow_the_ids_and_are_the_same_at_both_ends():
    assert pipes_of(squares(ids=(5, 0, 2))) == [(5, 4), (0, 0), (2, 2)] * 2


def test_a_function_can_run_out_of_cross_core_ids():
    assert len(pipes_of(squares(ids=range(8)))) == 16
    with pytest.raises(CompileError, match="more than the 16 cross-core ids"):
        compiled(squares(ids=range(9)))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("slot_size = 1024", "slot_size = 512", "must have the same slot_size"),
        ("tfree_from_aic {id = 0, split = 1", "tfree_from_aic {id = 0, split = 0", "all are split, or none"),
        ("tpop_from_aic {id = 0", "tpop_from_aic {id = 3", "no pipe with id = 3"),
        ("tfree_from_aic", "tfree_from_aiv", "must be in a cube section or a cube function"),
        ("dir_mask = 1", "dir_mask = 3", "each direction needs its consumer's buffer"),
        ("gm_slot_buffer = %ring : !pto.ptr<f32>, ", "", "gm_slot_buffer must be given"),
        ('"fifo0"', '"other"', "other"),
        ("peer_func = @k_aiv", "peer_func = @nowhere", "nowhere"),
        (f"{ACC}) {{id = 0, split = 1", f"{ACC}) {{id = 0, split = 3", "16 valid rows need split = 1, not 3"),
    ],
)
def test_a_pipe_that_cannot_work_is_refused(old, new, reason):
    assert old in squares()
    with pytest.raises(CompileError, match=re.escape(reason)):
        compiled(squares().replace(old, new, 1))
