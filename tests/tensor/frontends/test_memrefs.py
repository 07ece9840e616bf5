"""HIVM, and the form that triton-ascend hands on."""

import numpy as np
import pytest
from support.importing import accesses, imported, interpreted, is_transfer

import ptogen

RANDOM = np.random.default_rng(5)


def memref(shape, space, layout=""):
    return f"memref<{shape}{f', strided<{layout}>' if layout else ''}, #hivm.address_space<{space}>>"


def vector_function(name, body="", attributes=""):
    """Subtracts each row's maximum from the 8 rows of %x that belong to a vector core."""
    whole, rows = memref("32x32xf32", "gm"), memref("8x32xf32", "gm", "[32, 1], offset: ?")
    tile, column = memref("8x32xf32", "ub"), memref("8x1xf32", "ub")
    return f"""func.func @{name}(%a: {memref("32x64xf16", "gm")}, %b: {memref("64x32xf16", "gm")}, %x: {whole})
        attributes {{hivm.func_core_type = #hivm.func_core_type<AIV>{attributes}}} {{
      {body}
      %block = hivm.hir.get_block_idx -> i64
      %cores = hivm.hir.get_sub_block_num -> i64
      %core = hivm.hir.get_sub_block_idx -> i64
      %first = arith.muli %block, %cores : i64
      %number = arith.addi %first, %core : i64
      %c8 = arith.constant 8 : i64
      %start = arith.muli %number, %c8 : i64
      %row = arith.index_cast %start : i64 to index
      %rows = memref.subview %x[%row, 0] [8, 32] [1, 1] : {whole} to {rows}
      %tile = memref.alloc() : {tile}
      %peak = memref.alloc() : {column}
      hivm.hir.load ins(%rows : {rows}) outs(%tile : {tile})
      hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
      hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
      hivm.hir.vreduce <max> ins(%tile : {tile}) outs(%peak : {column}) reduce_dims = [1]
      hivm.hir.pipe_barrier[<PIPE_V>]
      hivm.hir.vsub ins(%tile, %peak : {tile}, {column}) outs(%tile : {tile}) broadcast = [1]
      hivm.hir.store ins(%tile : {tile}) outs(%rows : {rows})
      return
    }}"""


def cube_function(body=""):
    """%x = relu(%a @ %b) in two steps, for 16 rows a block."""
    a, b, x = memref("32x64xf16", "gm"), memref("64x32xf16", "gm"), memref("32x32xf32", "gm")
    left, right, total = memref("16x32xf16", "cbuf"), memref("32x32xf16", "cbuf"), memref("16x32xf32", "cc")
    a_part, b_part = memref("16x32xf16", "gm", "[64, 1], offset: ?"), memref("32x32xf16", "gm", "[32, 1], offset: ?")
    x_part = memref("16x32xf32", "gm", "[32, 1], offset: ?")
    return f"""func.func @k_mix_aic(%a: {a}, %b: {b}, %x: {x})
        attributes {{hivm.func_core_type = #hivm.func_core_type<AIC>}} {{
      %c0 = arith.constant 0 : index
      %c16 = arith.constant 16 : index
      %c32 = arith.constant 32 : index
      %c64 = arith.constant 64 : index
      %block = hivm.hir.get_block_idx -> i64
      %number = arith.index_cast %block : i64 to index
      %row = arith.muli %number, %c16 : index
      %left = memref.alloc() : {left}
      %right = memref.alloc() : {right}
      %total = memref.alloc() : {total}
      scf.for %k = %c0 to %c64 step %c32 {{
        %a_part = memref.subview %a[%row, %k] [16, 32] [1, 1] : {a} to {a_part}
        %b_part = memref.subview %b[%k, 0] [32, 32] [1, 1] : {b} to {b_part}
        hivm.hir.nd2nz {{dst_continuous}} ins(%a_part : {a_part}) outs(%left : {left})
        hivm.hir.nd2nz {{dst_continuous}} ins(%b_part : {b_part}) outs(%right : {right})
        %first = arith.cmpi eq, %k, %c0 : index
        hivm.hir.mmadL1 ins(%left, %right, %first, %c16, %c32, %c32 : {left}, {right}, i1, index, index, index)
            outs(%total : {total})
      }}
      %x_part = memref.subview %x[%row, 0] [16, 32] [1, 1] : {x} to {x_part}
      hivm.hir.fixpipe {{enable_nz2nd, pre_relu = #hivm.fixpipe_pre_relu_mode<NORMAL_RELU>}}
          ins(%total : {total}) outs(%x_part : {x_part})
      hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_MTE2>] flag = 0
      {body}
      return
    }}"""


WAIT = "hivm.hir.sync_block_wait[<VECTOR>, <PIPE_FIX>, <PIPE_MTE2>] flag = 0"


def test_a_vector_function_by_itself_has_one_core_a_block():
    x = RANDOM.standard_normal((32, 32)).astype(np.float32)
    want = x - x.max(1, keepdims=True)
    interpreted(vector_function("k"), np.zeros(1, np.float16), np.zeros(1, np.float16), x, grid=[4])
    np.testing.assert_array_equal(x, want)


@pytest.mark.parametrize("arch", ["a3", pytest.param("a5", marks=pytest.mark.slow)])
def test_the_half_of_a_mixed_kernel_that_waits_runs_second(arch, tmp_path):
    a, b = (RANDOM.standard_normal(shape).astype(np.float16) for shape in ((32, 64), (64, 32)))
    x, path = np.zeros((32, 32), np.float32), tmp_path / "mixed.mlir"
    path.write_text(vector_function("k_mix_aiv", WAIT) + cube_function())
    ptogen.load(path, arch=arch).launch(a, b, x, blocks=2)
    product = np.maximum(a.astype(float) @ b, 0)
    np.testing.assert_allclose(x, product - product.max(1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (vector_function("k_mix_aiv", WAIT) + cube_function(WAIT), "wait for each other"),
        (vector_function("k", "hivm.hir.sync_block[<ALL_VECTOR>, 1 : i64]"), "barrier between cores"),
        (vector_function("k", "hivm.hir.set_atomic kind = <add>[type = f32]"), "input.mlir:3:"),
        (vector_function("k", attributes=", WorkspaceArgIdx = 2 : i64"), "runtime's workspace"),
    ],
    ids=["two-way", "barrier", "mode", "workspace"],
)
def test_what_cannot_be_kept_is_refused(text, message):
    with pytest.raises(ptogen.CompileError, match=message):
        imported(text)


def adapter(body):
    """`body` sees %live, true for the first n of 16 positions, and %ys, the first 16 elements of %y."""
    grid = ", ".join(f"%grid{number}: i32" for number in range(6))
    return f"""func.func @k(%lock: memref<?xi8>, %work: memref<?xi8>, %x: memref<?xf32>, %y: memref<?xf32>, %n: i32,
        {grid}) attributes {{SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64}} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c16 = arith.constant 16 : index
      %ints = tensor.empty() : tensor<16xi32>
      %zeros = arith.constant dense<0.0> : tensor<16xf32>
      %i = hfusion.arange offset[%c0] strides[%c1] outs(%ints : tensor<16xi32>) -> tensor<16xi32>
      %ns = linalg.fill ins(%n : i32) outs(%ints : tensor<16xi32>) -> tensor<16xi32>
      %live = arith.cmpi slt, %i, %ns : tensor<16xi32>
      %ys = memref.reinterpret_cast %y to offset: [0], sizes: [16], strides: [1] : memref<?xf32> to memref<16xf32>
      {body}
      bufferization.materialize_in_destination %v in writable %ys : (tensor<16xf32>, memref<16xf32>) -> ()
      return
    }}"""


def test_a_loop_over_elements_becomes_one_transfer_under_its_later_mask():
    one = "memref<1xf32, strided<[1], offset: ?>>"
    body = f"""%doubled = arith.addi %i, %i : tensor<16xi32>
      %all = scf.for %k = %c0 to %c16 step %c1 iter_args(%t = %zeros) -> (tensor<16xf32>) {{
        %at = tensor.extract %doubled[%k] : tensor<16xi32>
        %offset = arith.index_cast %at : i32 to index
        %view = memref.reinterpret_cast %x to offset: [%offset], sizes: [1], strides: [1] : memref<?xf32> to {one}
        %element = memref.load %view[%c0] : {one}
        %next = tensor.insert %element into %t[%k] : tensor<16xf32>
        scf.yield %next : tensor<16xf32>
      }} {{ExtractedLoadOrStore}}
      %v = arith.select %live, %all, %zeros : tensor<16xi1>, tensor<16xf32>"""
    x, y = np.arange(1, 10, dtype=np.float32), np.ones(16, np.float32)
    program = interpreted(adapter(body), x, y, 5)
    np.testing.assert_array_equal(y, np.pad(x[::2], (0, 11)))
    assert [is_transfer(access) for access in accesses(program)] == [True, True]


def test_a_store_by_load_select_and_write_back_touches_only_its_live_elements():
    body = """%buffer = memref.alloc() : memref<16xf32>
      memref.copy %ys, %buffer : memref<16xf32> to memref<16xf32>
      %old = bufferization.to_tensor %buffer restrict writable : memref<16xf32>
      %new = arith.sitofp %i : tensor<16xi32> to tensor<16xf32>
      %v = arith.select %live, %new, %old : tensor<16xi1>, tensor<16xf32>"""
    y = np.full(7, 9, np.float32)
    interpreted(adapter(body), y[:0], y, 5)
    np.testing.assert_array_equal(y, [0, 1, 2, 3, 4, 9, 9])


def test_a_loop_that_writes_single_elements_of_a_local_buffer():
    body = """%xs = memref.reinterpret_cast %x to offset: [0], sizes: [16], strides: [1]
          : memref<?xf32> to memref<16xf32>
      %buffer = memref.alloc() : memref<16xf32>
      memref.copy %xs, %buffer : memref<16xf32> to memref<16xf32>
      scf.for %k = %c1 to %c16 step %c1 {
        %before = arith.subi %k, %c1 : index
        %total = memref.load %buffer[%before] : memref<16xf32>
        %own = memref.load %buffer[%k] : memref<16xf32>
        %sum = arith.addf %total, %own : f32
        memref.store %sum, %buffer[%k] : memref<16xf32>
      }
      %v = bufferization.to_tensor %buffer : memref<16xf32>"""
    x, y = np.arange(16, dtype=np.float32), np.zeros(16, np.float32)
    interpreted(adapter(body), x, y, 16)
    np.testing.assert_array_equal(y, x.cumsum())


def test_a_load_under_two_selects_keeps_both():
    body = """%xs = memref.reinterpret_cast %x to offset: [0], sizes: [16], strides: [1]
          : memref<?xf32> to memref<16xf32>
      %all = bufferization.to_tensor %xs : memref<16xf32>
      %some = arith.select %live, %all, %zeros : tensor<16xi1>, tensor<16xf32>
      %twos = arith.constant dense<2> : tensor<16xi32>
      %late = arith.cmpi sge, %i, %twos : tensor<16xi32>
      %v = arith.select %late, %some, %zeros : tensor<16xi1>, tensor<16xf32>"""
    x, y = np.arange(1, 6, dtype=np.float32), np.ones(16, np.float32)
    interpreted(adapter(body), x, y, 5)
    np.testing.assert_array_equal(y, np.pad(x[2:], (2, 11)))
