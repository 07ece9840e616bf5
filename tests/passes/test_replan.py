"""Replanned kernels give the same bytes in fewer estimated cycles."""

import numpy as np
import pytest
from support.kernel_text import compiled, kernel
from support.snippets import loaded
from support.sync_property import BATCH, faults_in_batch
from support.tile_text import Text

from ptogen.passes.replan import search

X = np.arange(4096 * 64, dtype=np.float32).reshape(4096, 64) % 97


def runs(text, *scalars, **options):
    results = []
    for replan in False, True:
        y = np.zeros_like(X)
        cycles = loaded(text, replan=replan, **options).launch(X, y, *scalars).cycles
        results.append((y, cycles))
    (before, slow), (after, fast) = results
    assert before.any() and (before == after).all()
    return fast / slow


def addresses(body):
    module = compiled(kernel(body), sync="flags", replan=True)
    return {op.result.name: op["addr"].constant for op in module.find({"pto.alloc_tile"})}


def test_a_loop_over_one_address_is_double_buffered_and_a_carried_sum_is_not():
    body = (
        "tile sum 4096; load sum 0; for i n {; tile a 0; load a i; tile b 0; add sum a sum; add a sum b; store b i; }"
    )
    assert runs(kernel(body), 16, False, insert_sync=True) < 0.6
    at = addresses(body)
    assert at["sum"] is not None and at["b"] is None


def test_tiles_that_pass_data_by_their_address_move_together():
    body = "tile a 0; load a 0; store a 0; tile b 0; tile alias 0; load b 1; store alias 1"
    at = addresses(body)
    assert at["b"] == at["alias"] != at["a"]
    assert runs(kernel(body), 0, False, insert_sync=True) < 0.9


def test_hand_written_sync_is_replaced():
    body = "tile a 0; for i n {; load a i; barrier ALL; store a i; barrier ALL; }"
    assert runs(kernel(body), 16, False) < 0.6


def test_a_short_load_keeps_what_another_tile_left_around_it():
    t = Text("%x: !pto.ptr<f32>, %out: !pto.ptr<f32>, %n: index")
    t("%at = arith.constant 0 : i64")
    t.tile("whole", "vec", "8x64xf32")
    t.load("whole", "x", 64, (8, 64))
    t("scf.for %i = %c1 to %n step %c1 {\n%row = arith.muli %i, %c8 : index\n%rows = arith.subi %n, %i : index")
    t.tile("short", "vec", "8x64xf32", ("%rows", 64))
    t.load("short", "x", 64, ("%rows", 64), ("%row", 0))
    t.store("whole", "out", 64, (8, 64), ("%row", 0))
    t("}")
    assert runs(str(t).replace("alloc_tile", "alloc_tile addr = %at"), 8, insert_sync=True) <= 1


@pytest.mark.parametrize("batch", [0, 3, *(pytest.param(each, marks=pytest.mark.slow) for each in range(8, 24))])
def test_random_kernels_keep_their_values_under_the_boldest_plan(batch, monkeypatch):
    monkeypatch.setattr(search, "_WORTHWHILE", 2)
    monkeypatch.setattr(search, "_NOISE", 0.5)
    assert faults_in_batch(batch, BATCH if batch > 3 else 8, replan=True) == []
