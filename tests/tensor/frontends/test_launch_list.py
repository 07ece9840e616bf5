import base64
import json

import numpy as np

from ptogen.cli.main import main
from ptogen.compiler import compile_text
from ptogen.emitter.launch_list import launch_list
from ptogen.options import Options

GRAPH = """func.func @main(%x: tensor<?x2xf32>) -> tensor<?x4xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x2xf32>, tensor<2x2xf32>) outs(%x : tensor<?x2xf32>) -> tensor<?x2xf32>
  %both = tensor.concat dim(1) %y, %x : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x4xf32>
  %z = math.exp %both : tensor<?x4xf32>
  return %z : tensor<?x4xf32>
}"""


def test_the_list_gives_a_host_all_that_it_needs():
    program = compile_text(GRAPH, "graph.mlir", Options())
    listed = json.loads(launch_list(program))
    rows = {"argument": "x", "axis": 0}
    assert listed["parameters"][1] == {
        "name": "result0",
        "dtype": "f32",
        "array": True,
        "result": True,
        "shape": [rows, 4],
    }
    assert listed["scratch_bytes"][0] == ["*", 16, rows]
    assert np.frombuffer(base64.b64decode(listed["constants"][0]), np.float32).tolist() == [1, 2, 3, 4]
    assert listed["disjoint"] == [["result0", "x"]]
    first, *_, last = listed["launches"]
    assert {"constant": 0} in first["arguments"] and first["cores"] == ["cube", "vector"]
    assert last["arguments"][:2] == [{"scratch": 0}, {"argument": "result0"}]
    for launch, kernel in zip(listed["launches"], program.kernels, strict=True):
        assert f"void {launch['kernel']}(" in program.cpp
        assert len(launch["arguments"]) == len(kernel.parameters)


def test_the_command_writes_it_beside_other_outputs(tmp_path):
    (tmp_path / "graph.mlir").write_text(GRAPH)
    assert main(["compile", str(tmp_path / "graph.mlir"), "--emit-launch-list", "--out-dir", str(tmp_path)]) == 0
    assert json.loads((tmp_path / "graph.json").read_text())["parameters"][0]["name"] == "x"
