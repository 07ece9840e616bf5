"""The SIMT partition, from Triton to the emulator."""

import json

import numpy as np
import pytest
from support.block_programs import assert_same, emulated, interpreted
from support.random_blocks import random_sample

import ptogen
from ptogen.common.diagnostics import CompileError
from ptogen.emitter.launch_list import launch_list
from ptogen.target import Arch

triton = pytest.importorskip("triton")
tl = triton.language
random = np.random.default_rng(0)


def launched(function, *arguments, blocks=1, **options):
    kernel = ptogen.load(function, arch="a5", **options)
    report = kernel.launch(*arguments, blocks=blocks)
    assert not report.warnings
    return report, kernel.latest.cpp


@triton.jit
def search(edges, x, out, count):
    at = tl.program_id(0) * 200 + tl.arange(0, 256)
    inside = tl.arange(0, 256) < 200
    value = tl.load(x + at, mask=inside)
    low, high = tl.zeros((256,), tl.int32), tl.where(inside, count, 0)
    active = low < high
    while tl.sum(active.to(tl.int32)) > 0:
        middle = (low + high) // 2
        is_after = tl.load(edges + middle, mask=active) <= value
        low = tl.where(active & is_after, middle + 1, low)
        high = tl.where(active & ~is_after, middle, high)
        active = low < high
    tl.store(out + at, low, mask=inside)


def test_each_thread_leaves_a_divergent_loop_by_itself():
    edges, x = np.sort(random.random(777, np.float32)), random.random(400, np.float32)
    cycles = {}
    for simt in None, False:
        out = np.zeros(400, np.int32)
        report, cpp = launched(search, edges, x, out, len(edges), blocks=2, simt=simt)
        assert (out == np.searchsorted(edges, x, "right")).all()
        assert cpp.count("async_invoke") == (simt is None) and ("TROWSUM" in cpp) == (simt is False)
        cycles[simt] = report.cycles
    assert cycles[None] < cycles[False]


@triton.jit
def halvings(x, out):
    value, steps = tl.load(x + tl.arange(0, 64)), tl.zeros((64,), tl.int32)
    while tl.max(value) > 1:
        value = tl.where(value > 1, value // 3, value)
        steps += 1
    tl.store(out + tl.arange(0, 64), steps)


def test_a_loop_that_changes_inactive_elements_stays_in_step():
    x, out = np.arange(64, dtype=np.int32), np.zeros(64, np.int32)
    launched(halvings, x, out, simt=True)
    assert (out == 4).all()


@triton.jit
def hashed(keys, out, modulus):
    at = tl.arange(0, 16)[:, None] * 100 + tl.arange(0, 128)[None, :]
    inside = tl.arange(0, 128)[None, :] < 100
    key = tl.load(keys + at, mask=inside, other=1)
    mixed = (key * 6364136223846793005 + tl.arange(0, 16)[:, None]) >> (key & 7)
    tl.store(out + at, tl.sqrt(tl.abs(mixed % modulus).to(tl.float32)), mask=inside)


def test_i64_and_division_go_to_threads_and_the_rest_stays_dense():
    keys = random.integers(-(2**62), 2**62, (16, 100))
    mixed = (keys * 6364136223846793005 + np.arange(16)[:, None]) >> (keys & 7)
    out = np.zeros((16, 100), np.float32)
    _, cpp = launched(hashed, keys, out, 1000003)
    assert (out == np.sqrt(np.abs(np.fmod(mixed, 1000003)).astype(np.float32))).all()
    assert cpp.count("async_invoke") == 1 and "GetValue" not in cpp and "sqrt" in cpp.lower()


@triton.jit
def compact(x, count, out, largest):
    value = tl.load(x + tl.program_id(0) * 64 + tl.arange(0, 64))
    tl.store(out + tl.atomic_add(count + tl.zeros((64,), tl.int32), 1, mask=value > 0), value, mask=value > 0)
    tl.atomic_max(largest, tl.max(value))


def test_programs_with_atomics_run_side_by_side():
    x, cycles = random.standard_normal(64 * 20, np.float32), {}
    for simt in None, False:
        count, out, largest = np.zeros(1, np.int32), np.zeros_like(x), np.full(1, -np.inf, np.float32)
        cycles[simt] = launched(compact, x, count, out, largest, blocks=20, simt=simt)[0].cycles
        assert sorted(out[: count[0]]) == sorted(x[x > 0]) and largest == x.max()
    assert cycles[None] < cycles[False] / 10


@triton.jit
def locked_sum(lock, total):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total, tl.load(total) + tl.program_id(0))
    tl.atomic_xchg(lock, 0)


def test_programs_that_share_a_lock_stay_in_order():
    lock, total = np.zeros((2, 1), np.int32)
    launched(locked_sum, lock, total, blocks=5, simt=True)
    assert total == 10


@triton.jit
def counted(x, out):
    at = tl.arange(0, 512)
    tl.store(
        out + tl.program_id(0) * 256 + tl.arange(0, 256),
        tl.histogram(tl.load(x + at), 256, mask=at != tl.program_id(0)),
    )


def test_a_histogram_of_many_bins_is_counted_by_atomics():
    x, out = random.integers(-5, 300, 512, np.int32), np.zeros((70, 256), np.int32)
    assert "atomicAdd" in launched(counted, x, out, blocks=70)[1]
    assert out.tolist() == [(np.delete(x, at) == np.arange(256)[:, None]).sum(1).tolist() for at in range(70)]


@triton.jit
def quotients(x, out, divisor):
    at = tl.program_id(0) * 16384 + tl.arange(0, 16384)
    tl.store(out + at, tl.load(x + at) // divisor + tl.load(out + at))


def test_tiles_leave_the_threads_their_share_of_ub_or_the_launch_asks_for_more():
    x, out = np.arange(16384, dtype=np.int32), np.ones(16384, np.int32)
    launched(quotients, x, out, 7)
    assert (out == x // 7 + 1).all()
    whole = ptogen.load(quotients, arch="a5", disabled_passes=["split-blocks"])
    whole.check(x, out, 7)
    assert json.loads(launch_list(whole.latest.program))["launches"][0]["ub_bytes"] == 3 * x.nbytes


def test_a3_has_no_threads():
    with pytest.raises(CompileError, match="A2/A3 has no threads"):
        ptogen.load(halvings, arch="a3", simt=True).launch(*np.zeros((2, 64), np.int32))


@pytest.mark.parametrize("first", [1000, *(pytest.param(at, marks=pytest.mark.slow) for at in range(1004, 1100, 4))])
def test_random_programs_with_all_that_can_on_threads(first):
    samples = [random_sample(seed) for seed in range(first, first + 4)]
    assert_same(emulated(samples, Arch.A5, simt=True), interpreted(samples))
