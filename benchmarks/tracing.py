"""What it costs to trace a wrong element of the Qwen3 layer's largest launch, and to audit a long softmax."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from corpus import CORPUS
from ml_dtypes import bfloat16

import ptogen

SOFTMAX = Path(__file__).parents[1] / "examples" / "softmax.pto"


def best_seconds(launch: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        launch()
        times.append(time.perf_counter() - start)
    return min(times)


def trace_a_projection() -> None:
    (path,) = (CORPUS / "samples/Qwen3DecodeA3/kernels").rglob("q_proj.pto")
    kernel = ptogen.load(path, arch="a3", level=3, insert_sync=True)
    values = np.random.default_rng(0).standard_normal(100_003).astype(bfloat16)
    arguments = np.resize(values, (16, 8192)), np.resize(values, (8192, 8192)), np.zeros((16, 8192), np.float32)
    plain = best_seconds(lambda: kernel.launch(*arguments, blocks=32))
    reference = arguments[2].copy()
    reference[5, 7000] += 1
    traced = best_seconds(lambda: str(kernel.check(*arguments, blocks=32, expect={2: reference}).findings[0]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"q_proj: {plain * 1e3:.0f} ms, traced {traced * 1e3:.0f} ms ({traced / plain:.1f} times), {peak:.0f} MiB")


def audit_a_long_softmax() -> None:
    for command in "run", "audit":
        words = [sys.executable, "-m", "ptogen", command, str(SOFTMAX), "--enable-insert-sync", "--set"]
        subprocess.run([*words, "rows=16"], stdout=subprocess.DEVNULL, check=True)  # builds it
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen([*words, "rows=409600"], stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        print(f"softmax, {command}: {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    audit_a_long_softmax()
    trace_a_projection()
