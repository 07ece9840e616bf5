"""No command loses a file of the user's."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.snippets import EXAMPLES

from ptogen.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "k.pto", "other.pto", "out/k.pto":
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(EXAMPLES / "vector_add.pto", name)
    for name in "k.cpp", "out/k.cpp", "host.cpp":
        Path(name).write_text("int main() {}\n")
    Path("host.flags").write_text("--pto-arch=a5")
    Path("linker.flags").write_text("-lm")
    Path("out/k.json").write_text("[1]")
    np.savez("in.npz", x=np.ones(8, np.float32))
    os.link("k.pto", "hard")
    os.symlink("in.npz", "soft")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("run k.pto --save k.pto", 2),
        ("run k.pto --trace hard", 2),
        ("run k.pto --sarif out/../k.pto", 2),
        ("run k.pto --trace other.pto", 2),
        ("run k.pto --save new --trace new", 2),
        ("run k.pto --data in.npz --args x x x 8 --save soft", 2),
        ("run out --sarif out/k.pto", 2),
        ("compile k.pto -o other.pto", 2),
        ("compile other.pto k.pto --out-dir out", 2),
        ("compile k.pto --out-dir out --emit-pto-ir", 2),
        ("compile k.pto --out-dir out --emit-launch-list", 2),
        ("golden k.pto --update --enable-insert-sync", 1),
        ("golden . --prune", 1),
    ],
)
def test_the_command_leaves_every_file_as_it_was(words, status):
    before = contents()
    assert main(words.split()) == status
    assert contents() == before


def test_a_refused_prune_deletes_nothing():
    assert main(["compile", "k.pto", "-o", "gone.cpp"]) == 0
    Path("gone.flags").write_text("--enable-insert-sync")
    before = contents()
    assert main(["golden", ".", "--prune", "--report-fusion"]) == 2
    assert contents() == before
    main(["golden", ".", "--prune"])
    assert before.keys() - contents().keys() == {Path("gone.cpp"), Path("gone.flags")}


@pytest.mark.parametrize("form", [[], ["--emit-pto-ir"]])
def test_earlier_output_is_replaced(form):
    texts = []
    for arch in "a3", "a5":
        assert main(["compile", "k.pto", "--out-dir", "build", "--pto-arch", arch, *form]) == 0
        texts += [path.read_text() for path in Path("build").iterdir()]
    assert len(set(texts)) == 2
