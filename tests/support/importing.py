"""Imports tensor-level text, and runs the block program on the NumPy interpreter."""

import json

import ml_dtypes
import numpy as np

from ptogen.common.diagnostics import Source
from ptogen.compiler import lookup_tensor_op
from ptogen.dialects import parse
from ptogen.options import Options
from ptogen.tensor.block import ops
from ptogen.tensor.block.interpreter import interpret
from ptogen.tensor.frontends.importing import from_torch, import_program


def imported(text, name="input.mlir", **options):
    source = Source(name, text)
    return import_program(
        parse(from_torch(source) if "!torch." in text else source, lookup_tensor_op), Options(**options)
    )


def accesses(program):
    return [op.access for op in program.body.find(ops.MemoryOp)]


def is_transfer(access):
    """Whether the access needs no gather and no mask of elements."""
    has_indices = access.offsets is not None or any(axis.indices for axis in access.axes)
    return not has_indices and not (access.mask and access.mask.shape)


def interpreted(text, *arguments, grid=()):
    program = imported(text)
    interpret(program, *arguments, grid=grid)
    return program


def check_case(path):
    """Runs one of the public cases, and returns its program."""
    case = json.loads(path.read_text())
    arrays = dict(np.load(path.parent / case.get("data", f"{path.stem}.npz")))
    arrays |= {name: arrays[name].view(ml_dtypes.bfloat16) for name in case.get("bf16", [])}
    arguments = [arrays[each["array"]] if "array" in each else each["scalar"] for each in case["args"]]
    grid = [int(size) for size in str(case["blocks"] or 1).split(",")]
    program = interpreted((path.parent / case["file"]).read_text(), *arguments, grid=grid)
    expected = {name.removeprefix("expected_"): want for name, want in arrays.items() if name.startswith("expected_")}
    assert expected
    for name, want in expected.items():
        limits = case.get("tolerances", {}).get(name, case)
        got = arrays[name].astype(np.float64).reshape(want.shape)
        np.testing.assert_allclose(got, want, rtol=limits["rtol"], atol=limits["atol"], err_msg=path.stem)
    return program
