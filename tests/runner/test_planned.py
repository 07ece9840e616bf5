import numpy as np
import pytest

import ptogen
from ptogen import ArgumentError

SUM = """func.func @total(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %sum = linalg.add ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %sum : tensor<?x?xf32>
}
"""
MARK = """tt.func public @mark(%out: !tt.ptr<i32>, %width: i32) {
  %c16 = arith.constant 16 : i32
  %x = tt.get_program_id x : i32
  %y = tt.get_program_id y : i32
  %row = arith.muli %y, %width : i32
  %cell = arith.addi %row, %x : i32
  %start = arith.muli %cell, %c16 : i32
  %lanes = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32>
  %first = tt.addptr %out, %start : !tt.ptr<i32>, i32
  %firsts = tt.splat %first : !tt.ptr<i32> -> tensor<16x!tt.ptr<i32>>
  %places = tt.addptr %firsts, %lanes : tensor<16x!tt.ptr<i32>>, tensor<16xi32>
  %marks = tt.splat %x : i32 -> tensor<16xi32>
  tt.store %places, %marks : tensor<16x!tt.ptr<i32>>
  tt.return
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planned")
    (folder / "total.mlir").write_text(SUM)
    (folder / "mark.ttir").write_text(MARK)
    return folder


@pytest.fixture(scope="module")
def total(folder):
    return ptogen.load(folder / "total.mlir", kernel="total")


@pytest.mark.parametrize("shape", [(3, 5), (70, 300), (0, 4)])
def test_one_build_serves_every_shape(total, shape):
    a, b, out = np.random.default_rng(0).random((3, *shape), np.float32)
    total.launch(a, b, out)
    assert np.array_equal(out, a + b)


@pytest.mark.parametrize(
    ("shapes", "blocks", "complaint"),
    [
        ([(3, 5), (3, 5), (3, 6)], None, r"must have shape \(3, 5\), not \(3, 6\)"),
        ([(3, 5), (4, 5), (3, 5)], None, "total"),
        ([(15,), (3, 5), (3, 5)], None, "needs 2 axes"),
        ([(3, 5)] * 3, 4, "chooses its own block counts"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(total, shapes, blocks, complaint):
    with pytest.raises(ArgumentError, match=complaint):
        total.launch(*(np.zeros(shape, np.float32) for shape in shapes), blocks=blocks)


def test_a_wrong_name_is_refused(folder):
    with pytest.raises(ArgumentError, match="no function `tot`"):
        ptogen.load(folder / "total.mlir", kernel="tot")


def test_generated_inputs_have_the_plans_shapes(total):
    a, b, out = arguments = list(ptogen.generate_inputs(total).arguments().values())
    total.launch(*arguments)
    assert a.ndim == 2 and a.size and np.array_equal(out, a + b)


def test_a_grid_has_axes_and_findings_name_the_callers_array(folder):
    mark, out = ptogen.load(folder / "mark.ttir"), np.full((2, 3, 16), -1, np.int32)
    mark.launch(out, 3, blocks=(3, 2))
    assert out[:, :, 0].tolist() == [[0, 1, 2], [0, 1, 2]]
    (finding,) = mark.check(out, 3, blocks=(3, 3)).findings
    assert (finding.kind, finding.lines, finding.parties[0].facts["array"]) == ("out-of-bounds", [13], "out")


def test_a_triton_function_is_compiled_for_its_arguments():
    triton = pytest.importorskip("triton")
    tl = triton.language

    @triton.jit
    def fill(out, value, BLOCK: tl.constexpr):
        tl.store(out + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), value)

    out = np.zeros(128, np.float32)
    assert ptogen.load(fill)[lambda named: (128 // named["BLOCK"],)](out, 2.5, BLOCK=32, trace=True).trace
    assert (out == 2.5).all()


def test_a_torch_module_takes_its_inputs_and_then_its_results():
    torch = pytest.importorskip("torch")
    pytest.importorskip("torch_mlir")
    x, out = torch.linspace(-1, 1, 64), torch.ones(64)
    ptogen.load(torch.nn.ReLU()).launch(x, out)
    assert torch.equal(out, x.clamp(min=0))


def test_other_objects_are_refused():
    with pytest.raises(ArgumentError, match="not a value of type dict"):
        ptogen.load({})
