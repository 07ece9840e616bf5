import runpy
from pathlib import Path

import numpy as np
import pytest
from support.importing import accesses, imported, interpreted, is_transfer

import ptogen
from ptogen.tensor.frontends.triton_jit import specialise, triton_ir

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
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


@triton.autotune([triton.Config({"BLOCK": 32}, num_warps=2), triton.Config({"BLOCK": 64})], key=["count"])
@triton.heuristics({"EVEN": lambda given: given["count"] % given["BLOCK"] == 0})
@triton.jit
def tuned(x, bias, count, step, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    tl.store(x + tl.arange(0, BLOCK) * step, 1.0)


def test_a_call_is_specialised_as_triton_does():
    call = specialise(tuned, [np.zeros(64, np.float16), None, 64, 1], {"num_warps": 8})
    assert call.signature == {"x": "*fp16", "count": "i32"}
    assert call.constants == {"bias": None, "step": 1, "BLOCK": 32, "EVEN": True}


@triton.jit
def prints(x):
    tl.device_print("x", tl.load(x))


def test_an_unsupported_op_is_named_with_its_python_line():
    text = triton_ir(specialise(prints, [np.zeros(1, np.float32)], {}))
    line = prints.fn.__code__.co_firstlineno + 2
    with pytest.raises(ptogen.CompileError, match=rf"error: tt.print: .*not supported \(from .*test_triton.py:{line}:"):
        imported(text)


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
    interpreted(triton_ir(specialise(add_rows, arrays, {})), *arrays)
    rows = np.pad(x, ((0, 3), (0, 0)))[arrays[1]]
    np.testing.assert_allclose(arrays[2], 1 + np.where(rows > 0, rows, 2 * rows), atol=1e-6)
