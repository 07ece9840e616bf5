"""Runs single instruction calls on an image of UB. All the calls of a test module share one build a generation."""

import re
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ptogen.runner import load

BF16 = ml_dtypes.bfloat16
CPP_TYPES = {
    "f32": ("float", np.float32),
    "f16": ("half", np.float16),
    "bf16": ("bfloat16_t", BF16),
    "e4m3": ("float8_e4m3_t", ml_dtypes.float8_e4m3fn),
    "e5m2": ("float8_e5m2_t", ml_dtypes.float8_e5m2),
    "hif8": ("hifloat8_t", np.uint8),
    "e2m1": ("float4_e2m1x2_t", np.uint8),
    "i4": ("int4b_t", np.uint8),
    **{f"i{bits}": (f"int{bits}_t", np.dtype(f"int{bits}").type) for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}_t", np.dtype(f"uint{bits}").type) for bits in (8, 16, 32, 64)},
}
PTOAS_ONLY = re.compile(r"T(ADD|SUB)S?C\(|TGATHER<D, A, TMP")  # forms that the device's library lacks
IMAGE_BYTES = 96 * 1024
SPECIALS = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0, 6e-8, 1e-40, 65504.0, 3e38]

PRELUDE = """#include <pto/pto-inst.hpp>
using namespace pto;

template <bool Stores>
static void transfer(__gm__ uint8_t* image, int begin, int end) {
    if (begin >= end) return;
    Tile<TileType::Vec, uint8_t, 1, 98304, BLayout::RowMajor, 1, -1> bytes(end - begin);
    TASSIGN(bytes, begin);
    using Strides = Stride<98304, 98304, 98304, 98304, 1>;
    GlobalTensor<uint8_t, Shape<1, 1, 1, 1, -1>, Strides> view(image + begin, {end - begin});
    if constexpr (Stores) TSTORE(view, bytes); else TLOAD(bytes, view);
}
"""
KERNEL = """
__global__ AICORE void one_call(__gm__ uint8_t* image, int which, int hole, int hole_end, int kept, int kept_end) {{
    transfer<false>(image, 0, hole);
    transfer<false>(image, hole_end, 98304);
    pipe_barrier(PIPE_ALL);
    switch (which) {{ {cases} }}
    pipe_barrier(PIPE_ALL);
    transfer<true>(image, kept, kept_end);
}}
"""


def numpy_type(name):
    return CPP_TYPES[name][1]


def is_float(name):
    return name in ("f32", "f16", "bf16")


def sample(dtype, shape, seed, specials=True):
    """Seeded values over the type's range; for floats, with the special ones scattered among them."""
    random = np.random.default_rng(seed)
    if not is_float(dtype):
        limits = np.iinfo(numpy_type(dtype))
        return random.integers(limits.min, limits.max, shape, dtype=numpy_type(dtype), endpoint=True)
    values = random.normal(0, 4, shape)
    if specials:
        values = np.where(random.random(shape) < 0.2, random.choice(SPECIALS, shape), values)
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(numpy_type(dtype))


def assert_same(actual, expected):
    """Equal, the signs of zeros included; any NaN matches any other."""
    expected = np.broadcast_to(expected, actual.shape)
    assert actual.dtype == expected.dtype
    if actual.dtype.kind not in "iu":
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        np.testing.assert_array_equal(np.signbit(actual) & (actual == 0), np.signbit(expected) & (expected == 0))
    np.testing.assert_array_equal(actual, expected)


@dataclass(frozen=True)
class Tile:
    dtype: str
    rows: int
    cols: int
    valid: tuple[int, int] | None = None
    col_major: bool = False
    pad: str = "Null"
    on: str | None = None  # the tile whose address it shares
    address: int | None = None

    @property
    def shape(self):
        return self.valid or (self.rows, self.cols)

    @property
    def size(self):
        return self.rows * self.cols * np.dtype(numpy_type(self.dtype)).itemsize

    def declare(self, name):
        layout = "BLayout::ColMajor" if self.col_major else "BLayout::RowMajor"
        valid = "-1, -1" if self.valid else f"{self.rows}, {self.cols}"
        arguments = f"{CPP_TYPES[self.dtype][0]}, {self.rows}, {self.cols}, {layout}, {valid}"
        return (
            f"using {name.upper()} = Tile<TileType::Vec, {arguments}, SLayout::NoneBox, 512, PadValue::{self.pad}>; "
            f"{name.upper()} {name}{self.valid or ''}; TASSIGN({name}, {self.address});"
        )

    def whole(self, image):
        flat = image[self.address : self.address + self.size].view(numpy_type(self.dtype))
        return flat.reshape(self.cols, self.rows).T if self.col_major else flat.reshape(self.rows, self.cols)

    def view(self, image):
        return self.whole(image)[: self.shape[0], : self.shape[1]]


class Call:
    """`text` is C++ in which each tile has its keyword as its name, and that name in capitals as its type."""

    def __init__(self, text, arch="a3", about=None, **tiles):
        self.text, self.arch, self.about, self.tiles = text, arch, about, {}
        free = 0
        for name, tile in tiles.items():
            address = self.tiles[tile.on].address if tile.on else free if tile.address is None else tile.address
            self.tiles[name] = replace(tile, address=address)
            free += 0 if tile.on else -(-tile.size // 32) * 32 + 32
        assert free <= IMAGE_BYTES
        self.batch = None

    def __getitem__(self, name):
        return self.tiles[name]

    def __str__(self):
        first = next(iter(self.tiles.values()))
        return f"{self.arch}-{self.text[:40]}-{first.dtype}-{first.shape[0]}x{first.shape[1]}".replace(" ", "")

    def define(self, function):
        tiles = " ".join(tile.declare(name) for name, tile in self.tiles.items())
        return f"static void {function}() {{ {tiles} {self.text}; }}"

    def sample(self, name, specials=True):
        return sample(self[name].dtype, self[name].shape, sum(map(ord, name)), specials)

    def _image(self, inputs):
        image = np.random.default_rng(0).integers(0, 256, IMAGE_BYTES, dtype=np.uint8)
        for name, values in inputs.items():
            values = np.asarray(values)
            self[name].whole(image)[: values.shape[0], : values.shape[1]] = values
        return image

    def _check(self, image, hole=(0, 0), kept=(0, 0), **settings):
        kernel = self.batch.kernel(self.arch)
        return kernel.check(image, self.batch.calls.index(self), *hole, *kept, **settings)

    def report(self, **inputs):
        return self._check(self._image(inputs))

    def image_after(self, **inputs):
        image = self._image(inputs)
        self._check(image, kept=(0, IMAGE_BYTES), checks=False)
        return image

    def run(self, *results, whole=False, **inputs):
        """The named tiles after a run that has no finding or warning and changes nothing else."""
        report = self.report(**inputs)
        messages = [finding.message for finding in (*report.findings, *report.warnings)]
        assert ["has no such form" in message for message in messages] == [True] * bool(PTOAS_ONLY.match(self.text)), (
            messages
        )
        expected, image = self._image(inputs), self.image_after(**inputs)
        region = Tile.whole if whole else Tile.view
        for name in results:
            region(self[name], expected)[...] = region(self[name], image)
        if "tmp" in self.tiles:
            self["tmp"].whole(expected)[...] = self["tmp"].whole(image)
        assert np.array_equal(image, expected), "bytes outside the results changed"
        views = [region(self[name], image) for name in results]
        return views[0] if len(views) == 1 else views

    def garbage_reaches(self, never_written, stored, **inputs):
        """Whether leaving one (tile, first byte, end) unwritten makes storing another a finding."""
        hole, kept = ([self[name].address + offset for offset in span] for name, *span in (never_written, stored))
        kinds = {finding.kind for finding in self._check(self._image(inputs), hole, kept).findings}
        assert kinds <= {"uninitialized"}
        return bool(kinds)


class Batch:
    def __init__(self):
        self.calls = []
        self.kernel = cache(self._build)

    def add(self, call):
        call.batch = self
        self.calls.append(call)
        return call

    def each(self, calls):
        """Decorates a test that takes `call`."""
        return pytest.mark.parametrize("call", [self.add(call) for call in calls], ids=str)

    def _build(self, arch):
        chosen = {index: call for index, call in enumerate(self.calls) if call.arch == arch}
        functions = [call.define(f"call{index}") for index, call in chosen.items()]
        cases = " ".join(f"case {index}: call{index}(); break;" for index in chosen)
        self._folder = tempfile.TemporaryDirectory()
        source = Path(self._folder.name) / "calls.cpp"
        source.write_text(PRELUDE + "\n".join(functions) + KERNEL.format(cases=cases))
        return load(source, kernel="one_call", arch=arch, cores="vector")
