import sys

import numpy as np
import pytest
from support.importing import imported, interpreted

import ptogen
from ptogen.tensor.frontends.torch_module import linalg_text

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
    sort = f"torch.aten.sort %x, %axis, %no : {TENSOR}, !torch.int, !torch.bool -> {TENSOR}, !torch.vtensor<[4],si64>"
    with pytest.raises(ptogen.CompileError, match=r"input.mlir:4:\d+: error: tm_tensor.sort"):
        imported(graph(f"%axis = torch.constant.int 0\n%no = torch.constant.bool false\n%y, %at = {sort}"))


def test_a_module_with_weights_matches_torch():
    pytest.importorskip("torch_mlir")
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    module = torch.nn.TransformerEncoderLayer(32, 4, 48, batch_first=True).eval()
    x, y = torch.randn(2, 9, 32), np.zeros((2, 9, 32), np.float32)
    interpreted(linalg_text(module, [x.numpy()]), x.numpy(), y)
    np.testing.assert_allclose(y, module(x).detach().numpy(), atol=1e-4)
