import json
from itertools import pairwise

import pytest
from support.runner_kernels import PTO_PATH, kernel, line_of, rows
from support.snippets import function, loaded

from ptogen import KernelError

LOAD, MULTIPLY = line_of("load", PTO_PATH), line_of("multiply", PTO_PATH)


def scale(count, **settings):
    return kernel("scale", PTO_PATH).check(*rows(count), 2, count, **settings)


def test_a_race_reads_like_a_compilers_error():
    (finding,) = scale(4).findings
    assert (finding.kind, finding.lines, finding.count) == ("race", [LOAD, MULTIPLY], 3)
    first, source, caret, party, other, other_source, _, cure = str(finding).splitlines()
    assert first.startswith(f"{PTO_PATH}:{LOAD}:7: error: race: ")
    assert first.endswith("(3 times) (from model.py:12:3)")
    assert "pto.tload" in source and caret.endswith("|       ^") and "pto.tmuls" in other_source
    assert "TLOAD writes bytes 0 to 256 of UB (%input), on pipe MTE2 of" in party and party.endswith("when %row = 1")
    assert other.startswith(f"{PTO_PATH}:{MULTIPLY}:7: note: TMULS reads bytes 0 to 256 of UB (%input), on pipe V")
    assert other.endswith("when %row = 0")
    assert "cure:" in cure and "MTE2" in cure


def test_findings_in_cpp_name_its_lines():
    with pytest.raises(KernelError, match=r"TMULS\(out, in, factor\)") as caught:
        kernel("racy").launch(*rows(1), 1)
    assert [sorted(finding.lines) for finding in caught.value.findings] == [[line_of("load"), line_of("multiply")]]


@pytest.mark.parametrize(
    ("waiver", "is_waived"),
    [(f"race:{LOAD}", True), (f"race:{MULTIPLY}", True), (f"race:{LOAD + 1}", False), (f"deadlock:{LOAD}", False)],
)
def test_a_waiver_needs_the_kind_and_a_line(waiver, is_waived):
    report = scale(2, waive=[waiver])
    assert (report.ok, bool(report.waived)) == (is_waived, is_waived)


def test_warnings_fail_a_launch_only_on_request():
    x, _ = rows(1)
    (warning,) = kernel("loads_twice").launch(x).warnings
    assert line_of("second load") in warning.lines and ": warning: race" in str(warning)
    with pytest.raises(KernelError, match=": error: race"):
        kernel("loads_twice").launch(x, warnings_as_errors=True)


def test_an_unchecked_launch_says_so():
    assert "no findings, races and unwritten data not checked" in str(scale(2, checks=False))


def test_a_schedule_seed_turns_a_race_into_wrong_values():
    def is_right(name, seed, *scalars):
        x, y = rows(8)
        kernel(name).check(x, y, *scalars, schedule_seed=seed)
        return (y == 2 * x).all()

    assert all(is_right("scale", seed, 2, 8) for seed in range(1, 9))
    assert not all(is_right("racy", seed, 8) for seed in range(1, 9))


def test_a_cost_override_moves_the_estimate():
    assert scale(1, costs={"flag_latency": 1000}).cycles > scale(1).cycles + 1500


def test_the_timeline_names_pipes_and_the_lines_of_waits():
    report = scale(1)
    assert report.waits[0]["site"].operation.name == "pto.wait_flag"
    assert "MTE2" in report.timeline() and f"{PTO_PATH}:{LOAD + 2}," in report.timeline()


def test_the_trace_has_a_slice_for_each_instruction_and_an_arrow_for_each_flag(tmp_path):
    scale(3, trace=True).save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert [event["args"]["line"] for event in slices if event["name"] == "TLOAD"] == [LOAD] * 3
    starts, ends = ({event["id"]: event["ts"] for event in events if event["ph"] == phase} for phase in "sf")
    assert len(starts) == 9 and starts.keys() == ends.keys() and all(starts[flag] <= ends[flag] for flag in starts)
    for track in {event["tid"] for event in slices}:
        on_track = [event for event in slices if event["tid"] == track]
        assert all(left["ts"] + left["dur"] <= right["ts"] + 1e-9 for left, right in pairwise(on_track))


def test_a_failed_assertion_gives_its_message_and_line():
    asserting = loaded(function('cf.assert %fits, "the row is too long"', "%fits: i1"))
    (finding,) = asserting.check(False).findings
    assert (finding.kind, finding.message, finding.lines) == ("crash", "an assertion failed: the row is too long", [2])
    assert asserting.check(True).ok
