"""Compiled variants are kept on disk, and never outlive what they were made from."""

import importlib.util
import sys

import numpy as np
import pytest

import ptogen
from ptogen import compiler
from ptogen.runner import compile_cache, triton_kernel

tl = pytest.importorskip("triton.language")
HELPERS = """import triton, triton.language as tl
FACTOR = tl.constexpr({factor})

@triton.jit
def shifted(value):
    return value + {shift}
"""
KERNEL = """import helpers, triton, triton.language as tl

@triton.jit
def kernel(out, COUNT: tl.constexpr):
    tl.store(out + tl.arange(0, COUNT), helpers.shifted(tl.program_id(0) + 1) * helpers.FACTOR)
"""


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Imports the kernel anew, as another process would."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def imported(name, text):
        (path := tmp_path / f"{name}.py").write_text(text)
        spec = importlib.util.spec_from_file_location(name, path)
        monkeypatch.setitem(sys.modules, name, importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules[name])
        return sys.modules[name]

    def load(factor=2, shift=10, kernel=KERNEL, **options):
        imported("helpers", HELPERS.format(factor=factor, shift=shift))
        return ptogen.load(imported("kernels", kernel).kernel, **options)

    return load


@pytest.fixture
def stages(monkeypatch):
    """The names of those that have run."""
    ran = []
    for module, name in (triton_kernel, "triton_ir"), (compiler, "compile_source"):
        stage = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, name=name, stage=stage: ran.append(name) or stage(*given))
    return ran


def stored(kernel, count=8):
    kernel.launch(out := np.zeros(8, np.int32), count)
    return out.sum()


def test_a_second_load_compiles_nothing_and_reports_the_same(fresh, stages):
    reports = [str(fresh().check(np.zeros(8, np.int32), 8, blocks=2)) for _ in range(2)]
    assert stages == ["triton_ir", "compile_source"]
    assert reports[0] == reports[1] and "kernels.py:5:" in reports[1] and "race" in reports[1]


def test_each_input_is_in_the_key(fresh, stages, monkeypatch):
    assert [stored(fresh()), stored(fresh(factor=3)), stored(fresh(shift=1)), stored(fresh(), 4)] == [176, 264, 32, 88]
    stages.clear()
    assert stored(fresh(disabled_passes=["map-grid"])) == 176 and stages == ["compile_source"]
    monkeypatch.setattr(compile_cache, "_own_key", lambda: "another ptogen")
    assert stored(fresh()) == 176 and stages[1:] == ["triton_ir", "compile_source"]


def test_a_python_function_of_the_users_is_asked_each_time(fresh, monkeypatch):
    text = KERNEL.replace("helpers.FACTOR", "factor()")
    text += "\nimport os\n@tl.core.builtin\ndef factor(**_):\n    return int(os.environ['FACTOR'])\n"
    for factor in 2, 3:
        monkeypatch.setenv("FACTOR", str(factor))
        assert stored(fresh(kernel=text.replace("**_", "_semantic=None"))) == 88 * factor


def test_nothing_is_stored_once_ptogen_has_changed_under_the_process(fresh, stages, monkeypatch):
    monkeypatch.setattr(compile_cache, "IMPORTED_AT", 0)
    assert stored(fresh()) == stored(fresh()) and len(stages) == 4
