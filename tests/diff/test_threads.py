"""A thread function is compared by what it does."""

import pytest

import ptogen
from ptogen.cli.main import main

KERNEL = """block.kernel @k(%keys: !pto.ptr<i32>, %counts: !pto.ptr<i32>, %size: i32) {
  %zero = block.constant 0 : i32
  %key = block.load %keys[0; 2000 by 1], %zero : tensor<2000xi32>
  %place = block.remsi %key, %size : tensor<2000xi32>
  %old = block.atomic %counts[0; 2000 by 0; plus %place], %key {function = "maxsi"} : tensor<2000xi32>
  block.yield
}"""


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("place", "bucket", ""),
        ("threadIdx.y * 32 + threadIdx.x", "threadIdx.x + 32 * threadIdx.y", ""),
        ("atomicMax", "atomicMin", "instruction: atomicMax became atomicMin"),
        ("threadIdx.y * 32 + threadIdx.x", "threadIdx.x * 32 + threadIdx.y", "loop bound:"),
        ("dim3{32, 32}", "dim3{32, 16}", "threads:"),
    ],
)
def test_a_change_inside_is_seen_and_a_new_spelling_is_not(old, new, report, tmp_path, capsys):
    (tmp_path / "k.mlir").write_text(KERNEL)
    cpp = ptogen.compile(tmp_path / "k.mlir", arch="a5")
    assert old in cpp
    (tmp_path / "a.cpp").write_text(cpp)
    (tmp_path / "b.cpp").write_text(cpp.replace(old, new))
    assert main(["diff", str(tmp_path / "a.cpp"), str(tmp_path / "b.cpp")]) == bool(report)
    assert capsys.readouterr().out.startswith(report)
