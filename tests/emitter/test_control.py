import numpy as np
import pytest
from support.snippets import compiled, function, loaded, refusal

START = """%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%c3 = arith.constant 3 : index
%c8 = arith.constant 8 : index
"""
STORE = """
%wide = arith.index_cast %result : index to i64
pto.store_scalar %wide, %out[%c0] : !pto.ptr<i64>, i64"""
SCALAR_KERNELS = {
    "fibonacci": """%result, %next = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c0, %b = %c1) -> (index, index) {
          %0 = arith.addi %a, %b : index
          scf.yield %b, %0 : index, index
        }""",
    "swapped": """%result, %other = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c2, %b = %c3) -> (index, index) {
          scf.yield %b, %a : index, index
        }""",
    "halvings": """%rest, %result = scf.while (%x = %n, %count = %c0) : (index, index) -> (index, index) {
          %more = arith.cmpi sgt, %x, %c1 : index
          scf.condition(%more) %x, %count : index, index
        } do {
        ^bb0(%y: index, %done: index):
          %0 = arith.divsi %y, %c2 : index
          %1 = arith.addi %done, %c1 : index
          scf.yield %0, %1 : index, index
        }""",
    "cases": """%result = scf.index_switch %n -> index
        case 1 { scf.yield %c8 : index }
        case 10 { scf.yield %c3 : index }
        default { scf.yield %c2 : index }""",
    "jumps": """cf.br ^test(%c0, %c0 : index, index)
        ^test(%i: index, %result: index):
          %more = arith.cmpi slt, %i, %n : index
          cf.cond_br %more, ^body, ^done
        ^body:
          %sum = arith.addi %result, %i : index
          %after = arith.addi %i, %c1 : index
          cf.br ^test(%after, %sum : index, index)
        ^done:""",
}
TILE = "!pto.tile_buf<vec, 1x8xf32>"
CHOICES = f"""
%one = arith.constant 1.0 : f32
%two = arith.constant 2.0 : f32
%first = pto.alloc_tile : {TILE}
%second = pto.alloc_tile : {TILE}
pto.texpands ins(%one : f32) outs(%first : {TILE})
pto.texpands ins(%two : f32) outs(%second : {TILE})
%view = pto.make_tensor_view %out, shape = [%c2, %c8], strides = [%c8, %c1] : !pto.tensor_view<?x?xf32>
%top = pto.partition_view %view, offsets = [%c0, %c0], sizes = [%c1, %c8] : !pto.tensor_view<?x?xf32>
%bottom = pto.partition_view %view, offsets = [%c1, %c0], sizes = [%c1, %c8] : !pto.tensor_view<?x?xf32>
%odd = arith.cmpi ne, %n, %c0 : index
%tile = scf.if %odd -> {TILE} {{ scf.yield %second : {TILE} }} else {{ scf.yield %first : {TILE} }}
%row = arith.select %odd, %bottom, %top : !pto.partition_tensor_view<1x8xf32>
pto.tstore ins(%tile : {TILE}) outs(%row : !pto.partition_tensor_view<1x8xf32>)"""
MODULE = "".join(
    function(START + body + STORE, "%out: !pto.ptr<i64>, %n: index", name) for name, body in SCALAR_KERNELS.items()
)


@pytest.mark.parametrize(
    ("name", "results"),
    [
        ("fibonacci", [0, 1, 55]),
        ("swapped", [2, 3, 2]),
        ("halvings", [0, 0, 3]),
        ("cases", [2, 8, 3]),
        ("jumps", [0, 0, 45]),
    ],
)
def test_values_are_carried_through_control_flow(name, results):
    kernel, out = loaded(MODULE, name), np.zeros(1, np.int64)
    for n, expected in zip([0, 1, 10], results, strict=True):
        kernel.launch(out, n)
        assert out[0] == expected


def test_a_branch_may_choose_a_tile_or_a_view():
    kernel = loaded(function(START + CHOICES, "%out: !pto.ptr<f32>, %n: index"), insert_sync=True)
    for n, expected in (0, [1, 0]), (1, [0, 2]):
        out = np.zeros((2, 8), np.float32)
        kernel.launch(out, n)
        assert out.tolist() == [[value] * 8 for value in expected]


def test_a_value_must_dominate_its_use():
    body = """cf.cond_br %flag, ^left, ^join
        ^left:
          %result = arith.addi %n, %n : index
          cf.br ^join
        ^join:"""
    assert "not defined on every path" in refusal(
        function(START + body + STORE, "%out: !pto.ptr<i64>, %n: index, %flag: i1")
    )


def test_a_callee_is_written_before_its_caller():
    cpp = compiled(function("call @later() : () -> ()") + "func.func private @later() { return }").cpp
    assert cpp.index("static AICORE void later()") < cpp.index("void k()")
