"""A launch of a `@triton.jit` function takes what Triton's own launch takes."""

from collections import namedtuple

import numpy as np
import pytest
from support.importing import interpreted

import ptogen
from ptogen.tensor.frontends.triton_jit import configurations, triton_ir

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")


def run(kernel, *arguments, grid=(), **keywords):
    (call,) = configurations(kernel, arguments, keywords)
    interpreted(triton_ir(call), *call.arguments, grid=grid)


def line_of(kernel, offset):
    return kernel.fn.__code__.co_firstlineno + offset


@triton.autotune([triton.Config({"BLOCK": 32}, num_warps=2), triton.Config({"BLOCK": 64})], key=["count"])
@triton.heuristics({"EVEN": lambda given: given["count"] % given["BLOCK"] == 0})
@triton.jit
def tuned(x, bias, count, step, wide: tl.int64, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    tl.store(x + tl.arange(0, BLOCK) * step, 1.0)


def test_a_call_is_specialised_as_triton_does():
    arguments, options = [np.zeros(64, np.float16), None, np.int32(64), 1, 1], {"num_warps": 8, "multibuffer": True}
    call, _ = configurations(tuned, arguments, options)
    passed = {name: type_ for name, type_ in call.signature.items() if type_ != "constexpr"}
    assert passed == {"x": "*fp16", "count": "i32", "wide": "i64"}
    assert list(call.constants.values()) == [None, 1, 32, True]


@triton.autotune(
    [triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 8}, pre_hook=lambda given: given["out"].fill(0))],
    key=["count"],
    prune_configs_by={
        "early_config_prune": lambda configs, given, **_: [c for c in configs if c.kwargs["BLOCK"] <= given["count"]]
    },
)
@triton.jit
def accumulate(out, count, BLOCK: tl.constexpr):
    tl.atomic_add(out + tl.arange(0, BLOCK), 1.0)


def test_autotune_prunes_and_runs_the_hook_of_its_configuration():
    out = np.full(8, 5, np.float32)
    ptogen.load(accumulate)[(3,)](out, 8)
    assert (out == 3).all()


@triton.jit
def doubled(value):
    return 2 * value


@triton.jit
def add_all(arrays, target, seed, activation):
    at, total = tl.arange(0, 4), 0.0
    for number in tl.static_range(len(arrays)):
        total += tl.load(arrays[number] + at * target.steps[0])
    tl.store(target.array + at * target.steps[1], activation(total) + (seed >> 62))


def test_tuples_functions_and_unsigned_numbers_are_arguments():
    x, out = np.arange(8, dtype=np.float32), np.zeros(4, np.float32)
    run(add_all, (x, x + 1), namedtuple("Target", "array steps")(out, (2, 1)), 3 << 62, doubled)
    np.testing.assert_array_equal(out, 2 * (2 * x[::2] + 1) + 3)


@triton.jit
def move_corner(source, target):
    target.store([0, 0], source.load([2, 4]))


def test_a_descriptor_is_an_argument():
    torch = pytest.importorskip("torch")
    descriptor = pytest.importorskip("triton.tools.tensor_descriptor").TensorDescriptor.from_tensor
    x, out = torch.randn(7, 24), torch.ones(8, 16)
    ptogen.load(move_corner).launch(descriptor(x[:, :12], [8, 16]), descriptor(out[:6], [8, 16]))
    assert torch.equal(out, torch.cat([torch.nn.functional.pad(x[2:, 4:12], (0, 8, 0, 1)), torch.ones(2, 16)]))


@triton.jit
def asserts(x):
    tl.device_assert(tl.load(x + tl.arange(0, 4)) < 3, "too large")


def test_device_assert_is_checked_unless_debug_is_off():
    with pytest.raises(ptogen.KernelError, match=rf"test_triton_calls.py:{line_of(asserts, 2)}:"):
        ptogen.load(asserts).launch(np.arange(4, dtype=np.int32))
    run(asserts, np.arange(4, dtype=np.int32), debug=False)


@triton.jit
def three():
    return tl.arange(0, 3)


@triton.jit
def faulty(x):
    tl.store(x, three())


def test_tritons_own_refusal_names_the_line_and_the_cause():
    with pytest.raises(ptogen.CompileError, match=rf"calls.py:{line_of(faulty, 2)}:17: error: Triton: .*of 2; tri"):
        ptogen.load(faulty).launch(np.zeros(3, np.int32))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((), r"faulty\(x\): missing .* 'x'"), (([1],), "`x` is a list"), ((np.zeros(1, complex),), "`x` holds complex")],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(ptogen.ArgumentError, match=message):
        ptogen.load(faulty).launch(*arguments)


def test_a_function_for_tritons_interpreter_is_refused():
    interpreter = pytest.importorskip("triton.runtime.interpreter")
    with pytest.raises(ptogen.ArgumentError, match="unset TRITON_INTERPRET"):
        ptogen.load(interpreter.InterpretedFunction(faulty.fn)).launch(np.zeros(1))


@triton.jit
def halve(x):
    tl.store(x, tl.load(x) / 2)


def test_f64_is_narrowed_only_on_request():
    x = np.ones(1)
    with pytest.raises(ptogen.CompileError, match="no core has f64, which `x` holds"):
        ptogen.load(halve).launch(x)
    with pytest.warns(ptogen.CompileWarning, match="no core has f64"):
        ptogen.load(halve, narrow_f64=True).launch(x)
    assert x == 0.5


def scaler(factor):
    @triton.jit
    def scaled(value):
        return value * factor

    return scaled


OFFSET = tl.constexpr(0.0)


@triton.jit
def apply(x, FUNCTION: tl.constexpr):
    tl.store(x, FUNCTION(tl.load(x)) + OFFSET)


def test_a_variant_serves_only_its_own_functions_and_constants(monkeypatch):
    kernel, x = ptogen.load(apply), np.ones(1, np.float32)
    for factor, value in (2.0, 2), (3.0, 6):
        kernel.launch(x, scaler(tl.constexpr(factor)))
        assert x == value
    kernel.launch(x, doubled)
    monkeypatch.setitem(globals(), "OFFSET", tl.constexpr(1.0))
    kernel.launch(x, doubled)
    assert x == 25


@triton.autotune([triton.Config({"BLOCK": size}) for size in (8, 3, 2048, 16)], key=["count"])
@triton.jit
def increment(x, chosen, count, BLOCK: tl.constexpr):
    for start in range(0, count, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(x + at, tl.load(x + at) + 1)
    tl.store(chosen, BLOCK)


def test_autotune_takes_the_lowest_estimate_and_its_trials_leave_no_trace():
    x, chosen = np.zeros(4096, np.float32), np.zeros(1, np.int32)
    ptogen.load(increment).launch(x, chosen, len(x))
    assert chosen == 2048 and (x == 1).all()


@triton.jit
def shift(x, amount):
    tl.store(x, tl.load(x) + amount)


def test_a_constexpr_object_and_a_reinterpreted_tensor_are_arguments():
    x = pytest.importorskip("torch").tensor([0x3F800000]).int()
    ptogen.load(shift).launch(triton.reinterpret(x, tl.float32), tl.constexpr(1.0), sanitize_overflow=False)
    assert x == 0x40000000


@triton.jit
def collide(x):
    tl.store(x + tl.arange(0, 8), tl.program_id(0))


@triton.jit
def collide_knowingly(x):
    tl.store(x + tl.arange(0, 8), 1)  # ptogen: waive race


def test_a_finding_stands_at_the_python_line_where_a_comment_can_waive_it():
    x = np.zeros(8, np.int32)
    with pytest.raises(ptogen.KernelError, match=rf"^{__file__}:{line_of(collide, 2)}:.*race.*\n.*tl.store"):
        ptogen.load(collide).launch(x, blocks=2)
    assert ptogen.load(collide_knowingly).launch(x, blocks=2).waived


class Backwards:
    def __init__(self, tensor):
        self.tensor, self.dtype, self.element_size = tensor, tensor.dtype, tensor.element_size

    def data_ptr(self):
        return self.tensor[-1:].data_ptr()


@triton.jit
def flipped(last, out):
    tl.store(out + tl.arange(0, 8), tl.load(last - tl.arange(0, 8)))


def test_a_librarys_pointer_into_a_tensor_reaches_all_of_it():
    torch = pytest.importorskip("torch")
    x, out = torch.arange(8.0), torch.zeros(16)
    ptogen.load(flipped).launch(Backwards(x), out)
    assert torch.equal(out[:8], x.flip(0))
    assert [each.kind for each in ptogen.load(flipped).check(Backwards(x[1:].clone()), out).findings] == [
        "out-of-bounds"
    ]


@triton.jit
def moved(x, out, source, target):
    at = tl.arange(0, 8)
    tl.store(out + at * at * target // 7, tl.load(x + at * at * source // 7, mask=at != 2), mask=at > 2)


@pytest.mark.parametrize("arch", ["a3", "a5"])
def test_a_gather_or_scatter_before_its_pointer_is_done_or_reported(arch):
    torch = pytest.importorskip("torch")
    kernel, x, out = ptogen.load(moved, arch=arch), torch.arange(8.0), torch.zeros(8)
    kernel.launch(Backwards(x), Backwards(out), -1, -1)
    assert out.tolist() == [0, 0, 2, 0, 4, 5, 6, 0]
    for arguments in (x, Backwards(out)), (Backwards(x), out):
        assert [each.kind for each in kernel.check(*arguments, -1, -1).findings] == ["out-of-bounds"]
