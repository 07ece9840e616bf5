import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.process_memory import bytes_in_use
from support.runner_kernels import kernel, rows
from support.snippets import EXAMPLES

import ptogen
from ptogen.runner.generated.inputs import untouched_memory


def scales_right(factor, blocks=4):
    x, y = rows(blocks)
    kernel("scale").launch(x, y, factor, 1, blocks=blocks)
    return np.array_equal(y, factor * x)


def held_resources():
    counts = [len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task")]
    return np.array([bytes_in_use(), *counts])


def test_a_thousand_blocks():
    assert scales_right(3, blocks=1000)


def test_threads_launch_at_once_and_keep_their_own_findings():
    def launch(number):
        return scales_right(number) and not kernel("racy").check(*rows(1), 1).ok

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(launch, range(200)))


def test_a_forked_worker_launches_and_is_guarded():
    def work():
        timed_out = not kernel("endless").check(np.zeros(1, np.int32), time_limit=0.1).ok
        os._exit(0 if timed_out and scales_right(2, blocks=50) and not kernel("traps").check().ok else 1)

    assert scales_right(2, blocks=50)
    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


def test_ten_thousand_launches_leak_nothing():
    x, y = rows(1)

    def launch(count):
        for _ in range(count):
            kernel("scale").launch(x, y, 2, 1)
        return held_resources()

    before = launch(100)
    assert (launch(10_000) - before <= [4 << 20, 0, 1]).all()


def test_an_array_past_four_gigabytes():
    x = untouched_memory(5 << 30, "x").view(np.float32)
    x[-64:] = 1
    kernel("scale_at").launch(x, len(x) - 64)
    assert x[-65:].tolist() == [0] + [2] * 64
    (party,) = kernel("scale_at").check(x, len(x) - 32).findings[0].parties
    assert party.facts["end"] == (5 << 30) + 128


def test_ctrl_c_stops_a_kernel(interruptible):
    endless, flag = kernel("endless"), np.zeros(1, np.int32)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        endless.launch(flag, time_limit=60)
    assert scales_right(2)


def test_threads_compile_load_and_audit_at_once():
    def cycles(path):
        loaded = ptogen.load(path, insert_sync=True)
        inputs = ptogen.generate_inputs(loaded)
        return ptogen.explain(loaded, *inputs.arguments().values(), blocks=inputs.blocks).report.cycles

    paths = [*EXAMPLES.glob("*.pto"), EXAMPLES / "cpp" / "square_plus_one.cpp"] * 2
    with ThreadPoolExecutor(len(paths)) as pool:
        assert list(pool.map(cycles, paths)) == list(map(cycles, paths))
