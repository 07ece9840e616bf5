"""From a wrong value to its lines: references, histories, NaNs, dumps and printed tiles."""

import functools
import json
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ptogen
from ptogen.runner.debugging.comparison import compare

ROOT = Path(__file__).parents[2]
SOFTMAX, GEMM = ROOT / "examples/softmax.pto", ROOT / "examples/gemm.pto"
KERNELS = Path(__file__).with_name("kernels.cpp")
RANDOM = np.random.default_rng(0)


@functools.cache
def load(path, kernel=None):
    return ptogen.load(path, kernel=kernel, cores="vector") if kernel else ptogen.load(path, insert_sync=True)


def line_of(path, text):
    (line,) = (number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return line


def actions(finding):
    return {party.site.location.line: party.facts["action"] for party in finding.parties}


def softmax(x):
    powers = np.exp(x - x.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def gemm_arguments():
    a, b = RANDOM.integers(-3, 4, (2, 256, 256)).astype(np.float16)
    return a, b, np.zeros((256, 256), np.float32), 256, 256, 256


def test_a_right_result_passes_and_a_wrong_one_is_a_finding_that_leaves_the_arrays_alone():
    x = RANDOM.standard_normal((48, 256), np.float32)
    out, wanted = np.zeros_like(x), softmax(x.astype(np.float64))
    load(SOFTMAX).launch(x, out, 48, expect={"out": wanted})
    right, wanted[20:22, 7] = out.copy(), 0.5
    with pytest.raises(ptogen.KernelError) as failure:
        load(SOFTMAX).launch(x, out, 48, expect={1: wanted})
    (finding,) = failure.value.findings
    assert finding.kind == "mismatch" and np.array_equal(out, right)
    assert finding.message.startswith("2 of 12,288 elements of `out` differ from the reference, within out[20:22, 7]")
    told = actions(finding)
    assert told[line_of(SOFTMAX, "tstore")] == f"writes out[20, 7] = {out[20, 7]!s} from %result[4, 7] = {out[20, 7]!s}"
    assert told[line_of(SOFTMAX, "trowmax")] == f"writes %largest[4, 0] = {x[20].max()!s} from %scores[4, 0:256]"
    assert "in all it reads x[20, 0:256]" in told[line_of(SOFTMAX, "tload")]
    assert finding.parties[0].iteration == "when %row = 16"


def test_a_product_is_followed_through_every_layout_to_one_row_and_one_column():
    a, b, *rest = gemm_arguments()
    (history,) = load(GEMM).launch(a, b, *rest, blocks=4, why="c[130, 21]").histories
    told = actions(history)
    assert {party.facts["block"] for party in history.parties} == {2}
    assert "in all it reads a[130, 0:256]" in told[line_of(GEMM, "ins(%a_part")]
    assert "in all it reads b[0:256, 21]" in told[line_of(GEMM, "ins(%b_part")]
    first_half = a[130, :128].astype(np.float32) @ b[:128, 21]
    assert told[line_of(GEMM, "tmatmul ins")].startswith(f"writes %total[2, 21] = {first_half:g} from %a_l0[2, 0:128]")


def test_dumps_are_in_logical_order_from_every_memory():
    a, b, c, *sizes = gemm_arguments()
    lines = [line_of(GEMM, text) for text in ("ins(%a_part", "outs(%b_l0", "tmatmul.acc")]
    report = load(GEMM).launch(a, b, c, *sizes, blocks=4, dump=lines, dump_block=1)
    assert [(each.name, each.iteration) for each in report.dumps] == [
        *((name, step) for step in (0, 1) for name in ("%a_l1", "%b_l0")),
        ("%total", 0),
    ]
    *_, left, right, total = report.dumps
    assert np.array_equal(left.value, a[:128, 128:]) and left.value.dtype == np.float16
    assert np.array_equal(right.value, b[128:, 128:]) and np.array_equal(total.value, c[:128, 128:])
    assert np.array_equal(total.sources["%total"], a[:128, :128].astype(np.float32) @ b[:128, 128:])


def test_a_column_is_dumped_as_a_column_and_work_in_place_keeps_its_source():
    x = RANDOM.standard_normal((48, 256), np.float32)
    lines = [line_of(SOFTMAX, name) for name in ("trowmax", "texp ")]
    largest, powers = load(SOFTMAX).launch(x, x.copy(), 48, dump=lines, dump_iteration=2).dumps
    assert np.array_equal(largest.value, x[32:].max(1, keepdims=True))
    assert np.array_equal(powers.sources["%powers"], x[32:] - largest.value)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"dump": [1]}, "line 1 ran no instruction to dump; the nearest"),
        ({"dump": [line_of(SOFTMAX, "tload")], "dump_block": 1}, "no pass through these lines"),
        ({"expect": {"ot": np.zeros(4096)}}, "no array `ot`, only x, out"),
        ({"expect": {"out": np.zeros((256, 16))}}, r"has shape \(256, 16\)"),
        ({"expect": {}}, "takes reference arrays"),
        ({"why": "out[16, 0]"}, "outside `out`"),
        ({"why": "out"}, "named as in"),
        ({"rtol": 0.1}, "no use without expect"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(settings, complaint):
    x = np.zeros((16, 256), np.float32)
    with pytest.raises(ptogen.ArgumentError, match=complaint):
        load(SOFTMAX).check(x, x.copy(), 16, **settings)


def test_an_element_that_no_store_wrote_names_the_nearest_store():
    x = RANDOM.standard_normal((32, 256), np.float32)
    (finding,) = load(SOFTMAX).check(x, np.zeros_like(x), 16, expect={"out": softmax(x)}).findings
    assert finding.message.endswith("no store wrote it")
    assert actions(finding) == {line_of(SOFTMAX, "tstore"): "is the nearest store; it writes out[0:16, 0:256]"}


def test_masked_scores_are_no_overflow_but_a_wholly_masked_row_is_a_nan():
    x = RANDOM.standard_normal((32, 256), np.float32)
    x[:, 100:] = -np.inf
    assert load(SOFTMAX).check(x, x.copy(), 32, find_nan=True).ok
    x[19] = -np.inf
    (finding,) = load(SOFTMAX).check(x, x.copy(), 32, find_nan=True).findings
    assert (finding.kind, finding.lines[0]) == ("non-finite", line_of(SOFTMAX, "trowexpandsub"))
    assert finding.parties[0].facts["action"].startswith("writes %powers[3, 0] = nan from %scores[3, 0] = -inf")
    x[2, 5] = np.nan
    (finding,) = load(SOFTMAX).check(x, x.copy(), 32, find_nan=True).findings
    assert finding.message == "TLOAD loads the first NaN" and "x[2, 5]" in finding.parties[0].facts["action"]


def test_an_overflow_is_found_though_no_output_shows_it():
    x, y = np.ones((2, 64), np.float32)
    x[9] = 100
    (finding,) = load(KERNELS, "reciprocal_of_exp").check(x, y, find_nan=True).findings
    assert np.isfinite(y).all() and finding.lines[0] == line_of(KERNELS, "TEXP(")
    assert "[0, 9] = inf from UB@0[0, 9] = 100" in finding.parties[0].facts["action"]


def test_a_value_is_followed_through_the_scalar_program_and_cpp_variables():
    x, y = np.arange(128, dtype=np.float32), np.zeros(64, np.float32)
    (history,) = load(KERNELS, "scaled_by_an_element").launch(x, y, why="y[3]").histories
    told = actions(history)
    assert told[line_of(KERNELS, "GetValue")].startswith("reads")
    assert "x[69] = 69" in told[line_of(KERNELS, "TLOAD(scales")]
    assert line_of(KERNELS, "int offset") in history.lines


def test_a_value_is_followed_through_earlier_launches():
    x, y, z = np.arange(64, dtype=np.float32) / 64, np.zeros(64, np.float32), np.zeros(64, np.float32)
    (history,) = load(KERNELS, "twice_over").launch(x, y, z, None, why="z[8]").histories
    assert "2 passes" in actions(history)[line_of(KERNELS, "TEXP(")]
    assert "x[8]" in actions(history)[line_of(KERNELS, "TLOAD(row, input)")]
    assert np.allclose(z, np.exp(-np.exp(-x)))


def test_tolerances_follow_the_type_and_the_size_of_the_values():
    small = np.full(8, 1e-6, np.float32)
    assert compare("y", small, 2 * small, None, None) and not compare("y", small, 2 * small, None, 1e-5)
    rounded = np.array([1.001], ml_dtypes.bfloat16)
    assert not compare("y", rounded, np.array([1.001]), None, None)
    assert not compare("y", rounded, rounded.view(np.uint16), 0, 0)
    assert compare("y", np.array([2**62]), np.array([2**62 + 1]), None, None)
    assert not compare("y", np.array([np.nan]), np.array([np.nan]), 0, 0)
    assert compare("y", np.array([np.nan]), np.array([1.0]), None, None)


def test_a_printed_tile_is_named(tmp_path, capfd):
    path = tmp_path / "printing.pto"
    path.write_text(SOFTMAX.read_text().replace("    pto.texp", "    pto.tprint ins(%largest : !column)\n    pto.texp"))
    x = np.ones((32, 256), np.float32)
    load(path).launch(x, x.copy(), 32)
    headings = [line for line in capfd.readouterr().out.splitlines() if "TPRINT" in line]
    place = f"{path}:{line_of(path, 'tprint')}: TPRINT of %largest, on vector core 0 of block 0"
    assert headings == [f"{place}, when %row = 0", f"{place}, when %row = 16"]


def test_the_command_takes_arrays_by_their_names_in_the_data(tmp_path):
    x = RANDOM.standard_normal((16, 256), np.float32)
    np.savez(tmp_path / "in.npz", scores=x, result=np.zeros_like(x))
    np.savez(tmp_path / "want.npz", result=1.01 * softmax(x))
    line = line_of(SOFTMAX, "trowmax")
    words = f"--data in.npz --args scores result 16 --expect want.npz --why result[0,1] --dump {line} --save out.npz"
    command = [sys.executable, "-m", "ptogen", "run", SOFTMAX, "--enable-insert-sync", "--json", *words.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    record = json.loads(done.stdout)
    assert (done.returncode, record["findings"][0]["kind"], record["histories"][0]["kind"]) == (3, "mismatch", "value")
    saved = np.load(tmp_path / "out.npz")[f"line{line}.block0.vector0.iteration0"]
    assert np.array_equal(saved, record["dumps"][0]["value"]) and np.array_equal(saved.ravel(), x.max(1))
    assert subprocess.run([*command, "--rtol", "0.02"], cwd=tmp_path, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("count", [3, 16])
def test_an_unset_local_is_a_finding_only_on_the_path_that_leaves_it_unset(count):
    findings = load(KERNELS, "fill_with_a_quotient").check(np.zeros(64, np.float32), count).findings
    expected = [("uninitialized", [line_of(KERNELS, "quotient + 1")])] * (count < 8)
    assert [(each.kind, each.lines) for each in findings] == expected
