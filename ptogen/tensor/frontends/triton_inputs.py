"""All that Triton's front end reads to make a function's IR, as a key that holds from one process to the next.

Triton's own `cache_key` misses constants that are reached through a module, and the files that lines belong to.
"""

import ast
import builtins
import enum
import inspect
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

_PLAIN = (type(None), bool, int, float, str, enum.Enum)
_KNOWN_PACKAGES = ("triton", "ptogen", "builtins")  # whose files are in the key


class Opaque(Exception):
    """The function reads an object whose behaviour no key can hold, such as a Python function of the user's."""


def front_end_inputs(*values: Any) -> list[object]:
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(("TRITON_", "MLIR_", "LLVM_")))
    return [sys.version, _tritons_files(), variables, _described(values, [])]


@cache
def _tritons_files() -> list[object]:
    folder = Path(inspect.getfile(sys.modules["triton"])).parent
    files = sorted(path for pattern in ("*.py", "*.so") for path in folder.rglob(pattern))
    return [(str(path), (status := path.stat()).st_size, status.st_ctime_ns) for path in files]


def _described(value: Any, seen: list[Any]) -> object:
    home = value if isinstance(value, type) or inspect.isroutine(value) else type(value)
    is_known = str(getattr(home, "__module__", "")).partition(".")[0] in _KNOWN_PACKAGES
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, tuple | list):
        return type(value).__name__, getattr(value, "_fields", ()), [_described(each, seen) for each in value]
    if is_known and hasattr(value, "fn") and hasattr(value, "src"):
        return _function(value, seen)
    if is_known and type(value).__name__ == "constexpr":
        return "constexpr", _described(value.value, seen)
    if is_known and type(value).__name__ in ("dtype", "pointer_type", "PROPAGATE_NAN"):
        return repr(value)
    if is_known and home is value:
        wrapped = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        return value.__module__, value.__qualname__, [_described(each, seen) for each in wrapped]
    if isinstance(value, ModuleType) and value.__name__.partition(".")[0] == "triton":
        return value.__name__
    raise Opaque


def _function(function: Any, seen: list[Any]) -> object:
    if any(function is each for each in seen):
        return [each is function for each in seen].index(True)
    seen.append(function)
    code, tree = function.fn.__code__, ast.parse(function.src)
    cells = {
        name: cell.cell_contents for name, cell in zip(code.co_freevars, function.fn.__closure__ or (), strict=True)
    }
    read = [_described(each, seen) for each in _values_read(tree, vars(builtins) | function.fn.__globals__ | cells)]
    flags = getattr(function, "noinline", None), getattr(function, "debug", None)
    lines = inspect.getsourcelines(function.fn)  # with its decorators and indent, which move the locations
    return type(function).__name__, function.fn.__qualname__, code.co_filename, lines, function.src, flags, read


def _values_read(node: ast.AST, scope: dict[str, Any]) -> Iterator[Any]:
    """Those of the names under `node`, and of the attributes that it takes from modules."""
    root, attributes = node, list[str]()
    while isinstance(root, ast.Attribute):
        attributes.append(root.attr)
        root = root.value
    if not isinstance(root, ast.Name):
        for child in ast.iter_child_nodes(root):
            yield from _values_read(child, scope)
    elif root.id in scope:
        value = scope[root.id]
        while attributes and isinstance(value, ModuleType):
            value = getattr(value, attributes.pop(), None)
        yield value
