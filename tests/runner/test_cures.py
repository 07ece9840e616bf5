"""Doing just what a report says, and nothing else, mends the kernel."""

import re

import numpy as np
import pytest
from support.kernel_text import compiled, kernel
from support.runner_kernels import kernel as cpp_kernel
from support.runner_kernels import rows
from support.snippets import loaded

from ptogen.analysis.checking import check_module

STREAM = "load a i; add a a b; add b b b; store b i"
KERNELS = {
    "straight": "tile a; tile b; load a 0; add a a b; add b b a; store a 0",
    "loop": f"tile a; tile b; for i n {{; {STREAM}; }}",
    "slots": f"ring r 2; tile b; for i n {{; %s = remui i 2; slot a r s; {STREAM}; }}",
    "nest": "tile a; tile b; for i n {; load a i; for j 2 {; add a a b; }; store b i; }",
    "branch": "tile a; tile b; for i n {; %s = remui i 2; %p = eq s 0; if p {; load a i; }; add a a b; store b i; }",
    "one loop after another": "tile a; tile b; for i n {; load a i; }; for j n {; add a a b; store b j; }",
}


def checked(lines, trips=5):
    x, y = np.ones((2, 4096, 64), np.float32)
    return loaded("\n".join(lines)).check(x, y, trips, True)


def end_of(lines, number):
    depth = 0
    for at in range(number, len(lines)):
        depth += lines[at - 1].count("{") - lines[at - 1].count("}")
        if not depth:
            return at


def following(cures, lines):
    before, after = ({number: [] for number in range(1, len(lines) + 1)} for _ in "ba")
    for cure in cures:
        steps = re.findall(r"`(.*?)` (before|after) (?:the \w+ of )?line (\d+)", cure)
        assert steps, cure
        for op, side, line in steps:
            (before[int(line)] if side == "before" else after[end_of(lines, int(line))]).append(op)
        if loop := re.search(r"also set the flag before the loop of line (\d+) and wait for it after", cure):
            before[int(loop[1])].append(steps[0][0])
            after[end_of(lines, int(loop[1]))].append(steps[1][0])
    return [each for number, line in enumerate(lines, 1) for each in (*before[number], line, *after[number])]


@pytest.mark.parametrize("name", KERNELS)
def test_the_cures_mend_a_kernel_for_any_trip_count(name):
    lines = kernel(KERNELS[name]).splitlines()
    assert not checked(lines).ok
    for _ in range(3):  # what merely follows from one finding shows only once that is mended
        report = checked(lines)
        assert {each.kind for each in report.findings} <= {"race"}
        lines = following([each.cure for each in report.findings + report.warnings], lines)
    for trips in range(name == "one loop after another", 7):
        report = checked(lines, trips)
        assert report.findings + report.warnings == []


@pytest.mark.parametrize("name", KERNELS)
def test_so_do_those_of_the_static_check(name):
    lines = kernel(KERNELS[name]).splitlines()
    for _ in range(3):
        races = [each for each in check_module(compiled("\n".join(lines))) if each.kind == "race"]
        lines = following([each.cure for each in races], lines)
    assert [each for each in check_module(compiled("\n".join(lines))) if each.kind != "needless-sync"] == []
    assert checked(lines).ok


def test_only_a_kernel_without_flags_is_pointed_to_inserted_sync():
    bare, flagged = (
        checked(kernel(f"tile a; {flags} load a 0; store a 0").splitlines()).findings[0].cure
        for flags in ("", "set V MTE2 0; wait V MTE2 0;")
    )
    assert bare.endswith("or pass --enable-insert-sync") and "--enable" not in flagged


def test_a_first_wait_with_no_set_before_the_loop():
    body = "tile a; for i n {; wait MTE3 MTE2 0; set MTE2 MTE3 0; wait MTE2 MTE3 0; set MTE3 MTE2 0; }"
    (finding,) = checked(kernel(body).splitlines()).findings
    assert "also set that flag once before the loop" in finding.cure
    assert "wait_flag waits for" in str(finding) and "TSYNC" not in str(finding)


def test_cpp_keeps_its_own_spelling():
    (finding,) = cpp_kernel("racy").check(*rows(1), 1).findings
    assert finding.cure.startswith("put set_flag(PIPE_MTE2, PIPE_V, id) after the TLOAD")


def test_a_slot_is_told_from_the_other_operands():
    body = "ring r 2; tile b; tile d; slot a r 1; load a 0; load b 0; add a b d"
    findings = checked(kernel(body).splitlines()).findings
    assert {each.parties[0].tile for each in findings} <= {"%a", "%b"} and findings
