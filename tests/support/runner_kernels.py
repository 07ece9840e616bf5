"""The kernels of tests/runner/kernels.cpp."""

import functools
from pathlib import Path

import numpy as np

import ptogen

PATH = Path(__file__).parents[1] / "runner" / "kernels.cpp"


@functools.cache
def kernel(name):
    return ptogen.load(PATH, kernel=name)


def line_of(comment, path=PATH):
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(f"// {comment}")]
    return number


def rows(count):
    """An input and a zeroed output."""
    x = np.arange(64 * count, dtype=np.float32).reshape(count, 64)
    return x, np.zeros_like(x)
