"""Imports follow the order of the table in docs/architecture.md."""

import ast
import re

from support.snippets import ROOT

TABLE = (ROOT / "docs" / "architecture.md").read_text().partition("| In `ptogen/` |")[2].partition("\n\n")[0]
LAYERS = {
    name: row for row, line in enumerate(TABLE.splitlines()) for name in re.findall(r"`(\w+)`", line.split("|")[1])
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module == "ptogen":
            yield from (alias.name for alias in node.names if alias.name in LAYERS)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("ptogen."):
            yield node.module.split(".")[1]


def test_no_package_imports_from_a_later_one():
    upward = []
    for path in (ROOT / "ptogen").rglob("*.py"):
        package = path.relative_to(ROOT / "ptogen").parts[0].removesuffix(".py")
        if not package.startswith("__"):
            upward += [
                f"{path.relative_to(ROOT)} imports {name}" for name in imported(path) if LAYERS[name] > LAYERS[package]
            ]
    assert upward == []
