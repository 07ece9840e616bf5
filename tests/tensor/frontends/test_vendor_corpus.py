"""AscendNPU IR's own test inputs: each against NumPy, with what that needs at sizes that fit."""

import ml_dtypes
import numpy as np
import pytest
from support.importing import interpreted

import ptogen

F16, F32 = np.float16, np.float32


def rms(x, gamma):
    scale = 1 / np.sqrt((x * x).mean(1) + 0.1)
    return [x * scale[:, None] * gamma, scale]


def twice_reduced(a, b):
    total = (a + b)[:, :16, :8, :10]
    return [total, total * (total.sum((2, 3), keepdims=True) + 2560) * 80]


def repeated(x, shape):
    return np.broadcast_to(x.reshape(shape[0], 1, -1), shape).reshape(-1)


# The arguments (a number, or the shape and type of an array), the grid, and the results from the arguments.
# A graph's results go to new arrays; those of a kernel are given by the position of their argument.
RUNS = {
    "add": ([(16, np.int16)] * 3, 1, lambda a, b, c: {2: a + b}),
    "auto-blockify-parallel-loop": ([(2500, F32)] * 3 + [2500], 3, lambda a, b, c, n: {2: a + b}),
    "block_synchronization": (
        [((128, 32), F32), ((128, 64), F32), ((64, 32), F32)],
        1,
        lambda c, a, b: {0: abs(a @ b)},
    ),
    "compile-any-pb-dynamic": ([((37, 1), F16), ((1, 50), F16), ((37, 50), F16)], None, lambda a, b, c: [a * b]),
    "compile-bisheng-hfusion-basic-powf": ([(1, F32)] * 3, None, lambda a, b, c: [(a * b) ** 0.51 / 512]),
    "compile-bisheng-hir-mix": (
        [((64, 64), F16)] * 4 + [(16, F16)] * 3,
        1,
        lambda *x: {3: x[1] @ x[2], 6: x[4] + x[5]},
    ),
    "compile-bisheng-hir": ([(16, F16)] * 3, 1, lambda a, b, c: {2: a + b}),
    "compile-concat": ([((3, 4, 12288), np.int64), ((3, 4, 1024), np.int64)], None, lambda *x: [np.concatenate(x, 2)]),
    "compile-pure-elemwise-2d": ([((1024, 1024), F32)] * 4, None, lambda a, b, c, d: [(a + b) * c]),
    "compile-pure-elemwise-dynamic-dims": ([((1, 7, 90), F32)] * 2, None, lambda a, b: [a * 45.254834 + b]),
    "compile-pure-elemwise-with-foldable-transpose": ([((24, 192, 192), ml_dtypes.bfloat16)], None, lambda a: [a]),
    "compile-reduce-broadcast-reduce": ([((16, 32, 16, 20), F32)] * 2, None, twice_reduced),
    "compile-reduce-to-rank0": ([((301, 2), F32), 7], None, lambda a, n: [a.sum() / n]),
    "compile-rms-norm-fp16-split-n": (
        [((400, 4096), F16), (4096, F16), ((400, 4096), F16), (400, F16)],
        None,
        lambda x, gamma, *_: rms(x, gamma),
    ),
    "compile-rms-norm-fp32-split-d": (
        [((8, 65536), F32), (65536, F32), ((8, 65536), F32), (8, F32)],
        None,
        lambda x, gamma, *_: rms(x, gamma),
    ),
    "compile-shallow-cv": ([((1024, 1024), F16)] * 5, None, lambda a, b, c, d, e: [(a @ b + c) * d]),
    "compile-singlecube-hfusion": (
        [((5, 4096), F16), ((6144, 4096), F16), ((5, 6144), F16)],
        None,
        lambda a, b, c: [a @ b.T + c],
    ),
    "compile-triton-add": ([(700, F32)] * 3 + [700], 3, lambda a, b, c, n: {2: a + b}),
    "compile-triton-brc-mul": (
        [(512, F32), (128, F32), (512, F32), 512],
        2,
        lambda a, b, c, n: {2: a * repeated(b, (4, 4, 32))},
    ),
    "compile-triton-broadcast-mid-axis": ([(1024, F32), (4096, F32)], 1, lambda a, b: {1: repeated(a, (128, 4, 8))}),
    "compile-triton-clampf": ([(2048, F32), (1, F32), (2048, F32), 0], 2, lambda a, b, c, n: {2: np.minimum(a, b)}),
    "compile-triton-cmp": ([(3, np.int16), (3, np.int16), (3, np.int8)], 1, lambda a, b, c: {2: a >= b}),
    "compile-triton-dma": ([(512, F32), (512, F32), 512], 2, lambda a, b, n: {1: a}),
    "compile-triton-reduce-inner": ([((300, 64), F32), (300, F32), 19200, 300], 2, lambda a, *_: {1: a.sum(1)}),
    "disable-tight-coupled-buffer": ([((16, 16), F16)] * 2, None, lambda a, b: [a @ b * 2]),
    "test-aten-mul": ([(4096, F16), ((1, 56, 4096), F16)], None, lambda a, b: [a * b]),
}
# Sizes that are cut down in the text before it is run.
SHRUNK = {
    "compile-concat": {"256": "4"},
    "compile-reduce-broadcast-reduce": {"4096": "16", "5120": "20", "2048": "8", "2560": "10"},
    "compile-rms-norm-fp32-split-d": {"4194304": "65536"},
}
RESULT_TYPES = {"compile-pure-elemwise-with-foldable-transpose": F32}
LARGE = {"compile-shallow-cv", "compile-singlecube-hfusion", "compile-rms-norm-fp16-split-n"}


def text_of(shared, name):
    if name == "test-aten-mul":
        pytest.importorskip("torch_mlir")
    text = (shared / "corpus" / "npuir" / f"{name}.mlir").read_text()
    for size, smaller in SHRUNK.get(name, {}).items():
        text = text.replace(size, smaller)
    return text


def check(name, run):
    specs, grid, answer = RUNS[name]
    random = np.random.default_rng(11)

    def made(shape, dtype):
        return (random.random(shape) * (100 if np.issubdtype(dtype, np.integer) else 1)).astype(dtype)

    arguments = [made(*spec) if isinstance(spec, tuple) else spec for spec in specs]
    want = answer(*(each.astype(np.float64) if isinstance(each, np.ndarray) else each for each in arguments))
    if isinstance(want, list):
        want = dict(enumerate(want, len(arguments)))
        arguments += [np.zeros(np.shape(each), RESULT_TYPES.get(name, specs[0][1])) for each in want.values()]
    run(arguments, grid)
    for position, values in want.items():
        got = arguments[position]
        np.testing.assert_allclose(got.astype(np.float64), values, rtol=4e-3 if got.dtype == F16 else 1e-4, atol=1e-6)


def test_every_file_has_a_run(shared):
    assert {path.stem for path in (shared / "corpus" / "npuir").glob("*.mlir")} == set(RUNS)


@pytest.mark.parametrize("name", [pytest.param(name, marks=pytest.mark.slow if name in LARGE else []) for name in RUNS])
def test_import_matches_numpy(shared, name):
    text = text_of(shared, name)
    check(name, lambda arguments, grid: interpreted(text, *arguments, grid=[grid or 1]))


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["a3", "a5"])
@pytest.mark.parametrize("name", RUNS)
def test_emulator_matches_numpy(shared, tmp_path, name, arch):
    path = tmp_path / "input.mlir"
    path.write_text(text_of(shared, name))
    kernel = ptogen.load(path, arch=arch)
    check(name, lambda arguments, grid: kernel.launch(*arguments, **({"blocks": grid} if grid else {})))
    if name in SHRUNK:
        assert ptogen.load(shared / "corpus" / "npuir" / f"{name}.mlir", arch=arch)
