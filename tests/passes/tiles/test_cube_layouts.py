"""Short products and windows give NumPy's values, though the cube takes no strides."""

import numpy as np
import pytest
from support.snippets import compiled, refusal
from support.tile_text import Text

ARCHS = pytest.mark.parametrize("arch", ["a3", "a5"])
A, B = (np.random.default_rng(seed).integers(-4, 5, (64, 64)) for seed in (0, 1))


def start(dtype="f16", result="f32"):
    return Text(
        f"%a: !pto.ptr<{dtype}>, %b: !pto.ptr<{dtype}>, %out: !pto.ptr<{result}>, %m: index, %k: index, %n: index",
        "cube",
    )


def factor(t, name, space, shape, valid=None, more=""):
    t.tile(f"{name}1", "mat", shape, valid)
    t.tile(name, space, shape, valid, more)
    t.load(f"{name}1", "a" if space == "left" else "b", 64, valid or tuple(map(int, shape.split("x")[:2])))
    t.op("tmov", f"{name}1", name)


def run(kernel, *sizes, dtype=np.float16, result=np.float32):
    out = np.zeros((64, 64), result)
    report = kernel.launch(A.astype(dtype), B.astype(dtype), out, *sizes)
    assert not report.warnings
    return out


@ARCHS
def test_short_tiles_are_packed_without_being_declared_compact(arch):
    t = start()
    factor(t, "l", "left", "64x64xf16", ("%m", "%k"))
    factor(t, "r", "right", "64x64xf16", ("%k", "%n"))
    t.tile("c", "acc", "64x64xf32", ("%m", "%n"))
    t.op("tmatmul", "l r", "c")
    t.store("c", "out", 64, ("%m", "%n"))
    kernel = t.loaded(arch=arch)
    assert kernel.cpp.count("TMATMUL") == 1
    for m, k, n in (64, 64, 64), (16, 32, 48), (37, 20, 33):
        assert (run(kernel, m, k, n)[:m, :n] == A[:m, :k] @ B[:k, :n]).all()


@ARCHS
@pytest.mark.parametrize("compact", ["", "compact=1"])
def test_a_short_product_adds_to_the_top_of_a_full_accumulator(arch, compact):
    t = start()
    factor(t, "l", "left", "64x64xf16")
    factor(t, "r", "right", "64x64xf16")
    factor(t, "l2", "left", "64x64xf16", ("%m", "%k"), compact)
    factor(t, "r2", "right", "64x64xf16", ("%k", "%n"), compact)
    t.tile("c", "acc", "64x64xf32", more=compact)
    t.op("tmatmul", "l r", "c")
    t.op("tmatmul.acc", "c l2 r2", "c")
    t.store("c", "out", 64, (64, 64))
    kernel = t.loaded(arch=arch)
    for m, k, n in (64, 64, 64), (16, 16, 64), (32, 40, 48):
        expected = A @ B
        expected[:m, :n] += A[:m, :k] @ B[:k, :n]
        assert (run(kernel, m, k, n) == expected).all()


@ARCHS
@pytest.mark.parametrize(("dtype", "result"), [("f32", "f32"), ("i8", "i32")])
def test_products_fill_the_row_windows_of_an_accumulator(arch, dtype, result):
    t = start(dtype, result)
    factor(t, "l", "left", f"64x64x{dtype}")
    factor(t, "r", "right", f"64x64x{dtype}")
    t.tile("c", "acc", f"64x64x{result}")
    t("scf.for %row = %c0 to %c64 step %c32 {\n%other = arith.subi %c32, %row : index")
    t.subview("rows", "l", "left", f"32x32x{dtype}", ("%row", 32))
    t.subview("half", "r", "right", f"32x64x{dtype}", (32, 0))
    t.subview("window", "c", "acc", f"32x64x{result}", ("%other", 0))
    t.op("tmatmul", "rows half", "window")
    t("}")
    t.store("c", "out", 64, (64, 64))
    kinds = {"f32": np.float32, "i8": np.int8, "i32": np.int32}
    out = run(t.loaded(arch=arch), 0, 0, 0, dtype=kinds[dtype], result=kinds[result])
    assert (out == np.roll(A[:, 32:] @ B[32:], 32, axis=0)).all()


def test_a_window_of_whole_columns_stays_one_product_and_one_with_phases_is_refused():
    def text(shape, attributes=""):
        t = start()
        factor(t, "l", "left", f"{shape[0]}x64xf16")
        factor(t, "r", "right", f"64x{shape[1]}xf16")
        t.tile("c", "acc", "64x64xf32")
        t.subview("window", "c", "acc", "{}x{}xf32".format(*shape), (0, 0))
        t(f"pto.tmatmul ins(%l, %r : &l, &r) outs(%window : &window) {attributes}")
        t.store("c", "out", 64, (64, 64))
        return str(t)

    assert compiled(text((64, 32))).cpp.count("TMATMUL") == 1
    assert "the cube takes no strides" in refusal(text((32, 64), "{accPhase = #pto<acc_phase final>}"))
