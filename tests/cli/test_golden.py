import shutil

import pytest
from support.snippets import EXAMPLES

from ptogen.cli.main import main


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree" / "deep").mkdir(parents=True)
    shutil.copy(EXAMPLES / "softmax.pto", tmp_path / "tree" / "deep" / "k.pto.mlir")
    (tmp_path / "tree" / "deep" / "k.flags").write_text("# as the build has it\r\n--enable-insert-sync\r\n")
    return tmp_path / "tree"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_missing_then_updated_then_ok(tree, capsys):
    assert [main(["golden", str(tree), *flags]) for flags in ([], ["--update"], [])] == [1, 0, 0]
    assert capsys.readouterr().out.splitlines()[1::2] == ["1 missing", "1 updated"]
    assert "TSYNC" in (tree / "deep" / "k.cpp").read_text()


def test_a_structural_check_passes_new_names_but_no_new_meaning(tree, capsys):
    main(["golden", str(tree), "--update"])
    edit(tree / "deep" / "k.pto.mlir", "%powers", "%weights")
    assert main(["golden", str(tree)]) == 1
    assert main(["golden", str(tree), "--structural"]) == 0
    edit(tree / "deep" / "k.pto.mlir", "pto.texp", "pto.tabs")
    assert main(["golden", str(tree), "--structural"]) == 1
    assert "TEXP became TABS" in capsys.readouterr().out


def test_stale_files_are_reported_and_deleted_only_on_request(tree, capsys):
    (tree / "gone.cpp").write_text("")
    assert main(["golden", str(tree), "--update"]) == 1
    assert f"stale: {tree / 'gone.cpp'}" in capsys.readouterr().out
    assert main(["golden", str(tree), "--prune"]) == 0
    assert not (tree / "gone.cpp").exists()


def test_bad_flags_are_an_error_in_their_file(tree, capsys):
    edit(tree / "deep" / "k.flags", "insert", "inserted")
    assert main(["golden", str(tree), "--update"]) == 1
    assert "k.flags:1:1: error: unrecognized arguments" in capsys.readouterr().out


def test_the_plugin_fails_then_updates(tree, pytester):
    pytester.makepyfile(f"def test_tree(check_golden): check_golden({str(tree)!r})")
    plugin = ["-p", "ptogen.testing.plugin"]
    pytester.runpytest_inprocess(*plugin).assert_outcomes(failed=1)
    pytester.runpytest_inprocess(*plugin, "--update-goldens").assert_outcomes(passed=1)
    pytester.runpytest_inprocess(*plugin).assert_outcomes(passed=1)
