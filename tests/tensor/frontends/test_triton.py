import math
import runpy
from pathlib import Path
from statistics import NormalDist

import ml_dtypes
import numpy as np
import pytest
from support.importing import accesses, imported, interpreted, is_transfer

import ptogen
from ptogen.tensor.frontends.triton_jit import specialise, triton_ir

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
libdevice = pytest.importorskip("triton.language.extra.libdevice")
CASES = pytest.importorskip("support.triton_kernels").CASES
IRREGULAR = {"flat_index_arithmetic", "pointer_chosen_by_branch", "scatter_rows", "triangular_mask"}
QUICK = {"rms_norm_bf16", "matmul_transposed_leaky", "causal_attention", "box_blur"}


@pytest.mark.parametrize("name", CASES)
def test_imported_kernel_is_right_and_regular_access_is_strided(name):
    kernel, make = CASES[name]
    launch = make()
    call = specialise(kernel, launch.arguments, launch.constants)
    program = interpreted(triton_ir(call), *call.arguments, grid=launch.grid)
    launch.check()
    assert all(map(is_transfer, accesses(program))) or name in IRREGULAR


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        pytest.param(name, arch, marks=[] if name in QUICK and arch == "a3" else pytest.mark.slow)
        for name in CASES
        for arch in ("a3", "a5")
    ],
)
def test_kernel_holds_on_the_emulator(name, arch):
    kernel, make = CASES[name]
    launch = make()
    ptogen.load(kernel, arch=arch).launch(*launch.arguments, **launch.constants, blocks=launch.grid)
    launch.check()


@triton.jit
def uses_assembly(table):
    tl.store(table, tl.inline_asm_elementwise("mov.b64 $0, $1;", "=l,l", [tl.load(table)], tl.int64, True, 1))


def test_an_unsupported_op_is_named_with_its_python_line():
    text = triton_ir(specialise(uses_assembly, [np.zeros(1, np.int64)], {}))
    line = uses_assembly.fn.__code__.co_firstlineno + 2
    with pytest.raises(
        ptogen.CompileError, match=rf"tt.elementwise_inline_asm: .*not supported.*from .*test_triton.py:{line}:"
    ):
        imported(text)


def run(kernel, *arguments):
    call = specialise(kernel, arguments, {})
    return interpreted(triton_ir(call), *call.arguments)


@triton.jit
def prints(x, count):
    block = tl.load(x + tl.arange(0, 2))
    tl.device_print("100% of", block[None, :])
    tl.device_print("bits", count, tl.max(block).to(tl.uint8), hex=True)


def test_device_print_writes_a_line_for_each_element(capfd):
    ptogen.load(prints).launch(np.array([1.5, 200], np.float16), -3)
    assert capfd.readouterr().out.splitlines() == [
        "pid (0, 0, 0) idx (0, 0) 100% of: 1.500000",
        "pid (0, 0, 0) idx (0, 1) 100% of: 200.000000",
        "pid (0, 0, 0) idx () bits: (operand 0) 0xfffffffd",
        "pid (0, 0, 0) idx () bits: (operand 1) 0xc8",
    ]


@triton.jit
def whole(x, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return x + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def scaled_product(a, a_scales, b, b_scales, out):
    scales = None if a_scales is None else tl.load(whole(a_scales, 32, 2))
    left, right = tl.load(whole(a, 32, 64)), tl.load(whole(b, 32, 16))
    tl.store(whole(out, 32, 16), tl.dot_scaled(left, scales, "e4m3", right, tl.load(whole(b_scales, 16, 2)), "e2m1"))


@pytest.mark.parametrize("scales_left", [True, False])
def test_dot_scaled_decodes_and_scales_its_factors(scales_left):
    random, out = np.random.default_rng(0), np.zeros((32, 16), np.float32)
    a, b = random.standard_normal((32, 64)).astype(ml_dtypes.float8_e4m3fn), random.integers(0, 256, (32, 16), np.uint8)
    a_scales, b_scales = (random.integers(124, 130, (rows, 2), np.uint8) for rows in (32, 16))
    run(scaled_product, a, a_scales if scales_left else None, b, b_scales, out)
    nibbles = np.stack([b & 15, b >> 4], 1).reshape(64, 16).view(ml_dtypes.float4_e2m1fn)
    left = a.astype(float) * (2.0 ** (a_scales.repeat(32, 1) - 127.0) if scales_left else 1)
    np.testing.assert_allclose(out, left @ (nibbles.astype(float) * 2.0 ** (b_scales.repeat(32, 1).T - 127.0)), 1e-6)


@triton.jit
def quantise(x, out):
    value = tl.load(x + tl.arange(0, 4))
    tl.store(out + tl.arange(0, 4), libdevice.llrint(value) + (libdevice.float_as_int(value) >> 31) * 100)


def test_libdevices_conversions():
    out = np.zeros(4, np.int64)
    run(quantise, np.array([0.5, 1.5, -2.5, 7.2], np.float32), out)
    assert out.tolist() == [0, 2, -102, 7]


@pytest.mark.parametrize("name", ["softmax", pytest.param("matmul_relu", marks=pytest.mark.slow)])
def test_example_checks_itself(name, capsys):
    runpy.run_path(str(Path(__file__).parents[3] / "examples" / "triton" / f"{name}.py"))
    assert "right, in an estimated" in capsys.readouterr().out


@triton.jit
def leaky(value):
    if value > 0:
        return value
    return value * 2


@triton.jit
def add_rows(x, picks, out):
    source = tl.make_tensor_descriptor(x, [10, 24], [24, 1], [1, 32])
    target = tl.make_tensor_descriptor(out, [8, 24], [24, 1], [8, 32])
    target.atomic_add([0, 0], tl.map_elementwise(leaky, source.gather(tl.load(picks + tl.arange(0, 8)), 0)))


@pytest.mark.skipif(not hasattr(tl, "map_elementwise"), reason="this Triton is too old for the kernel")
def test_a_descriptor_gathers_zeros_outside_its_array():
    x = np.random.default_rng(0).standard_normal((10, 24), np.float32)
    arrays = [x, np.array([3, 1, 9, 12, 0, 2, 2, 5], np.int32), np.ones((8, 24), np.float32)]
    run(add_rows, *arrays)
    rows = np.pad(x, ((0, 3), (0, 0)))[arrays[1]]
    np.testing.assert_allclose(arrays[2], 1 + np.where(rows > 0, rows, 2 * rows), atol=1e-6)


@triton.jit
def applied(x, y, out, FUNCTION: tl.constexpr):
    at = tl.arange(0, 64)
    if y is None:
        tl.store(out + at, FUNCTION(tl.load(x + at)))
    else:
        tl.store(out + at, FUNCTION(tl.load(x + at), tl.load(y + at)))


def toward_zero(x, y):
    nearest = (x / y).astype(np.float32)
    return np.where(abs(nearest) > abs(x.astype(float) / y), np.nextafter(nearest, np.float32(0)), nearest)


SPREAD = np.linspace(-20.3, 30, 64, dtype=np.float32)
EDGES = np.resize(np.array([0, -0.0, 1, -1, 1e-42, 3e38, 0.3], np.float32), 64)


@pytest.mark.parametrize(
    ("name", "operands", "expected", "tolerance"),
    [
        (
            "erfinv",
            [np.tanh(SPREAD / 8)],
            np.vectorize(lambda x: NormalDist().inv_cdf((float(x) + 1) / 2) / 2**0.5),
            2e-6,
        ),
        ("lgamma", [SPREAD], np.vectorize(math.lgamma), 2e-5),
        ("tgamma", [SPREAD], np.vectorize(math.gamma), 2e-5),
        ("normcdf", [SPREAD / 8], np.vectorize(NormalDist().cdf), 2e-6),
        ("cyl_bessel_i0", [SPREAD], lambda x: np.i0(x.astype(float)), 2e-6),
        ("ldexp", [EDGES, np.arange(-160, 160, 5, dtype=np.int32)], np.ldexp, 0),
        ("ilogb", [EDGES], lambda x: np.where(x == 0, -(2**31), np.frexp(x)[1] - 1), 0),
        ("nextafter", [EDGES, np.resize(EDGES[:6], 64)], np.nextafter, 0),
        ("div_rz", [SPREAD, SPREAD[::-1] + 1], toward_zero, 0),
    ],
)
def test_libdevices_special_functions(name, operands, expected, tolerance):
    function, out = getattr(pytest.importorskip("triton.language.extra.cuda.libdevice"), name), np.zeros(64, np.float32)
    with np.errstate(all="ignore"):
        run(applied, *[*operands, None][:2], out, function)
        np.testing.assert_allclose(out, expected(*operands), tolerance, 5e-6 * (name == "lgamma"))


@triton.jit
def scaled_halves(a, scales, out):
    left = tl.load(whole(a, 32, 32))
    tl.store(whole(out, 32, 32), tl.dot_scaled(left, tl.load(whole(scales, 32, 1)), "fp16", left, None, "fp16"))


def test_ascends_scale_of_a_16_bit_factor_has_no_bias():
    arrays = [np.eye(32, dtype=np.float16), np.full(32, 125, np.uint8), np.zeros((32, 32), np.float32)]
    text = triton_ir(specialise(scaled_halves, arrays, {}))
    assert not interpreted(text, *arrays).warnings and arrays[2].trace() == 8
    arrays[1][:] = 256 - 3
    interpreted(text.replace("signed_scales = false", "signed_scales = true"), *arrays)
    assert arrays[2].trace() == 4 and imported(text.replace("signed_scales", "other")).warnings
    arrays[1][:] = 128
    assert " scale %" in text
    interpreted(text.replace(" scale %", ", %"), *arrays)  # as Triton 3.2 prints it
    assert arrays[2].trace() == 64


@triton.jit
def sums_from_the_end(x):
    tl.store(x + tl.arange(0, 64), tl.cumsum(tl.load(x + tl.arange(0, 64)), reverse=True))


def test_a_running_sum_of_halves_is_rounded_once():
    x = np.array([1] * 63 + [2048], np.float16)
    ptogen.load(sums_from_the_end).launch(x)
    np.testing.assert_array_equal(x, np.arange(2048 + 63, 2047, -1).astype(np.float16))


@triton.jit
def every_64th(table, places, out):
    tl.store(out + tl.arange(0, 4), tl.load(table + tl.load(places + tl.arange(0, 4)).to(tl.int64) * 64))


def test_a_product_in_64_bits_does_not_wrap_to_a_sound_address():
    arrays = np.zeros(128, np.float32), np.int32([0, 1, 2**26, 1]), np.zeros(4, np.float32)
    with pytest.raises(ptogen.KernelError, match=r"reaches past 2\^31"):
        ptogen.load(every_64th).launch(*arrays)
