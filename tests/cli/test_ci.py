"""What a user's CI relies on: JSON, SARIF, flags files, waivers and budgets."""

import json
import shutil
from pathlib import Path

import pytest
from support.kernel_text import kernel
from support.snippets import EXAMPLES

import ptogen
from ptogen.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("racy k.pto").write_text(kernel("tile a; load a 0; store a 0"))


def records(capfd):
    return [json.loads(line) for line in capfd.readouterr().out.splitlines()]


@pytest.mark.parametrize("command", ["run", "run racy*", "audit", "golden", "compile -o out.cpp"])
def test_a_refusal_is_in_the_json_with_its_line(command, capfd):
    Path("bad.pto").write_text("func.func @k() {\n  pto.tmisspelt\n  return\n}\n")
    name, *rest = ["racy k.pto" if word == "racy*" else word for word in command.split()]
    assert main([name, "bad.pto", *rest, "--json"]) == 1
    record = records(capfd)[0]
    (error,) = record["errors"]
    assert (record["refused"], record["file"], error["lines"]) == (True, "bad.pto", [2])
    assert "tmisspelt" in error["message"]


def test_sarif_has_both_places_of_a_race(capfd):
    assert main(["run", "racy k.pto", "--json", "--sarif", "out.sarif"]) == 3
    (finding,) = records(capfd)[0]["findings"]
    (result,) = json.loads(Path("out.sarif").read_text())["runs"][0]["results"]
    places = [each["physicalLocation"] for each in result["locations"] + result["relatedLocations"]]
    assert (result["ruleId"], result["level"], places[0]["artifactLocation"]["uri"]) == (
        "race",
        "error",
        "racy%20k.pto",
    )
    assert [each["region"]["startLine"] for each in places] == finding["lines"]


@pytest.mark.parametrize("command", [["run", "racy k.pto"], ["run", "."]])
def test_the_flags_file_counts_unless_the_command_line_overrules_it(command):
    Path("racy k.flags").write_text("--enable-insert-sync  # as the build has it\n")
    assert main(command) == main([*command, "--enable-inject-barrier-all-sync"]) == 0
    assert main([*command, "--enable-insert-sync=false"]) == 3


@pytest.mark.parametrize(
    ("comment", "waived"),
    [
        ("// ptogen: waive race (benign)\n\n", 1),
        ("// ptogen: waive deadlock, race\n", 1),
        ("// ptogen: waive crash\n", 0),
    ],
)
def test_a_comment_waives_one_kind_on_the_next_line(comment, waived, capfd):
    path = Path("racy k.pto")
    path.write_text("\n\n" + path.read_text().replace("pto.tstore", f"\n{comment}pto.tstore"))
    assert main(["run", str(path), "--json"]) == (0 if waived else 3)
    assert len(records(capfd)[0]["waived"]) == waived


def test_a_golden_holds_a_cycle_budget(capfd):
    shutil.copy(EXAMPLES / "vector_add.pto", "add.pto")
    assert main(["run", "add.pto", "--set", "n=5000", "--json"]) == 0
    cycles = records(capfd)[0]["cycles"]
    for budget, statuses in (cycles, [0, 0]), (cycles - 1, [1, 3]):
        Path("add.flags").write_text(f"--set n=5000 --max-cycles {budget}")
        assert [main(["golden", "add.pto", "--update"]), main(["run", "add.pto"])] == statuses
    assert "over budget: add.pto" in capfd.readouterr().out


def test_a_warning_of_the_compiler_can_fail_a_command(capfd):
    Path("k.pto").write_text("func.func @TADD() attributes {pto.entry} {\n  return\n}\n")
    assert main(["run", "k.pto", "--json"]) == 0
    assert [(each["kind"], each["lines"]) for each in records(capfd)[0]["warnings"]] == [("compile", [1])]
    assert main(["run", "k.pto", "--warnings-as-errors"]) == 3
    assert main(["compile", "k.pto", "--warnings-as-errors", "-o", "k.cpp"]) == 1
    assert not Path("k.cpp").exists()
    Path("k.pto").write_text("// ptogen: waive compile\n" + Path("k.pto").read_text())
    assert main(["compile", "k.pto", "--warnings-as-errors", "-o", "k.cpp"]) == 0


def test_a_response_file_stands_for_its_words(capfd):
    Path("words").write_text("'racy k.pto'\n-enable-insert-sync --emit-addptr-trace\n")
    assert main(["compile", "@words"]) == 0
    out, err = capfd.readouterr()
    assert out == ptogen.compile("racy k.pto", insert_sync=True) and "--emit-addptr-trace changes nothing" in err
