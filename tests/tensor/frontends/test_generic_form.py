"""An op means the same in generic form, and a damaged one is the input's fault, never an internal error."""

import random
import re

import pytest
from support.importing import imported

from ptogen.common.diagnostics import CompileError
from ptogen.ir.printer import print_ir

HIVM = """func.func @k(%x: memref<4x8xf32>, %out: memref<4x1xf32>) {{
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4x8xf32>
  %b = memref.alloc() : memref<4x8xf32>
  %sums = memref.alloc() : memref<4x1xf32>
  {}
  return
}}"""
HIVM_CUSTOM = """hivm.hir.load ins(%x : T) outs(%a : T)
  hivm.hir.varange offset[%c1] strides[%c1, %c1] outs(%b : T)
  hivm.hir.vadd ins(%a, %b : T, T) outs(%a : T)
  hivm.hir.vreduce <sum> ins(%a : T) outs(%sums : C) reduce_dims = [1]
  hivm.hir.store ins(%sums : C) outs(%out : C) atomic = <add>"""
HIVM_GENERIC = """"hivm.hir.load"(%x, %a) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>}> : (T, T) -> ()
  "hivm.hir.varange"(%b, %c1, %c1, %c1) <{operandSegmentSizes = array<i32: 1, 1, 2>}> : (T, index, index, index) -> ()
  "hivm.hir.vadd"(%a, %b, %a) <{operandSegmentSizes = array<i32: 2, 1, 0>}> : (T, T, T) -> ()
  "hivm.hir.vreduce"(%a, %sums) <{arith = #hivm.reduce_op<sum>, reduce_dims = array<i64: 1>,
      operandSegmentSizes = array<i32: 1, 1, 0, 0>}> : (T, C) -> ()
  "hivm.hir.store"(%sums, %out) <{atomic_kind = #hivm.atomic_kind<add>}> : (C, C) -> ()"""


def meaning(text):
    """The block IR without names and places."""
    text = re.sub(r" loc\(.*\)$|^#.*\n|^ *block.host.*\n| \{from = .*?\}\}", "", print_ir(imported(text)), flags=re.M)
    return re.sub(r"%[\w.$-]+| : i32(?=[},])", "", text)


def test_hivm():
    custom, generic = (
        re.sub(r"\bC\b", "memref<4x1xf32>", re.sub(r"\bT\b", "memref<4x8xf32>", HIVM.format(body)))
        for body in (HIVM_CUSTOM, HIVM_GENERIC)
    )
    assert meaning(generic) == meaning(custom)


def test_graphs_and_memref_kernels_as_mlir_prints_them(shared):
    ir = pytest.importorskip("torch_mlir.ir")
    paths = [*shared.glob("cases/linalg/*.mlir"), *shared.glob("cases/triton-adapter/*.mlir")]
    compared = 0
    for path in paths:
        with ir.Context() as context:
            context.allow_unregistered_dialects = True
            try:
                module = ir.Module.parse(path.read_text())
            except ir.MLIRError:  # it has custom forms that this MLIR lacks
                continue
            assert meaning(module.operation.get_asm(print_generic_op_form=True)) == meaning(path.read_text()), path
            compared += 1
    assert compared >= 12


def test_triton_as_it_prints_itself(shared):
    ir = pytest.importorskip("triton._C.libtriton").ir
    for path in shared.glob("cases/triton/*.mlir"):
        if "tt.make_tensor_ptr" in path.read_text() or "tensordesc" in path.read_text():
            continue  # each release spells these in its own way
        context = ir.context()
        ir.load_dialects(context)
        module = ir.parse_mlir_module(str(path), context)
        module.set_attr("odd", ir.builder(context).get_int32_attr(0))  # an invalid module is printed in generic form
        assert '"tt.func"' in module.str()
        assert meaning(module.str()) == meaning(path.read_text()), path


@pytest.mark.parametrize("name", ["linalg/softmax", "linalg/rope", "triton/matmul", "triton-adapter/row_argmax"])
def test_damaged_input_is_no_internal_error(shared, name):
    tokens, chance = re.findall(r"[%#]?\w+|\s+|.", (shared / "cases" / f"{name}.mlir").read_text()), random.Random(0)
    for _ in range(100):
        damaged, at = list(tokens), chance.randrange(len(tokens))
        damaged[at] = chance.choice([each for each in ["", *tokens] if each[:1].isdigit() == tokens[at][0].isdigit()])
        try:
            imported("".join(damaged))
        except CompileError as refusal:
            assert "internal error" not in str(refusal)
