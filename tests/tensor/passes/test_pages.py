"""Runs each page of IR here as its RUN line says. FileCheck judges the form, and the interpreter the meaning.

`// ARGS: 5 grid=3` in a case gives its scalars and its grid. Each array holds 8,192 small whole numbers.
"""

import re
from pathlib import Path

import numpy as np
import pytest
from support.block_programs import assert_same
from support.importing import imported

from ptogen.cli.main import main
from ptogen.tensor.block.interpreter import interpret
from ptogen.tensor.block.kernel import plan_of
from ptogen.tensor.block.numpy_functions import NUMPY_TYPES

filecheck = pytest.importorskip("filecheck.main")
TYPES = {dtype.name: numpy_type for dtype, numpy_type in NUMPY_TYPES.items()}


def outcome(program, parameters, words):
    random, numbers = np.random.default_rng(0), (int(word) for word in words if "=" not in word)
    grid = [int(size) for word in words if word.startswith("grid=") for size in word[5:].split(",")]
    arguments = {
        each.name: random.integers(-3, 4, 8192).astype(TYPES[each.dtype]) if each.is_array else next(numbers)
        for each in parameters
    }
    interpret(program, *arguments.values(), grid=grid)
    return {each.name: arguments[each.name] for each in parameters if each.is_array}


@pytest.mark.parametrize("page", sorted(Path(__file__).parent.glob("*.mlir")), ids=lambda page: page.stem)
def test_page(page, capsys, tmp_path):
    text = page.read_text()
    assert main(["opt", str(page), *re.match(r"// RUN: ptogen opt %s (.*) \| filecheck %s", text)[1].split()]) == 0
    (result := tmp_path / "result.mlir").write_text(capsys.readouterr().out)
    with pytest.raises(SystemExit) as verdict:
        filecheck.main(["filecheck", str(page), "--input-file", str(result)])
    assert verdict.value.code == 0, result.read_text()
    for before, after in zip(text.split("// -----"), result.read_text().split("// -----"), strict=True):
        for line in re.findall("// ARGS:(.*)", before):
            parameters = plan_of(imported(before)).parameters
            assert_same(*(outcome(imported(each), parameters, line.split()) for each in (after, before)))
