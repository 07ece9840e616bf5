"""Plants seeded value bugs in our kernels, and holds the trace of the first wrong element to naming their lines."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

import ptogen

ROOT = Path(__file__).parents[2]
# Each with the shapes of its arrays, its scalars and its blocks.
KERNELS = {
    "examples/softmax.pto": ([(64, 256)] * 2, [32], 1),
    "examples/gemm.pto": ([(512, 256)] * 3, [256, 256, 256], 4),
    "examples/matmul_relu.pto": ([(128, 64)] * 3, [], 1),
    "golden/mirrored_rows.pto": ([(4, 64)] * 2, [], 1),
    "tests/debugging/ragged_blend.pto": ([(64, 64)] * 3, [20, 40], 1),
}


def other_offset(line, before, choose):
    if found := re.search(r"offsets = \[([^]]*)\]", line):
        offsets = found[1].split(", ")
        offsets[choose(range(len(offsets)))] = choose(["%c0", "%c1", *offsets])
        return line.replace(found[0], f"offsets = [{', '.join(offsets)}]")


def other_operand(line, before, choose):
    if found := re.search(r"pto\.t\w+(\.acc)? ins\(([^:]*) :", line):
        old = choose(found[2].split(", "))
        types = dict(
            re.findall(r"(%\w+) = pto\.(?:alloc_tile|partition_view|multi_tile_get).*(![\w.<>]+)$", before, re.M)
        )
        peers = [name for name in types if types[name] == types.get(old)]
        return re.sub(rf"{old}\b", choose(peers), line, count=1) if peers else None


def other_valid_shape(line, before, choose):
    if found := re.search(r"arith.minsi (%\w+), (%\w+)", line):  # how a ragged edge is cut
        return line.replace(choose(found.groups()), choose(["%c1", "%c8"]))
    if found := re.findall(r"valid_(?:row|col) = %\w+", line):
        old = choose(found)
        return line.replace(old, f"{old.partition('%')[0]}{choose(['%c1', '%c8'])}")


def other_constant(line, before, choose):
    if found := re.search(r"arith.constant ([\d.]+) : (\w+)", line):
        value = float(found[1]) + 0.5 if found[2][0] == "f" else choose([int(found[1]) + 1, int(found[1]) // 2])
        return line.replace(found[0], f"arith.constant {value} : {found[2]}")


def run(path, shapes, scalars, blocks, **settings):
    kernel = ptogen.load(path, insert_sync=True)
    types = [each.dtype.replace("f", "float") for each in kernel.parameters if each.is_array]
    values = np.random.default_rng(0)
    arrays = [values.standard_normal(shape).astype(dtype) for shape, dtype in zip(shapes, types, strict=True)]
    return kernel.check(*arrays, *scalars, blocks=blocks, time_limit=2, **settings), arrays


def planted(tmp_path, seed, each_kind):
    """For each bug that builds and gives wrong values: its kind, whether it is named, and the named share."""
    choose = random.Random(seed).choice
    texts = {name: (ROOT / name).read_text().splitlines() for name in KERNELS}
    references = {name: dict(enumerate(run(ROOT / name, *launch)[1])) for name, launch in KERNELS.items()}
    tried = set()
    for plant in other_offset, other_operand, other_valid_shape, other_constant:
        wanted = each_kind
        for _ in range(5000):
            lines = texts[name := choose(list(KERNELS))]
            at = choose(range(len(lines)))
            wrong = plant(lines[at], "\n".join(lines[:at]), choose)
            if not wanted or wrong in (None, lines[at]) or (name, at, wrong) in tried:
                continue
            tried.add((name, at, wrong))
            (path := tmp_path / f"bug{len(tried)}.pto").write_text("\n".join([*lines[:at], wrong, *lines[at + 1 :]]))
            try:
                report, _ = run(path, *KERNELS[name], expect=references[name])
            except ptogen.CompileError:
                continue
            if traces := [each for each in report.findings if each.kind == "mismatch"]:
                wanted -= 1
                named = {line for each in traces for line in each.lines}
                yield plant.__name__, at + 1 in named, len(named) / len(lines), f"{name}:{at + 1}: {wrong}"


@pytest.mark.filterwarnings("ignore::ptogen.CompileWarning")
@pytest.mark.parametrize(("seed", "each_kind"), [(0, 3), pytest.param(1, 15, marks=pytest.mark.slow)])
def test_the_trace_names_the_planted_line(tmp_path, seed, each_kind):
    bugs = list(planted(tmp_path, seed, each_kind))
    missed = [bug for _, is_named, _, bug in bugs if not is_named]
    share = np.mean([share for _, _, share, _ in bugs])
    print(f"{len(bugs) - len(missed)} of {len(bugs)} named; a trace names {share:.0%} of a file's lines", *missed)
    assert len({kind for kind, *_ in bugs}) == 4 and len(missed) <= 0.1 * len(bugs), missed
