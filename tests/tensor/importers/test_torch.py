import sys

import numpy as np
import pytest
from support.importing import imported, interpreted

import ptogen
from ptogen.tensor.frontends.torch_module import exported

TENSOR = "!torch.vtensor<[4],f32>"


def graph(line):
    return f"func.func @f(%x: {TENSOR}) -> {TENSOR} {{\n{line}\nreturn %y : {TENSOR}\n}}"


def test_without_torch_mlir_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_mlir", None)
    with pytest.raises(ptogen.CompileError, match=r"input.mlir:1:.*pip install 'ptogen\[torch\]'"):
        imported(graph(f"%y = torch.aten.tanh %x : {TENSOR} -> {TENSOR}"))


def test_an_op_that_torch_mlir_refuses_is_located():
    pytest.importorskip("torch_mlir")
    with pytest.raises(ptogen.CompileError, match=r"input.mlir:2:\d+: error: torch-mlir"):
        imported(graph(f"%y = torch.aten.no_such_op %x : {TENSOR} -> {TENSOR}"))


def test_an_op_that_ptogen_refuses_is_located_in_the_torch_text():
    pytest.importorskip("torch_mlir")
    numbers, counts = "!torch.vtensor<[4],si64>", "!torch.vtensor<[?],si64>"
    text = f"""func.func @f(%x: {numbers}) -> {counts} {{
      %none = torch.constant.none
      %zero = torch.constant.int 0
      %y = torch.aten.bincount %x, %none, %zero : {numbers}, !torch.none, !torch.int -> {counts}
      return %y : {counts}
    }}"""
    with pytest.raises(ptogen.CompileError, match=r"input.mlir:4:\d+: error: .*a shape that depends on the contents"):
        imported(text)


@pytest.fixture
def torch():
    pytest.importorskip("torch_mlir")
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch


def module_of(torch, forward):
    module = torch.nn.Module()
    module.forward = forward
    return module


def run(module, *arguments):
    source, arrays = exported(module, arguments)
    interpreted(source.text, *map(np.asarray, arrays))


def test_a_module_with_weights_matches_torch(torch):
    module = torch.nn.TransformerEncoderLayer(32, 4, 48, batch_first=True).eval()
    x, y = torch.randn(2, 9, 32), np.zeros((2, 9, 32), np.float32)
    run(module, x.numpy(), y)
    np.testing.assert_allclose(y, module(x).detach().numpy(), atol=1e-4)


def test_inputs_may_be_optional_strided_or_numbers_and_results_nested(torch):
    def forward(x, scale, mask=None):
        return {"none": None, "pair": (x * scale, x if mask is None else x.masked_fill(mask, 0))}

    x, scaled, masked = torch.randn(4, 3).T, torch.zeros(3, 4), torch.zeros(3, 4)
    ptogen.load(module_of(torch, forward)).launch(x, 2.5, x > 0, scaled, masked)
    assert torch.equal(scaled, x * 2.5)
    assert torch.equal(masked, x.clamp(max=0))


def test_a_missing_array_for_a_result_is_explained(torch):
    x = torch.zeros(3)
    with pytest.raises(ptogen.ArgumentError, match=r"takes 3 arrays, not 2: .* one for each result"):
        ptogen.load(module_of(torch, lambda x: (x + 1, x + 2))).launch(x, x)


def test_a_dropout_in_training_asks_for_eval(torch):
    x = torch.zeros(3)
    with pytest.raises(ptogen.CompileError, match=r"call .eval\(\) first"):
        run(torch.nn.Dropout(), x, x)


def test_what_torch_mlir_cannot_lower_is_located_in_python(torch):
    def forward(x):
        return x.digamma()

    x = torch.zeros(3)
    with pytest.raises(ptogen.CompileError, match=r"test_torch.py:\d+:1: error: torch-mlir: .*digamma"):
        run(module_of(torch, forward), x, x)


def test_what_torch_cannot_export_is_located_at_the_innermost_line_of_the_users(torch):
    def by_sign(x):
        return x if x.sum() > 0 else -x

    x, line = torch.zeros(3), by_sign.__code__.co_firstlineno + 1
    with pytest.raises(ptogen.CompileError, match=rf"test_torch.py:{line}:1: error: torch cannot export"):
        run(module_of(torch, lambda x: by_sign(x) + 1), x, x)


@pytest.mark.parametrize(("axis", "descending"), [(0, False), (1, True)])
def test_a_sort_is_stable_and_takes_nan_as_largest(torch, axis, descending):
    x, values, places = torch.randn(9, 40).round(), torch.zeros(9, 40), torch.zeros(9, 40, dtype=torch.int64)
    x[3, 5] = torch.nan
    run(module_of(torch, lambda x: x.sort(axis, descending)), x, values, places)
    wanted = x.sort(dim=axis, descending=descending, stable=True)
    np.testing.assert_array_equal(values, wanted.values)
    np.testing.assert_array_equal(places, wanted.indices)
