"""What the checks cost, and how time and memory grow with ten times the trips and ten times the blocks."""

import multiprocessing
import resource
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from vector_chain import best_cpu_seconds

import ptogen

KERNELS = Path(__file__).with_name("kernels") / "tiled.cpp"


def gemm(name: str) -> Callable[..., object]:
    a, b = np.ones((2, 1024, 1024), np.float16)
    kernel = ptogen.load(KERNELS, kernel=name, cores="cube")
    return partial(kernel.launch, a, b, np.zeros((1024, 1024), np.float32), 1024, blocks=8, threads=1)


def small_tiles(trips: int, blocks: int) -> Callable[..., object]:
    x, y, out = np.ones((3, blocks * trips * 512), np.float32)
    kernel = ptogen.load(KERNELS, kernel="small_tiles", cores="vector")
    return partial(kernel.launch, x, y, out, trips, blocks=blocks, threads=1)


def mebibytes_added(trips: int, blocks: int) -> float:
    """Peak memory of a checked run beyond that of an unchecked one. It needs a process of its own."""
    launch = small_tiles(trips, blocks)
    launch(checks=False)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    launch()
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main() -> None:
    print("time with checks, as a multiple of the time without")
    for label, launch in (
        ("GEMM in 128x64x256 tiles", gemm("large_tile_gemm")),
        ("GEMM in 64x64x64 tiles", gemm("small_tile_gemm")),
        ("vector add in 8x64 tiles", small_tiles(500, 8)),
    ):
        checked, unchecked = best_cpu_seconds(launch, partial(launch, checks=False))
        print(f"  {label:26} {checked / unchecked:.2f} ({checked * 1e3:.1f} ms)")

    print("growth with ten times the work")
    shapes = {"base": (400, 25), "trips": (4000, 25), "blocks": (400, 250)}
    seconds = dict(zip(shapes, best_cpu_seconds(*(small_tiles(*shape) for shape in shapes.values())), strict=True))
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        memory = {name: pool.apply(mebibytes_added, shape) for name, shape in shapes.items()}
    for name in "trips", "blocks":
        print(
            f"  {name:6} time {seconds[name] / seconds['base']:.1f} ({seconds[name] * 1e3:.0f} ms),"
            f" checker's memory {memory[name] / memory['base']:.1f} ({memory[name]:.0f} MiB)"
        )


if __name__ == "__main__":
    main()
