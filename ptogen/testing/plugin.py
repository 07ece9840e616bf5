"""The pytest plugin. It loads nothing heavy until a test asks, since it is present in every session."""

import os
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

import ptogen
from ptogen.common.files import StrPath, inputs_under
from ptogen.options import KEYWORDS, with_keywords

_SESSION = pytest.StashKey[Any]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ptogen")
    group.addoption("--update-goldens", action="store_true", help="rewrite the goldens that are missing or differ")
    group.addoption(
        "--structural-goldens", action="store_true", help="compare goldens by meaning, as `ptogen diff` does"
    )
    group.addoption(
        "--ptogen-exec", action="store_true", help="run Triton's launches on the emulator, as `ptogen exec`"
    )
    group.addoption("--ptogen-flags", default="", metavar="FLAGS", help="the options of `ptogen exec` for that")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may already import torch_npu."""
    given, inherited = early_config.known_args_namespace, os.environ.get("PTOGEN_EXEC")
    is_worker = inherited is not None and "PYTEST_XDIST_WORKER" in os.environ
    if not (given.ptogen_exec or given.ptogen_flags or is_worker):
        return
    from ptogen.cli.exec import session_for
    from ptogen.cli.terminal import UsageError
    from ptogen.common.errors import ArgumentError, ToolchainError

    stack = ExitStack()
    early_config.add_cleanup(stack.close)
    try:
        early_config.stash[_SESSION] = stack.enter_context(
            session_for(shlex.split(given.ptogen_flags or inherited or ""))
        )
    except (UsageError, ArgumentError, ToolchainError) as failure:
        raise pytest.UsageError(f"--ptogen-exec: {failure}") from None


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if _SESSION in config.stash and config.stash[_SESSION].kernels:
        terminalreporter.write_line(str(config.stash[_SESSION]))


@pytest.fixture
def check_golden(request: pytest.FixtureRequest) -> Callable[..., None]:
    """`check_golden(path)` fails unless an input, or each one under a folder, gives the C++ beside it."""
    from ptogen.cli import golden_tree as golden

    def check(path: StrPath, *, structural: bool = False) -> None:
        root, option = Path(path), request.config.getoption
        sources = inputs_under(root) if root.is_dir() else [root]
        if not sources:
            pytest.fail(f"there are no inputs under {root}", pytrace=False)
        structural |= option("--structural-goldens")
        verdicts = [
            golden.check_golden(each, update=option("--update-goldens"), structural=structural) for each in sources
        ]
        faults = [each for each in verdicts if not each.ok] + (golden.stale_files(root) if root.is_dir() else [])
        if faults:
            pytest.fail("\n".join([*map(str, faults), "--update-goldens accepts the new C++"]), pytrace=False)

    return check


@pytest.fixture
def run_kernel() -> Callable[..., "ptogen.Report"]:
    """`run_kernel(path, *arguments, blocks=1)` launches with the flags beside the input, and fails on a finding.

    Keywords of `ptogen.compile`, such as `arch="a5"`, overrule those flags.
    """
    from ptogen.cli.golden_tree import options_beside
    from ptogen.runner.loading import load_file

    def run(path: StrPath, *arguments: Any, kernel: str | None = None, **settings: Any) -> "ptogen.Report":
        compiling = {name: settings.pop(name) for name in KEYWORDS if name in settings}
        report = load_file(path, with_keywords(options_beside(Path(path)), **compiling), kernel).check(
            *arguments, **settings
        )
        if not report.ok:
            pytest.fail("\n".join(map(str, report.findings)), pytrace=False)
        return report

    return run
