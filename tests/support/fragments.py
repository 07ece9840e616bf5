"""Runs fragments of C++ as kernels. All the fragments of a test module share one build a generation and core."""

import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ptogen.common.resources import INCLUDE_DIR
from ptogen.runner import KernelError, load

HERE = Path(__file__).parent
NUMPY = {
    "float": np.float32,
    "half": np.float16,
    "bfloat16_t": ml_dtypes.bfloat16,
    "float8_e4m3_t": ml_dtypes.float8_e4m3fn,
    "float8_e5m2_t": ml_dtypes.float8_e5m2,
    **{f"{sign}int{bits}_t": np.dtype(f"{sign}int{bits}").type for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
ARCHES = ("a3", "a5")
PARAMETERS = ", ".join(f"[[maybe_unused]] __gm__ uint8_t* {name}" for name in ("out", "a", "b", "c", "d"))


class Fragment:
    """Its code sees the byte pointers out, a, b, c and d, and everything in fragments.hpp."""

    def __init__(self, batch, name, arch, cores, facts):
        self.batch, self.name, self.arch, self.cores = batch, name, arch, cores
        self.__dict__.update(facts)

    def check(self, *arrays, **settings):
        return self._kernel().check(*_padded(arrays), **settings)

    def run(self, out, *inputs, **settings):
        """Returns `out`, after a run with no finding and no warning."""
        assert_clean(self.check(out, *inputs, **settings))
        return out

    def check_on_devices(self, arrays_by_device):
        try:
            return self._kernel().launch_on_devices([_padded(arrays) for arrays in arrays_by_device])
        except KernelError as error:
            return error.report

    def _kernel(self):
        return load(self.batch.file(self.arch), kernel=self.name, arch=self.arch, include_dirs=[HERE])


class Batch:
    def __init__(self):
        self.kernels = {arch: [] for arch in ARCHES}
        self.folder = tempfile.TemporaryDirectory()

    def add(self, code, arch="a3", cores="vector", **facts):
        name = f"fragment_{len(self.kernels[arch])}"
        guards = {"vector": ["VEC"], "cube": ["CUBE"], "mixed": ["CUBE", "VEC"]}[cores]
        body = "".join(f"#ifdef __DAV_{guard}__\n{{ {code} }}\n#endif\n" for guard in guards)
        self.kernels[arch].append(f'extern "C" __global__ AICORE void {name}({PARAMETERS}) {{\n{body}}}\n')
        return Fragment(self, name, arch, cores, facts)

    def each(self, code, *cases, arches=ARCHES, cores="vector"):
        """Gives a test its `case`, once for each generation and each dict of values for the $names in `code`."""
        parameters = [
            pytest.param(
                self.add(re.sub(r"\$(\w+)", lambda name, f=facts: str(f[name[1]]), code), arch, cores, **facts),
                id=re.sub(r"[^\w-]+", "_", "-".join([arch, *map(str, facts.values())]))[:70],
            )
            for facts in cases or [{}]
            for arch in ([facts["only"]] if "only" in facts else arches)
        ]
        return pytest.mark.parametrize("case", parameters)

    @cache  # noqa: B019 (a batch lives as long as its module)
    def file(self, arch):
        path = Path(self.folder.name) / f"{arch}.cpp"
        path.write_text('#include "fragments.hpp"\n' + "".join(self.kernels[arch]))
        return path


def _padded(arrays):
    assert all(array.flags.c_contiguous for array in arrays)
    return [*(array.view(np.uint8) for array in arrays), *np.zeros((5 - len(arrays), 64), np.uint8)]


def assert_clean(report):
    assert not report.findings and not report.warnings, "\n".join(map(str, [*report.findings, *report.warnings]))


def kinds(report):
    return {finding.kind for finding in report.findings}


def integers(dtype, *shape, low=-4, high=5):
    """Small seeded whole numbers, whose sums and products are exact in any order."""
    dtype = NUMPY.get(dtype, dtype)
    low = 0 if np.dtype(dtype).kind == "u" else low
    return np.random.default_rng([*shape, abs(high)]).integers(low, high, shape).astype(dtype)


def patterns(dtype, *shape):
    """Seeded bit patterns, NaNs among them: a move must keep every one."""
    dtype = np.dtype(NUMPY.get(dtype, dtype))
    return (
        np.random.default_rng(shape).integers(0, 255, (*shape[:-1], shape[-1] * dtype.itemsize), np.uint8).view(dtype)
    )


def unwritten(dtype, *shape):
    dtype = np.dtype(NUMPY.get(dtype, dtype))
    return np.full((*shape[:-1], shape[-1] * dtype.itemsize), 0xFF, np.uint8).view(dtype)


def assert_same_bits(actual, expected):
    assert actual.itemsize == expected.itemsize
    raw = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(raw).ravel(), np.ascontiguousarray(expected).view(raw).ravel())


def boxed(matrix, order, box=None):
    """The elements of a matrix in memory order. A box is 16 lines of 32 bytes unless given."""
    run = 32 // matrix.itemsize
    height, width = box or ((16, run) if order[1] == "Z" else (run, 16))
    boxes = matrix.reshape(matrix.shape[0] // height, height, matrix.shape[1] // width, width)
    outer = (0, 2) if order[0] == "Z" else (2, 0)
    inner = (1, 3) if order[1] == "Z" else (3, 1)
    return boxes.transpose(*outer, *inner).copy()


def refusals(statements, arch):
    """The static assertion that each statement fires, from one run of the compiler."""
    lines = [f"void f{index}(uint8_t* a) {{ {text} }}" for index, text in enumerate(statements)]
    command = ["g++", "-std=c++17", "-fsyntax-only", "-DPTOGEN_PREBUILT", f"-I{INCLUDE_DIR}", f"-I{HERE}"]
    command += [f"-D__NPU_ARCH__={3101 if arch == 'a5' else 2201}", "-include", "fragments.hpp", "-xc++", "-"]
    errors = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=False).stderr
    found = [""] * len(statements)
    for line, text in re.findall(r"^<stdin>:(\d+):\d+: +required from here(.*?)(?=^<stdin>|\Z)", errors, re.M | re.S):
        found[int(line) - 1] += " ".join(re.findall(r"static assertion failed: (.*)", text))
    return found
