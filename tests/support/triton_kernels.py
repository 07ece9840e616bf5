"""Triton kernels in many styles, each with a launch and its answer from NumPy. Importing this needs Triton."""

from dataclasses import dataclass, field
from math import erf

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from triton.language.extra import libdevice

CASES = {}


@dataclass
class Launch:
    grid: tuple
    arguments: list
    expected: dict  # by position among the arguments
    constants: dict = field(default_factory=dict)
    tolerance: float = 1e-4

    def check(self):
        for position, want in self.expected.items():
            got = self.arguments[position].astype(np.float64)
            np.testing.assert_allclose(got, want, rtol=self.tolerance, atol=self.tolerance)


def launches(kernel):
    def register(make):
        CASES[make.__name__] = (kernel, lambda: make(np.random.default_rng(7)))
        return make

    return register


def normal(random, *shape, dtype=np.float32):
    return random.standard_normal(shape).astype(dtype)


def wide(array):
    return array.astype(np.float64)


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


@triton.jit
def rms_norm_kernel(x, weight, out, stride, cols, eps, BLOCK: tl.constexpr):
    x += tl.program_id(0).to(tl.int64) * stride
    out += tl.program_id(0).to(tl.int64) * stride
    squares = tl.zeros([BLOCK], tl.float32)
    for first in range(0, cols, BLOCK):
        c = first + tl.arange(0, BLOCK)
        v = tl.load(x + c, c < cols, 0.0).to(tl.float32)
        squares += v * v
    scale = tl.rsqrt(tl.sum(squares) / cols + eps)
    for first in range(0, cols, BLOCK):
        c = first + tl.arange(0, BLOCK)
        tl.store(out + c, tl.load(x + c, c < cols) * scale * tl.load(weight + c, c < cols), c < cols)


@launches(rms_norm_kernel)
def rms_norm_bf16(random):
    x, weight = normal(random, 5, 777, dtype=ml_dtypes.bfloat16), normal(random, 777)
    want = wide(x) / np.sqrt((wide(x) ** 2).mean(1, keepdims=True) + 1e-5) * weight
    return Launch((5,), [x, weight, np.zeros_like(x), 777, 777, 1e-5], {2: want}, {"BLOCK": 256}, 1e-2)


@triton.jit
def grouped_matmul_kernel(a, b, c, M, N, K, am, ak, bk, bn, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) // tl.cdiv(N, BN) * BM + tl.arange(0, BM)
    n = tl.program_id(0) % tl.cdiv(N, BN) * BN + tl.arange(0, BN)
    k = tl.arange(0, BK)
    left = a + (tl.max_contiguous(tl.multiple_of(m % M, BM), BM)[:, None] * am + k[None, :] * ak)
    right = b + (k[:, None] * bk + (n % N)[None, :] * bn)
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK)):
        live = k < K - step * BK
        total += tl.dot(tl.load(left, live[None, :], 0.0), tl.load(right, live[:, None], 0.0))
        left += BK * ak
        right += BK * bk
    total = tl.where(total >= 0, total, 0.01 * total)
    tl.store(c + N * m[:, None] + n[None, :], total.to(tl.float16), (m[:, None] < M) & (n[None, :] < N))


@launches(grouped_matmul_kernel)
def matmul_transposed_leaky(random):
    a, b = normal(random, 45, 70, dtype=np.float16), normal(random, 83, 70, dtype=np.float16)
    product = wide(a) @ wide(b).T
    arguments = [a, b, np.zeros((45, 83), np.float16), 45, 83, 70, 70, 1, 1, 70]
    return Launch((6,), arguments, {2: np.maximum(product, 0.01 * product)}, {"BM": 32, "BN": 32, "BK": 16}, 1e-2)


@triton.jit
def batched_matmul_kernel(a, b, c, M, N, K, BLOCK: tl.constexpr):
    batch = tl.program_id(2)
    m = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    n = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for remaining in range(K, 0, -BLOCK):
        k = K - remaining + tl.arange(0, BLOCK)
        left = tl.load(a + (batch * M + m) * K + k[None, :], (m < M) & (k[None, :] < K), 0.0)
        right = tl.load(b + (batch * K + k[:, None]) * N + n, (k[:, None] <= K - 1) & (n < N), 0.0)
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + (batch * M + m) * N + n, total, (m < M) & (n < N))


@launches(batched_matmul_kernel)
def batched_matmul_counting_down(random):
    a, b = normal(random, 3, 19, 37), normal(random, 3, 37, 21)
    return Launch((2, 2, 3), [a, b, np.zeros((3, 19, 21), np.float32), 19, 21, 37], {2: wide(a) @ b}, {"BLOCK": 16})


@triton.jit
def causal_attention_kernel(q, k, v, out, length, scale, D: tl.constexpr, BLOCK: tl.constexpr):
    head = tl.program_id(1) * length * D
    m = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    d = tl.arange(0, D)
    query = tl.load(q + head + m[:, None] * D + d[None, :], m[:, None] < length, 0.0)
    peak = tl.full([BLOCK], float("-inf"), tl.float32)
    weight = tl.zeros([BLOCK], tl.float32)
    total = tl.zeros([BLOCK, D], tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        n = first + tl.arange(0, BLOCK)
        keys = tl.load(k + head + n[None, :] * D + d[:, None], n[None, :] < length, 0.0)
        scores = tl.where(m[:, None] >= n[None, :], tl.dot(query, keys) * scale, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        p = tl.exp(scores - new_peak[:, None])
        fade = tl.exp(peak - new_peak)
        weight = weight * fade + tl.sum(p, 1)
        values = tl.load(v + head + n[:, None] * D + d[None, :], n[:, None] < length, 0.0)
        total = tl.dot(p.to(tl.float16), values, total * fade[:, None])
        peak = new_peak
    tl.store(out + head + m[:, None] * D + d[None, :], total / weight[:, None], m[:, None] < length)


@launches(causal_attention_kernel)
def causal_attention(random):
    q, k, v = (normal(random, 2, 75, 32, dtype=np.float16) for _ in range(3))
    scores = np.where(np.tri(75, dtype=bool), wide(q) @ wide(k).transpose(0, 2, 1) * 0.2, -np.inf)
    return Launch((3, 2), [q, k, v, np.zeros_like(q), 75, 0.2], {3: softmax(scores) @ v}, {"D": 32, "BLOCK": 32}, 5e-3)


@triton.jit
def cross_entropy_kernel(logits, labels, losses, classes, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    label = tl.load(labels + row)
    if label < 0:
        tl.store(losses + row, 0.0)
        return
    c = tl.arange(0, BLOCK)
    v = tl.load(logits + row * classes + c, c < classes, float("-inf"))
    peak = tl.max(v)
    tl.store(losses + row, peak + tl.log(tl.sum(tl.exp(v - peak))) - tl.load(logits + row * classes + label))


@launches(cross_entropy_kernel)
def cross_entropy_early_return(random):
    logits, labels = normal(random, 6, 100), np.array([3, -100, 99, 0, -100, 41], np.int64)
    want = np.where(labels < 0, 0, -np.log(softmax(wide(logits))[np.arange(6), np.maximum(labels, 0)]))
    return Launch((6,), [logits, labels, np.ones(6, np.float32), 100], {2: want}, {"BLOCK": 128})


@triton.jit
def stencil_kernel(x, out, height, width, BLOCK: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for down in range(-1, 2):
        for right in tl.static_range(-1, 2):
            inside = (r + down >= 0) & (r + down < height) & (c + right >= 0) & (c + right < width)
            total += tl.load(x + (r + down) * width + c + right, inside, 0.0)
    tl.store(out + r * width + c, total / 9, (r < height) & (c < width))


@launches(stencil_kernel)
def box_blur(random):
    x = normal(random, 21, 27)
    want = np.lib.stride_tricks.sliding_window_view(np.pad(wide(x), 1), (3, 3)).mean((2, 3))
    return Launch((2, 2), [x, np.zeros_like(x), 21, 27], {1: want}, {"BLOCK": 16})


@triton.jit
def merge_moments(mean_a, spread_a, count_a, mean_b, spread_b, count_b):
    count = count_a + count_b
    share = tl.where(count == 0.0, 0.0, count_b / count)
    delta = mean_b - mean_a
    return mean_a + delta * share, spread_a + spread_b + delta * delta * count_a * share, count


@triton.jit
def welford_kernel(x, means, variances, rows, cols, ROWS: tl.constexpr, COLS: tl.constexpr):
    r = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    c = tl.arange(0, COLS)[None, :]
    live = (r[:, None] < rows) & (c < cols)
    v = tl.load(x + r[:, None] * cols + c, live, 0.0)
    mean, spread, count = tl.reduce((v, tl.zeros_like(v), live.to(tl.float32)), 1, merge_moments)
    tl.store(means + r, mean, r < rows)
    tl.store(variances + r, spread / count, r < rows)


@launches(welford_kernel)
def welford(random):
    x = normal(random, 11, 50)
    arguments = [x, np.zeros(11, np.float32), np.zeros(11, np.float32), 11, 50]
    return Launch((3,), arguments, {1: wide(x).mean(1), 2: wide(x).var(1)}, {"ROWS": 4, "COLS": 64})


@triton.jit
def chain(gate_a, value_a, gate_b, value_b):
    return gate_a * gate_b, value_a * gate_b + value_b


@triton.jit
def recurrence_kernel(gates, values, out, cols, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + c
    _, state = tl.associative_scan((tl.load(gates + at, c < cols, 1.0), tl.load(values + at, c < cols, 0.0)), 0, chain)
    tl.store(out + at, state, c < cols)


@launches(recurrence_kernel)
def linear_recurrence(random):
    gates, values = random.random((3, 50), np.float32), normal(random, 3, 50)
    want = wide(values)
    for column in range(1, 50):
        want[:, column] += want[:, column - 1] * gates[:, column]
    return Launch((3,), [gates, values, np.zeros_like(values), 50], {2: want}, {"BLOCK": 64})


@triton.jit
def column_sum_kernel(x, sums, rows, cols, ROWS: tl.constexpr, COLS: tl.constexpr):
    r = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    c = tl.program_id(1) * COLS + tl.arange(0, COLS)
    v = tl.load(x + r * cols + c[None, :], (r < rows) & (c[None, :] < cols), 0.0)
    tl.atomic_add(sums + c, tl.sum(v, 0), c < cols)


@launches(column_sum_kernel)
def column_sums_by_atomics(random):
    x = normal(random, 50, 70)
    return Launch((4, 3), [x, np.zeros(70, np.float32), 50, 70], {1: wide(x).sum(0)}, {"ROWS": 16, "COLS": 32})


@triton.jit
def interleaved_rope_kernel(x, angles, out, rows, ROWS: tl.constexpr, D: tl.constexpr):
    r = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    at = r * D + tl.arange(0, D)[None, :]
    even, odd = tl.split(tl.reshape(tl.load(x + at, r < rows), (ROWS, D // 2, 2)))
    angle = tl.load(angles + r * (D // 2) + tl.arange(0, D // 2)[None, :], r < rows)
    cos, sin = tl.cos(angle), tl.sin(angle)
    tl.store(out + at, tl.reshape(tl.join(even * cos - odd * sin, even * sin + odd * cos), (ROWS, D)), r < rows)


@launches(interleaved_rope_kernel)
def rope_by_split_and_join(random):
    x, angles = normal(random, 13, 32), normal(random, 13, 16)
    want = (wide(x).view(np.complex128) * np.exp(1j * wide(angles))).view(np.float64)
    return Launch((2,), [x, angles, np.zeros_like(x), 13], {2: want}, {"ROWS": 8, "D": 32})


@triton.jit
def persistent_gelu_kernel(x, out, count, BLOCK: tl.constexpr):
    first = tl.program_id(0) * BLOCK
    at = first + tl.arange(0, BLOCK)
    while first < count:
        v = tl.load(x + at, at < count)
        tl.store(out + at, 0.5 * v * (1 + tl.erf(v * 0.70710678)) + libdevice.tanh(v), at < count)
        first += tl.num_programs(0) * BLOCK
        at += tl.num_programs(0) * BLOCK


@launches(persistent_gelu_kernel)
def persistent_while_loop(random):
    x = normal(random, 1001)
    want = 0.5 * wide(x) * (1 + np.vectorize(erf)(wide(x) / 2**0.5)) + np.tanh(wide(x))
    return Launch((3,), [x, np.zeros_like(x), 1001], {1: want}, {"BLOCK": 128})


@triton.jit
def flat_bias_kernel(x, bias, scale, out, count, COLS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < count
    v = tl.load(x + i % COLS + COLS * (i // COLS), live) + tl.load(bias + i % COLS, live)
    tl.store(out + i, v * tl.load(scale + i // COLS, live), live)


@launches(flat_bias_kernel)
def flat_index_arithmetic(random):
    x, bias, scale = normal(random, 9, 37), normal(random, 37), normal(random, 9, 1)
    arguments = [x, bias, scale, np.zeros_like(x), x.size]
    return Launch((3,), arguments, {3: (wide(x) + bias) * scale}, {"COLS": 37, "BLOCK": 128})


@triton.jit
def scatter_rows_kernel(x, targets, out, rows, cols, ROWS: tl.constexpr, COLS: tl.constexpr):
    r = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    c = tl.arange(0, COLS)[None, :]
    target = tl.load(targets + r, r < rows, -1)[:, None]
    live = (target >= 0) & (c < cols)
    tl.store(out + target * cols + c, tl.load(x + r[:, None] * cols + c, live), live)


@launches(scatter_rows_kernel)
def scatter_rows(random):
    x, targets = normal(random, 11, 40, dtype=np.float16), random.permutation(14)[:11].astype(np.int32)
    targets[4] = -1
    want = np.zeros((14, 40))
    want[targets[targets >= 0]] = x[targets >= 0]
    return Launch((2,), [x, targets, np.zeros((14, 40), np.float16), 11, 40], {2: want}, {"ROWS": 8, "COLS": 64})


@triton.jit
def dequantise_kernel(packed, scales, out, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    byte = tl.load(packed + i, i < count, 0)
    scale = tl.load(scales + tl.program_id(0))
    tl.store(out + 2 * i, ((byte & 15).to(tl.float32) - 8) * scale, i < count)
    tl.store(out + 2 * i + 1, ((byte >> 4).to(tl.float32) - 8) * scale, i < count)


@launches(dequantise_kernel)
def dequantise_nibbles(random):
    packed, scales = random.integers(0, 256, 150, np.uint8), normal(random, 3)
    want = (np.stack([packed & 15, packed >> 4], 1) - 8.0) * np.repeat(scales, 64)[:150, None]
    return Launch((3,), [packed, scales, np.zeros((150, 2), np.float32), 150], {2: want}, {"BLOCK": 64})


@triton.jit
def pool_kernel(x, out, batches, rows, cols, B: tl.constexpr, R: tl.constexpr, C: tl.constexpr):
    b = tl.program_id(0) * B + tl.arange(0, B)
    r, c = tl.arange(0, R)[None, :, None], tl.arange(0, C)
    live = (b[:, None, None] < batches) & (r < rows) & (c[None, None, :] < cols)
    v = tl.load(x + (b[:, None, None] * rows + r) * cols + c[None, None, :], live, float("-inf"))
    tl.store(out + b[:, None] * cols + c[None, :], tl.max(v, 1), (b[:, None] < batches) & (c[None, :] < cols))


@launches(pool_kernel)
def max_over_middle_axis(random):
    x = normal(random, 5, 7, 20)
    return Launch((3,), [x, np.zeros((5, 20), np.float32), 5, 7, 20], {1: x.max(1)}, {"B": 2, "R": 8, "C": 32})


@triton.jit(noinline=True)
def clip(value, limit):
    if value > limit:
        return limit
    return value


@triton.jit
def choose_source_kernel(first, second, out, split, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    c = tl.arange(0, BLOCK)
    if row < split:  # noqa: SIM108
        source = first + row * cols + c
    else:
        source = second + (row - split) * cols + (cols - 1 - c)
    tl.store(out + row * cols + c, tl.load(source, c < cols) * clip(row, split), c < cols)


@launches(choose_source_kernel)
def pointer_chosen_by_branch(random):
    first, second = normal(random, 3, 25), normal(random, 2, 25)
    want = np.concatenate([first, second[:, ::-1]]) * np.minimum(np.arange(5), 3)[:, None]
    return Launch((5,), [first, second, np.zeros((5, 25), np.float32), 3, 25], {2: want}, {"BLOCK": 32})


@triton.jit
def lower_triangle_kernel(x, out, size, BLOCK: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    live = (r < size) & (c <= r)
    tl.store(out + r * size + c, tl.load(x + c * size + r, live), live)


@launches(lower_triangle_kernel)
def triangular_mask(random):
    x = normal(random, 23, 23)
    want = np.where(np.tri(23, dtype=bool), x.T, 1)
    return Launch((2, 2), [x, np.ones_like(x), 23], {1: want}, {"BLOCK": 16})
