"""An access that leaves its array is a finding even where another array of the launch lies there."""

import functools
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ptogen

LARGE = 5 << 20  # floats; too many to be moved


@functools.cache
def kernel(name):
    return ptogen.load(Path(__file__).with_name("kernels") / "launches.cpp", kernel=name, cores="vector")


def strays(report):
    return [(finding.rule, finding.parties[0].facts["array"]) for finding in report.findings]


@pytest.mark.parametrize("size", [512, 1 << 16])
def test_a_tile_store_that_lands_in_the_next_array(size):
    y, x = np.zeros((2, size), np.float32)
    report = kernel("increment").check(x, y, 1, size, 0, blocks=2)
    assert strays(report) == [("outside-array", "x"), ("outside-array", "y")]
    assert not x.any() and (y[:512] == 1).all()


@pytest.mark.parametrize(("row", "index"), [(0, 16), (0, 31), (1, -1), (1, -16)])
def test_a_scalar_store_that_lands_in_a_neighbour(row, index):
    both = np.arange(32, dtype=np.float32).reshape(2, 16)
    assert strays(kernel("store_word").check(both[1 - row], both[row], index)) == [("outside-array", "y")]
    assert both.ravel().tolist() == list(range(32))


def test_a_large_array_is_overrun_across_its_end_and_on_into_the_next():
    both = np.zeros(2 * LARGE, np.float32)
    x, y = both[: LARGE - 8], both[LARGE:]
    fill_both = kernel("fill_both")
    tracemalloc.start()
    report = fill_both.check(x, y, LARGE // 512 + 2, checks=False)
    copied = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [finding.rule for finding in report.findings] == ["outside-array"]
    assert not y[:1024].any() and copied < x.nbytes


@pytest.mark.parametrize("size", [1024, LARGE])
def test_one_store_may_serve_two_adjacent_arrays_in_turn(size):
    both = np.zeros((2, size), np.float32)
    kernel("fill_both").launch(*both, size // 512)
    assert both.all()


def test_overlapping_arrays_still_alias():
    words, larger = np.arange(8, dtype=np.float32), np.zeros(64, np.float32)
    kernel("store_then_load").launch(words[:6], words[3:], larger)
    assert words.tolist() == [0, 1, 2, 9, 4, 5, 6, 7] and larger[0] == 9


@pytest.mark.parametrize("in_table", [False, True])
def test_an_argument_may_also_be_reached_by_its_address(in_table):
    x, y = np.ones((2, 4), np.float32)
    table = np.full(8, y[2:].ctypes.data * in_table, np.uint64)
    kernel("store_by_address").launch(x, y, table, y[2:].ctypes.data * (not in_table))
    assert y.tolist() == [1, 1, 2, 1]


def test_threads_that_write_different_parts_of_one_array_keep_each_others_results():
    x, y = np.ones(1024, np.float32), np.zeros(400, np.float32)
    store = kernel("store_word")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: store.launch(x, y, index), range(400)))
    assert y.all()
