"""Compiled Triton variants on disk, so that a later process runs neither Triton's front end nor the compiler."""

import contextlib
import io
import pickle
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

from ptogen.common.diagnostics import Source
from ptogen.common.resources import IMPORTED_AT, INCLUDE_DIR, SIM_DIR, TEMPLATE_DIR
from ptogen.cxx import cache as disk
from ptogen.cxx.headers import key_of_files
from ptogen.emitter.program import Program
from ptogen.ir.definition import DEFINITIONS, OpDef
from ptogen.options import Options

Result = TypeVar("Result")


def cached(inputs: object, make: Callable[[], Result]) -> Result:
    """What `make` gives, which must follow from the `repr` of `inputs` and from ptogen's own files."""
    name = f"{disk.key_of(_own_key(), inputs)}.pickle"
    if entry := disk.find(name):
        return cast("Result", _Unpickler(io.BytesIO(entry.read_bytes())).load())
    result = make()
    # After an upgrade or an edit, this process may run other code than the files hold.
    with contextlib.suppress(FileNotFoundError, RecursionError):  # the latter: IR too deep for pickle
        if all(path.stat().st_ctime < IMPORTED_AT for path in _own_files()):
            _Pickler(content := io.BytesIO()).dump(result)
            disk.obtain(name, lambda draft: draft.write_bytes(content.getvalue()))
    return result


def cached_program(source: Source, options: Options) -> Program:
    def compiled() -> Program:
        program: Program = import_module("ptogen.compiler").compile_source(source, options)
        return program

    if options.print_after or options.report_fusion:
        return compiled()
    chosen = [sorted(each) if isinstance(each, frozenset) else each for each in options]
    return cached((type(source), source.name, source.text, chosen), compiled)


@cache
def _own_files() -> list[Path]:
    folders = {Path(__file__).parents[1]: "*.py", TEMPLATE_DIR: "*.*", INCLUDE_DIR: "*.hpp", SIM_DIR: "*.*"}
    found = (path for folder, pattern in folders.items() for path in folder.rglob(pattern))
    return sorted(path for path in found if "__pycache__" not in path.parts and path.is_file())


@cache
def _own_key() -> str:
    return key_of_files(map(str, _own_files()))


class _Pickler(pickle.Pickler):
    """An op's definition is code, so it goes by name."""

    def persistent_id(self, value: Any) -> str | None:
        return value.name if isinstance(value, OpDef) else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> OpDef:
        import_module("ptogen.dialects")
        return DEFINITIONS[name]
