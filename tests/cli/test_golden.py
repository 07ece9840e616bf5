import shutil

import numpy as np
import pytest
from support.snippets import EXAMPLES

import ptogen
from ptogen.cli.flags import parse_flags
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
    (tree / "gone.cpp").write_text(ptogen.compile(EXAMPLES / "vector_add.pto"))
    assert main(["golden", str(tree), "--update"]) == 1
    assert f"stale: {tree / 'gone.cpp'}" in capsys.readouterr().out
    assert main(["golden", str(tree), "--prune"]) == 0
    assert not (tree / "gone.cpp").exists()


def test_bad_flags_are_an_error_in_their_file(tree, capsys):
    edit(tree / "deep" / "k.flags", "insert", "inserted")
    assert main(["golden", str(tree), "--update"]) == 1
    assert "k.flags:2:1: error: unrecognized arguments" in capsys.readouterr().out


def test_the_plugin_fails_then_updates(tree, pytester):
    pytester.makepyfile(f"def test_tree(check_golden): check_golden({str(tree)!r})")
    plugin = ["-p", "ptogen.testing.plugin"]
    pytester.runpytest_inprocess(*plugin).assert_outcomes(failed=1)
    pytester.runpytest_inprocess(*plugin, "--update-goldens").assert_outcomes(passed=1)
    pytester.runpytest_inprocess(*plugin).assert_outcomes(passed=1)


def test_flags_on_the_command_line_are_kept_beside_a_new_golden(tree, capsys):
    source, flags = tree / "deep" / "k.pto.mlir", tree / "deep" / "k.flags"
    words = ["--pto-arch", "a5", "--enable-insert-sync", "--flag-ids=2", "--sync-style", "intrinsic", "--annotate-sync"]
    assert main(["golden", str(source), "--update", *words]) == 1
    assert "k.flags has other flags" in capsys.readouterr().out
    flags.unlink()
    assert [main(["golden", str(source), *more]) for more in (["--update", *words], words, [])] == [0, 0, 0]
    assert parse_flags(flags.read_text().split()) == parse_flags(words)


def test_keywords_of_the_fixture_overrule_the_flags_file(tree, run_kernel):
    x, source = np.ones((16, 256), np.float32), tree / "deep" / "k.pto.mlir"
    assert run_kernel(source, x, x.copy(), 16, arch="a5").barriers < run_kernel(source, x, x.copy(), 16).barriers
    with pytest.raises(pytest.fail.Exception, match="error: race"):
        run_kernel(source, x, x.copy(), 16, insert_sync=False)
