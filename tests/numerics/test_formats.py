import ctypes
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support import cpp_programs
from support.tile_calls import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
HERE = Path(__file__).parent
# ptosim::DType, and the NumPy type with the same codes.
FORMATS = {10: np.float16, 11: ml_dtypes.bfloat16, 12: ml_dtypes.float8_e4m3fn, 13: ml_dtypes.float8_e5m2}
HIF8, E8M0, E2M1, E1M2 = 14, 15, 16, 17
EVEN, AWAY, FLOOR, CEIL, TRUNCATE, ODD = range(1, 7)
ANY_FLOATS = np.random.default_rng(0).integers(0, 2**32, 100_000, dtype=np.uint32).view(np.float32)


class Build:
    def __init__(self, folder, flags):
        path = cpp_programs.build(HERE / "exports.cpp", folder / "exports.so", "-O2", *flags, "-shared", "-fPIC")
        self.library = ctypes.CDLL(path)

    def decode(self, dtype, codes, count=None):
        values = np.zeros(count or len(codes), np.float32)
        self.library.decode_all(dtype, codes.ctypes, values.ctypes, len(values))
        return values

    def encode(self, dtype, values, mode=EVEN, saturate=False):
        codes = np.zeros(len(values), np.uint16 if dtype < 12 else np.uint8)
        self.library.encode_all(dtype, values.ctypes, codes.ctypes, len(values), mode, saturate)
        return codes

    def apply(self, name, values):
        results = np.zeros_like(values)
        self.library.apply(name.encode(), values.ctypes, results.ctypes, len(values))
        return results


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    return {
        name: Build(tmp_path_factory.mktemp(name), flags)
        for name, flags in [("portable", []), ("tuned", ["-march=native"])]
    }


@pytest.fixture(params=["portable", "tuned"])
def build(builds, request):
    return builds[request.param]


def all_codes(dtype):
    return np.arange(65536, dtype=np.uint16) if dtype < 12 else np.arange(256, dtype=np.uint8)


def around(grid):
    """Each value of a sorted grid, each midpoint, and the f32 values beside those."""
    points = np.concatenate([grid, (grid[1:] + grid[:-1]) / 2]).astype(np.float32)
    points = np.concatenate(
        [points, np.nextafter(points, np.float32(np.inf)), np.nextafter(points, np.float32(-np.inf))]
    )
    return points[(points >= grid[0]) & (points <= grid[-1])]


def finite_values(values):
    return np.unique(values[np.isfinite(values)].astype(np.float64))


def rounded_on(grid, x, mode):
    """`grid` is symmetric about zero, so a value's code is even if its distance from the middle is."""
    below, above = np.searchsorted(grid, x, "right") - 1, np.searchsorted(grid, x, "left")
    lean = np.sign((x - grid[below]) - (grid[above] - x))
    below_is_odd = (below - len(grid) // 2) % 2 == 1
    up = {
        EVEN: np.where(lean == 0, below_is_odd, lean > 0),
        AWAY: np.where(lean == 0, x > 0, lean > 0),
        FLOOR: False,
        CEIL: True,
        TRUNCATE: x < 0,
        ODD: ~below_is_odd,
    }[mode]
    return grid[np.where(up, above, below)]


@pytest.mark.parametrize("dtype", FORMATS)
def test_every_code_decodes_as_in_numpy(build, dtype):
    assert_same(build.decode(dtype, all_codes(dtype)), all_codes(dtype).view(FORMATS[dtype]).astype(np.float32))


@pytest.mark.parametrize("dtype", FORMATS)
def test_encoding_agrees_with_numpy_in_and_out_of_range(build, dtype):
    values = np.concatenate([ANY_FLOATS, np.float32([0, -0.0, np.inf, -np.inf, 65519.996, 65520, 464, 465, 61440])])
    assert_same(build.encode(dtype, values).view(FORMATS[dtype]), values.astype(FORMATS[dtype]))


@pytest.mark.parametrize("mode", range(1, 7))
@pytest.mark.parametrize("dtype", FORMATS)
def test_rounding_in_every_mode(build, dtype, mode):
    grid = finite_values(all_codes(dtype).view(FORMATS[dtype]).astype(np.float32))
    x = around(grid)
    np.testing.assert_array_equal(build.decode(dtype, build.encode(dtype, x, mode)), rounded_on(grid, x, mode))


@pytest.mark.parametrize(
    ("mode", "saturate", "expected"),
    [
        (AWAY, False, [np.inf, -np.inf, np.inf]),
        (FLOOR, False, [65504, -np.inf, np.inf]),
        (CEIL, False, [np.inf, -65504, np.inf]),
        (TRUNCATE, False, [65504, -65504, np.inf]),
        (EVEN, True, [65504, -65504, 65504]),
    ],
)
def test_overflow(build, mode, saturate, expected):
    values = np.tile(np.float32([1e6, -1e6, np.inf]), 8)
    assert build.encode(10, values, mode, saturate).view(np.float16).tolist() == expected * 8


def test_hifloat8_tapers(build):
    fraction_bits = {size: 3 if size < 4 else 2 if size < 8 else 1 for size in range(16)}
    normal = [
        2.0**e * (1 + f / 2 ** fraction_bits[abs(e)]) for e in range(-15, 16) for f in range(2 ** fraction_bits[abs(e)])
    ]
    sizes = [2.0**e for e in range(-22, -15)] + normal[:-1]
    values = build.decode(HIF8, all_codes(HIF8))
    grid = finite_values(values)
    assert grid.tolist() == [-size for size in reversed(sizes)] + [0, *sizes]
    assert values[[0x08, 0x10, 0x18, 0x6E, 0x6F]].tolist() == [1, 2, 0.5, 32768, np.inf] and np.isnan(values[0x80])
    x = around(grid)
    np.testing.assert_array_equal(build.decode(HIF8, build.encode(HIF8, x, AWAY)), rounded_on(grid, x, AWAY))


def test_scales_are_powers_of_two(build):
    values = build.decode(E8M0, all_codes(E8M0))
    assert_same(values, all_codes(E8M0).view(ml_dtypes.float8_e8m0fnu).astype(np.float32))
    assert_same(build.encode(E8M0, values), all_codes(E8M0))


@pytest.mark.parametrize(("dtype", "sizes"), [(E2M1, [0, 0.5, 1, 1.5, 2, 3, 4, 6]), (E1M2, np.arange(8) / 4)])
def test_four_bit_floats_fill_the_low_half_first_and_saturate(build, dtype, sizes):
    pairs = np.uint8([0x10, 0x32, 0x54, 0x76, 0x98, 0xBA, 0xDC, 0xFE])
    values = build.decode(dtype, pairs, 16)
    assert values.tolist() == [*sizes, *np.negative(sizes)]
    grid = finite_values(values)
    x = np.concatenate([around(grid), np.float32([100, -np.inf])])
    np.testing.assert_array_equal(
        build.decode(dtype, build.encode(dtype, x), len(x)), rounded_on(grid, np.clip(x, grid[0], grid[-1]), EVEN)
    )


ARGUMENTS = np.concatenate(
    [ANY_FLOATS, np.linspace(-110, 90, 100_000, dtype=np.float32), np.linspace(0.5, 2, 100_000, dtype=np.float32)]
)


@pytest.mark.parametrize(("name", "function", "ulps"), [("exp", np.exp, 1.5), ("log", np.log, 1.0)])
def test_accuracy_of_functions(build, name, function, ulps):
    exact, results = function(ARGUMENTS.astype(np.float64)), build.apply(name, ARGUMENTS)
    nearest = exact.astype(np.float32)
    finite = np.isfinite(nearest)
    assert_same(results[~finite], nearest[~finite])
    assert (np.abs(results - exact)[finite] / np.spacing(np.abs(nearest[finite]))).max() <= ulps


@pytest.mark.parametrize("name", ["exp", "log", "multiply-add", "sum"])
def test_builds_agree_to_the_bit(builds, name):
    assert_same(builds["tuned"].apply(name, ARGUMENTS), builds["portable"].apply(name, ARGUMENTS))
