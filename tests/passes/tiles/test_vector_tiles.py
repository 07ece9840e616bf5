"""Reshapes, carried tiles and run-time offsets, on the emulator against NumPy."""

import numpy as np
import pytest
from support.snippets import compiled, refusal
from support.tile_text import Text

X = np.random.default_rng(0).integers(-99, 99, (64, 64)).astype(np.float32)


def start():
    return Text("%x: !pto.ptr<f32>, %out: !pto.ptr<f32>, %n: index")


def run(kernel, n):
    out = np.zeros((64, 64), np.float32)
    kernel.launch(X, out, n)
    return out


def reshape(t, source, shape, more=""):
    t.declare("new", "vec", shape, more)
    t(f"%new = pto.treshape %{source} : &{source} -> &new")


@pytest.mark.parametrize("valid", ["?x?", "1x?"])
def test_valid_rows_become_the_length_of_a_flat_tile(valid):
    t = start()
    t.tile("a", "vec", "8x64xf32", ("%n", 64))
    t.load("a", "x", 64, ("%n", 64))
    reshape(t, "a", "1x512xf32", f"valid={valid}")
    t("%length = arith.muli %n, %c64 : index")
    t.store("new", "out", 4096, (1, "%length"))
    kernel = t.loaded()
    for n in 3, 8:
        out = run(kernel, n)
        assert (out[:n] == X[:n]).all() and not out[n:].any()


def folded_row(length):
    t = start()
    t.tile("a", "vec", "1x256xf32", (1, length))
    t.load("a", "x", 4096, (1, length))
    reshape(t, "a", "4x64xf32", "valid=?x?")
    t("%rows, %cols = pto.get_validshape %new : &new")
    t.store("new", "out", 64, ("%rows", "%cols"))
    return t


def test_a_valid_shape_that_makes_no_rectangle_stops_the_kernel():
    kernel = folded_row("%n").loaded()
    for n in 40, 128:
        assert (run(kernel, n).ravel() == X.ravel() * (np.arange(4096) < n)).all()
    assert "no rectangle" in kernel.check(X, X.copy(), 100).findings[0].message
    assert "no rectangle" in refusal(str(folded_row(100)))


@pytest.mark.parametrize("insert_sync", [True, False])
def test_a_reshaped_slice_is_read_and_written_in_place(insert_sync):
    t = start()
    t.tile("a", "vec", "8x64xf32")
    t.subview("slice", "a", "vec", "8x32xf32", (0, 32))
    reshape(t, "slice", "4x64xf32")
    fence = "" if insert_sync else "pto.barrier <PIPE_ALL>"
    t.load("a", "x", 64, (8, 64))
    t(fence)
    t.store("new", "out", 64, (4, 64), (8, 0))
    t(fence)
    t.op("tadd", "new new", "new")
    t(fence)
    t.store("a", "out", 64, (8, 64))
    out = run(t.loaded(insert_sync=insert_sync), 0)
    assert (out[8:12] == X[:8, 32:].reshape(4, 64)).all()
    assert (out[:8] == X[:8] * np.repeat([1, 2], 32)).all()


def history(keep):
    """Row i becomes x[i] less the older of two carried rows."""
    t = start()
    t.tile("zero", "vec", "1x64xf32")
    t.load("zero", "x", 64, (1, 64))
    t("%last:2 = scf.for %i = %c0 to %n step %c1 iter_args(%old = %zero, %older = %zero) -> (&zero, &zero) {")
    t.types |= dict.fromkeys(["old", "older"], t.types["zero"])
    t.tile("now", "vec", "1x64xf32")
    t.tile("change", "vec", "1x64xf32")
    t.load("now", "x", 64, (1, 64), ("%i", 0))
    t.op("tsub", "now older", "change")
    t.store("change", "out", 64, (1, 64), ("%i", 0))
    t(f"%rest = arith.remui %i, {t.index(4)[0]} : index\n%take = arith.cmpi eq, %rest, %c1 : index")
    t(keep)
    t("scf.yield %kept, %old : &zero, &zero\n}")
    return t


@pytest.mark.parametrize(
    "keep",
    [
        "%kept = arith.select %take, %now, %old : &zero",
        "%kept = scf.if %take -> (&zero) { scf.yield %now : &zero } else { scf.yield %old : &zero }",
    ],
)
def test_a_carried_tile_outlives_any_number_of_iterations(keep):
    out, old, older = run(history(keep).loaded(), 12), 0, 0
    for i in range(12):
        assert (out[i] == X[i] - X[older]).all()
        old, older = i if i % 4 == 1 else old, old


def test_a_pinned_tile_cannot_be_carried_past_its_next_load():
    text = str(history("%kept = arith.select %take, %now, %old : &zero"))
    pinned = text.replace("%now = pto.alloc_tile", "%at = arith.constant 4096 : i64 %now = pto.alloc_tile addr = %at")
    assert "overwrites the tile of the iteration before" in refusal(pinned)


def test_a_sum_that_is_carried_in_place_takes_one_slot():
    t = start()
    t.tile("a", "vec", "1x64xf32")
    t("%last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %a) -> (&a) {")
    t.types["old"] = t.types["a"]
    t.tile("sum", "vec", "1x64xf32")
    t.op("tadd", "old a", "sum")
    t("scf.yield %sum : &a\n}")
    assert not compiled(str(t)).module.find({"pto.alloc_multi_tile"})
