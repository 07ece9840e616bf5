"""The one rule for what a command may replace or delete.

Never one of its inputs. Under a name that the user gave, anything but a source of another kind. Under a name that
ptogen derived, only what ptogen wrote.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from ptogen.common.diagnostics import CompileError
from ptogen.common.errors import OverwriteError
from ptogen.common.files import INPUT_SUFFIXES, StrPath, read_source

_CPP_MARK, _SHIM_MARK = "// Written by ptogen", "ptogen shim"
_CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".cce", ".hpp", ".h")
_KINDS = (_CPP_SUFFIXES, INPUT_SUFFIXES, (".py",), (".flags",), (".npz",))


class Outputs:
    """A command claims each output before it writes any. A claim raises OverwriteError."""

    def __init__(self, inputs: Iterable[StrPath | None]) -> None:
        self._inputs = {_identity(path): path for path in inputs if path and path != "-"}
        self._claimed: set[object] = set()

    def claim_named(self, path: StrPath | None, suffix: str) -> None:
        """For an output that the user named, of the kind that `suffix` stands for."""
        if path and self._claim(path):
            kind = next((kind for kind in _KINDS if os.fspath(path).lower().endswith(kind)), (suffix,))
            if suffix not in kind:
                raise OverwriteError(f"{path} is no {suffix} file, and is not replaced by one; choose another name")

    def claim_derived(self, path: StrPath, written: str | None = None) -> None:
        """`written` is the `digest` of what ptogen last wrote there, for a file that users are meant to edit."""
        if self._claim(path) and not (is_ours(path) if written is None else digest(Path(path).read_bytes()) == written):
            raise OverwriteError(f"{path} is not as ptogen wrote it, and is not replaced; move or delete it")

    def _claim(self, path: StrPath) -> bool:
        """Whether there is something to lose."""
        if os.path.exists(path) and not os.path.isfile(path):
            return False
        identity = _identity(path)
        if identity in self._inputs:
            raise OverwriteError(f"the output {path} would replace the input {self._inputs[identity]}")
        if identity in self._claimed:
            raise OverwriteError(f"two outputs would be written to {path}")
        self._claimed.add(identity)
        return os.path.exists(path) and os.path.getsize(path) > 0


def digest(content: bytes) -> str:
    import hashlib

    return hashlib.sha256(content).hexdigest()


def is_ours(path: StrPath) -> bool:
    """Whether the content shows that ptogen wrote the file."""
    try:
        source = read_source(path)
        match Path(path).suffix:
            case ".pto":
                from ptogen import dialects
                from ptogen.ir.printer import print_ir

                return print_ir(dialects.parse(source)) == source.text
            case ".json":
                return {"parameters", "launches"} <= set(json.loads(source.text))
    except (CompileError, ValueError, TypeError):
        return False
    return source.text.lstrip().startswith(_CPP_MARK) if Path(path).suffix else _SHIM_MARK in source.text[:200]


def _identity(path: StrPath) -> object:
    """The same for all of a file's names: links, and other spellings on a disk that ignores case."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
