import json
import shutil

import pytest
from support.kernel_text import kernel
from support.snippets import EXAMPLES

from ptogen.cli.main import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k" / "deep").mkdir(parents=True)
    shutil.copy(EXAMPLES / "vector_add.pto", "k/größe 1.pto")
    racy = kernel("tile a; load a 0; store a 0")
    (tmp_path / "k" / "deep" / "two.pto.mlir").write_text(racy + kernel("tile a; load a 0").replace("@k", "@quiet"))
    (tmp_path / "k" / "a golden.cpp").write_text("is not run")
    return tmp_path / "k"


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_every_kernel_of_a_folder_gets_a_line(folder, jobs, capfd):
    assert main(["run", "k", "-j", jobs]) == 3
    out, err = capfd.readouterr()
    assert [line.partition(";")[0] for line in out.splitlines()] == [
        "k/deep/two.pto.mlir: k: 1 finding",
        "k/deep/two.pto.mlir: quiet: no findings",
        "k/größe 1.pto: vector_add: no findings",
        "3 kernels ran: 1 with findings",
    ]
    assert "two.pto.mlir:4:" in err and "these were generated" in err
    assert main(["run", "k", "-j", jobs, "--enable-insert-sync"]) == 0


def test_a_refused_file_does_not_stop_the_rest(folder, capfd):
    (folder / "bad.pto").write_text("pto.nothing")
    assert main(["run", "k", "--json", "--set", "n=5000"]) == 1
    out, err = capfd.readouterr()
    records = [json.loads(line) for line in out.splitlines()]
    assert [(each["kernel"], each["refused"], len(each["findings"])) for each in records] == [
        (None, True, 0),
        ("k", False, 1),
        ("quiet", False, 0),
        ("vector_add", False, 0),
    ]
    assert records[-1]["generated"]["arguments"]["n"] == "5000" and err.startswith("k/bad.pto:1:1: error: ")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--save out.npz", "--save is for one file"),
        ("--waive race", "a waiver is KIND:LINE"),
        ("--set rose=3", "no kernel has a parameter `rose`"),
    ],
)
def test_wrong_use_is_said_once(folder, words, complaint, capfd):
    assert main(["run", "k", *words.split()]) == 2
    assert capfd.readouterr().err.count(complaint) == 1
