"""Imports follow the order of the table in docs/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter

from support.snippets import ROOT

TABLE = (ROOT / "docs" / "architecture.md").read_text().partition("| In `ptogen/` |")[2].partition("\n\n")[0]
LAYERS = {
    name: row for row, line in enumerate(TABLE.splitlines()) for name in re.findall(r"`(\w+)`", line.split("|")[1])
}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_text())
    for path in (ROOT / "ptogen").rglob("*.py")
    if path.parent.name != "ptogen" or not path.name.startswith("__")
}


def imported(nodes):
    """Start-up counts, so some modules are imported late, by a name in a string."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in MODULES else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value.partition(":")[0]


def layer(module):
    return LAYERS[module.split(".")[1]]


def test_no_package_imports_from_a_later_one():
    pairs = [(module, name) for module, tree in MODULES.items() for name in imported(ast.walk(tree)) if name in MODULES]
    assert ("ptogen.passes.pipeline", "ptogen.passes.fold") in pairs
    assert [(module, name) for module, name in pairs if layer(name) > layer(module)] == []


def test_no_modules_need_each_other_to_load():
    needs = {module: set(imported(tree.body)) & MODULES.keys() for module, tree in MODULES.items()}
    assert set(TopologicalSorter(needs).static_order()) == MODULES.keys()
