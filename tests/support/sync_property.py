"""Builds a batch of random kernels twice and compares the runs."""

import re

import numpy as np

from ptogen.common.files import source_from_text
from ptogen.compiler import compile_text, transform
from ptogen.ir.printer import print_ir
from ptogen.options import Options
from ptogen.passes.pipeline import PIPELINE
from ptogen.runner.kernel import DeviceKernel
from ptogen.runner.loading import load_program
from ptogen.target import Arch
from support import random_kernels

BATCH = 50
# n, m and the bits that branches test.
LAUNCHES = [(0, 0, 0), (1, 2, 15), (2, 0, 5), (3, 1, 10), (5, 4, 6), (7, 3, 9)]
# Batches go round these: generation, kind of sync, and how many flag ids there are.
SETTINGS = [
    ("a3", "flags", 8),
    ("a5", "flags", 3),
    ("a3", "flags", 2),
    ("a5", "flags", 8),
    ("a3", "flags", 8),
    ("a5", "buffer-ids", 8),
    ("a3", "flags", 1),
    ("a3", "flags", 4),
]


def arrays():
    random = np.random.default_rng(0)
    shape = (2 * random_kernels.ROWS, 128)
    dtypes = np.float32, np.float32, np.float16, np.float32, np.float32
    return [random.uniform(-0.2, 0.2, shape).astype(dtype) for dtype in dtypes]


def pinned(text, arch):
    """With the addresses that the planner gives in a crowded memory, which is then cleared."""
    passes = PIPELINE[: 1 + [each.name for each in PIPELINE].index("plan-memory")]
    module, _ = transform(source_from_text(text, "k.pto"), Options(arch=Arch(arch), sync="flags"), passes)
    return re.sub('.*pto.reserve_buffer.*"(low|high)".*', "", print_ir(module))


def faults_in_batch(batch, size=BATCH, sync=None, replan=False):
    arch, mode, ids = SETTINGS[batch % len(SETTINGS)]
    seeds = range(batch * BATCH, batch * BATCH + size)
    crowded, roomy = (random_kernels.module(seeds, arch, crowded) for crowded in (True, False))
    tested, reference = (
        compile_text(text, f"batch{batch}.pto", options)
        for text, options in (
            (
                pinned(crowded, arch) if replan else crowded,
                Options(arch=Arch(arch), sync=sync or mode, flag_ids=ids, replan=replan),
            ),
            (roomy, Options(arch=Arch(arch), sync="barriers", sync_style="intrinsic")),
        )
    )
    binaries = [load_program(program, f"k{seeds[0]}").binary for program in (tested, reference)]
    inputs = arrays()
    faults = []
    for seed in seeds:
        kernels = [DeviceKernel(binary, binary.signatures[seed - seeds[0]]) for binary in binaries]
        for scalars in LAUNCHES:
            results = [[array.copy() for array in inputs] for _ in kernels]
            reports = [kernel.check(*data, *scalars) for kernel, data in zip(kernels, results, strict=True)]
            complaints = [each for report in reports for each in (*report.findings, *report.warnings)]
            if complaints:
                faults.append(f"k{seed}: {scalars}: {complaints[0].kind}: {complaints[0]}")
            elif any(ours.tobytes() != theirs.tobytes() for ours, theirs in zip(*results, strict=True)):
                faults.append(f"k{seed}: {scalars}: the values differ")
    return faults
