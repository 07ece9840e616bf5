import json

import numpy as np
import pytest
from support.runner_kernels import PATH, PTO_PATH, line_of, rows
from support.snippets import EXAMPLES

from ptogen.cli.main import main

SCALE = ["run", str(PTO_PATH), "--kernel", "scale"]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = rows(2)
    np.savez("in.npz", x=x, y=y, wide=x.astype(float))


def test_a_clean_run_saves_every_array(capfd):
    assert main([*SCALE, "--data", "in.npz", "--save", "out", "--args", "x", "y", "-1e-1", "1"]) == 0
    saved = np.load("out")
    assert sorted(saved) == ["wide", "x", "y"] and np.array_equal(saved["y"][0], np.float32(-0.1) * saved["x"][0])
    assert capfd.readouterr().out.startswith("scale: no findings; an estimated ")


def test_findings_give_status_3_and_one_json_object(capfd):
    assert main([*SCALE, "--data", "in.npz", "--json", "--args", "x", "y", "2", "2"]) == 3
    report = json.loads(capfd.readouterr().out)
    (finding,) = report["findings"]
    assert (finding["kind"], finding["lines"]) == ("race", [line_of("load", PTO_PATH), line_of("multiply", PTO_PATH)])
    assert (finding["parties"][0]["tile"], finding["parties"][0]["loc"]) == ("%input", "model.py:12:3")
    assert report["cycles"] > 0 and report["warnings"] == []


def test_parameters_take_arrays_and_values_by_name():
    waiver = f"race:{line_of('load', PTO_PATH)}"
    assert main([*SCALE, "--data=in.npz", "--set=factor=3", "--set=rows=2", "--waive", waiver, "--save=out.npz"]) == 0
    assert np.array_equal(np.load("out.npz")["y"], 3 * rows(2)[0])


def test_without_data_it_says_what_it_chose(capfd):
    assert main(["run", str(PATH), "--kernel", "scale", "--set", "rows=5", "--blocks", "2", "--trace", "t.json"]) == 0
    printed = capfd.readouterr().out
    assert "(seed 0, blocks 2)" in printed and "x = 640 f32" in printed and "rows = 5" in printed
    with open("t.json") as trace:
        assert sum(event["name"] == "TMULS" for event in json.load(trace)["traceEvents"]) == 10


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("--data in.npz --args x y 1", 2, "takes 4 arguments"),
        ("--data in.npz --args wide y 1 1", 2, "must have dtype float32, not float64"),
        ("--data in.npz --args x z 1 1", 2, "`z` is neither a number nor an array; in.npz holds x, y, wide"),
        ("--data in.npz", 2, "give --args"),
        ("--args x y 1 n", 2, "is --data missing?"),
        ("--args x x 1 1", 2, "`x` is given twice"),
        ("--args x y 1 1 --set rows=2", 2, "both --set and --args"),
        ("--data in.npz --set factor=1 --set rose=2", 2, "no parameter `rose`"),
        ("--blocks 4,2", 2, "blocks must be one whole number"),
        ("--time-limit -1", 2, "time_limit"),
        ("-DN=1", 2, "C++ input only"),
        ("--data none.npz", 1, "none.npz:1:1: error: cannot read the file"),
        (f"--data {PTO_PATH.name}", 1, "not a sound .npz file"),
        ("--save nowhere/out.npz", 1, "nowhere/out.npz: No such file or directory"),
    ],
)
def test_wrong_use_is_a_message(words, status, complaint, capfd, tmp_path):
    (tmp_path / PTO_PATH.name).write_text("not an archive")
    assert main([*SCALE, *words.split()]) == status
    assert complaint in capfd.readouterr().err


def test_cpp_that_was_written_for_a5_runs_on_a5(capfd):
    softmax = str(EXAMPLES / "softmax.pto")
    assert main(["compile", softmax, "--enable-insert-sync", "--pto-arch=a5", "-o", "a5.cpp"]) == 0
    assert main(["run", "a5.cpp", "--set", "rows=16"]) == 0
    assert main(["run", "a5.cpp", "--set", "rows=16", "--pto-arch=a3"]) == 3, "A2/A3 needs barriers on V"


def test_arrays_are_read_in_row_order_however_they_were_saved():
    x, y = rows(2)
    np.savez("odd.npz", x=np.asfortranarray(x).astype(">f4"), y=np.asfortranarray(y))
    assert main([*SCALE, "--data", "odd.npz", "--save", "out.npz", "--args", "x", "y", "2", "1"]) == 0
    assert np.array_equal(np.load("out.npz")["y"][0], 2 * x[0])


def test_compile_flags_with_cpp_get_a_warning(capfd):
    assert main(["run", str(PATH), "--kernel", "scale", "--set", "rows=1", "--enable-insert-sync"]) == 0
    assert "warning: C++ runs as it is written" in capfd.readouterr().err
