"""Each lowering against eager torch, on the NumPy interpreter."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch._functorch.aot_autograd import aot_function
from torch.utils._pytree import tree_leaves

from ptogen.tensor.block.interpreter import InterpreterError
from ptogen.tensor.frontends.torch.decompositions import decompositions
from ptogen.torch_backend.config import Config
from ptogen.torch_backend.executable import Executable

pytestmark = pytest.mark.usefixtures("interpreted")
torch.manual_seed(0)
R, T = torch.randn, torch.tensor
ODD = T([0.0, -0.0, 1.5, -2.5, math.nan, math.inf, -math.inf, 7.0])
BYTES = torch.arange(0, 256, 15, dtype=torch.uint8)
LARGE = T([50331651, 2000000001, -100000001, -7], dtype=torch.int32)


def compiled(function, dynamic=False):
    config = Config.from_options({})
    return aot_function(
        function, lambda graph, _: Executable(graph, config), decompositions=decompositions(), dynamic=dynamic
    )


def put(x, indices, values, accumulate=False):
    return torch.ops.aten.index_put(x, indices, values, accumulate)


EXACT = {
    "unsigned bytes": (lambda x: (x % 7, x // 9, x > 127, x + 200, x >> 1, x.float(), x.max(), x.sum()), BYTES),
    "floats to bytes": (lambda x: (x * 255).to(torch.uint8), torch.linspace(0, 1, 40)),
    "integer division": (lambda x: (x // 3, x // -3, x % -5, x.fmod(5), x.div(7, rounding_mode="trunc")), LARGE),
    "integer powers": (lambda x, y: (x**3, x**y, 3 ** y.abs()), T([2, -1, 1, 7, 0]), T([5, -3, -2, 30, 0])),
    "shifts": (lambda x, n: (x << n, x >> n), LARGE, T([1, 40, 33, 2], dtype=torch.int32)),
    "truths": (lambda x, y: (x + y, x * y, x ^ y, ~x, x < y, x + 2, x.cumsum(0)), R(9) > 0, R(9) > 0),
    "promotion": (
        lambda x, y: (x + y, x / 2, x * 0.5, x < 2.5, y + T(3.0), x + T(1, dtype=torch.int64)),
        BYTES,
        BYTES.half(),
    ),
    "a number is rounded before a comparison": (lambda x: x == 0.1, T([0.1, 0.2]).half()),
    "NaN": (lambda x: (x.clamp(-1, 1), x.relu(), x.maximum(-x), x.fmin(x.flip(0)), x.sign(), x.isfinite()), ODD),
    "NaN wins a search": (lambda x: (x.argmax(), x.argmin(), x.max(0), x.cummax(0), x.median()), ODD),
    "a floor just below a whole number": (lambda x: (x // 0.1, x % 0.1), T([1.0, -1.0, 0.35])),
    "a narrow running sum": (lambda x: x.cumsum(0)[-1], torch.ones(300, dtype=torch.bfloat16)),
    "a mean whose sum overflows": (lambda x: F.adaptive_avg_pool2d(x, 1), torch.full((1, 2, 56, 56), 30.0).half()),
    "a long range": (lambda x: torch.arange(5000) * 1000000 + x, T(1)),
    "even steps": (lambda x: (torch.linspace(0, 2**40, 7, dtype=torch.int64) + x, torch.logspace(x, x, 2, 1)), T(3)),
    "empty tensors": (lambda x, y: (x.sum(1), x @ x.T, torch.cat([x, y], 1), x + 1, x.all()), R(3, 0), R(3, 2)),
    "views of inputs": (lambda x: (x.T[1:, ::2] + 1, x[0].expand(3, -1) * 2), R(5, 6).T),
    "views of results": (
        lambda x: ((x + 1).unfold(1, 3, 2) * 2, (x * 2).diagonal(1) + 1, (-x).view(torch.int32) + 1),
        R(5, 7),
    ),
    "reshapes": (lambda x: (x + 1).permute(2, 0, 1).reshape(6, 1, 10).flip(0).repeat(2, 1, 2), R(3, 5, 4)),
    "pads": (
        lambda x: (F.pad(x, (2, -1, -1, 3), value=5), F.pad(x, (2, 1), "reflect"), F.pad(x, (3, -1), "replicate")),
        R(4, 5),
    ),
    "negative indices": (lambda x, i: (x[i], x[:, i], x[i, :, i], put(x, [None, i], T(5.0))), R(4, 5, 3), T([-1, 2])),
    "the last update stays": (lambda x, i, v: (put(x, [i], v), x.scatter(0, i, v)), R(4), T([1, 3, 1]), R(3)),
    "updates add up": (
        lambda x, i: (x.index_add(0, i, i), x.scatter_reduce(0, i, i, "amax")),
        T([1, 2, 3]),
        T([2, 0, 2]),
    ),
    "masks": (lambda x, m, v: (put(x, [m], v), x.masked_scatter(m, v)), R(4), T([True, False, True, False]), R(2)),
    "NaN sorts after infinity": (lambda x: (x.sort(stable=True), x.flip(0).sort(stable=True, descending=True)), ODD),
    "a histogram": (lambda x: x.histc(4, -2.5, 7), ODD),
    "a product for each group of rows": (
        lambda x, experts, ends: (torch._grouped_mm(x, experts, ends), torch._grouped_mm(x.T, x, ends)),
        R(6, 8).round().bfloat16(),
        R(3, 8, 8).round().bfloat16(),
        T([2, 2, 6], dtype=torch.int32),
    ),
    "sorts": (lambda x: (x.sort(stable=True, dim=0, descending=True), x.topk(3)[0]), R(9, 12).round()),
}


@pytest.mark.parametrize("name", EXACT)
def test_values_are_exactly_those_of_eager_torch(name):
    function, *inputs = EXACT[name]
    got, want = compiled(lambda *given: tree_leaves(function(*given)))(*inputs), tree_leaves(function(*inputs))
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True, check_stride=True)


def attention(queries, keys, mask):
    masked = F.scaled_dot_product_attention(queries, keys, keys, mask.detach() > 0.8, enable_gqa=True)
    return masked + F.scaled_dot_product_attention(queries, queries, queries, is_causal=True)


def rotation(x, angle):
    turned = torch.view_as_complex(x * 2) * torch.polar(torch.ones_like(angle), angle)[1:].conj()
    return torch.view_as_real(turned / (turned + 3))


DIFFERENTIABLE = {
    "linear and norm": (lambda x, w, b: F.layer_norm(F.gelu(F.linear(x, w, b)), [6]), (2, 3, 5), (6, 5), (6,)),
    "statistics": (lambda x: x.var(0) + x.std() + x.log_softmax(0).mean(0) + x.prod(0), (4, 3)),
    "attention": (attention, (2, 4, 3, 8), (2, 2, 5, 8), (3, 5)),
    "convolution": (lambda x, w, b: F.conv2d(x, w, b, (2, 1), (1, 2), (1, 2), 2), (2, 4, 6, 5), (6, 2, 3, 2), (6,)),
    "transposed convolution": (lambda x, w: F.conv_transpose1d(x, w, None, 2, 3, 1), (2, 3, 5), (3, 2, 3)),
    "maximum pools": (lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True) + F.adaptive_max_pool2d(x, 4), (2, 6, 6)),
    "average pools": (lambda x: F.avg_pool2d(x, 3, 2, 1, True, False) + F.adaptive_avg_pool2d(x, 4), (2, 6, 6)),
    "pads": (lambda x: F.pad(x, (2, 1), "reflect") * F.pad(x, (1, 2), "replicate"), (2, 5)),
    "embedding and loss": (lambda w: F.cross_entropy(F.embedding(T([2, 0, 2]), w), T([1, -100, 3])), (5, 4)),
    "antialiasing": (
        lambda x: sum(F.interpolate(x, (3, 8), mode=mode, antialias=True) for mode in ("bilinear", "bicubic")),
        (1, 2, 7, 5),
    ),
    "batch norm": (
        lambda x, w: F.batch_norm(x, T([1.0, 2]), T([3.0, 4]), w) + F.batch_norm(x, None, None, w, None, True),
        (3, 2, 4),
        (2,),
    ),
    "complex numbers": (rotation, (3, 2), (4,)),
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients_are_those_of_eager_torch(name):
    function, *shapes = DIFFERENTIABLE[name]
    torch.manual_seed(1)
    inputs = [R(shape, requires_grad=True) for shape in shapes]

    def outcome(run):
        result = run(*inputs)
        weights = torch.linspace(-1, 2, result.numel()).view(result.shape)
        return result, torch.autograd.grad(result, inputs, weights, allow_unused=True, materialize_grads=True)

    torch.testing.assert_close(outcome(compiled(function)), outcome(function), rtol=1e-4, atol=1e-4)


def test_one_import_serves_every_size():
    def function(x, past):
        joined = torch.cat([past, x], 0)
        return F.avg_pool1d(joined[1:].T, 2).mean(1), joined.view(-1, 2)[-1] / x.shape[0], joined.T.softmax(-1)

    run = compiled(function, dynamic=True)
    for rows, earlier in (5, 7), (3, 40):
        inputs = R(rows, 6), R(earlier, 6)
        torch.testing.assert_close(run(*inputs), function(*inputs))


def test_a_causal_mask_follows_the_length_of_the_cache():
    def function(kept, x):
        keys, queries = torch.arange(kept.numel()), torch.arange(x.numel())[:, None] + kept.numel() - x.numel()
        return (keys <= queries) & kept[keys], keys == queries, keys + x.numel() * 2**31 > queries, kept[keys - 2]

    run = compiled(function, dynamic=True)
    for length, new in (9, 4), (6, 6):
        inputs = R(length) > 0, R(new)
        torch.testing.assert_close(run(*inputs), function(*inputs))


@pytest.mark.parametrize(
    ("function", "index", "message"),
    [
        (lambda x, i: x[i], -5, "out of range"),
        (lambda x, i: x[i], 2**32, "out of range"),
        (lambda x, i: x.gather(0, i), -1, "out of range"),
        (lambda x, i: put(x, [i], T(1.0)), 4, "out of range"),
        (lambda x, i: x.long() // i, 0, "divided by zero"),
    ],
)
def test_what_raises_in_eager_torch_stops_the_kernel(function, index, message):
    with pytest.raises(InterpreterError, match=message):
        compiled(function)(R(4), T([index]))
