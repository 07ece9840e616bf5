"""The CPU time to build a median model kernel, beside g++ on <regex>, and the time of a cached launch."""

import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from corpus import CORPUS, model_rows

import ptogen
from ptogen.compiler import compile_file
from ptogen.cxx.toolchain import find_compiler
from ptogen.options import Options
from ptogen.runner.loading import load_program
from ptogen.target import Arch

NEAR_MEDIAN = 7
COPY = """#include <pto/pto-inst.hpp>
using namespace pto;
__global__ AICORE void copy(__gm__ float* x, __gm__ float* y) {
    GlobalTensor<float, Shape<1, 1, 1, 32, 32>, Stride<1024, 1024, 1024, 32, 1>> from(x), to(y);
    Tile<TileType::Vec, float, 32, 32> tile;
    TASSIGN(tile, 0);
    TLOAD(tile, from);
    set_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);
    wait_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID0);
    TSTORE(to, tile);
}
"""


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = used()
    work(*arguments)
    return used() - start


def build_seconds(row: dict[str, str]) -> float:
    arch = Arch.A5 if "a5" in row["flags"] else Arch.A3
    program = compile_file(CORPUS / row["path"], Options(arch=arch, level=3, sync="flags"))
    load_program(program)  # the library and the precompiled header are built once for all kernels
    return cpu_seconds(load_program, program._replace(cpp=f"{program.cpp}// {os.urandom(8).hex()}\n"))


def measure_build(scratch: Path) -> None:
    rows = sorted(model_rows(), key=lambda row: (CORPUS / row["path"]).stat().st_size)
    ours = statistics.median(map(build_seconds, rows[(len(rows) - NEAR_MEDIAN) // 2 :][:NEAR_MEDIAN]))
    (scratch / "peer.cpp").write_text("#include <regex>\n")
    command = [find_compiler().path, "-std=c++20", "-O2", "-c", scratch / "peer.cpp", "-o", scratch / "peer.o"]
    peer = statistics.median(cpu_seconds(subprocess.check_call, command) for _ in range(3))
    print(f"a median model kernel builds in {ours:.2f} s, <regex> in {peer:.2f} s: {ours / peer:.2f}")


def measure_launch(scratch: Path) -> None:
    (scratch / "copy.cpp").write_text(COPY)
    kernel, (x, y) = ptogen.load(scratch / "copy.cpp"), np.ones((2, 1024), np.float32)
    times = []
    for _ in range(2000):
        start = time.perf_counter()
        kernel.launch(x, y)
        times.append(time.perf_counter() - start)
    print(f"a cached launch takes {1000 * statistics.median(times):.3f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure_launch(Path(folder))
        measure_build(Path(folder))
