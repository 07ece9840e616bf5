"""Triton kernels for the tensor level's benchmarks, each with a launch and the answer that NumPy gives."""

from typing import Any, NamedTuple

import numpy as np
import triton
import triton.language as tl

import ptogen


@triton.jit
def swish(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < n)
    tl.store(out + at, value * tl.sigmoid(value), mask=at < n)


@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, mask=column < width, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), mask=column < width)


@triton.jit
def matmul(a, b, c, M, N, K, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr, SWISH: tl.constexpr):
    m = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    n = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for first in range(0, K, DEPTH):
        k = first + tl.arange(0, DEPTH)
        left = tl.load(a + (m % M) * K + k[None, :], mask=k[None, :] < K, other=0.0)
        right = tl.load(b + k[:, None] * N + n % N, mask=k[:, None] < K, other=0.0)
        total = tl.dot(left, right, total)
    if SWISH:
        total *= tl.sigmoid(total)
    tl.store(c + m * N + n, total.to(tl.float16), mask=(m < M) & (n < N))


@triton.jit
def descriptor_matmul(a, b, c, M, N, K, BLOCK: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BLOCK, BLOCK])
    right = tl.make_tensor_descriptor(b, [K, N], [N, 1], [BLOCK, BLOCK])
    m, n = tl.program_id(0) * BLOCK, tl.program_id(1) * BLOCK
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, K, BLOCK):
        total = tl.dot(left.load([m, k]), right.load([k, n]), total)
    tl.make_tensor_descriptor(c, [M, N], [N, 1], [BLOCK, BLOCK]).store([m, n], total.to(tl.float16))


@triton.jit
def attention(q, k, v, out, length, scale, ROWS: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr):
    head = tl.program_id(1) * length * WIDTH
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, WIDTH)[None, :]
    query = tl.load(q + head + row * WIDTH + column, mask=row < length, other=0.0)
    top = tl.full((ROWS,), -float("inf"), tl.float32)
    weight = tl.zeros((ROWS,), tl.float32)
    total = tl.zeros((ROWS, WIDTH), tl.float32)
    for first in range(0, length, KEYS):
        key = first + tl.arange(0, KEYS)
        at, live = head + key[:, None] * WIDTH + column, key[:, None] < length
        score = tl.dot(query, tl.trans(tl.load(k + at, mask=live, other=0.0))) * scale
        score = tl.where(key[None, :] < length, score, -float("inf"))
        new_top = tl.maximum(top, tl.max(score, 1))
        p, fade = tl.exp(score - new_top[:, None]), tl.exp(top - new_top)
        weight = weight * fade + tl.sum(p, 1)
        total = tl.dot(p.to(tl.float16), tl.load(v + at, mask=live, other=0.0), total * fade[:, None])
        top = new_top
    tl.store(out + head + row * WIDTH + column, (total / weight[:, None]).to(tl.float16), mask=row < length)


class Workload(NamedTuple):
    function: Any
    inputs: tuple
    expected: np.ndarray
    sizes: tuple
    grid: tuple
    constants: dict

    def run(self, profile=False, **options):
        """The report of a launch that was checked against NumPy."""
        out = np.zeros(self.expected.shape, self.inputs[0].dtype)
        kernel = ptogen.load(self.function, **options)
        report = kernel.launch(*self.inputs, out, *self.sizes, blocks=self.grid, profile=profile, **self.constants)
        np.testing.assert_allclose(out, self.expected, rtol=4e-3, atol=4e-3)
        return report


def _normal(dtype, *shapes, scale=1.0):
    random = np.random.default_rng(0)
    return tuple((random.standard_normal(shape, np.float32) * scale).astype(dtype) for shape in shapes)


def _softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def swish_workload(n=2**21, block=4096):
    [x] = _normal(np.float32, n)
    return Workload(swish, (x,), x / (1 + np.exp(-x)), (n,), (triton.cdiv(n, block),), {"BLOCK": block})


def softmax_workload(rows=960, width=2000):
    [x] = _normal(np.float32, (rows, width))
    return Workload(softmax, (x,), _softmax(x), (width,), (rows,), {"BLOCK": triton.next_power_of_2(width)})


def matmul_workload(shape=(2048, 2048, 2048), blocks=(128, 256, 64), with_swish=False):
    (m, n, k), names = shape, ("ROWS", "COLUMNS", "DEPTH", "SWISH")
    a, b = _normal(np.float16, (m, k), (k, n), scale=k**-0.25)
    product = a.astype(np.float32) @ b.astype(np.float32)
    expected = product / (1 + np.exp(-product)) if with_swish else product
    grid = (triton.cdiv(m, blocks[0]), triton.cdiv(n, blocks[1]))
    return Workload(matmul, (a, b), expected, shape, grid, dict(zip(names, (*blocks, with_swish), strict=True)))


def descriptor_workload():
    return matmul_workload((768, 512, 256), (128,) * 3)._replace(function=descriptor_matmul, constants={"BLOCK": 128})


def attention_workload(heads=3, length=1024, width=64, rows=128, keys=64):
    q, k, v = _normal(np.float16, *[(heads, length, width)] * 3)
    expected = _softmax(q.astype(np.float32) @ k.astype(np.float32).swapaxes(1, 2) * width**-0.5) @ v.astype(np.float32)
    constants = {"ROWS": rows, "KEYS": keys, "WIDTH": width}
    return Workload(
        attention, (q, k, v), expected, (length, width**-0.5), (triton.cdiv(length, rows), heads), constants
    )
