"""Exported projects, built for the emulator. They share a folder, so that the emulator is built once."""

import runpy
import shutil
import subprocess

import numpy as np
import pytest
from support.snippets import EXAMPLES

import ptogen
from ptogen.cli.main import main

GRAPH = """
func.func @layer(%x: tensor<?x32xf16>, %w: tensor<32x32xf16>) -> tensor<?x32xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %mix = arith.constant dense<"0xWEIGHTS"> : tensor<32x32xf32>
  %rows = tensor.dim %x, %c0 : tensor<?x32xf16>
  %empty = tensor.empty(%rows) : tensor<?x32xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x32xf32>) -> tensor<?x32xf32>
  %h = linalg.matmul ins(%x, %w : tensor<?x32xf16>, tensor<32x32xf16>)
    outs(%zeros : tensor<?x32xf32>) -> tensor<?x32xf32>
  %s = linalg.softmax dimension(1) ins(%h : tensor<?x32xf32>) outs(%empty : tensor<?x32xf32>) -> tensor<?x32xf32>
  %y = linalg.matmul ins(%s, %mix : tensor<?x32xf32>, tensor<32x32xf32>)
    outs(%zeros : tensor<?x32xf32>) -> tensor<?x32xf32>
  return %y : tensor<?x32xf32>
}
"""
MIX = np.linspace(-1, 1, 1024, dtype=np.float32).reshape(32, 32)
HAND_WRITTEN = """#include <pto/pto-inst.hpp>
#include "deep/step.h"
template <typename T>
MARK AICORE void fill(__gm__ T* out, half start, int32_t n) {
    for (int i = 0; i < n; ++i) out[i] = float(start) + i * STEP * SCALE;
}
#ifdef LAUNCHER
void launch(float* out, half start, int32_t n, void* stream) { fill<float><<<1, nullptr, stream>>>(out, start, n); }
#endif
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not shutil.which("cmake"):
        pytest.skip("cmake is not installed")
    return tmp_path_factory.mktemp("exported") / "a project"


def outcome(project):
    build = project / "build"
    for command in ["-S", project, "-B", build, "-DPTOGEN_EMULATE=ON"], ["--build", build]:
        done = subprocess.run(["cmake", *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    return subprocess.run(["ctest", "--no-tests=error", "-V"], cwd=build, capture_output=True, text=True)


def test_a_mixed_kernel_passes_until_it_is_edited(project):
    words = ["export", str(EXAMPLES / "matmul_relu.pto"), "--enable-insert-sync", "--out-dir", str(project)]
    assert main(words) == 0
    assert "out: 0 of 4096 wrong" in outcome(project).stdout
    kernels = project / "kernels" / "kernels.cpp"
    written = kernels.read_text()
    for old, new, message in ("TRELU(", "TABS(", "out["), ("TSYNC(", "(void)(", "race"):
        kernels.write_text(written.replace(old, new))
        done = outcome(project)
        assert done.returncode and message in done.stdout
    assert main(words) == 2 and kernels.read_text() != written, "an edited file is kept"
    kernels.write_text(written)


def test_a_graph_follows_its_launch_list_at_any_size(project, tmp_path):
    (tmp_path / "layer.mlir").write_text(GRAPH.replace("WEIGHTS", MIX.tobytes().hex()))
    assert main(["export", str(tmp_path / "layer.mlir"), "--out-dir", str(project)]) == 0
    assert outcome(project).returncode == 0
    torch = pytest.importorskip("torch")
    layer = runpy.run_path(project / "binding.py")["load"]()
    x, w, y = torch.randn(75, 32).half(), torch.randn(32, 32).half(), torch.zeros(75, 32)
    layer(x, w, y)
    torch.testing.assert_close(y, (x.float() @ w.float()).softmax(1) @ torch.from_numpy(MIX), atol=1e-4, rtol=1e-4)
    with pytest.raises(ValueError, match="do not fit"):
        layer(x, w, y[:70])
    with pytest.raises(ValueError, match="must not overlap"):
        layer(y.view(-1).view(torch.float16)[32 : 76 * 32].view(75, 32), w, y)


@pytest.mark.parametrize(
    ("name", "defines"),
    [
        ("fill<float>", {"MARK": ""}),
        ("fill<float>", {"MARK": "__global__"}),
        ("launch", {"MARK": "__global__", "LAUNCHER": 1}),
    ],
)
def test_hand_written_cpp_takes_its_headers_along(project, tmp_path, name, defines):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "step.h").write_text("#define STEP 2\n")
    (tmp_path / "k.cpp").write_text(HAND_WRITTEN)
    out, stream = np.zeros(9, np.float32), [None] * (name == "launch")
    kernel = ptogen.load(tmp_path / "k.cpp", kernel=name, defines=defines | {"SCALE": 3})
    ptogen.export(kernel, out, 1.5, 9, *stream, out_dir=project)
    shutil.rmtree(tmp_path / "deep")
    assert np.array_equal(np.fromfile(project / "data" / "out.out.bin", np.float32), 1.5 + 6 * np.arange(9))
    assert outcome(project).returncode == 0


def test_a_kernel_with_findings_is_not_exported(tmp_path):
    assert main(["export", str(EXAMPLES / "softmax.pto"), "--out-dir", str(tmp_path / "out")]) == 3
    assert not (tmp_path / "out").exists()
