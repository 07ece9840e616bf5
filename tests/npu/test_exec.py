"""Each runs in a process of its own, since PyTorch cannot forget a device type."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not (find_spec("torch") and find_spec("triton")), reason="needs torch and triton")
SUITE = str(Path(__file__).with_name("device_suite.py"))
RACY = """import sys, torch, torch_npu, triton, triton.language as tl

@triton.jit
def mark(out):
    tl.store(out + tl.arange(0, 8), tl.program_id(0))

print(sys.argv[1:])
mark[(2,)](torch.zeros(8, device="npu"))
"""


def python(*words):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, env=environment)


@pytest.mark.parametrize(
    ("words", "generation"),
    [
        (["-m", "ptogen", "exec", "-m", "pytest", "-q"], "A2/A3"),
        (["-m", "pytest", "--ptogen-exec", "--ptogen-flags=--pto-arch=a5"], "A5"),
    ],
)
def test_a_suite_for_a_device_passes(words, generation):
    done = python(*words, "-p", "no:cacheprovider", SUITE)
    assert done.returncode == 0 and "7 passed" in done.stdout, done.stdout + done.stderr
    assert f"2 kernels on an emulated {generation}: no findings" in done.stdout + done.stderr


def test_a_finding_fails_the_launch_at_its_python_line(tmp_path):
    (tmp_path / "triton").mkdir()
    (script := tmp_path / "triton" / "racy.py").write_text(RACY)
    done = python("-m", "ptogen", "exec", "--pto-arch", "a5", script, "-strict", "--pto-arch=a3")
    assert (done.returncode, done.stdout) == (3, "['-strict', '--pto-arch=a3']\n")
    assert f"{script}:5:" in done.stderr and "line 8, in <module>" in done.stderr and "session.py" not in done.stderr


def test_the_device_exists_only_inside_the_context():
    script = """if True:
    import ptogen, torch, triton
    launch = triton.JITFunction.run
    for _ in range(2):
        with ptogen.emulate(arch="a5") as session:
            assert torch.npu.is_available() and torch.ones(1, device="npu").is_npu
        assert not torch.npu.is_available() and triton.JITFunction.run is launch
    print(session)
    """
    done = python("-c", script)
    assert done.stdout == "ptogen: no Triton kernel was launched\n", done.stderr


def test_a_context_inside_another_keeps_tensors_where_they_are():
    script = """if True:
    import ptogen, torch
    with ptogen.emulate():
        x = torch.ones(4).npu()
        with ptogen.emulate(arch="a5"):
            assert x.to("npu") is x and torch.npu.get_device_name() == "Ascend950"
        assert x.is_npu and not x.cpu().is_npu
    """
    done = python("-c", script)
    assert done.returncode == 0, done.stderr
