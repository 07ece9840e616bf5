"""`ptogen.load` of a `torch.nn.Module`."""

import sys

import ml_dtypes
import numpy as np
import pytest
import torch

import ptogen
from ptogen.torch_backend import module as loading

pytestmark = pytest.mark.usefixtures("fresh_torch")
OFFSET = 1


def module_of(forward):
    module = torch.nn.Module()
    module.forward = forward
    return module


class Scaled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("steps", torch.arange(4.0), persistent=False)
        self.factor = 2

    def forward(self, x):
        return x * self.steps * self.factor + OFFSET


def test_a_module_with_weights_matches_torch_and_needs_no_torch_mlir(interpreted, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_mlir", None)
    module = torch.nn.TransformerEncoderLayer(32, 4, 48, batch_first=True).eval()
    x, y = torch.randn(2, 9, 32), np.zeros((2, 9, 32), np.float32)
    ptogen.load(module).launch(x.numpy(), y)
    np.testing.assert_allclose(y, module(x).detach().numpy(), atol=1e-4)


def test_a_module_is_traced_again_only_when_more_than_values_has_changed(interpreted, monkeypatch):
    traces, export = [], loading.export
    monkeypatch.setattr(loading, "export", lambda *given: traces.append(1) or export(*given))
    module, x, y = Scaled(), torch.randn(3, 4), torch.zeros(3, 4)
    kernel = ptogen.load(module)
    for change, count in [
        (lambda: None, 1),
        (lambda: module.steps.add_(1), 1),
        (lambda: setattr(module, "steps", torch.ones(4)), 2),
        (lambda: setattr(module, "factor", 3), 3),
        (lambda: monkeypatch.setitem(globals(), "OFFSET", 5), 4),
    ]:
        change()
        kernel.launch(x, y)
        torch.testing.assert_close(y, module(x))
        assert len(traces) == count


def test_inputs_may_be_optional_strided_or_numbers_and_results_nested():
    def forward(x, scale, mask=None):
        return {"none": None, "all": (x * scale, x if mask is None else x.masked_fill(mask, 0), x.T)}

    x, scaled, masked, turned = torch.randn(4, 3).T, torch.zeros(3, 4), torch.zeros(3, 4), torch.zeros(4, 3)
    kernel = ptogen.load(module_of(forward))
    audit = ptogen.explain(kernel, x, 2.5, x > 0, scaled, masked, turned)
    assert torch.equal(scaled, x * 2.5) and torch.equal(masked, x.clamp(max=0)) and torch.equal(turned, x.T)
    assert audit.report.ok and "test_module.py" in str(audit) and "TLOAD" in kernel.latest.cpp


def test_equal_layers_share_a_kernel_and_keep_their_own_weights():
    module, x, y = (
        torch.nn.Sequential(*(torch.nn.Linear(32, 32) for _ in range(6))),
        torch.randn(8, 32),
        torch.zeros(8, 32),
    )
    kernel = ptogen.load(module)
    summary = ptogen.summarize([kernel.launch(x, y)])
    torch.testing.assert_close(y, module(x))
    assert len(kernel.latest.program.kernels) <= 2
    assert sorted((row.name, row.launches) for row in summary.modules) == [(str(layer), 1) for layer in range(6)]


def test_a_changed_buffer_goes_to_an_array_of_its_own(interpreted):
    def forward(x):
        return x + module.steps.add_(1)

    module, steps, y = Scaled(), torch.zeros(4), np.zeros(4, np.float32)
    module.forward = forward
    ptogen.load(module).launch(np.ones(4, ml_dtypes.bfloat16), steps, y)
    assert (module.steps.tolist(), steps.tolist(), y.tolist()) == ([0, 1, 2, 3], [1, 2, 3, 4], [2, 3, 4, 5])


def test_f64_is_taken_only_in_constants(interpreted):
    def forward(x):
        return (x + 1) * (torch.arange(4, dtype=torch.float64) * 1e9).sin().float()

    x, y, kernel = torch.randn(4), torch.zeros(4), ptogen.load(module_of(forward))
    kernel.launch(x, y)
    torch.testing.assert_close(y, forward(x))
    with pytest.raises(
        ptogen.CompileError, match=r"test_module.py:\d+:1: error: cannot compile aten.add: no core has f64"
    ):
        kernel.launch(x.double(), y.double())


def test_a_missing_array_for_a_result_is_explained():
    x = torch.zeros(3)
    with pytest.raises(ptogen.ArgumentError, match=r"takes 3 arguments, not 2: .* one for each result"):
        ptogen.load(module_of(lambda x: (x + 1, x + 2))).launch(x, x)


def test_a_dropout_in_training_asks_for_eval():
    x = torch.zeros(3)
    with pytest.raises(ptogen.CompileError, match=r"call .eval\(\) first"):
        ptogen.load(torch.nn.Dropout()).launch(x, x)


def test_an_op_without_a_lowering_is_located_in_python():
    def forward(x):
        return x.digamma()

    x, line = torch.zeros(3), forward.__code__.co_firstlineno + 1
    with pytest.raises(ptogen.CompileError, match=rf"test_module.py:{line}:1: error: cannot compile aten.digamma"):
        ptogen.load(module_of(forward)).launch(x, x)


def test_what_torch_cannot_export_is_located_at_the_innermost_line_of_the_users():
    def by_sign(x):
        return x if x.sum() > 0 else -x

    x, line = torch.zeros(3), by_sign.__code__.co_firstlineno + 1
    with pytest.raises(ptogen.CompileError, match=rf"test_module.py:{line}:1: error: torch cannot export"):
        ptogen.load(module_of(lambda x: by_sign(x) + 1)).launch(x, x)
