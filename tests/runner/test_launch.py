import pickle

import numpy as np
import pytest
from ml_dtypes import bfloat16
from support.runner_kernels import PATH, kernel, line_of, rows

import ptogen
from ptogen import ArgumentError, KernelError

TILING = np.array([1, 2, 3], np.int32)


def test_arrays_are_used_in_place():
    x, y = rows(6)
    report = kernel("scale").launch(x, y, -1.5, 2, blocks=3)
    assert np.array_equal(y, -1.5 * x)
    assert report.ok and report.cycles > 0 and (report.findings, report.warnings) == ([], [])


def test_scalars_of_every_kind_arrive():
    out = np.zeros(7)
    kernel("echo").launch(out, -5, 1 << 63, 0.25, bfloat16(3), True, TILING, None)
    assert out.tolist() == [-5, 1 << 63, 0.25, 3, 1, 3, -1]


@pytest.mark.parametrize("stored_as", [bfloat16, np.uint16, "V2"])
def test_bf16_may_come_as_raw_bits(stored_as):
    out = np.zeros(7)
    kernel("echo").launch(out, 0, 0, 0, 0, 0, TILING, np.array([0, 1.5], bfloat16).view(stored_as))
    assert out[6] == 1.5


def test_torch_tensors_are_used_in_place():
    torch = pytest.importorskip("torch")
    out = torch.zeros(7, dtype=torch.float64, requires_grad=True)
    kernel("echo").launch(out, torch.tensor(4), 0, 0, 0, 0, TILING, torch.tensor([0, 1.5], dtype=torch.bfloat16))
    assert out[[0, 6]].tolist() == [4, 1.5]


def test_a_mixed_kernel_gets_three_cores_and_what_a_runtime_supplies():
    marks = np.zeros((2, 3, 16), np.int32)
    kernel("roll_call").launch(marks, blocks=2)
    assert marks[:, :, 0].tolist() == [[2, 20, 20], [2, 20, 20]]


def test_a_parameter_can_be_left_to_the_launch():
    x, y = rows(9)
    ptogen.load(PATH, kernel="scale", supply={"rows": "block_num"}).launch(x, y, 2, blocks=3)
    assert np.array_equal(y, 2 * x)


def test_a_stub_makes_its_launches_in_order():
    x, y = rows(3)
    report = kernel("scale_twice").launch(3, None, x, y)
    assert np.array_equal(y, 10 * x)
    assert report.cycles == 2 * kernel("scale").launch(x, y, 2, 1, blocks=3).cycles


def test_each_launch_of_a_stub_has_its_own_kind_of_core():
    x, y = rows(2)
    report = kernel("cube_then_vector").launch(x, y)
    assert x[0, 0] == 1 and np.array_equal(y, 3 * x) and not report.warnings


def test_a_stub_launches_a_mixed_kernel():
    marks = np.zeros((3, 16), np.int32)
    report = kernel("call_roll").check(marks)
    assert marks[:2, 0].tolist() == [7, 70]
    assert [finding.kind for finding in report.findings + report.warnings] == ["race"]  # both vector cores are given 0


def test_devices_reach_each_others_windows():
    windows, outputs = rows(2)
    table = np.array([window.ctypes.data for window in windows])
    arguments = [(table, outputs[device], 1 - device) for device in range(2)]
    with pytest.raises(KernelError, match="out-of-bounds"):
        kernel("pull").launch_on_devices(arguments)
    kernel("pull").launch_on_devices(arguments, windows={"windows": windows})
    assert np.array_equal(outputs, windows[::-1])


X, Y = rows(2)


@pytest.mark.parametrize(
    ("arguments", "keywords", "complaint"),
    [
        ((X, Y, 1), {}, r"scale takes 4 arguments \(x: f32\[\], y: f32\[\], factor: f32, rows: i32\), but got 3"),
        ((X.astype(float), Y, 1, 1), {}, r"`x: f32\[\]` of scale must have dtype float32, not float64"),
        ((X.view(np.uint32), Y, 1, 1), {}, "must have dtype float32, not uint32"),
        ((X.astype(">f4"), Y, 1, 1), {}, "must have dtype float32, not >f4"),
        ((X, Y.T, 1, 1), {}, "must be C-contiguous"),
        ((X, Y[:, ::2], 1, 1), {}, "must be C-contiguous"),
        ((np.zeros(257, np.uint8)[1:].view(np.float32), Y, 1, 1), {}, "not aligned"),
        ((X.tolist(), Y, 1, 1), {}, "must be a NumPy array or a CPU tensor, not a value of type list"),
        ((X, Y, X, 1), {}, "must be a number"),
        ((X, Y, 1, 1.5), {}, "must be a whole number, not 1.5"),
        ((X, Y, 1, 1 << 32), {}, "cannot hold 4294967296"),
        ((X, Y, 1, 1), {"blocks": 0}, "blocks must be"),
        ((X, Y, 1, 1), {"blocks": (2, 2)}, "blocks must be"),
        ((X, Y, 1, 1), {"block": 2}, "did you mean 'blocks'"),
        ((X, Y, 1, 1), {"waive": ["race"]}, "KIND:LINE"),
        ((X, Y, 1, 1), {"costs": {"no_such_cost": 1}}, "no_such_cost"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(arguments, keywords, complaint):
    with pytest.raises(ArgumentError, match=complaint):
        kernel("scale").launch(*arguments, **keywords)
    assert not Y.any()


def test_a_kernel_must_be_named_among_several():
    with pytest.raises(ArgumentError, match="several kernels; name one of scale, racy"):
        ptogen.load(PATH)
    with pytest.raises(ArgumentError, match="did you mean 'scale'"):
        ptogen.load(PATH, kernel="scael")


def test_memory_past_an_array_and_read_only_arrays_stay_untouched():
    x, y = rows(2)
    assert [finding.kind for finding in kernel("scale").check(x, y[:1], 1, 2).findings] == ["out-of-bounds"]
    y.flags.writeable = False
    assert not kernel("scale").check(x, y, 1, 2).ok
    assert not y[1].any()


@pytest.mark.parametrize(
    ("name", "kind", "comment"),
    [("stuck", "deadlock", "never set"), ("traps", "crash", "trap"), ("exits", "crash", "exit")],
)
def test_the_caller_survives_a_kernel_that_cannot_end(name, kind, comment):
    with pytest.raises(KernelError) as caught:
        kernel(name).launch()
    assert [(finding.kind, finding.lines) for finding in caught.value.findings] == [(kind, [line_of(comment)])]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert kernel("scale").launch(*rows(1), 1, 1).ok


@pytest.mark.parametrize("index", [-1, 2])
def test_a_local_array_is_guarded(index):
    assert kernel("counts").check(np.array([1, 0], np.int32)).ok
    (finding,) = kernel("counts").check(np.array([index, 0], np.int32)).findings
    assert (finding.kind, finding.lines) == ("out-of-bounds", [line_of("count")])
    assert f"index {index} is outside" in finding.message


def test_an_endless_kernel_is_stopped():
    with pytest.raises(KernelError, match="timeout"):
        kernel("endless").launch(np.zeros(1, np.int32), time_limit=0.2)


def test_arguments_may_go_by_name():
    x, y = rows(2)
    kernel("scale").launch(x, rows=2, factor=3, y=y, strict=False)
    assert np.array_equal(y, 3 * x)
    with pytest.raises(ArgumentError, match=r"`x: f32\[\]` of scale is given twice"):
        kernel("scale").launch(x, y, 3, 2, x=x)
    with pytest.raises(ArgumentError, match=r"`factor: f32` of scale is missing"):
        kernel("scale").launch(x, y, rows=2)
