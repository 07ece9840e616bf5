"""Block programs of well-known shapes, with whole numbers for data so that results are exact."""

import numpy as np

from ptogen.ir.types import F16, F32, I32
from ptogen.tensor.block.access import Access, Axis
from support.block_programs import Sample, dense


def whole_numbers(shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def matmul(name="matmul", shape=(70, 40, 50), block=32, tail=None, wraps=False):
    """In Triton's style: a program for each block of the result, and sizes that are known at run time."""
    b = Sample(name, (-(-shape[0] // block), -(-shape[1] // block)))
    left, right = (b.array(whole_numbers(size, np.float16)) for size in (shape[0] * shape[2], shape[2] * shape[1]))
    m, n, k = map(b.number, shape)
    row, column = (b.index("muli", b.program_id(axis), block) for axis in range(2))
    rows, columns = b.index("subi", m, row), b.index("subi", n, column)

    def step(first, total):
        depth = b.index("subi", k, first)
        down = Axis(block, k, first=row, modulus=m) if wraps else Axis(block, k, high=rows)
        start = b.index("addi", 0 if wraps else b.index("muli", row, k), first)
        x = b.load(Access(left, start, (down, Axis(32, 1, high=depth))))
        start = b.index("addi", b.index("muli", first, n), column)
        return [b.dot(x, b.load(Access(right, start, (Axis(32, n, high=depth), Axis(block, 1, high=columns)))), total)]

    [total] = b.loop(0, k, 32, [b.constant(0, F32, (block, block))], step)
    axes = (Axis(block, n, high=rows), Axis(block, 1, high=columns))
    place = Access(b.array(np.zeros(shape[:2], np.float16)), b.index("addi", b.index("muli", row, n), column), axes)
    b.store(place, b.convert(tail(b, total) if tail else total, F16))
    return b


def relu(b, x):
    return b.map("maxnumf", x, 0.0)


def attention_like(name="attention", steps=5, rows=32):
    """Cube, vector, cube, vector in one loop, with a row statistic that the last stage needs from the second."""
    b = Sample(name)
    query = b.given(whole_numbers((rows, 16), np.float16))
    keys, values = (b.array(whole_numbers((8 * 16, 16), np.float16, seed)) for seed in (1, 2))

    def step(number, total):
        start = b.index("muli", number, 256)
        score = b.dot(query, b.transpose(b.load(dense(keys, (16, 16), start))))
        top = b.expand_dims(b.reduce([score], 1, "maxnumf")[0], 1)
        weights = b.convert(b.map("subf", score, top), F16)
        return [b.dot(weights, b.load(dense(values, (16, 16), start)), b.map("addf", total, top))]

    b.output(b.loop(0, b.number(steps), 1, [b.constant(0, F32, (rows, 16))], step)[0])
    return b


def centred(name="centred", shape=(4096,)):
    """Two reductions, each needed by the whole row afterwards."""
    b = Sample(name)
    x = b.given(whole_numbers(shape))
    axis = len(shape) - 1
    x = b.map("subf", x, b.expand_dims(b.reduce([x], axis, "maxnumf")[0], axis))
    b.output(b.map("addf", x, b.expand_dims(b.reduce([x], axis, "addf")[0], axis)))
    return b


def ticket_counter(name="tickets"):
    """Atomics that the device lacks, on addresses that repeat."""
    b = Sample(name, (3,))
    counter = Access(b.array(np.zeros(1, np.int32)))
    b.output(b.atomic("addi", counter, b.constant(2, I32)))
    bins = Axis(6, 1, indices=b.given(np.array([0, 2, 2, 1, 0, 2], np.int32)))
    largest = Access(b.array(np.zeros(3, np.int32)), 0, (bins,))
    b.output(b.atomic("maxsi", largest, b.map("addi", b.iota(6), b.program_id(0))))
    return b


def first_largest(name="argmax", prefers="cmpi.slt"):
    b = Sample(name)

    def better(x, i, y, j):
        wins = b.map("ori", b.map("cmpf.ogt", x, y), b.map("andi", b.map("cmpf.oeq", x, y), b.map(prefers, i, j)))
        return [b.map("select", wins, x, y), b.map("select", wins, i, j)]

    for result in b.reduce([b.given(whole_numbers((5, 37))), b.iota(37, 1, 2)], 1, better):
        b.output(result)
    return b
