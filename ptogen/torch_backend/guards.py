"""Notices when a module would trace to another graph than it did, without tracing it again."""

import contextlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch

_PLAIN = (type(None), bool, int, float, complex, str, bytes, torch.dtype, np.generic)
_LIBRARIES = frozenset({"torch", "numpy", "transformers", "ptogen", *sys.stdlib_module_names})


class Snapshot:
    """All that can be reached from some objects: attributes, items, closures, and the globals that code names.

    A tensor counts by its identity and layout, since its values are read at each launch.
    """

    def __init__(self, *roots: object) -> None:
        self._objects: dict[int, object] = {}  # kept, so that no other object takes one's id
        self._facts: list[object] = []
        pending = list(roots)
        while pending:
            value = pending.pop()
            if isinstance(value, _PLAIN):
                self._facts.append(repr(value))
            elif isinstance(value, tuple | MethodType):  # made anew at each look
                self._facts.append(len(value) if isinstance(value, tuple) else None)
                pending += value if isinstance(value, tuple) else (value.__self__, value.__func__)
            elif id(value) in self._objects:
                self._facts.append(id(value))
            else:
                self._objects[id(value)] = value
                parts = list(_parts(value))
                self._facts.append((id(value), len(parts)))
                pending += parts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._facts == other._facts


def _is_library(module_name: object) -> bool:
    return str(module_name).partition(".")[0] in _LIBRARIES


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _parts(value: Any) -> Iterator[object]:
    if isinstance(value, torch.Tensor):
        yield str((value.shape, value.stride(), value.dtype))
    elif isinstance(value, np.ndarray):
        yield hash(value.tobytes())
    elif isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list | set | frozenset):
        yield from value
    elif isinstance(value, FunctionType):
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # an empty cell
                yield cell.cell_contents
        if not _is_library(value.__module__):
            names = list(_names(value.__code__))
            for found in (value.__globals__.get(name) for name in names):
                yield found
                if isinstance(found, ModuleType) and not _is_library(found.__name__):
                    yield from (vars(found).get(name) for name in names)
    elif isinstance(value, type):
        if not _is_library(value.__module__):
            yield from (*value.__bases__, *vars(value).values())
    elif isinstance(value, property | staticmethod | classmethod):
        yield value.fget if isinstance(value, property) else value.__func__
    elif not isinstance(value, ModuleType) and type(value).__module__.partition(".")[0] not in ("logging", "ptogen"):
        yield type(value)
        yield from getattr(value, "__dict__", {}).items()
