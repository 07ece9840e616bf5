import pytest
from support import random_kernels
from support.kernel_text import FIRST_LINE, compiled, kernel

from ptogen.analysis.checking import check_module

HAND_OVER = "set MTE2 MTE3 0; wait MTE2 MTE3 0"
GUARDED = f"""tile a; %last = subi n 1
    for i n {{; %later = sge i FROM; if later {{; wait MTE3 MTE2 0; }}; load a i; {HAND_OVER}; store a i
    %more = slt i last; if more {{; set MTE3 MTE2 0; }}; }}"""
SLOTS = f"""ring r 2; set MTE3 MTE2 0; set MTE3 MTE2 1
    for i n {{; %s = remui i 2; %t = remui i 3; slot a r s
    wait MTE3 MTE2 ID; load a i; {HAND_OVER}; store a i; set MTE3 MTE2 ID; }}; wait MTE3 MTE2 0; wait MTE3 MTE2 1"""


def findings(body):
    return check_module(compiled(kernel(body)))


def summary(body):
    return [(each.kind, each.is_error, [line - FIRST_LINE for line in each.lines]) for each in findings(body)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"tile a; load a 0; {HAND_OVER}; store a 0; barrier ALL", []),
        ("tile a; load a 0; store a 0", [("race", True, [1, 2])]),
        (f"tile a; for i n {{; load a i; {HAND_OVER}; store a i; }}", [("race", True, [2, 5])]),
        (f"tile a; for i 1 {{; load a i; {HAND_OVER}; store a i; }}", []),
        ("tile a; load a 0; load a 1", [("race", False, [1, 2])]),
        ("wait MTE2 V 0", [("deadlock", True, [0])]),
        ("set MTE2 V 0; set MTE2 V 0; wait MTE2 V 0; wait MTE2 V 0", [("flag-misuse", True, [0, 1])]),
        ("set MTE2 V 0; for i n {; wait MTE2 V 0; }", [("flag-misuse", True, [0]), ("deadlock", True, [2])]),
        ("tile a; tile b; load a 0; set MTE2 V 0; wait MTE2 V 0; add b b b", [("needless-sync", False, [3, 4])]),
        (SLOTS.replace("ID", "s"), []),
    ],
)
def test_verdicts(body, expected):
    assert summary(body) == expected


def test_of_two_flags_that_do_one_job_only_one_is_needless():
    assert len(findings(f"tile a; load a 0; {HAND_OVER}; {HAND_OVER}; store a 0")) == 1


def test_a_fault_behind_guards_comes_with_values_that_show_it():
    errors = [each for each in findings(GUARDED.replace("FROM", "2")) if each.is_error]
    assert any(each.kind == "race" and each.message.endswith("when %n = 2") for each in errors)


def test_right_guards_give_no_error_but_are_called_undecided():
    assert {(each.kind, each.is_error) for each in findings(GUARDED.replace("FROM", "1"))} == {("undecided", False)}


def test_a_run_time_id_that_does_not_follow_the_slot_is_caught():
    body = f"set MTE3 MTE2 2; {SLOTS.replace('ID', 't')}; wait MTE3 MTE2 2"
    assert any(each.kind == "race" and each.is_error for each in findings(body))


@pytest.mark.parametrize("seed", range(8))
def test_inserted_sync_gives_no_error_and_its_absence_does(seed):
    text = random_kernels.module([seed], "a3", crowded=False)
    assert [each.message for each in check_module(compiled(text, sync="flags")) if each.is_error] == []
    assert any(each.is_error for each in check_module(compiled(text)))


def test_only_sync_that_the_author_wrote_is_called_needless():
    body = "tile a; tile b; load a 0; barrier MTE3; add b b b"
    found = check_module(compiled(kernel(body), sync="barriers"))
    assert [each.message for each in found] == ["no access of this core needs this barrier on MTE3"]


def test_a_race_across_a_call_is_shown_and_a_flag_across_one_is_accepted():
    callee = "func.func private @double(%t: TILE) { pto.tadd ins(%t, %t : TILE, TILE) outs(%t : TILE) return }"
    body = "tile a; load a 0; BEFORE; func.call @double(%a) : (TILE) -> (); set V MTE3 0; wait V MTE3 0; store a 0"

    def errors(before):
        text = kernel(body.replace("BEFORE", before), before=callee)
        return [each.message for each in check_module(compiled(text)) if each.kind != "needless-sync"]

    assert errors("set MTE2 V 0; wait MTE2 V 0") == []
    assert any("tadd" in each and "tload" in each and "rule out" not in each for each in errors(""))
