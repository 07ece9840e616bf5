"""Triton kernels that lean on the lowering: large blocks, many dots, run-time strides, locks and random numbers.

Each case launches its kernel through `run(kernel, grid, *arguments, **constants)` and checks it against NumPy.
"""

import ml_dtypes
import numpy as np
import triton
import triton.language as tl

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def close(actual, expected, tolerance=1e-4):
    np.testing.assert_allclose(actual.astype(float), expected, tolerance, tolerance)


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


@triton.jit(do_not_specialize=["a_m", "a_k", "b_k", "b_n", "c_m", "c_n"])
def strided_matmul_kernel(a, b, c, M, N, K, a_m, a_k, b_k, b_n, c_m, c_n, BM: tl.constexpr, BN: tl.constexpr):
    m = tl.program_id(0) // tl.cdiv(N, BN) * BM + tl.arange(0, BM)
    n = tl.program_id(0) % tl.cdiv(N, BN) * BN + tl.arange(0, BN)
    k = tl.arange(0, 64)
    left = a + (m % M)[:, None] * a_m + k[None, :] * a_k
    right = b + k[:, None] * b_k + (n % N)[None, :] * b_n
    total = tl.zeros((BM, BN), tl.float32)
    for first in range(0, K, 64):
        total += tl.dot(tl.load(left, k[None, :] < K - first, 0.0), tl.load(right, k[:, None] < K - first, 0.0))
        left += 64 * a_k
        right += 64 * b_k
    tl.store(c + m[:, None] * c_m + n[None, :] * c_n, total, (m[:, None] < M) & (n[None, :] < N))


@case
def matmul_with_run_time_strides(run):
    a, b = normal(140, 200, dtype=np.float16), normal(270, 100, dtype=np.float16, seed=1)
    for strides, left in ((200, 1), a[:, :100]), ((200, 2), a[:, ::2]):
        c = np.zeros((140, 270), np.float32)
        run(strided_matmul_kernel, 4, a, b, c, 140, 270, 100, *strides, 1, 100, 270, 1, BM=128, BN=256)
        close(c, left.astype(float) @ b.T.astype(float), 1e-3)


@triton.jit
def huge_matmul_kernel(a, b, c, M, N, K, BLOCK: tl.constexpr):
    m, n, k = tl.arange(0, BLOCK)[:, None], tl.arange(0, BLOCK)[None, :], tl.arange(0, 512)
    left = tl.load(a + m * K + k[None, :], (m < M) & (k[None, :] < K), 0.0)
    right = tl.load(b + k[:, None] * N + n, (k[:, None] < K) & (n < N), 0.0)
    tl.store(c + m * N + n, tl.dot(left, right), (m < M) & (n < N))


@case
def matmul_larger_than_the_cube(run):
    a, b, c = normal(300, 450), normal(450, 390, seed=1), np.zeros((300, 390), np.float32)
    run(huge_matmul_kernel, 1, a, b, c, 300, 390, 450, BLOCK=512)
    close(c, a.astype(float) @ b, 1e-3)


@triton.jit
def attend(total, weight, top, query, k, v, row, start, stop, MASKED: tl.constexpr, KEYS: tl.constexpr):
    column = tl.arange(0, 128)
    for first in range(start, stop, KEYS):
        key = first + tl.arange(0, KEYS)
        score = tl.dot(query, tl.load(k + key[None, :] * 128 + column[:, None]))
        if MASKED:
            score += tl.where(row[:, None] >= key[None, :], 0, -1e6)
        new_top = tl.maximum(top, tl.max(score, 1))
        p, fade = tl.exp2(score - new_top[:, None]), tl.exp2(top - new_top)
        weight, top = weight * fade + tl.sum(p, 1), new_top
        total = tl.dot(p.to(tl.bfloat16), tl.load(v + key[:, None] * 128 + column[None, :]), total * fade[:, None])
    return total, weight, top


@triton.jit
def two_stage_attention_kernel(q, k, v, out, scale, ROWS: tl.constexpr, KEYS: tl.constexpr):
    start = tl.program_id(0) * ROWS
    row = start + tl.arange(0, ROWS)
    at = row[:, None] * 128 + tl.arange(0, 128)[None, :]
    query = (tl.load(q + at) * scale).to(tl.bfloat16)
    state = tl.zeros((ROWS, 128), tl.float32), tl.zeros((ROWS,), tl.float32), tl.full((ROWS,), -1e30, tl.float32)
    total, weight, top = attend(state[0], state[1], state[2], query, k, v, row, 0, start, False, KEYS)
    total, weight, top = attend(total, weight, top, query, k, v, row, start, start + ROWS, True, KEYS)
    tl.store(out + at, total / weight[:, None])


@case
def causal_attention_in_large_blocks(run):
    q, k, v = (normal(384, 128, dtype=ml_dtypes.bfloat16, seed=seed) for seed in range(3))
    out = np.zeros((384, 128), np.float32)
    run(two_stage_attention_kernel, 3, q, k, v, out, 0.125, ROWS=128, KEYS=128)
    score = q.astype(float) @ k.astype(float).T * 0.125 * np.log(2)
    close(out, softmax(np.where(np.tri(384), score, -np.inf)) @ v.astype(float), 1e-2)


@triton.jit
def attention_backward_kernel(q, k, v, do, lse, delta, dq, dk, dv, length, BLOCK: tl.constexpr):
    column = tl.arange(0, 64)[None, :]
    key = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    keys, values = tl.load(k + key * 64 + column, key < length, 0.0), tl.load(v + key * 64 + column, key < length, 0.0)
    key_total, value_total = tl.zeros((BLOCK, 64), tl.float32), tl.zeros((BLOCK, 64), tl.float32)
    for first in range(0, length, 32):
        row = first + tl.arange(0, 32)
        at, live = row[:, None] * 64 + column, row[:, None] < length
        query, grad = tl.load(q + at, live, 0.0), tl.load(do + at, live, 0.0)
        p = tl.exp(tl.dot(keys, tl.trans(query)) - tl.load(lse + row, row < length, 0.0)[None, :])
        value_total += tl.dot(p.to(tl.float16), grad)
        ds = (p * (tl.dot(values, tl.trans(grad)) - tl.load(delta + row, row < length, 0.0)[None, :])).to(tl.float16)
        key_total += tl.dot(ds, query)
        tl.atomic_add(dq + at, tl.dot(tl.trans(ds), keys), live)
    tl.store(dk + key * 64 + column, key_total, key < length)
    tl.store(dv + key * 64 + column, value_total, key < length)


@case
def attention_backward(run):
    inputs = [(normal(100, 64, seed=seed) * 0.4).astype(np.float16) for seed in range(4)]
    q, k, v, do = (each.astype(float) for each in inputs)
    p = softmax(q @ k.T)
    delta, lse = (do * (p @ v)).sum(1), np.log(np.exp(q @ k.T).sum(1))
    ds = p * (do @ v.T - delta[:, None])
    results = [np.zeros((100, 64), np.float32) for _ in range(3)]
    run(
        attention_backward_kernel, 2, *inputs, lse.astype(np.float32), delta.astype(np.float32), *results, 100, BLOCK=64
    )
    for result, expected in zip(results, (ds @ k, ds.T @ q, p.T @ do), strict=True):
        close(result, expected, 3e-3)


@triton.jit
def linear_attention_kernel(q, k, v, out, length):
    column = tl.arange(0, 32)
    state = tl.zeros((32, 32), tl.float32)
    for first in range(0, length, 32):
        at, live = (first + column)[:, None] * 32 + column[None, :], (first + column)[:, None] < length
        query, key, value = tl.load(q + at, live, 0.0), tl.load(k + at, live, 0.0), tl.load(v + at, live, 0.0)
        inside = tl.where(column[:, None] >= column[None, :], tl.dot(query, tl.trans(key)), 0.0)
        tl.store(out + at, tl.dot(query, state) + tl.dot(inside, value), live)
        state += tl.dot(tl.trans(key), value)


@case
def linear_attention(run):
    (q, k, v), out = (normal(75, 32, seed=seed) for seed in range(3)), np.zeros((75, 32), np.float32)
    run(linear_attention_kernel, 1, q, k, v, out, 75)
    close(out, np.tril(q.astype(float) @ k.T) @ v, 1e-3)


@triton.jit
def experts_kernel(x, weights, tokens, experts, out, count):
    token = tl.load(tokens + tl.program_id(0) * 16 + tl.arange(0, 16))[:, None]
    k, n = tl.arange(0, 32), tl.arange(0, 64)[None, :]
    weights += tl.load(experts + tl.program_id(0)) * 96 * 64
    total = tl.zeros((16, 64), tl.float32)
    for first in range(0, 96, 32):
        left = tl.load(x + token * 96 + first + k[None, :], token < count, 0.0)
        total = tl.dot(left, tl.load(weights + (first + k)[:, None] * 64 + n), total)
    tl.store(out + token * 64 + n, total, token < count)


@case
def rows_routed_to_experts(run):
    x, weights = normal(40, 96, dtype=np.float16), normal(3, 96, 64, dtype=np.float16, seed=1)
    tokens, experts, out = np.random.default_rng(0).permutation(48), np.array([2, 0, 1]), np.zeros((40, 64), np.float32)
    run(experts_kernel, 3, x, weights, tokens, experts, out, 40)
    chosen = experts[np.argsort(tokens)[:40] // 16]
    close(out, np.einsum("tk,tkn->tn", x.astype(float), weights[chosen].astype(float)), 1e-3)


@triton.jit
def wide_norm_kernel(x, width, BLOCK: tl.constexpr):
    x += tl.program_id(0) * width
    squares = tl.zeros((BLOCK,), tl.float32)
    for first in range(0, width, BLOCK):
        at = first + tl.arange(0, BLOCK)
        value = tl.load(x + at, at < width, 0.0)
        squares += value * value
    scale = tl.rsqrt(tl.sum(squares) / width)
    for first in range(0, width, BLOCK):
        at = first + tl.arange(0, BLOCK)
        tl.store(x + at, tl.load(x + at, at < width) * scale, at < width)


@case
def norm_in_place_of_rows_longer_than_ub(run):
    x = normal(2, 100_001)
    expected = x / np.sqrt((x.astype(float) ** 2).mean(1, keepdims=True))
    run(wide_norm_kernel, 2, x, 100_001, BLOCK=65536)
    close(x, expected)


@triton.jit
def locked_sum_kernel(x, sums, lock, count, peak, width):
    at = tl.arange(0, 128)
    row = tl.load(x + tl.program_id(0) * width + at, at < width, 0.0)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    if tl.load(count) == 0:
        tl.atomic_xchg(count, 1)
    else:
        row += tl.load(sums + at, at < width)
    tl.store(sums + at, row, at < width)
    tl.atomic_xchg(lock, 0)
    tl.atomic_max(peak, tl.max(row))


@case
def sum_under_a_lock(run):
    x, sums, peak = normal(60, 77), np.full(77, np.nan, np.float32), np.full(1, -np.inf, np.float32)
    run(locked_sum_kernel, 60, x, sums, np.zeros(1, np.int32), np.zeros(1, np.int32), peak, 77)
    close(sums, x.sum(0))
    close(peak, x.cumsum(0).max())


@triton.jit
def random_kernel(bits, uniform, seed, count):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(bits + at, tl.randint(seed, at), at < count)
    tl.store(uniform + at, tl.rand(seed, at), at < count)


@case
def philox(run):
    bits, uniform = np.zeros(700, np.uint32), np.zeros(700, np.float32)
    run(random_kernel, 3, bits, uniform, 0, 700)
    assert bits[0] == 0x6627E8D5  # Random123's known answer for a zero key and counter
    signed = bits.view(np.int32).astype(float)
    close(uniform, np.where(signed < 0, -signed - 1, signed) / 2**31, 1e-6)


@triton.jit
def sort_kernel(x, out, width):
    at = tl.arange(0, 32)
    row = tl.load(x + tl.program_id(0) * width + at, at < width, float("inf"))
    tl.store(out + tl.program_id(0) * width + at, tl.sort(row), at < width)


@case
def sort(run):
    x, out = normal(3, 29), np.zeros((3, 29), np.float32)
    run(sort_kernel, 3, x, out, 29)
    np.testing.assert_array_equal(out, np.sort(x))


@triton.jit
def best_kernel(x, best, flipped, N: tl.constexpr, K: tl.constexpr):
    rows, columns = tl.arange(0, 4)[:, None], tl.arange(0, N)[None, :]
    block = tl.load(x + rows * N + columns)
    tl.store(best + rows * K + tl.arange(0, K)[None, :], tl.topk(block, K))
    tl.store(flipped + rows * N + columns, tl.flip(block, 1))


@case
def top_k_and_flip(run):
    x, best, flipped = normal(4, 16), np.zeros((4, 4), np.float32), np.zeros((4, 16), np.float32)
    run(best_kernel, 1, x, best, flipped, N=16, K=4)
    np.testing.assert_array_equal(best, -np.sort(-x)[:, :4])
    np.testing.assert_array_equal(flipped, x[:, ::-1])


@triton.jit
def scaled_fp8_kernel(a, b, c, scale):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(c + at, (tl.dot(tl.load(a + at), tl.load(b + at)) * scale).to(tl.float8e5))


@case
def fp8_matmul(run):
    a, b = (normal(32, 32, seed=seed).round().astype(ml_dtypes.float8_e4m3fn) for seed in range(2))
    c = np.zeros((32, 32), ml_dtypes.float8_e5m2)
    run(scaled_fp8_kernel, 1, a, b, c, 0.25)
    close(c, (a.astype(float) @ b.astype(float) / 4).astype(c.dtype).astype(float), 0)


@triton.jit
def large_transpose_kernel(x, out, rows, columns):
    row, column = tl.arange(0, 512)[:, None], tl.arange(0, 256)[None, :]
    block = tl.load(x + row * columns + column, (row < rows) & (column < columns), 0)
    tl.store(
        out + tl.trans(column) * rows + tl.trans(row),
        tl.trans(tl.cumsum(block, 0)),
        tl.trans((row < rows) & (column < columns)),
    )


@case
def running_sums_of_a_large_block_transposed(run):
    x, out = (normal(401, 203) * 9).astype(np.int32), np.zeros((203, 401), np.int32)
    run(large_transpose_kernel, 1, x, out, 401, 203)
    np.testing.assert_array_equal(out, x.cumsum(0).T)
