import io
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support.snippets import EXAMPLES

import ptogen
from ptogen.cli.main import main

SOFTMAX = str(EXAMPLES / "softmax.pto")


def status_of(*words):
    try:
        return main([str(word) for word in words])
    except SystemExit as exit_:
        return exit_.code


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        (["--pto-arch", "a5", "--enable-insert-sync"], {"arch": "a5", "insert_sync": True}),
        (["--pto-arch=a5", "--pto-arch=A3", "--enable-insert-sync=true"], {"insert_sync": True}),
        (["--enable-insert-sync", "--enable-insert-sync=false", "--pto-backend=emitc"], {}),
        (["-pto-arch=a5", "-enable-insert-sync=TRUE", "--vpto-scheduler", "on"], {"arch": "a5", "insert_sync": True}),
        (["-enable-insert-sync=False", "-pto-level", "level2", "--emit-vpto=False", "-emit-addptr-trace=1"], {}),
        (["--enable-inject-barrier-all-sync"], {"insert_sync": "barriers"}),
    ],
)
def test_flags_are_spelled_as_ptoas_spells_them(flags, keywords, capsys):
    assert status_of("compile", SOFTMAX, *flags) == 0
    assert capsys.readouterr().out == ptogen.compile(SOFTMAX, **keywords)


@pytest.mark.parametrize(
    "flags",
    [
        ["--pto-arch=a4"],
        ["--pto-backend=vpto"],
        ["--emit-vpto"],
        ["--emit-pto-ir", "--emit-host-stub"],
        ["--json"],
        ["--no-such"],
        [SOFTMAX],
        ["-o", SOFTMAX],
        ["--print-after=nothing"],
    ],
)
def test_wrong_usage_has_status_2(flags, capsys):
    assert status_of("compile", SOFTMAX, *flags) == 2
    assert "error: " in capsys.readouterr().err


def test_standard_input_and_ir_output(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((EXAMPLES / "softmax.pto").read_bytes())))
    assert status_of("compile", "-", "--emit-pto-ir", "--enable-insert-sync") == 0
    assert "pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]" in capsys.readouterr().out


def test_a_refusal_leaves_the_output_untouched(tmp_path, capsys):
    (tmp_path / "bad.pto").write_text("func.func @f() {\n  pto.nothing\n}")
    (tmp_path / "out.cpp").write_text("earlier")
    assert status_of("compile", tmp_path / "bad.pto", "-o", tmp_path / "out.cpp") == 1
    assert "bad.pto:2:3: error: " in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.glob("*out*")} == {"out.cpp": "earlier"}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_goes_on_after_a_bad_file(jobs, tmp_path, capsys):
    good = shutil.copy(SOFTMAX, tmp_path / "größe 1.pto.mlir")
    assert status_of("compile", tmp_path / "absent.pto", good, "--out-dir", tmp_path / "out", "-j", jobs) == 1
    assert "absent.pto:1:1: error: cannot read" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["größe 1.cpp"]


def test_an_output_that_cannot_be_written_is_named(tmp_path, capsys):
    assert status_of("compile", SOFTMAX, "-o", tmp_path / "absent" / "out.cpp") == 1
    assert "absent/out.cpp: No such file" in capsys.readouterr().err


def test_the_host_stub_launches_the_kernel(tmp_path):
    output = tmp_path / "kernel.cpp"
    assert (
        status_of("compile", EXAMPLES / "matmul_relu.pto", "--enable-insert-sync", "--emit-host-stub", "-o", output)
        == 0
    )
    a, out = np.eye(64, dtype=np.float16), np.zeros((64, 64), np.float32)
    ptogen.load(output, kernel="launch_matmul_relu").launch(1, None, a, a, out)
    np.testing.assert_array_equal(out, a)


def test_compiling_imports_neither_numpy_nor_libclang():
    script = f"import ptogen, sys; ptogen.compile({SOFTMAX!r}, insert_sync=True)\n"
    script += "print({'numpy', 'clang'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_folder_keeps_its_tree_and_ignores_earlier_output(tmp_path):
    for name in "aic/k.pto", "aiv/k.pto.mlir":
        (tmp_path / name).parent.mkdir()
        shutil.copy(SOFTMAX, tmp_path / name)
    for _ in range(2):
        assert status_of("compile", tmp_path, "--out-dir", tmp_path / "out", "--emit-pto-ir") == 0
    assert sorted(tmp_path.glob("out/**/*.*")) == [tmp_path / "out/aic/k.pto", tmp_path / "out/aiv/k.pto"]
    assert status_of("compile", tmp_path) == 2


@pytest.mark.parametrize("keyword", ["insertsync", "enable_insert_sync"])
def test_a_misspelt_keyword_is_named_with_the_right_one(keyword):
    with pytest.raises(TypeError, match=f"no option `{keyword}`; did you mean 'insert_sync'"):
        ptogen.compile(SOFTMAX, **{keyword: True})
