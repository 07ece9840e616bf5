"""Runs each page of IR here as its RUN line says. What a pass prints must also parse and verify."""

import re
from pathlib import Path

import pytest

from ptogen.cli.main import main

filecheck = pytest.importorskip("filecheck.main")


@pytest.mark.parametrize("page", sorted(Path(__file__).parent.glob("*.pto")), ids=lambda page: page.stem)
def test_page(page, capsys, tmp_path):
    words = re.match(r"// RUN: ptogen opt %s (.*) \| filecheck %s", page.read_text())[1].split()
    assert main(["opt", str(page), *words]) == 0
    (result := tmp_path / "result.pto").write_text(capsys.readouterr().out)
    with pytest.raises(SystemExit) as verdict:
        filecheck.main(["filecheck", str(page), "--input-file", str(result)])
    assert verdict.value.code == 0, result.read_text()
    assert main(["opt", str(result)]) == 0
