"""Attention, convolution and thin products: which kernels they become, and their values against eager torch."""

import math

import pytest

import ptogen
from ptogen.tensor.block import ops
from ptogen.tensor.block.kernel import kernels_of

torch = pytest.importorskip("torch")
from support.torch_interpreter import use_interpreter  # noqa: E402
from torch._functorch.aot_autograd import aot_function  # noqa: E402

from ptogen.tensor.frontends.torch.decompositions import decompositions  # noqa: E402
from ptogen.torch_backend import executable  # noqa: E402
from ptogen.torch_backend.config import Config  # noqa: E402

F, attend = torch.nn.functional, torch.nn.functional.scaled_dot_product_attention
SEEDED = torch.Generator().manual_seed(0)


def R(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=SEEDED).to(dtype)


def H(*shape):
    return R(*shape, dtype=torch.float16)


def spelled(q, k, v, mask=0):
    return (q @ k.mT * 0.25 + mask).softmax(-1) @ v


def hidden_above_the_diagonal(q, k, v):
    places = torch.arange(q.shape[-2])
    return (q @ k.mT).masked_fill(places[None] > places[:, None], -math.inf).softmax(-1) @ v


def with_its_weights(q, k, v):
    weights = (q @ k.mT).softmax(-1)
    return weights @ v, weights


# Row 0 sees nothing, and the others see nothing in their first tiles.
LATE = (torch.arange(700) > 600) & (torch.arange(40)[:, None] > 0)
LONG = R(1, 2, 40, 24), R(1, 2, 700, 24), R(1, 2, 700, 24)
# The function, its inputs, and how many dots each kernel has.
CASES = {
    "attention": (attend, [H(1, 2, 150, 64), H(1, 2, 601, 64), H(1, 2, 601, 64)], [2]),
    "causal": (lambda *x: attend(*x, is_causal=True), [H(1, 1, 531, 32) for _ in range(3)], [2]),
    "causal with more keys": (lambda *x: attend(*x, is_causal=True), LONG, [2]),
    "masked rows": (attend, [*LONG, LATE], [2]),
    "grouped heads": (lambda *x: attend(*x, enable_gqa=True), [H(2, 4, 33, 16), *[H(2, 2, 47, 16)] * 2], [2]),
    "one query": (attend, [R(1, 3, 1, 40), R(1, 3, 600, 40), R(1, 3, 600, 40)], [2]),
    "one query a head": (lambda *x: attend(*x, enable_gqa=True), [R(1, 6, 1, 8), R(1, 2, 9, 8), R(1, 2, 9, 8)], [2]),
    "narrower values": (attend, [*LONG[:2], R(1, 2, 700, 8), LATE], [0, 0, 2]),
    "wide heads": (attend, [R(1, 1, 20, 300, dtype=torch.bfloat16) / 4 for _ in range(3)], [2]),
    "written out": (spelled, [H(3, 37, 16), H(3, 530, 16), H(3, 530, 40)], [2]),
    "written out, with a row of NaN": (spelled, [*LONG, torch.where(LATE, 0, -math.inf)], [2]),
    "written out, with the lowest number": (spelled, [*LONG, torch.where(LATE, 0, torch.finfo().min)], [2]),
    "written out and causal": (hidden_above_the_diagonal, [R(530, 8) for _ in range(3)], [2]),
    "weights that are a result": (with_its_weights, [R(20, 8) for _ in range(3)], [1, 0, 1]),
    "a softmax of columns": (lambda q, k, v: (q @ k.mT).softmax(0) @ v, [R(20, 8) for _ in range(3)], [1, 0, 1]),
    "one token": (lambda x, w: F.linear(F.rms_norm(x, [200]), w).relu(), [H(1, 200), H(777, 200)], [0, 1]),
    "one column": (torch.mv, [R(333, 70), R(70)], [1]),
    "a ragged product": (lambda x, w, b: F.gelu(F.linear(x, w, b)), [H(275, 100), H(531, 100), H(531)], [1]),
    "3x3": (lambda *x: F.conv2d(*x, padding=1).relu(), [H(2, 32, 9, 11), H(20, 32, 3, 3), H(20)], [0, 1]),
    "strided": (lambda *x: F.conv2d(*x, stride=2, padding=3), [R(1, 3, 21, 18), R(8, 3, 7, 7)], [0, 1]),
    "dilated groups": (
        lambda *x: F.conv2d(*x, padding=(3, 0), dilation=2, groups=2),
        [R(1, 64, 7, 12), R(6, 32, 3, 2)],
        [0, 1],
    ),
    "patches": (lambda *x: F.conv2d(*x, stride=8), [R(2, 3, 24, 32), R(10, 3, 8, 8)], [0, 1]),
    "1x1 with a step": (lambda *x: F.conv2d(*x, stride=2), [R(2, 20, 9, 9), R(5, 20, 1, 1)], [0, 1]),
    "one filter in 1D": (lambda *x: F.conv1d(*x, padding=2), [R(1, 40, 300), R(1, 40, 5)], [0, 1]),
    "3D": (lambda *x: F.conv3d(*x, padding=1), [R(1, 32, 3, 4, 5), R(4, 32, 3, 3, 3)], [0, 1]),
    "depthwise": (lambda *x: F.conv2d(*x, padding=1, groups=6), [R(1, 6, 9, 9), R(6, 1, 3, 3)], [0, 0]),
    "padding": (lambda x: F.pad(x.exp(), (3, 700, 2, 1), value=5), [R(2, 9, 1100)], [0]),
}


def check(function, inputs, dynamic=False, **options):
    """Returns the segments."""
    config, made = Config.from_options(options), []

    def compiler(graph, _):
        made.append(executable.Executable(graph, config))
        return made[-1]

    found = aot_function(function, compiler, decompositions=decompositions(), dynamic=dynamic)(*inputs)
    wanted = function(*(each.float() if each.is_floating_point() else each for each in inputs))
    tolerance = {torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 3e-2}[inputs[0].dtype]
    torch.testing.assert_close(found, wanted, atol=tolerance, rtol=tolerance, check_dtype=False, equal_nan=True)
    return made[0].steps


@pytest.mark.parametrize("name", CASES)
def test_values_and_kernels(name, monkeypatch):
    use_interpreter(monkeypatch.setattr)
    function, inputs, dots = CASES[name]
    kernels = [kernel for segment in check(function, inputs) for kernel in kernels_of(segment.kernel)]
    assert [len(kernel.body.find(ops.Dot)) for kernel in kernels] == dots


@pytest.mark.parametrize("name", ["causal", "grouped heads", "one query", "written out", "one token", "3x3", "strided"])
def test_dynamic_sizes(name, monkeypatch):
    use_interpreter(monkeypatch.setattr)
    function, inputs, _ = CASES[name]
    segments = check(function, inputs, dynamic=True)
    assert any(kernel.body.find(ops.Dot) for segment in segments for kernel in kernels_of(segment.kernel))


@pytest.mark.parametrize("arch", ["a3", "a5"])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name == "causal" else pytest.mark.slow) for name in CASES]
)
def test_on_the_emulator(name, arch):
    check(*CASES[name][:2], arch=arch)


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["a3", "a5"])
@pytest.mark.parametrize("name", ["causal", "masked rows", "one query", "3x3"])
def test_dynamic_sizes_on_the_emulator(name, arch):
    check(*CASES[name][:2], dynamic=True, arch=arch)


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 3e-7), (torch.float16, 1e-6)])
def test_gelu_is_as_close_as_its_type_can_tell(dtype, error):
    x = torch.cat([torch.linspace(-17, 17, 4001), torch.tensor([6e4, -6e4, math.inf, -math.inf, math.nan])]).to(dtype)
    wide, gelu = x.double(), decompositions()[torch.ops.aten.gelu.default]
    wanted = wide * torch.special.ndtr(wide)
    torch.testing.assert_close(gelu(x).double(), wanted, atol=error, rtol=torch.finfo(dtype).eps, equal_nan=True)


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: x.sum(-1).T.contiguous(), (12, 20, 3)),
        (lambda x: x.sum((0, 2)), (500, 16, 49)),
        (lambda x: F.avg_pool2d(x, 7), (2, 8, 56, 56)),
        (lambda x: (x - x.mean((0, 2), keepdim=True)).relu().sum(-1), (8, 32, 49)),
    ],
    ids=["short rows, transposed", "a batch that is longer than a row", "wide windows", "after a batch norm"],
)
def test_a_sum_reads_along_its_rows(function, shape):
    with ptogen.record() as reports:
        check(function, [R(*shape)])
    assert sum(each.cycles for each in reports) < 2000 + math.prod(shape)  # a gather takes tens for each element


def test_the_tile_of_attention_on_a5_fits_without_being_split():
    with ptogen.record() as reports:
        check(attend, [H(1, 4, 2048, 128) for _ in range(3)], arch="a5")
    cube_alone = 2 * 4 * 2048 * 2048 * 128 // (32 * 4096)
    assert sum(each.cycles for each in reports) < 3 * cube_alone
