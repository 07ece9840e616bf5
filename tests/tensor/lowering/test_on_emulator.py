"""Lowered kernels give what the interpreter gives, with no finding. Each test builds many kernels at once."""

import numpy as np
import pytest
from support import block_kernels as kernels
from support.block_math import RANGES, TOLERANCES, math_sample
from support.block_programs import Sample, assert_same, compiled, emulated, interpreted
from support.random_blocks import random_sample

from ptogen import KernelError
from ptogen.common.diagnostics import CompileError
from ptogen.ir.types import PointerType
from ptogen.target import Arch
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.pipeline import OPTIONAL_PASSES

each_arch = pytest.mark.parametrize("arch", list(Arch))


def check(samples, arch, off=()):
    assert_same(emulated(samples, arch, off), interpreted(samples))


def histogram():
    """Many cores add to neighbouring words."""
    b = Sample("histogram", (5,))
    bins = b.given(kernels.whole_numbers(40, np.int32))
    access = Access(b.array(np.zeros(4, np.float32)), 0, (Axis(40, 0),), bins, b.map("cmpi.sge", bins, 0))
    b.atomic("addf", access, b.given(kernels.whole_numbers(40, seed=1)))
    return b


def sparse_copy():
    """Too many addresses to hold at once, with rows and columns cut short, backwards."""
    b = Sample("sparse_copy")
    axes = (Axis(60, -400, low=2, high=b.number(57)), Axis(40, 9, high=b.number(33)))
    block = b.load(Access(b.array(kernels.whole_numbers(24000, np.float16)), 23600, axes), 5)
    b.output(block)
    b.store(Access(b.array(np.zeros(24000, np.float16)), 23601, axes), block)
    return b


def divided():
    """The first program's numbers are small enough for floats, and the second's are not."""
    b = Sample("divided", (2,))
    numbers = b.map("addi", b.given(np.arange(120, dtype=np.int32).reshape(3, 40)), b.map("shli", b.program_id(0), 30))
    b.output(b.map("remsi", numbers, b.number(7)))
    return b


def narrow_bytes():
    """Half of the operand's box in L1 is padding."""
    b = Sample("narrow_bytes")
    left, right = (b.given(kernels.whole_numbers(shape, np.int8)) for shape in ((5, 16), (16, 3)))
    b.output(b.dot(left, b.map("maxsi", right, 0)))
    return b


def strided_product(name, left_stride, result_stride=16):
    """With row strides that are known only at run time."""
    b, first = Sample(name), 19 * max(0, -left_stride)
    rows = b.array(kernels.whole_numbers(20 * abs(left_stride) + 32, np.float16))
    left = b.load(Access(rows, first, (Axis(32, b.number(left_stride), high=20), Axis(32, 1))))
    product = b.dot(left, b.given(kernels.whole_numbers((32, 16), np.float16)))
    target = b.array(np.zeros(32 * abs(result_stride), np.float32))
    b.store(Access(target, 31 * max(0, -result_stride), (Axis(32, b.number(result_stride)), Axis(16, 1))), product)
    return b


@each_arch
def test_a_factor_may_have_any_row_stride(arch):
    strides = {"longest": 65535, "too_long": 65536, "repeated": 0, "backwards": -40}
    check([strided_product(name, stride, 70000) for name, stride in strides.items()], arch)


def test_a_product_that_is_stored_backwards_stops_the_kernel():
    with pytest.raises(KernelError, match=r"trap|must be positive"):
        emulated([strided_product("backwards", 32, -16)], Arch.A3)


@each_arch
def test_mixed_kernels(arch):
    samples = [
        kernels.matmul("plain"),
        kernels.matmul("no_terms", shape=(20, 20, 1)),
        kernels.matmul("with_tail", shape=(200, 130, 40), tail=kernels.relu),
        narrow_bytes(),
        kernels.attention_like("halved", steps=7),
        kernels.attention_like("on_one_core", steps=2, rows=7),
    ]
    samples[1].arguments["no_terms_4"] = 0
    check(samples, arch)


@each_arch
def test_vector_kernels(arch):
    check(
        [
            kernels.centred(shape=(2**17,)),
            kernels.ticket_counter(),
            kernels.first_largest(),
            histogram(),
            sparse_copy(),
            divided(),
        ],
        arch,
    )


def test_with_every_optional_pass_off():
    check([kernels.attention_like(), kernels.matmul(wraps=True)], Arch.A3, OPTIONAL_PASSES)


@pytest.mark.parametrize(
    ("arch", "first"),
    [(Arch.A3, 0), (Arch.A5, 4)]
    + [pytest.param(list(Arch)[first % 8 // 4], first, marks=pytest.mark.slow) for first in range(8, 200, 4)],
)
def test_random_programs(arch, first):
    check([random_sample(seed) for seed in range(first, first + 4)], arch)


@pytest.mark.parametrize("arch", [Arch.A3, pytest.param(Arch.A5, marks=pytest.mark.slow)])
def test_math_functions(arch):
    samples = [math_sample([name], f"of_{name}") for name in sorted(RANGES)]
    actual = emulated(samples, arch)
    for sample, name in zip(samples, sorted(RANGES), strict=True):
        assert_same(actual, interpreted([sample]), *TOLERANCES[name])


@pytest.mark.parametrize(("arch", "workspaces"), [(Arch.A3, 3), (Arch.A5, 0)])
def test_crossings_use_global_memory_only_on_a3(arch, workspaces):
    sample = kernels.attention_like()
    program = compiled([sample], arch)
    assert len(program.launches.scratch_bytes) == workspaces
    pointers = [each for each in program.module.functions[0].body.arguments if isinstance(each.type, PointerType)]
    assert len(pointers) == 4 + workspaces + bool(workspaces)


def test_without_splitting_a_block_that_is_too_large_is_refused():
    with pytest.raises(CompileError, match="do not fit in UB"):
        compiled([kernels.centred(shape=(2**17,))], Arch.A3, ["split-blocks"])
