"""A kernel that runs serially for its atomics is searched for races like any other."""

import numpy as np
import pytest

import ptogen

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")


@triton.jit
def synchronised(word, out, HOW: tl.constexpr, RACY: tl.constexpr):
    program, at = tl.program_id(0), tl.arange(0, 8)
    if HOW == "maximum":
        tl.atomic_max(word, program)
        tl.store(out + program, 1)
    elif HOW == "ticket":
        tl.store(out + tl.atomic_add(word, 1), program)
    elif HOW == "lock":
        while tl.atomic_cas(word, 0, 1) == 1:
            pass
        tl.store(out + at, tl.load(out + at) + 1)
        tl.atomic_xchg(word, 0)
    else:
        tl.store(out + program, 1)
        if tl.atomic_add(word, 1) == 7:
            tl.store(out + at, tl.cumsum(tl.load(out + at)))
    if RACY:
        tl.store(out + 8 + at, program)


@pytest.mark.parametrize(
    ("how", "expected"), [("maximum", [1] * 8), ("ticket", range(8)), ("lock", [8] * 8), ("last", range(1, 9))]
)
def test_only_what_no_atomic_orders_is_a_race(how, expected):
    kernel, out = ptogen.load(synchronised), np.zeros(16, np.int32)
    report = kernel.launch(np.zeros(1, np.int32), out, how, False, blocks=8)
    assert list(out[:8]) == list(expected) and not report.warnings
    (finding,) = kernel.check(np.zeros(1, np.int32), out, how, True, blocks=8).findings
    assert finding.rule == "between-blocks" and "out + 8 + at" in str(finding)
