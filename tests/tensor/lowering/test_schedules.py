"""Lowering as a function of a kernel and a schedule."""

import pytest
from support import block_kernels as kernels
from support.block_programs import program_of

from ptogen.common.diagnostics import CompileError, Source
from ptogen.compiler import compile_text, lookup_tensor_op
from ptogen.dialects import parse
from ptogen.ir.printer import print_ir
from ptogen.options import Options
from ptogen.tensor.block.kernel import kernels_of
from ptogen.tensor.pipeline import lower, lower_with
from ptogen.tensor.schedule import Schedule, Tiling

T = "tensor<256x256xf32>"
SQUARED = f"func.func @squared(%x: {T}) -> {T} {{\n%y = arith.mulf %x, %x : {T}\nreturn %y : {T} }}"


def test_the_same_schedule_gives_the_same_function_and_leaves_the_kernel():
    [kernel] = kernels_of(program_of([kernels.centred(shape=(2**16,))]))
    before = print_ir(kernel)
    large, small, again = (lower_with(kernel, Schedule(limit), Options()) for limit in (2**16, 1024, 1024))
    assert large.shortage and not small.shortage
    assert print_ir(small.function) == print_ir(again.function) != print_ir(large.function)
    assert print_ir(kernel) == before


def test_a_graph_takes_the_tiling_that_it_is_given():
    def lowered(shape):
        module = parse(Source("squared.mlir", SQUARED), lookup_tensor_op)
        return lower(module, Options(), {"squared": Schedule(2**16, tiling=Tiling(shape))})

    module, plan = lowered((1, 4096))
    assert plan.launches[0].grid == (16,) and "1x4096xf32" in print_ir(module)
    with pytest.raises(CompileError, match="do not fit"):
        lowered((1, 2**16))


def test_equal_kernels_are_compiled_once():
    steps = "".join(f"%v{at + 1} = linalg.matmul ins(%v{at}, %w : {T}, {T}) outs(%z : {T}) -> {T}\n" for at in range(4))
    head = f"func.func @f(%v0: {T}, %w: {T}) -> {T} {{\n%z = arith.constant dense<0.0> : {T}\n"
    program = compile_text(f"{head}{steps}return %v4 : {T} }}", "layers.mlir", Options())
    assert len(program.kernels) < len(program.launches.launches) == 4
    assert len({launch.arguments for launch in program.launches.launches}) == 4


def test_an_option_without_effect_is_named():
    warnings = compile_text(SQUARED, "squared.mlir", Options(multi_buffer=True)).warnings
    assert [each.message.partition(":")[0] for each in warnings] == ["--enable-multi-buffer has no effect"]
