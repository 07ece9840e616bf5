import json

from support.kernel_text import kernel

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
