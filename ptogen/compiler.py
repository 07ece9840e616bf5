"""The way from an input file to C++."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from ptogen import dialects
from ptogen.common.diagnostics import Source, error
from ptogen.common.files import StrPath, read_source, source_from_text
from ptogen.emitter.file import emit
from ptogen.emitter.program import Program
from ptogen.ir.definition import OpDef
from ptogen.ir.nodes import Module
from ptogen.options import Options
from ptogen.passes.flatten import choose_arch
from ptogen.passes.manager import Pass, run_passes
from ptogen.passes.pipeline import PIPELINE
from ptogen.target import FLAG_IDS

if TYPE_CHECKING:
    from ptogen.launch_plan import LaunchPlan

_COMMENT = re.compile(r"//.*")
_PTO_CONTENT = re.compile(r'(?:!|^\s*"?|= "?)pto\.\w', re.MULTILINE)
_TENSOR_WORDS = ("tensor<", "memref<", "tt.func", "block.kernel")
_TENSOR_CONTENT = re.compile(rf"\b(?:{'|'.join(map(re.escape, _TENSOR_WORDS))})")


def lookup_tensor_op(name: str) -> OpDef | None:
    if name.startswith(("pto.", "arith.", "scf.")):
        return None
    home = "ptogen.tensor.block" if name.startswith("block.") else "ptogen.tensor.frontends.syntax"
    definition: OpDef | None = import_module(home).lookup(name)
    return definition


def _is_tensor_level(source: Source) -> bool:
    if not any(word in source.text for word in _TENSOR_WORDS):
        return False
    code = _COMMENT.sub("", source.text)
    return bool(_TENSOR_CONTENT.search(code)) and ("block.kernel" in code or not _PTO_CONTENT.search(code))


def _parse(source: Source, options: Options) -> tuple[Module, bool]:
    """The module, and whether it is above the PTO level. Its content decides."""
    if "!torch." in source.text and "!torch." in _COMMENT.sub("", source.text):
        source = import_module("ptogen.tensor.frontends.importing").from_torch(source)
    is_tensor_level = _is_tensor_level(source)
    module = dialects.parse(source, lookup_tensor_op, by_lines=not is_tensor_level)
    if not module.body.ops and not module.attrs and "module" not in _COMMENT.sub("", source.text):
        raise error(module.location, "the input is empty")
    module.arch = choose_arch(module, options)
    return module, is_tensor_level


def read_ir(source: Source, options: Options) -> Module:
    """The input as verified block IR or PTO IR that no pass has changed."""
    module, is_tensor_level = _parse(source, options)
    if is_tensor_level:
        program: Module = import_module("ptogen.tensor.frontends.importing").import_program(module, options)
        return program
    checked, _ = _parse(source, options)  # the verifier wants a flat module
    until = [each.name for each in PIPELINE].index("verify") + 1
    run_passes(checked, options._replace(print_after=frozenset()), PIPELINE[:until])
    module.warnings = checked.warnings
    return module


def read_module(source: Source, options: Options) -> tuple[Module, LaunchPlan | None]:
    """The input as PTO IR that no PTO pass has seen yet."""
    module, is_tensor_level = _parse(source, options)
    for flag, reason in _idle_options(options, is_tensor_level):
        module.warn(module, f"{flag} has no effect: {reason}")
    if not is_tensor_level:
        return module, None
    lowered: tuple[Module, LaunchPlan] = import_module("ptogen.tensor.pipeline").lower(module, options)
    for each in () if options.narrow_f64 else lowered[1].parameters:
        if each.is_array and each.dtype == "f64":
            raise error(module.location, f"no core has f64, which `{each.name}` holds; --narrow-f64 computes it in f32")
    return lowered


def _idle_options(options: Options, is_tensor_level: bool) -> Iterator[tuple[str, str]]:
    if is_tensor_level:
        given = {"--enable-multi-buffer": options.multi_buffer, "--replan": options.replan}
        yield from ((flag, "tensor-level input is always planned and multi-buffered") for flag in given if given[flag])
    else:
        given = {"--disable-pass": bool(options.disabled_passes), "--report-fusion": options.report_fusion}
        given |= {"--narrow-f64": options.narrow_f64, "--enable-simt": bool(options.simt)}
        yield from ((flag, "it is for tensor-level input, and this is PTO") for flag in given if given[flag])
    if not is_tensor_level and options.sync == "none" and not options.replan:
        given = {"--flag-ids": options.flag_ids != FLAG_IDS, "--annotate-sync": options.annotate_sync}
        yield from ((flag, "no sync is inserted; add --enable-insert-sync") for flag in given if given[flag])
    if options.dump_dir is not None and not options.print_after:
        yield "--mlir-print-ir-tree-dir", "name the passes to save with --print-after"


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
            options = options._replace(level=2, sync=sync, multi_buffer=False, replan=False, may_alias=frozenset())
        else:
            options = options._replace(op_fusion=bool(options.op_fusion))  # None would mean: where it pays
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
