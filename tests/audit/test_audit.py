import inspect
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from support.snippets import EXAMPLES, ROOT

import ptogen
from ptogen.audit.explanation import explain
from ptogen.cli.main import main

MANUAL = (ROOT / "docs" / "audit.md").read_text()


def audited(path, **options):
    kernel = ptogen.load(path, insert_sync=True, **options)
    arguments = list(ptogen.generate_inputs(kernel).arguments().values())
    return explain(kernel, arguments), arguments[-1]


@pytest.mark.parametrize("name", ["gate", "square", "halve"])
def test_following_the_manuals_first_advice_saves_cycles_and_keeps_the_values(name, tmp_path):
    section = MANUAL.partition(f"### `{name}.pto`")[2].partition("\n#")[0]
    text = (EXAMPLES / "audit" / f"{name}.pto").read_text()
    for removed, added in re.findall(r"^((?:-.*\n)+)((?:\+.*\n)+)", section, re.MULTILINE):
        old, new = (re.sub(r"(?m)^.", "", lines) for lines in (removed, added))
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "better.pto").write_text(text)
    before, expected = audited(EXAMPLES / "audit" / f"{name}.pto")
    after, result = audited(tmp_path / "better.pto", multi_buffer="--enable-multi-buffer" in section)
    assert f"**{before.advice[0].pattern.name}**" in section
    assert f"from {before.report.cycles:,} to {after.report.cycles:,}" in section.replace("\n", " ")
    assert after.report.ok and after.report.cycles < before.report.cycles
    np.testing.assert_array_equal(result, expected)


def test_cpp_is_audited_like_the_input_that_it_came_from(tmp_path, capsys):
    source, cpp = str(EXAMPLES / "matmul_relu.pto"), tmp_path / "kernel.cpp"
    cpp.write_text(ptogen.compile(source, insert_sync=True))
    audits = []
    for words in [source, "--enable-insert-sync"], [str(cpp), "--one-arch"]:
        assert main(["audit", *words, "--json"]) == 0
        audits.append(json.loads(capsys.readouterr().out))
    from_pto, from_cpp = (
        [{each["pattern"] for each in region["patterns"]} for region in audit["regions"]] for audit in audits
    )
    assert from_pto == from_cpp
    assert all("Cube and vector hand-off" in names for names in from_pto)
    assert [each["arch"] for each in audits[0]["generations"]] == ["A2/A3", "A5"]
    drain = next(each for each in audits[1]["regions"][0]["patterns"] if each["pattern"] == "Draining the accumulator")
    assert "TSTORE(" in cpp.read_text().splitlines()[drain["lines"][-1] - 1]


@pytest.mark.parametrize("text", ["int main() { return 0; }", "void k( {"])
def test_cpp_that_is_no_kernel_is_refused(text, tmp_path, capsys):
    (tmp_path / "k.cpp").write_text(text)
    assert main(["audit", str(tmp_path / "k.cpp")]) == 1
    assert re.search(r"k\.cpp:1:\d+: error: ", capsys.readouterr().err)


def test_the_page_draws_in_a_browser_and_keeps_the_source_as_text(tmp_path, capsys):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium")
    source, page = tmp_path / "gate.pto", tmp_path / "audit.html"
    source.write_text(
        (EXAMPLES / "audit" / "gate.pto").read_text() + "// </script><script>document.title = 'ran'</script>"
    )
    assert main(["audit", str(source), "--one-arch", "--html", str(page)]) == 3, "it has no sync, so it races"
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    flags += ["--disable-sync", f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    shown = subprocess.run(
        [browser, *flags, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert 'data-drawn="yes"' in shown
    assert "<title>gate: ptogen audit</title>" in shown
    assert "error: race" in shown
    assert re.search(r'class="chosen">\s*pto\.t', shown), "the first finding's lines are marked"


def test_a_short_last_load_hides_the_sum_that_lay_under_it():
    x = np.ones(5 * 2048 - 100, np.float32)
    explanation = explain(ptogen.load(EXAMPLES / "vector_add.pto"), [x, x, np.zeros_like(x), len(x)])
    assert {each.pattern.name for each in explanation.sightings} == {"Ping-pong buffering", "Element-wise stream"}


def test_a_run_that_deadlocks_gets_no_advice(tmp_path):
    lines = (EXAMPLES / "vector_add.pto").read_text().splitlines(keepends=True)
    (tmp_path / "k.pto").write_text("".join(line for line in lines if "set_flag_dyn[<PIPE_MTE2>" not in line))
    x = np.ones(2048, np.float32)
    explanation = explain(ptogen.load(tmp_path / "k.pto"), [x, x, np.zeros_like(x), len(x)])
    assert "deadlock" in {each.kind for each in explanation.report.findings}
    assert not [each for each in explanation.sightings if each.pattern.advice]


def test_a_triton_kernel_is_sped_up_from_advice_at_its_python_lines(tmp_path):
    triton = pytest.importorskip("triton")
    import triton.language as tl

    @triton.jit
    def exponential(x, out, cols, ROWS: tl.constexpr, COLS: tl.constexpr):
        for first in range(0, cols, COLS):
            at = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None] * cols + first + tl.arange(0, COLS)[None, :]
            tl.store(out + at, tl.exp(tl.load(x + at)))

    x, out = np.ones((2, 64, 512), np.float32)
    narrow, wide = (ptogen.explain(ptogen.load(exponential), x, out, 512, 16, cols, blocks=4) for cols in (8, 128))
    line = inspect.getsourcelines(exponential.fn)[1] + 4
    assert f"Short strided transfers, test_audit.py:{line}\n     make the block longer along" in str(narrow)
    assert "The launch uses 4 of the 48 vector cores" in str(narrow)
    assert not wide.advice and wide.report.cycles < narrow.report.cycles / 3
    narrow.save_html(tmp_path / "audit.html")
    assert f"test_audit.py:{line}</button>" in (tmp_path / "audit.html").read_text()


def test_savings_follow_overridden_costs():
    kernel = ptogen.load(EXAMPLES / "audit" / "halve.pto", insert_sync=True)
    arguments = ptogen.generate_inputs(kernel).arguments().values()
    usual, slower = (ptogen.explain(kernel, *arguments, costs=costs) for costs in ({}, {"scalar_ub": 200}))
    assert slower.advice[0]["saving"] > 9 * usual.advice[0]["saving"]


def audit_json(capsys, *words):
    assert main(["audit", *map(str, words), "--enable-insert-sync", "--one-arch", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_flag_is_named_only_with_the_cycles_that_it_really_gives(capsys):
    gate = EXAMPLES / "audit" / "gate.pto"
    best, *_ = audit_json(capsys, gate)["flags"]
    with_it = audit_json(capsys, gate, best["flag"])
    assert (with_it["cycles"], with_it["flags"]) == (best["cycles"], [])
    assert audit_json(capsys, EXAMPLES / "audit" / "halve.pto")["flags"] == []


def test_bytes_operations_and_lines_cover_the_whole_of_a_long_run():
    x = np.ones((16 * 1024, 256), np.float32)
    kernel = ptogen.load(EXAMPLES / "softmax.pto", insert_sync=True)
    short, long = (ptogen.explain(kernel, x[:rows], x[:rows].copy(), rows).to_json() for rows in (256, len(x)))
    assert short["is_complete"] and not long["is_complete"]
    assert (long["roofline"]["loaded"], long["roofline"]["floor"]) == (x.nbytes, round(2 * x.nbytes / 865))
    assert [(each["text"], 64 * each["cycles"]) for each in short["lines"]] == [
        (each["text"], each["cycles"]) for each in long["lines"]
    ]


def test_no_advice_promises_to_beat_the_memory():
    kernel = ptogen.load(EXAMPLES / "audit" / "gate.pto", insert_sync=True)
    arguments = ptogen.generate_inputs(kernel).arguments().values()
    assert ptogen.explain(kernel, *arguments, costs={"memory_bandwidth": 1}).advice == []
