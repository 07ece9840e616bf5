"""HIVM's rearranging and quantising ops, and halves that wait for each other."""

import numpy as np
import pytest
from support.importing import imported, interpreted

import ptogen

X = np.random.default_rng(0).integers(-99, 100, (2, 4, 6)).astype(np.int32)
WIDE = X.astype(np.int64) << 20
SET = "hivm.hir.sync_block_set[<{}>, <PIPE_FIX>, <PIPE_S>] flag = {}"
WAIT = SET.replace("_set", "_wait")


def spelled(array):
    return f"memref<{'x'.join(map(str, array.shape))}x{array.dtype.kind}{8 * array.itemsize}>"


@pytest.mark.parametrize(
    ("op", "rest", "inputs", "outputs"),
    [
        ("vinterleave", "interleave_channel_nums = 2", X, [np.stack(X, -1).reshape(4, 12)]),
        ("vdeinterleave", "index_mode = <ALL_CHANNELS>", X[:1], [X[0, :, ::2], X[0, :, 1::2]]),
        ("vdeinterleave", "channel_num = 3 index_mode = <CHANNEL_1>", X[:1], [X[0, :, 1::3]]),
        (
            "vpad",
            "low[1, 0] high[0, 2] pad_value %c7 : i32",
            X[:1],
            [np.pad(X[0], [(1, 0), (0, 2)], constant_values=7)],
        ),
        (
            "vsort",
            "descending = false sort_axis = 1",
            X[:1] // 40,
            [np.sort(X[0] // 40), np.int32(np.argsort(X[0] // 40, stable=True))],
        ),
        ("vmulext", "", X << 20, [np.int32(WIDE[0] * WIDE[1]), np.int32(WIDE[0] * WIDE[1] >> 32)]),
        (
            "vreduce <max_with_index_left>",
            "reduce_dims = [1]",
            X[:1] // 60,
            [(X[0] // 60).max(1)[:, None], np.int32((X[0] // 60).argmax(1))[:, None]],
        ),
        (
            "fixpipe {pre_quant = #hivm.fixpipe_pre_quant_mode<S322I8>}",
            "",
            X[:1] * 2,
            [np.int8((X[0] * 2).clip(-128, 127))],
        ),
        (
            "fixpipe {pre_quant = #hivm.fixpipe_pre_quant_mode<QF322F32_PRE>}",
            "quant_scale = %half : f32",
            np.float32(X[:1]),
            [np.float32(X[0] / 2)],
        ),
        ("atomic_cas", "", [np.zeros_like(X[0]), X[1]], [X[1]]),
    ],
)
def test_an_op_gives_numpys_values(op, rest, inputs, outputs):
    results = [np.zeros(each.shape, each.dtype) for each in outputs]
    arrays = {f"%a{number}": each for number, each in enumerate([*inputs, *results])}

    def listed(names):
        return f"{', '.join(names)} : {', '.join(spelled(arrays[name]) for name in names)}"

    ins, outs = list(arrays)[: len(inputs)], list(arrays)[len(inputs) :]
    text = f"""func.func @k({", ".join(f"{name}: {spelled(each)}" for name, each in arrays.items())}) {{
      %c7 = arith.constant 7 : i32
      %half = arith.constant 0.5 : f32
      hivm.hir.{op} ins({listed(ins)}) outs({listed(outs)}) {rest}
      return
    }}"""
    interpreted(text, *arrays.values())
    for result, expected in zip(results, outputs, strict=True):
        np.testing.assert_array_equal(result, expected)


def placed(second):
    return f"""func.func @k(%x: memref<8xi32>, %y: memref<8xi32>) {{
      %c0 = arith.constant 0 : i64
      %other = arith.constant {second} : i64
      %a = hivm.hir.pointer_cast(%c0) : memref<8xi32, #hivm.address_space<ub>>
      %b = hivm.hir.pointer_cast(%other) : memref<8xi32, #hivm.address_space<ub>>
      hivm.hir.load ins(%x : memref<8xi32>) outs(%a : memref<8xi32, #hivm.address_space<ub>>)
      hivm.hir.store ins(%b : memref<8xi32, #hivm.address_space<ub>>) outs(%y : memref<8xi32>)
      return
    }}"""


def test_buffers_at_one_address_are_one():
    x, y = np.arange(16, dtype=np.int32).reshape(2, 8)
    interpreted(placed(0), x, y)
    assert (y == x).all()
    with pytest.raises(ptogen.CompileError, match="shares some bytes"):
        imported(placed(16))


def halves(trips=3, returned=1):
    """Three times over, the cube multiplies %x by %w, and each vector core takes the absolute value of its half."""
    whole, product, half = "memref<16x16xf32>", "memref<16x16xf32, #hivm.address_space<cc>>", "memref<8x16xf32>"
    rows = "memref<8x16xf32, strided<[16, 1], offset: ?>>"
    start = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 3, 4, 8, 16))
    parameters = f"(%x: {whole}, %w: {whole}, %between: {whole})"
    return f"""
    func.func @k_mix_aic{parameters} attributes {{hivm.func_core_type = #hivm.func_core_type<AIC>}} {{
      {start}
      %true = arith.constant true
      scf.for %i = %c0 to %c3 step %c1 {{
        {WAIT.format("CUBE", 1)}
        %p = memref.alloc() : {product}
        hivm.hir.mmadL1 ins(%x, %w, %true, %c16, %c16, %c16 : {whole}, {whole}, i1, index, index, index)
            outs(%p : {product})
        hivm.hir.fixpipe ins(%p : {product}) outs(%between : {whole})
        {SET.format("CUBE", 0)}
      }}
      {WAIT.format("CUBE", 1)}
      return
    }}
    func.func @k_mix_aiv{parameters} attributes {{hivm.func_core_type = #hivm.func_core_type<AIV>}} {{
      {start}
      %core = hivm.hir.get_sub_block_idx -> i64
      %number = arith.index_cast %core : i64 to index
      %row = arith.muli %number, %c8 : index
      %from = memref.subview %between[%row, 0] [8, 16] [1, 1] : {whole} to {rows}
      %to = memref.subview %x[%row, 0] [8, 16] [1, 1] : {whole} to {rows}
      {SET.format("VECTOR", 1)}
      scf.for %i = %c0 to %c{trips} step %c1 {{
        {WAIT.format("VECTOR", 0)}
        %t = memref.alloc() : {half}
        hivm.hir.load ins(%from : {rows}) outs(%t : {half})
        hivm.hir.vabs ins(%t : {half}) outs(%t : {half})
        hivm.hir.store ins(%t : {half}) outs(%to : {rows})
        {SET.format("VECTOR", returned)}
      }}
      return
    }}"""


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_halves_that_wait_for_each_other_take_turns(arch, tmp_path):
    (path := tmp_path / "k.mlir").write_text(halves())
    x, w = np.random.default_rng(1).integers(-2, 3, (2, 16, 16)).astype(np.float32)
    expected = abs(abs(abs(x @ w) @ w) @ w)
    ptogen.load(path, arch=arch).launch(x, w, np.zeros_like(x))
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize(("text", "message"), [(halves(trips=4), "same bounds"), (halves(returned=2), "as many flags")])
def test_halves_that_do_not_keep_step_are_refused(text, message):
    with pytest.raises(ptogen.CompileError, match=message):
        imported(text)
