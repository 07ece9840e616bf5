import json

import pytest
from support.kernel_text import kernel
from support.snippets import function

from ptogen.cli.main import main

# Their faults lie between cores, in data, or in addresses.
BEYOND_ONE_CORES_SYNC = ("blocks_share", "cube_to_vector", "scalar_store", "store_past", "tile_address", "unwritten")


def test_status_and_report(tmp_path, capsys):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "racy.pto").write_text(kernel("tile a; load a 0; store a 0"))
    (tmp_path / "idle.pto").write_text(kernel("tile a; barrier V; load a 0"))
    assert main(["check", str(tmp_path), "--jobs", "2"]) == 3
    out, err = capsys.readouterr()
    assert "racy.pto:4:" in err and "a flag from PIPE_MTE2 to PIPE_MTE3" in err
    assert out == "2 files checked within each core: 1 error, 1 warning\n"
    assert main(["check", str(tmp_path), "--enable-insert-sync"]) == 0
    assert main(["check", str(tmp_path / "idle.pto"), "--warnings-as-errors"]) == 3
    assert main(["check", str(tmp_path / "missing.pto")]) == 1


def test_the_shared_hand_synchronised_kernels(shared, capsys):
    folder = shared / "cases" / "manual"
    main(["check", str(folder), "--pto-level=level3", "--json", "--jobs", "1"])
    reports = {report["file"]: report for report in map(json.loads, capsys.readouterr().out.splitlines())}
    for path in folder.glob("*.json"):
        case = json.loads(path.read_text())
        found = reports[str(folder / case["file"])]["findings"]
        if "_ok" in path.name:
            assert found == [], path.name
        elif case["expect"] != "ok" and not path.name.startswith(BEYOND_ONE_CORES_SYNC):
            assert any(each["kind"] == case["expect"] and {*each["lines"]} & {*case["lines"]} for each in found), (
                path.name
            )


def test_a_race_on_a_tile_that_is_every_operand_is_an_error(tmp_path):
    (tmp_path / "k.pto").write_text(kernel("tile a; load a 0; add a a a"))
    assert main(["check", str(tmp_path / "k.pto")]) == 3


def records(capsys, *words):
    status = main(["check", "--json", "-j1", *map(str, words)])
    return status, list(map(json.loads, capsys.readouterr().out.splitlines()))


def test_a_folder_is_checked_with_its_mlir_files_flags_and_waivers(tmp_path, capsys):
    racy = kernel("tile a; load a 0; store a 0")
    for name in "a.mlir", "b.pto":
        (tmp_path / name).write_text(racy)
    (tmp_path / "b.flags").write_text("--enable-insert-sync")
    (tmp_path / "c.pto").write_text(racy.replace("\nreturn", " // ptogen: waive race\nreturn"))
    status, found = records(capsys, tmp_path, "--sarif", tmp_path / "out.sarif")
    assert (status, [(len(each["findings"]), len(each["waived"])) for each in found]) == (3, [(1, 0), (0, 0), (0, 1)])
    results = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert [(each["ruleId"], "suppressions" in each) for each in results] == [("race", False), ("race", True)]


def test_json_has_refusals_and_the_compilers_warnings(tmp_path, capsys):
    (tmp_path / "bad.pto").write_text(kernel("pto.nothing"))
    (tmp_path / "odd.pto").write_text(kernel("%a = pto.alloc_tile {colour = 1} : TILE"))
    status, (bad, odd) = records(capsys, tmp_path)
    assert (status, bad["errors"][0]["lines"], odd["warnings"][0]["kind"]) == (1, [2], "compile")
    assert records(capsys, tmp_path / "odd.pto", "--warnings-as-errors")[0] == 3


def test_cpp_is_checked_by_a_run(tmp_path, capsys):
    (tmp_path / "k.pto").write_text(kernel("tile a; load a 0; store a 0"))
    for flags, wanted in ([], ["race"]), (["--enable-insert-sync"], []):
        main(["compile", str(tmp_path / "k.pto"), "-o", str(tmp_path / "k.cpp"), *flags])
        status, [record] = records(capsys, tmp_path / "k.cpp")
        assert (status, [each["kind"] for each in record["findings"]][:1]) == (3 * len(wanted), wanted)


@pytest.mark.parametrize(("before", "after", "status"), [(1, 1, 0), (0, 1, 3), (1, 0, 0)])
def test_signals_between_cores_are_counted_over_loops(tmp_path, capsys, before, after, status):
    send, wait = "pto.sync.set <PIPE_MTE3>, 1\n", "pto.sync.wait <PIPE_MTE2>, 1\n"
    loop = "scf.for %i = %c0 to %n step %c1 {{\n{}}}\n".format
    body = f"""%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index
        pto.section.vector {{\n{send * before}{loop(send)}}}\npto.section.cube {{\n{loop(wait)}{wait * after}}}"""
    (tmp_path / "k.pto").write_text(function(body, "%n: index"))
    assert records(capsys, tmp_path / "k.pto")[0] == status


def test_the_report_grows_with_the_kernel_and_no_faster(tmp_path, capsys):
    (tmp_path / "k.pto").write_text(kernel("tile a;" + "for i n {; load a 0; store a 0; };" * 20))
    _, [record] = records(capsys, tmp_path / "k.pto")
    assert 40 <= len(record["findings"]) + len(record["warnings"]) <= 8 * 20
