"""The pytest plugin. It loads nothing heavy until a test asks, since it is present in every session."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import ptogen
from ptogen.files import StrPath, inputs_under
from ptogen.options import KEYWORDS, with_keywords


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ptogen")
    group.addoption("--update-goldens", action="store_true", help="rewrite the goldens that are missing or differ")
    group.addoption(
        "--structural-goldens", action="store_true", help="compare goldens by meaning, as `ptogen diff` does"
    )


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
