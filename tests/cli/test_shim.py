import os
import re
import subprocess

import numpy as np
import pytest
from support.snippets import EXAMPLES

import ptogen
from ptogen.cli.main import main

VERSION = r"\bptoas(?:\s+version)?\s+v?(\d+(?:\.\d+)+)"  # what PyPTO looks for


@pytest.fixture
def ptoas(tmp_path):
    assert main(["shim", str(tmp_path / "a root")]) == 0
    return tmp_path / "a root" / "ptoas"


def as_pypto_edits_it(cpp):
    lines = [
        line
        for line in cpp.splitlines()
        if not re.match(r"#include.*pto-inst|using namespace pto;|\s*set_ffts_base", line)
    ]
    text = re.sub(r'(?:extern\s*"C"\s*)?(?:__global__\s+)?AICORE\s+void', "static __aicore__ void", "\n".join(lines))
    return re.sub(r"\bTensor\b", "ChipTensor", text).replace("AICORE", "__aicore__")


def test_the_version_can_be_overridden(ptoas):
    def reported(**environment):
        return re.search(
            VERSION, subprocess.check_output([ptoas, "--version"], text=True, env=os.environ | environment)
        )[1]

    assert reported() == "0.60"
    assert reported(PTOGEN_PTOAS_VERSION="0.77") == "0.77"
    assert main(["shim", str(ptoas.parent), "--ptoas-version", "v0.64"]) == 0
    assert reported() == "0.64"


@pytest.mark.parametrize("style", [[], ["--sync-style=tsync"]])
def test_the_output_survives_pyptos_edits(style, ptoas, tmp_path):
    output = tmp_path / "kernel.cpp"
    subprocess.run(
        [ptoas, EXAMPLES / "vector_add.pto", "-o", output, "--pto-level=level2", "--pto-arch", "a3", *style], check=True
    )
    assert ("TSYNC" in output.read_text()) == bool(style)
    wrapper = 'extern "C" __global__ void entry(float* x, float* out) { vector_add(x, x, out, 5000); }'
    output.write_text(
        f'#include "pto/pto-inst.hpp"\nusing namespace pto;\n{as_pypto_edits_it(output.read_text())}\n{wrapper}\n'
    )
    x, out = np.arange(5000, dtype=np.float32), np.zeros(5000, np.float32)
    ptogen.load(output).launch(x, out)
    np.testing.assert_array_equal(out, 2 * x)


def test_an_error_is_on_the_first_line(ptoas):
    done = subprocess.run([ptoas], input='pto.nothing loc("model.py":3:1)', text=True, capture_output=True)
    assert done.returncode == 1
    assert re.match(r"<stdin>:1:1: error: .*model\.py:3:1", done.stderr)


def test_the_vendors_ptoas_is_not_replaced_unasked(tmp_path):
    (tmp_path / "ptoas").write_bytes(b"\x7fELF")
    assert main(["shim", str(tmp_path)]) == 1
    assert (tmp_path / "ptoas").read_bytes() == b"\x7fELF"
