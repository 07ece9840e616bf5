"""The kernels of tests/runner/kernels.cpp and kernels.pto."""

import functools
from pathlib import Path

import numpy as np

import ptogen

PATH = Path(__file__).parents[1] / "runner" / "kernels.cpp"
PTO_PATH = PATH.with_suffix(".pto")


@functools.cache
def kernel(name, path=PATH):
    return ptogen.load(path, kernel=name)


def line_of(comment, path=PATH):
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(f"// {comment}")]
    return number


def rows(count):
    """An input and a zeroed output."""
    x = np.arange(64 * count, dtype=np.float32).reshape(count, 64)
    return x, np.zeros_like(x)
