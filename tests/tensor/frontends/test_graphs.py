import numpy as np
import pytest
from support.importing import imported, interpreted
from support.random_graphs import RandomGraph

import ptogen
from ptogen.tensor.block.interpreter import InterpreterError
from ptogen.tensor.block.kernel import kernels_of, plan_of
from ptogen.tensor.frontends.syntax.affine import affine_map

RANDOM = np.random.default_rng(3)


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


@pytest.mark.parametrize("seed", range(80))
def test_random_graph_matches_numpy(seed):
    graph = RandomGraph(seed)
    graph.check(lambda *arrays: interpreted(graph.text, *arrays))


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=pytest.mark.slow if seed > 3 else []) for seed in range(40)])
def test_random_graph_matches_numpy_on_the_emulator(seed, tmp_path):
    graph, path = RandomGraph(seed), tmp_path / "graph.mlir"
    path.write_text(graph.text)
    graph.check(ptogen.load(path, arch=("a3", "a5")[seed % 2]).launch)


def softmax(shape, axis):
    type_ = f"tensor<{shape}xf32>"
    return f"""func.func @f(%x: {type_}) -> {type_} {{
      %y = linalg.softmax dimension({axis}) ins(%x : {type_}) outs(%x : {type_}) -> {type_}
      return %y : {type_}
    }}"""


@pytest.mark.parametrize(
    ("declared", "shape", "axis"),
    [("3x70001", (3, 70001), 1), ("?x?", (5, 9001), 1), ("301x45", (301, 45), 0), ("2x?x19", (2, 33, 19), 1)],
)
def test_softmax_is_one_kernel_on_any_axis_and_length(declared, shape, axis):
    x, y = normal(*shape), np.zeros(shape, np.float32)
    program = interpreted(softmax(declared, axis), x, y)
    assert (len(kernels_of(program)), plan_of(program).scratch_bytes) == (1, [])
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x.astype(np.float64)).sum(axis, keepdims=True), rtol=1e-4)


LINEAR = """func.func @layer(%x: tensor<3x?x50xf16>, %w: tensor<45x50xf16>, %bias: tensor<45xf32>) -> tensor<?x45xf32> {
  %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<3x?x50xf16> into tensor<?x50xf16>
  %c0 = arith.constant 0 : index
  %n = tensor.dim %rows, %c0 : tensor<?x50xf16>
  %empty = tensor.empty(%n) : tensor<?x45xf32>
  %start = linalg.broadcast ins(%bias : tensor<45xf32>) outs(%empty : tensor<?x45xf32>) dimensions = [0]
  %sum = linalg.matmul_transpose_b ins(%rows, %w : tensor<?x50xf16>, tensor<45x50xf16>)
      outs(%start : tensor<?x45xf32>) -> tensor<?x45xf32>
  %y = hfusion.elemwise_unary {fun = #hfusion.unary_fn<relu>} ins(%sum : tensor<?x45xf32>)
      outs(%empty : tensor<?x45xf32>) -> tensor<?x45xf32>
  return %y : tensor<?x45xf32>
}"""


def test_a_linear_layer_with_its_activation_is_one_kernel():
    x, w, bias = normal(3, 7, 50, dtype=np.float16), normal(45, 50, dtype=np.float16), normal(45)
    y = np.zeros((21, 45), np.float32)
    assert len(kernels_of(interpreted(LINEAR, x, w, bias, y))) == 1
    np.testing.assert_allclose(y, np.maximum(x.reshape(21, 50).astype(float) @ w.T + bias, 0), atol=1e-4)


def test_the_report_names_fused_lines_tile_and_workspace(capsys):
    imported(LINEAR, report_fusion=True)
    head, fused, holds, *_, workspace = capsys.readouterr().err.splitlines()
    assert head.startswith("kernel layer: 3*x.shape[1] x 45 elements, tile ")
    assert (fused.strip(), workspace) == ("fuses lines 7, 9", "workspace: none")
    assert "1 matrix product " in holds


def test_sizes_that_must_agree_are_checked_at_launch():
    text = """func.func @f(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
      %c = arith.addf %a, %b : tensor<?xf32>
      return %c : tensor<?xf32>
    }"""
    with pytest.raises(InterpreterError, match=r"input.mlir:2:.*differ in size"):
        interpreted(text, normal(4), normal(5), normal(4))


def row_generic(outputs, body, first):
    """Folds each row of a 5x40 %x, starting from the numbers `first`."""
    types = [f"tensor<5x{each}>" for each in outputs]
    starts = "\n".join(f"%s{i} = arith.constant dense<{first[i]}> : {type_}" for i, type_ in enumerate(types))
    numbered = range(len(types))
    return f"""func.func @f(%x: tensor<5x40xf32>) -> ({", ".join(types)}) {{
      {starts}
      %r:{len(types)} = linalg.generic {{iterator_types = ["parallel", "reduction"],
          indexing_maps = [affine_map<(i, j) -> (i, j)>{", affine_map<(i, j) -> (i)>" * len(types)}]}}
          ins(%x : tensor<5x40xf32>) outs({", ".join(f"%s{i}" for i in numbered)} : {", ".join(types)}) {{
      ^bb0(%in: f32, {", ".join(f"%o{i}: {outputs[i]}" for i in numbered)}):
        {body}
      }} -> ({", ".join(types)})
      return {", ".join(f"%r#{i}" for i in numbered)} : {", ".join(types)}
    }}"""


def test_argmax_takes_the_first_of_equal_elements():
    body = """%j = linalg.index 1 : index
      %here = arith.index_cast %j : index to i64
      %best = arith.maximumf %in, %o0 : f32
      %better = arith.cmpf ogt, %in, %o0 : f32
      %at = arith.select %better, %here, %o1 : i64
      linalg.yield %best, %at : f32, i64"""
    x, best, at = normal(5, 40).round(), normal(5), np.zeros(5, np.int64)
    interpreted(row_generic(["f32", "i64"], body, ["0xFF800000", "0"]), x, best, at)
    np.testing.assert_array_equal([best, at], [x.max(1), x.argmax(1)])


def test_a_recurrence_that_is_no_reduction_is_taken_in_order():
    body = """%half = arith.constant 0.5 : f32
      %faded = arith.mulf %o0, %half : f32
      %next = arith.addf %faded, %in : f32
      linalg.yield %next : f32"""
    x, y = normal(5, 40), normal(5)
    interpreted(row_generic(["f32"], body, ["0.0"]), x, y)
    np.testing.assert_allclose(y, x @ 0.5 ** np.arange(39, -1, -1), atol=1e-5)


def test_a_strided_convolution_with_constant_weights():
    text = """func.func @f(%x: tensor<1x2x11xf32>) -> tensor<1x1x5xf32> {
      %w = arith.constant dense<[[[1.0, 2.0, 3.0], [-1.0, 0.0, 0.5]]]> : tensor<1x2x3xf32>
      %zeros = arith.constant dense<0.0> : tensor<1x1x5xf32>
      %y = linalg.conv_1d_ncw_fcw {strides = dense<2> : vector<1xi64>} ins(%x, %w : tensor<1x2x11xf32>,
          tensor<1x2x3xf32>) outs(%zeros : tensor<1x1x5xf32>) -> tensor<1x1x5xf32>
      return %y : tensor<1x1x5xf32>
    }"""
    x, y = normal(1, 2, 11), normal(1, 1, 5)
    interpreted(text, x, y)
    want = np.correlate(x[0, 0], [1, 2, 3]) + np.correlate(x[0, 1], [-1, 0, 0.5])
    np.testing.assert_allclose(y[0, 0], want[::2], atol=1e-5)


def test_an_assertion_on_data_stops_the_kernel():
    text = """func.func @f(%x: tensor<5xi32>) -> tensor<5xi32> {
      %y = linalg.map ins(%x : tensor<5xi32>) outs(%x : tensor<5xi32>) (%in: i32) {
        %c0 = arith.constant 0 : i32
        %ok = arith.cmpi sgt, %in, %c0 : i32
        cf.assert %ok, "must be positive"
        linalg.yield %in : i32
      }
      return %y : tensor<5xi32>
    }"""
    interpreted(text, np.arange(1, 6, dtype=np.int32), np.zeros(5, np.int32))
    with pytest.raises(InterpreterError, match="must be positive"):
        interpreted(text, np.arange(5, dtype=np.int32), np.zeros(5, np.int32))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("hfusion.sort %x : tensor<8xf32> descending = false sort_axis = 0 -> tensor<8xf32>", "not supported"),
        ("tensor.extract_slice %x[1] [8] [1] : tensor<8xf32> to tensor<8xf32>", "leaves its tensor"),
        ("tensor.concat dim(0) %x, %x : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>", "16 against 8"),
        ("arith.constant dense_resource<__elided__> : tensor<8xf32>", "does not hold the resource"),
        (
            "linalg.transpose ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) permutation = [3]",
            "does not fit an operand of rank 1",
        ),
    ],
)
def test_refusals_name_the_op_and_line(line, message):
    text = f"func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {{\n%y = {line}\nreturn %y : tensor<8xf32>\n}}"
    with pytest.raises(ptogen.CompileError, match=f"input.mlir:2:1: error: {line.split()[0]}: .*{message}"):
        imported(text)


def test_a_large_sum_to_one_number_is_spread_over_the_cores():
    text = """func.func @f(%x: tensor<600x500xf32>) -> tensor<f32> {
      %first = arith.constant dense<3.0> : tensor<f32>
      %y = linalg.reduce {arith.addf} ins(%x : tensor<600x500xf32>) outs(%first : tensor<f32>) dimensions = [0, 1]
      return %y : tensor<f32>
    }"""
    x, y = abs(normal(600, 500)), normal()
    first, last = plan_of(interpreted(text, x, y)).launches
    assert first.grid[0] > 10 and last.grid[0] == 1
    np.testing.assert_allclose(y, x.sum(dtype=float) + 3, rtol=1e-5)


def test_an_unsigned_type_is_cast_as_unsigned():
    text = """func.func @f(%x: tensor<2xui8>, %like: tensor<2xf32>) -> tensor<2xf32> {
      %y = hfusion.cast ins(%x : tensor<2xui8>) outs(%like : tensor<2xf32>) -> tensor<2xf32>
      return %y : tensor<2xf32>
    }"""
    y = normal(2)
    interpreted(text, np.array([5, 200], np.uint8), y, y)
    assert list(y) == [5, 200]


def test_a_long_chain_of_shuffles_is_cut_into_kernels():
    wide, tall, flat = "tensor<6x35xf32>", "tensor<35x6xf32>", "tensor<210xf32>"
    step = f"""%t{{0}} = linalg.transpose ins(%v{{0}} : {wide}) outs(%e : {tall}) permutation = [1, 0]
      %f{{0}} = tensor.collapse_shape %t{{0}} [[0, 1]] : {tall} into {flat}
      %v{{1}} = tensor.expand_shape %f{{0}} [[0, 1]] output_shape [6, 35] : {flat} into {wide}"""
    body = "\n".join(step.format(number, number + 1) for number in range(40))
    text = f"func.func @f(%v0: {wide}) -> {wide} {{ %e = tensor.empty() : {tall}\n{body}\nreturn %v40 : {wide} }}"
    want, y = normal(6, 35), normal(6, 35)
    interpreted(text, want, y)
    for _ in range(40):
        want = want.T.reshape(6, 35)
    np.testing.assert_array_equal(y, want)


@pytest.mark.parametrize("adds", [False, True])
def test_a_scatter_of_rows(adds):
    body = "%sum = arith.addf %old, %new : f32 tm_tensor.yield %sum" if adds else "tm_tensor.yield %new"
    text = f"""func.func @f(%x: tensor<9x20xf32>, %at: tensor<3x1xi32>, %rows: tensor<3x1x20xf32>)
        -> tensor<9x20xf32> {{
      %next = arith.addi %at, %at : tensor<3x1xi32>
      %y = tm_tensor.scatter {{dimension_map = array<i64: 0>}} unique_indices(false)
          ins(%rows, %next : tensor<3x1x20xf32>, tensor<3x1xi32>) outs(%x : tensor<9x20xf32>) {{
      ^bb0(%new: f32, %old: f32):
        {body} : f32
      }} -> tensor<9x20xf32>
      return %y : tensor<9x20xf32>
    }}"""
    x, at, rows, y = normal(9, 20), np.array([4, 1, 4 * adds], np.int32), normal(3, 1, 20), normal(9, 20)
    interpreted(text, x, at.reshape(3, 1), rows, y)
    x[2 * at] *= adds
    np.add.at(x, 2 * at, rows[:, 0])
    np.testing.assert_allclose(y, x, atol=1e-6)


@pytest.mark.parametrize(("length", "quotient"), [(9, 2), (2, -6), (5, 12)])
def test_a_size_may_be_divided_by_one_of_unknown_sign(length, quotient):
    text = """func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      %c12 = arith.constant 12 : index
      %one = arith.constant 1.0 : f32
      %length = tensor.dim %x, %c0 : tensor<?xf32>
      %shorter = arith.subi %length, %c4 : index
      %quotient = arith.divsi %c12, %shorter : index
      %size = arith.addi %quotient, %c12 : index
      %y = tensor.splat %one[%size] : tensor<?xf32>
      return %y : tensor<?xf32>
    }"""
    y = np.zeros(quotient + 12, np.float32)
    interpreted(text, normal(length), y)
    assert (y == 1).all()


def test_the_unused_seed_of_older_torch_mlir_is_passed_over():
    seed = "ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>"
    y = np.zeros(4, np.float32)
    interpreted(f"module {{\n{seed}\n{softmax('4', 0)}\n}}", np.ones(4, np.float32), y)
    assert (y == 0.25).all()


def test_an_index_times_a_large_number_keeps_all_its_bits():
    text = """func.func @f() -> tensor<5000xi64> {
      %scale = arith.constant 1000000 : index
      %y = tensor.generate { ^bb0(%at: index):
        %product = arith.muli %at, %scale : index
        %element = arith.index_cast %product : index to i64
        tensor.yield %element : i64 } : tensor<5000xi64>
      return %y : tensor<5000xi64>
    }"""
    y = np.zeros(5000, np.int64)
    interpreted(text, y)
    assert (y == np.arange(5000) * 1000000).all()


def test_a_running_maximum_that_is_nan_is_never_beaten():
    text = """func.func @f(%x: tensor<2x5xf32>) -> tensor<2xi64> {
      %low = arith.constant dense<0xFF800000> : tensor<2xf32>
      %zero = arith.constant dense<0> : tensor<2xi64>
      %best, %place = linalg.generic {iterator_types = ["parallel", "reduction"],
          indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>]}
          ins(%x : tensor<2x5xf32>) outs(%low, %zero : tensor<2xf32>, tensor<2xi64>) {
      ^bb0(%new: f32, %old: f32, %at: i64):
        %j = linalg.index 1 : index
        %here = arith.index_cast %j : index to i64
        %top = arith.maximumf %new, %old : f32
        %wins = arith.cmpf ogt, %new, %old : f32
        %next = arith.select %wins, %here, %at : i64
        linalg.yield %top, %next : f32, i64
      } -> (tensor<2xf32>, tensor<2xi64>)
      return %place : tensor<2xi64>
    }"""
    y = np.zeros(2, np.int64)
    interpreted(text, np.array([[1, 2, np.nan, 9, 0], [1, 2, 3, 9, 0]], np.float32), y)
    assert y.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("text", "value"), [("-i + 2 * (j - 1)", 1), ("(i + j) floordiv 4 - j mod 2", 2), ("i ceildiv 2", 4)]
)
def test_affine_expressions(text, value):
    assert affine_map(f"(i)[j] -> ({text}, j)")([7, 5]) == [value, 5]


def test_a_result_may_be_an_input_but_not_overlap_one(tmp_path):
    (tmp_path / "twice.mlir").write_text("""func.func @twice(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
      %y = arith.addf %x, %x : tensor<?x8xf32>
      return %y : tensor<?x8xf32>
    }""")
    kernel, rows = ptogen.load(tmp_path / "twice.mlir"), np.ones((4, 8), np.float32)
    kernel.launch(rows, rows)
    assert (rows == 2).all()
    with pytest.raises(ptogen.ArgumentError, match="`result0` and `x` of twice overlap"):
        kernel.launch(rows[:3], rows[1:])


def test_a_long_chain_of_scalars_does_not_recurse():
    steps = "".join(f"%v{step + 1} = arith.addf %v{step}, %v0 : f32\n" for step in range(1500))
    text = f"""func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {{
      %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%v0: f32) {{
        {steps} linalg.yield %v1500 : f32 }}
      return %y : tensor<4xf32>
    }}"""
    y = np.zeros(4, np.float32)
    interpreted(text, np.ones(4, np.float32), y)
    assert (y == 1501).all()


def gather(axis, index_type):
    picks = f"tensor<4x64x{index_type}>"
    return f"""func.func @f(%x: tensor<64x64xf32>, %at: {picks}) -> tensor<4x64xf32> {{
      %y = tensor.generate {{ ^bb0(%i: index, %j: index):
        %pick = tensor.extract %at[%i, %j] : {picks}
        %k = arith.index_cast %pick : {index_type} to index
        %element = tensor.extract %x[{"%i, %k" if axis else "%k, %j"}] : tensor<64x64xf32>
        tensor.yield %element : f32 }} : tensor<4x64xf32>
      return %y : tensor<4x64xf32>
    }}"""


@pytest.mark.parametrize(("axis", "bits", "stray"), [(1, 64, 2**32 + 1), (0, 64, -(2**26))])
def test_a_stray_index_is_not_cut_to_a_sound_one(axis, bits, stray, tmp_path):
    (tmp_path / "gather.mlir").write_text(gather(axis, f"i{bits}"))
    kernel, x, y = ptogen.load(tmp_path / "gather.mlir"), normal(64, 64), normal(4, 64)
    at = RANDOM.integers(0, 64, (4, 64)).astype(f"int{bits}")
    kernel.launch(x, at, y)
    np.testing.assert_array_equal(y, np.take_along_axis(x[:4] if axis else x, at, axis))
    at[2, 5] = stray
    with pytest.raises(ptogen.KernelError, match="reaches past"):
        kernel.launch(x, at, y)
