"""`ptogen opt`, and what the verifier says of block IR."""

import random

import pytest
from support import block_kernels as kernels
from support.block_programs import after_passes

from ptogen.cli.main import main
from ptogen.cli.opt import run_on_text
from ptogen.common.diagnostics import CompileError, Source
from ptogen.ir.printer import print_ir
from ptogen.options import Options

GRAPH = """func.func @scaled(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x2xf32>, tensor<2x2xf32>) outs(%x : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}"""
KERNEL = """block.kernel @k(%x: !pto.ptr<f32>, %n: i32) {{
  %zero = block.constant 0.0 : f32
  %row = block.load %x[0; 8 by 1], %zero : tensor<8xf32>
  {}
  block.yield
}}"""


def test_whatever_is_printed_reads_back_to_itself(tmp_path, capsys):
    (tmp_path / "graph.mlir").write_text(GRAPH)
    assert main(["compile", str(tmp_path / "graph.mlir"), "--print-after", "all", "-o", str(tmp_path / "k.cpp")]) == 0
    printed = capsys.readouterr().err
    once = run_on_text(Source("all.mlir", printed), [], Options())
    assert once.count("// -----") == printed.count("// -----") > 30
    assert run_on_text(Source("all.mlir", once), [], Options()) == once


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%y = block.negf %nowhere : f32", "%nowhere is not defined"),
        ("%y = block.negf %row : tensor<4xf32>", r"has \(tensor<4xf32>\) where \(tensor<8xf32>\) is expected"),
        ("%y = block.addi %row, %row : tensor<8xf32>", "does not apply to f32"),
        ("%y = block.slice %row {axis = 1, start = 0, step = 1} : tensor<8xf32>", "there is no axis 1"),
        ("%y = block.slice %row {axis = 0} : tensor<8xf32>", "needs the attribute"),
        ("block.store %x[0; 4 by 1], %row", "cannot broadcast"),
        ("block.if %n then { } else { }", "the condition of a branch"),
        ('block.send %row {number = 0, route = "to_cube"}', "nothing receives"),
        ("%y = arith.addi %n, %n : i32", "cannot stand here"),
    ],
)
def test_a_fault_is_refused_at_its_line(line, message):
    with pytest.raises(CompileError, match=rf"k.mlir:6:\d+: error: .*{message}"):
        run_on_text(Source("k.mlir", "\n// -----\n" + KERNEL.format(line)), [], Options())


def test_damaged_text_is_refused_or_read():
    words, chance = print_ir(after_passes(kernels.attention_like(), "share")).split(" "), random.Random(0)
    refused = 0
    for _ in range(150):
        damaged = list(words)
        damaged[chance.randrange(len(words))] = chance.choice(["", *words])
        try:
            run_on_text(Source("k.mlir", " ".join(damaged)), [], Options())
        except CompileError:
            refused += 1
    assert refused > 50


def test_a_pass_of_the_other_level_is_refused(tmp_path, capsys):
    (tmp_path / "k.mlir").write_text(KERNEL.format(""))
    assert main(["opt", str(tmp_path / "k.mlir"), "-p", "insert-sync"]) == 2
    assert "block IR has no pass 'insert-sync'" in capsys.readouterr().err
