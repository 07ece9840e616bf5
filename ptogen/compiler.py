"""The way from an input file to C++."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from ptogen import dialects
from ptogen.diagnostics import Source, error
from ptogen.emitter.file import emit
from ptogen.files import StrPath, read_source, source_from_text
from ptogen.ir.definition import OpDef
from ptogen.ir.nodes import Module
from ptogen.options import Options
from ptogen.passes.flatten import choose_arch
from ptogen.passes.pipeline import PIPELINE, Pass, run_passes
from ptogen.program import Program

if TYPE_CHECKING:
    from ptogen.launch_plan import LaunchPlan

_COMMENT = re.compile(r"//.*")
_PTO_CONTENT = re.compile(r'(?:!|^\s*"?|= "?)pto\.\w', re.MULTILINE)
_TENSOR_WORDS = ("tensor<", "memref<", "tt.func")
_TENSOR_CONTENT = re.compile(rf"\b(?:{'|'.join(map(re.escape, _TENSOR_WORDS))})")


def _tensor_op(name: str) -> OpDef | None:
    if name.startswith(("pto.", "arith.", "scf.")):
        return None
    definition: OpDef | None = import_module("ptogen.tensor.frontends.syntax").lookup(name)
    return definition


def _is_tensor_level(source: Source) -> bool:
    if not any(word in source.text for word in _TENSOR_WORDS):
        return False
    code = _COMMENT.sub("", source.text)
    return bool(_TENSOR_CONTENT.search(code)) and not _PTO_CONTENT.search(code)


def read_module(source: Source, options: Options) -> tuple[Module, LaunchPlan | None]:
    """The input as PTO IR that no pass has seen yet. Its content decides the dialect."""
    if "!torch." in source.text and "!torch." in _COMMENT.sub("", source.text):
        source = import_module("ptogen.tensor.frontends.importing").from_torch(source)
    is_tensor_level = _is_tensor_level(source)
    module = dialects.parse(source, _tensor_op, by_lines=not is_tensor_level)
    if not module.body.ops and not module.attrs and "module" not in _COMMENT.sub("", source.text):
        raise error(module.location, "the input is empty")
    module.arch = choose_arch(module, options)
    if not is_tensor_level:
        return module, None
    lowered: tuple[Module, LaunchPlan] = import_module("ptogen.tensor.pipeline").lower(module, options)
    lowered[0].arch = module.arch
    return lowered


@contextmanager
def _bounded(source: Source) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise error(source.at_line(1), "a value is derived from others through too many steps to follow") from None


def transform(
    source: Source, options: Options, passes: tuple[Pass, ...] = PIPELINE
) -> tuple[Module, LaunchPlan | None]:
    with _bounded(source):
        module, launches = read_module(source, options)
        if launches is not None:  # what the tensor level makes has neither addresses nor flags
            sync = "flags" if options.sync == "none" else options.sync
            options = options._replace(level=2, sync=sync, multi_buffer=False)
        run_passes(module, options, passes)
    return module, launches


def compile_source(source: Source, options: Options) -> Program:
    module, launches = transform(source, options)
    with _bounded(source):
        return emit(module, options, launches)


def compile_file(path: StrPath, options: Options) -> Program:
    return compile_source(read_source(path), options)


def compile_text(text: str, name: str, options: Options) -> Program:
    return compile_source(source_from_text(text, name), options)
