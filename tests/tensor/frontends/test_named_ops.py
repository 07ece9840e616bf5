"""Each named op by itself, in a graph and inside a kernel. T is the type of %x and %y, and I that of the indices %i."""

import re

import numpy as np
import pytest
from support.importing import interpreted

X, Y = np.random.default_rng(2).uniform(0.5, 3, (2, 4, 4)).astype(np.float32)
PICKS = np.random.default_rng(2).integers(0, 4, (4, 4), np.int32)
TYPES = {"T": "tensor<4x4xf32>", "I": "tensor<4x4xi32>", "B": "tensor<4x4xi1>", "C": "tensor<4x1xf32>"}
TYPES |= {"H": "tensor<4x2xf32>", "M": "memref<4x4xf32>", "N": "memref<4x4xi32>"}
ON_BOTH = "ins(%x, %y : T, T) outs(%e : T)"
MAPS = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in ("k, m", "n, k", "m, n"))
COLUMN = "%c = tensor.extract_slice %x[0, 1] [4, 1] [1, 1] : T to C"
HALVES = """%a = tensor.extract_slice %x[0, 0] [4, 2] [1, 1] : T to H
    %b = tensor.extract_slice %y[0, 1] [4, 2] [1, 2] : T to H"""
NUMBERS = "%c1 = arith.constant 1 : index %c3 = arith.constant 3 : index %two = arith.constant 2.0 : f32"

EVERYWHERE = {
    f"%r = linalg.div {ON_BOTH} -> T": X / Y,
    f"%r = linalg.map {{arith.subf}} {ON_BOTH}": X - Y,
    f"%r = linalg.elementwise kind=#linalg.elementwise_kind<max_signed> {ON_BOTH} -> T": np.maximum(X, Y),
    f"%r = linalg.contract indexing_maps = [{MAPS}] {ON_BOTH} -> T": X.T @ Y.T,
    f"%r = hfusion.elemwise_binary {{fun = #hfusion.binary_fn<powf>}} {ON_BOTH} -> T": X**Y,
    "%r = hfusion.cast {round_mode = #hfusion.round_mode<floor>} ins(%x : T) outs(%e : T) -> T": np.floor(X),
    """%m = tensor.empty() : B
    %less = hfusion.compare {compare_fn = #hfusion.compare_fn<vlt>} ins(%x, %y : T, T) outs(%m : B) -> B
    %r = hfusion.select ins(%less, %x, %y : B, T, T) outs(%e : T) -> T""": np.minimum(X, Y),
    """%m = tensor.empty() : B
    %more = hivm.hir.vcmp ins(%x, %y : T, T) outs(%m : B) compare_mode = <gt> -> B
    %r = hivm.hir.vsel ins(%more, %x, %y : B, T, T) outs(%e : T) -> T""": np.maximum(X, Y),
    """%n = hivm.hir.vcast ins(%x : T) outs(%i : I) round_mode = <ceil> -> I
    %r = hivm.hir.vcast ins(%n : I) outs(%e : T) -> T""": np.ceil(X),
    "%r = hivm.hir.vln ins(%x : T) outs(%e : T) -> T": np.log(X),
    "%r = hivm.hir.vtranspose ins(%x : T) outs(%e : T) permutation = [1, 0] -> T": X.T,
    f"{COLUMN} %r = hivm.hir.vbrc ins(%c : C) outs(%e : T) broadcast_dims = [1] -> T": X[:, [1] * 4],
    "%r = hivm.hir.varange offset[%c1] strides[%c3, %c1] outs(%e : T) -> T": np.add.outer([1, 4, 7, 10], range(4)),
    f"%r = hivm.hir.matmul {ON_BOTH} b_transpose -> T": X @ Y.T,
    "%r = hfusion.flip %x : T flip_axis = 0 -> T": X[::-1],
    "%r = hfusion.cumsum %x : T cum_dims = [1] reverse = true -> T": X[:, ::-1].cumsum(1)[:, ::-1],
    "%r = hfusion.gather ins(%x, %i : T, I) outs(%e : T) axis = 0 -> T": np.take_along_axis(X, PICKS, 0),
    "%r = tensor.splat %two : T": np.full((4, 4), 2),
    "%r = tensor.insert %two into %x[%c1, %c3] : T": np.where(np.arange(16).reshape(4, 4) == 7, 2, X),
    f"{HALVES} %r = tensor.concat dim(1) %a, %b : (H, H) -> T": np.hstack([X[:, :2], Y[:, 1::2]]),
    f"{HALVES} %r = tensor.insert_slice %b into %x[0, 1] [4, 2] [1, 2] : H into T": np.where([0, 1, 0, 1], Y, X),
}
IN_GRAPHS = {
    """%a, %b = hfusion.deinterleave %x channel<all> : T -> H, H
    %r = hfusion.interleave %b, %a : H, H -> T""": X[:, [1, 0, 3, 2]],
    """%r = tensor.generate { ^bb0(%row: index, %column: index):
      %element = tensor.extract %x[%column, %row] : T
      tensor.yield %element : f32 } : T""": X.T,
}
IN_KERNELS = {
    "%r = hivm.hir.vcumprod ins(%x : T) outs(%e : T) cum_dims = [0] reverse = false -> T": X.cumprod(0),
    "%r = hivm.hir.vflip ins(%x : T) outs(%e : T) flip_axis = 1 -> T": X[:, ::-1],
    "%r = hivm.hir.vgather ins(%x : T) indices(%i : I) outs(%e : T) -> T": np.take_along_axis(X, PICKS, 1),
    f"{HALVES} %r = hivm.hir.vconcat dim(1) ins(%b, %a : H, H) outs(%e : T) -> T": np.hstack([Y[:, 1::2], X[:, :2]]),
}


def check(text, want):
    result = np.zeros((4, 4), np.float32)
    interpreted(re.sub(r"\b[A-Z]\b", lambda letter: TYPES[letter[0]], text), X, Y, PICKS, result)
    np.testing.assert_allclose(result, want, rtol=1e-5)


def last_op(body):
    return body.rpartition("%r = ")[2].split()[0]


@pytest.mark.parametrize("body", EVERYWHERE | IN_GRAPHS, ids=last_op)
def test_in_a_graph(body):
    head = f"func.func @f(%x: T, %y: T, %i: I) -> T {{ %e = tensor.empty() : T {NUMBERS}"
    check(f"{head}\n{body}\nreturn %r : T }}", (EVERYWHERE | IN_GRAPHS)[body])


@pytest.mark.parametrize("body", EVERYWHERE | IN_KERNELS, ids=last_op)
def test_in_a_kernel(body):
    text = f"""func.func @k(%xs: M, %ys: M, %is: N, %out: M) {{
      %x = bufferization.to_tensor %xs : M
      %y = bufferization.to_tensor %ys : M
      %i = bufferization.to_tensor %is : N
      %e = tensor.empty() : T
      {NUMBERS}
      {body}
      hivm.hir.store ins(%r : T) outs(%out : M) atomic = <add>
      return
    }}"""
    check(text, (EVERYWHERE | IN_KERNELS)[body])
