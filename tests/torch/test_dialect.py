import sys

import pytest
from support.importing import imported

import ptogen
from ptogen.tensor.frontends.torch import dialect

TENSOR = "!torch.vtensor<[4],f32>"


def graph(line):
    return f"func.func @f(%x: {TENSOR}) -> {TENSOR} {{\n{line}\nreturn %y : {TENSOR}\n}}"


def test_without_torch_mlir_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_mlir", None)
    with pytest.raises(ptogen.CompileError, match=r"input.mlir:1:.*pip install torch-mlir"):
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


def test_a_crash_of_torch_mlir_is_an_error_and_spares_the_caller(monkeypatch, tmp_path):
    pytest.importorskip("torch_mlir")
    child = tmp_path / "child.py"
    child.write_text("import os, sys; print('Assertion failed', file=sys.stderr, flush=True); os.abort()")
    monkeypatch.setattr(dialect, "_CHILD", child)
    with pytest.raises(ptogen.CompileError, match=r"input.mlir:1:.*crashed on this input \(Abort.*Assertion failed"):
        imported(graph(f"%y = torch.aten.tanh %x : {TENSOR} -> {TENSOR}"))
