"""The public inputs, on the block program's interpreter."""

import pytest
from support.importing import accesses, check_case, imported, is_transfer

from ptogen.tensor.block import ops
from ptogen.tensor.block.kernel import kernels_of, plan_of


@pytest.mark.parametrize("folder", ["triton", "triton-3.2", "triton-adapter", "linalg", "torch"])
def test_cases_hold_and_only_lookups_gather(shared, folder):
    if folder == "torch":
        pytest.importorskip("torch_mlir")
    paths = sorted((shared / "cases" / folder).glob("*.json"))
    irregular = {path.stem for path in paths if not all(map(is_transfer, accesses(check_case(path))))}
    assert len(paths) >= 12
    assert irregular <= {"embedding", "lookup"}


@pytest.mark.parametrize("name", ["softmax", "layer_norm", "bias_gelu", "dynamic_add_rms_norm", "logsumexp_long_row"])
def test_row_graphs_are_one_kernel_without_workspace(shared, name):
    program = imported((shared / "cases" / "linalg" / f"{name}.mlir").read_text())
    assert (len(kernels_of(program)), plan_of(program).scratch_bytes) == (1, [])


def test_a_gated_layer_is_one_kernel_with_both_its_products(shared):
    program = imported((shared / "cases" / "linalg" / "swiglu_mlp.mlir").read_text())
    assert [sum(isinstance(op, ops.Dot) for op in kernel.body.walk()) for kernel in kernels_of(program)] == [2, 1]


def test_a_transformer_block_reuses_its_workspace_and_repeats_no_product(shared):
    program = imported((shared / "cases" / "linalg" / "transformer_block.mlir").read_text())
    assert sum(isinstance(op, ops.Dot) for kernel in kernels_of(program) for op in kernel.body.walk()) == 6
    assert len(plan_of(program).scratch_bytes) <= 3 < len(kernels_of(program))
