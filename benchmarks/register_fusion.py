"""Estimated cycles of pipe V on A5, fused over unfused: for Triton kernels, and for the public model kernels."""

import argparse
import random
import statistics

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from corpus import CORPUS, Row, model_rows
from model_kernels import run, same

import ptogen
from ptogen.cli import batch
from ptogen.cli.flags import parse_flags
from ptogen.compiler import compile_file
from ptogen.dialects.pto.fused import steps_of
from ptogen.runner import Report, generate_inputs
from ptogen.runner.loading import load_program

ROWS, WIDTH, BLOCK = 256, 4000, 4096


@triton.jit
def chain(x, y, out, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + column, column < width
    a, b = tl.load(x + at, mask=inside), tl.load(y + at, mask=inside)
    c = (a * 0.5 + b) * (a - b) + 1.0
    tl.store(out + at, tl.where(c > 0, c * a, c * 0.25) + b * b, mask=inside)


@triton.jit
def softmax(x, y, out, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + column, column < width
    scores = tl.load(x + at, mask=inside, other=-float("inf")).to(tl.float32)
    weights = tl.exp(scores - tl.max(scores))
    tl.store(out + at, weights / tl.sum(weights), mask=inside)


@triton.jit
def rms_norm(x, y, out, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + column, column < width
    row = tl.load(x + at, mask=inside, other=0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / width + 1e-6)
    tl.store(out + at, row * scale * tl.load(y + column, mask=inside).to(tl.float32), mask=inside)


@triton.jit
def swiglu(x, y, out, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * width + column, column < width
    gate, up = tl.load(x + at, mask=inside).to(tl.float32), tl.load(y + at, mask=inside).to(tl.float32)
    tl.store(out + at, gate * tl.sigmoid(gate) * up, mask=inside)


def busy(report: Report) -> float:
    return sum(pipe["busy"] for pipe in report.pipes if pipe["pipe"] == "V")


def print_triton() -> None:
    for function in chain, softmax, rms_norm, swiglu:
        for dtype in np.float32, ml_dtypes.bfloat16:
            if (function, dtype) == (chain, ml_dtypes.bfloat16):
                continue
            x, y = np.random.default_rng(0).standard_normal((2, ROWS, WIDTH)).astype(dtype)
            outs = np.zeros((2, ROWS, WIDTH), dtype)
            before, after = (
                ptogen.load(function, arch="a5", op_fusion=fused).launch(x, y, out, WIDTH, BLOCK=BLOCK, blocks=ROWS)
                for fused, out in zip((False, True), outs, strict=True)
            )
            np.testing.assert_allclose(*outs.astype(np.float32), rtol=1e-5 if dtype is np.float32 else 1e-2)
            ratios = f"pipe V {busy(after) / busy(before):.2f}, whole launch {after.cycles / before.cycles:.2f}"
            print(f"{function.__name__}, {np.dtype(dtype).name}: {ratios}")


def measure(row: Row) -> Row:
    options = parse_flags(row["flags"].split())
    programs = [compile_file(CORPUS / row["path"], options._replace(op_fusion=fused)) for fused in (False, True)]
    loops = programs[1].module.find({"pto.fused"})
    if not loops:
        return {"path": row["path"], "values": "nothing to fuse"}
    kernels = list(map(load_program, programs))
    inputs = generate_inputs(kernels[0])
    (old, before), (new, after) = (run(kernel, inputs) for kernel in kernels)
    written = {array["name"]: array["end"] for array in before.arrays if array["stores"]}
    differing = [name for name, end in written.items() if not same(old[name], new[name], end)]
    has_sum = any(step.action == "row_sum" for loop in loops for step in steps_of(loop))
    is_near = has_sum and all(near(old[name], new[name], written[name]) for name in differing)
    values = "the same bytes" if not differing else "the same but for the order of a sum" if is_near else "DIFFERENT"
    kinds = [{each.kind for each in report.findings + report.warnings} for report in (before, after)]
    values = f"NEW FINDINGS {kinds[1] - kinds[0]}" if kinds[1] - kinds[0] else values
    ratios = (busy(after) / busy(before), after.cycles / before.cycles) if busy(before) else None
    return {"path": row["path"], "values": values, "ratios": ratios}


def near(old: np.ndarray, new: np.ndarray, end: int) -> bool:
    """Within 1e-4 of the largest value, or one step of a narrow type."""
    step = float(ml_dtypes.finfo(old.dtype).eps) if old.dtype.kind not in "iub" else 0
    first, second = (each.ravel()[: end // each.itemsize].astype(np.float64) for each in (old, new))
    largest = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.allclose(first, second, rtol=2 * step, atol=1e-4 * largest if step else 1, equal_nan=True)


def print_models(sample: int, jobs: int | None) -> None:
    rows = [row for row in model_rows() if "a5" in row["flags"]]
    random.Random(0).shuffle(rows)
    results = list(batch.each(measure, rows[: sample or None], jobs))
    for verdict in sorted({each["values"] for each in results}):
        paths = [each["path"] for each in results if each["values"] == verdict]
        print(f"{len(paths)} of {len(results)} model kernels: {verdict}", *paths * verdict[0].isupper(), sep="\n  ")
    for name, ratios in zip(
        ("pipe V", "whole launch"),
        zip(*filter(None, (each.get("ratios") for each in results)), strict=True),
        strict=False,
    ):
        print(f"{name}: geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=0, help="only this many model kernels; -1 for none")
    parser.add_argument("--jobs", type=int, default=None, help="worker processes; one for each core by default")
    options = parser.parse_args()
    print_triton()
    if options.sample >= 0:
        print_models(options.sample, options.jobs)


if __name__ == "__main__":
    main()
