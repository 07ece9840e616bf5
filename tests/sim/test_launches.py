"""The machine as a guest in the caller's process: blocks, threads, forks, interrupts, and its timeline."""

import functools
import mmap
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.process_memory import bytes_in_use

import ptogen


@functools.cache
def kernel(name):
    return ptogen.load(Path(__file__).with_name("kernels") / "launches.cpp", kernel=name, cores="vector")


def increment(blocks=1, trips=1, spacing=None, atomically=False, **settings):
    x = np.random.default_rng(0).random(blocks * trips * 512, np.float32)
    y = np.zeros_like(x)
    report = kernel("increment").check(x, y, trips, spacing or trips * 512, atomically, blocks=blocks, **settings)
    return report, x, y


def test_a_thousand_blocks_run_in_waves():
    report, x, y = increment(blocks=1000)
    assert report.ok and np.array_equal(y, x + 1)
    assert report.limits["cores"] == 21 * increment()[0].cycles  # 48 at a time


@pytest.mark.parametrize("shape", [{"atomically": True}, {"spacing": 512 * 99}], ids=["atomic", "racing_blocks"])
def test_threads_change_neither_results_nor_findings(shape):
    alone, _, expected = increment(blocks=40, trips=100, threads=1, **shape)
    for _ in range(3):
        threaded, _, y = increment(blocks=40, trips=100, threads=4, **shape)
        assert threaded.to_json() == alone.to_json()
        assert y.tobytes() == expected.tobytes()
    assert [warning.count for warning in alone.warnings] == ([] if "atomically" in shape else [39])


def test_atomic_adds_keep_block_order_when_threads_have_started():
    x = np.random.default_rng(0).standard_normal((40, 512), np.float32)
    y = np.zeros(512, np.float32)
    kernel("late_atomics").launch(x, y, blocks=40, threads=4)
    assert np.array_equal(y, functools.reduce(np.add, x[5:]))


def test_a_barrier_needs_all_its_blocks_resident():
    x = np.zeros(1, np.float32)
    assert kernel("barrier_of_all").check(x, blocks=48).ok
    (finding,) = kernel("barrier_of_all").check(x, blocks=49).findings
    assert finding.kind == "deadlock" and "only 48 blocks fit" in finding.message


def test_more_blocks_than_a_runtime_launches_are_refused():
    with pytest.raises(ptogen.ArgumentError, match="at most 65535 blocks"):
        kernel("greet").launch(np.zeros(1, np.float32), blocks=65536)


def test_a_block_that_spins_on_gm_lets_the_others_run():
    report = kernel("spin_on_gm").check(np.zeros(1, np.int32), blocks=3, threads=1)
    assert [finding.rule for finding in report.findings] == ["between-blocks"]


def test_races_are_found_among_more_strides_than_the_index_has_groups():
    x = np.zeros(1024, np.float32)
    assert not kernel("many_strides").check(x, 100, 6 * 101, blocks=2).ok
    assert kernel("many_strides").check(x, 100, 6 * 101 - 1, blocks=2).ok


def test_offsets_past_four_gibibytes():
    spacing = (1 << 30) + 512
    try:
        pages = mmap.mmap(-1, 4 * (spacing + 512), flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    except OSError:
        pytest.skip("the host will not map 4 GiB")
    x = np.frombuffer(pages, np.float32)
    kernel("increment").launch(x, x, 1, spacing, 0, blocks=2)
    assert (x[:512] == 1).all() and (x[spacing:] == 1).all() and not x[512:1024].any()
    findings = kernel("increment").check(x, x, 1, spacing + 1, 0, blocks=2).findings
    assert [finding.parties[0].facts["end"] for finding in findings] == [x.nbytes + 4] * 2


def test_a_stray_into_a_large_neighbour_is_told_from_a_choice_of_pointer():
    first, second = np.zeros((2, 1 << 18), np.float32)
    assert kernel("store_to_either").check(first, second, 0, blocks=2).ok and second[0] == 1
    (finding,) = kernel("store_to_either").check(first, second, len(first) + 64, blocks=2).findings
    assert (finding.rule, finding.parties[0].facts["array"]) == ("outside-array", "first")


def test_a_read_only_array_is_left_alone():
    x, y = np.zeros((2, 512), np.float32)
    y.flags.writeable = False
    assert [finding.rule for finding in kernel("increment").check(x, y, 1, 0, 0).findings] == ["read-only"]
    assert not y.any()


def test_launches_from_several_threads_do_not_disturb_each_other():
    def launch(index):
        racing = index % 2  # on one host thread, or the kernel's race would be the host's too
        report, x, y = increment(blocks=4, trips=20, spacing=512 * (20 - racing), threads=1 if racing else 4)
        return report.ok and np.array_equal(y, x + 1)

    increment()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(launch, range(40))) == [True, False] * 20


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_launch():
    increment(blocks=8, trips=200, threads=2)
    if not (child := os.fork()):
        report, x, y = increment(blocks=8, trips=200, threads=2)
        os._exit(0 if report.ok and np.array_equal(y, x + 1) else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_ctrl_c_ends_a_launch(interruptible):
    forever = kernel("forever")
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        forever.check(np.zeros(1, np.float32), blocks=3, time_limit=60)
    assert increment()[0].ok


def test_launches_leave_nothing_behind():
    def held():
        return bytes_in_use(), len(os.listdir("/proc/self/task"))

    def launch_many():
        for index in range(300):
            racing = index % 2
            increment(blocks=4, trips=4, spacing=512 * (4 - racing), trace=index % 3 == 0, threads=1 if racing else 4)

    launch_many()
    memory, threads = held()
    launch_many()
    assert held()[0] < memory + (1 << 20) and held()[1] <= threads


def test_built_in_variables_and_functions():
    out = np.zeros((3, 16), np.int32)
    kernel("built_ins").launch(out, blocks=3)
    assert out[:, :2].tolist() == [[13, 0], [13, 1], [23, 2]]
    assert (out[:, 2] > 30).all()


def test_output_comes_in_block_order(capfd):
    kernel("greet").launch(np.zeros(1, np.float32), blocks=30, threads=4)
    assert capfd.readouterr().out == "".join(f"{block}:0.5 " for block in range(30))


def test_bytes_written_by_memcpy_count_as_written():
    y = np.zeros(8, np.float32)
    kernel("fill_by_memcpy").launch(y)
    assert y.tolist() == [1, 2, 3, 4, 5, 6, 7, 8]


def test_timeline_follows_the_cost_table():
    report, _, _ = increment(trace=True, profile=True)
    load, add, store = (event for event in report.trace if event["type"] == "work")
    assert (load["start"], load["end"]) == (1, 1 + 35)  # 2048 bytes at 59 a cycle
    assert (add["start"], add["end"]) == (load["end"] + 300 + 30, load["end"] + 330 + 8)
    assert add["complete"] == add["end"] + 31
    assert (store["start"], store["end"]) == (add["complete"] + 30, add["complete"] + 30 + 19)
    assert report.cycles == store["end"] + 300 + 30
    assert {pipe["pipe"]: pipe["busy"] for pipe in report.pipes} == {"MTE2": 35, "V": 8, "MTE3": 19}
    assert [wait["pipe"] for wait in report.waits] == ["MTE2", "MTE3", "V"]
    assert (report.instructions, report.sets, report.barriers) == (3, 3, 0)
    assert sum(site["gm_read"] + site["gm_written"] for site in report.sites) == 4096


def test_cores_share_the_bandwidth_of_memory_and_of_l2():
    report, x, _ = increment(blocks=48, trips=8, costs={"memory_bandwidth": 16})
    assert report.work["behind_l2"] == 2 * x.nbytes and report.cycles == 2 * x.nbytes // 16
    assert increment(blocks=48, trips=8, costs={"l2_bandwidth": 4})[0].cycles == x.nbytes // 4


def test_bytes_that_all_blocks_load_come_from_memory_once():
    x, y = np.zeros((2, 512), np.float32)
    work = kernel("increment").launch(x, y, 1, 0, 1, blocks=48).work
    assert (work["loaded"], work["behind_l2"]) == (48 * x.nbytes, 2 * x.nbytes)


def test_a_burst_moves_whole_granules():
    x, y = np.zeros((2, 2048), np.float32)
    aligned, shifted = (kernel("increment").launch(x, y, 1, spacing, 0, blocks=2).work for spacing in (512, 520))
    assert shifted["loaded"] == aligned["loaded"] + 128


def test_costs_can_be_overridden():
    assert increment(costs={"flag_latency": 40, "gm_latency": 0})[0].cycles == increment()[0].cycles + 3 * 10 - 600


@pytest.mark.parametrize("costs", [{"flag_latencies": 1}, {"gm_to_ub": 0}, {"vector_cores": 0}, {"barrier": -1}])
def test_a_bad_cost_is_refused_by_name(costs):
    with pytest.raises(Exception, match=next(iter(costs))):
        increment(costs=costs)
