"""`ptogen compile`"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ptogen.cli import batch
from ptogen.cli.flags import add_compile_flags, add_switch, options_from, positive
from ptogen.cli.results import Record, add_result_arguments, file_record, refusal_record
from ptogen.cli.terminal import UsageError, print_diagnostic
from ptogen.common.diagnostics import CompileError, Diagnostic
from ptogen.common.files import beside, read_source, write_atomically
from ptogen.common.waivers import unwaived
from ptogen.compiler import compile_source, transform
from ptogen.emitter.host import launch_stubs
from ptogen.ir.printer import print_ir
from ptogen.options import Options
from ptogen.overwriting import Outputs

HELP = "compile PTO, Triton or tensor IR to C++"
OPERANDS = "IN..."
EXAMPLE = """
ptogen compile examples/softmax.pto --enable-insert-sync -o softmax.cpp
ptogen compile kernels/ --out-dir build --pto-arch a5
"""


class _Job(NamedTuple):
    source: str
    output: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="*", metavar="IN", help=".pto, .mlir or .ttir files, folders of them, or - for standard input")
    add("-o", "--o", dest="output", metavar="OUT", help="the file to write (default: standard output)")
    add("--out-dir", metavar="DIR", help="write each input to DIR/STEM.cpp, and go on after a bad one")
    add("-j", "--jobs", type=positive, metavar="N", help="compile N files at a time (default: by the number of cores)")
    add_switch(parser, "emit-pto-ir", "write the PTO IR after the last pass instead of C++")
    add_switch(parser, "emit-host-stub", "append the host functions that launch each kernel in a device build")
    add_switch(parser, "emit-launch-list", "write a tensor-level program's launches as JSON instead of C++")
    add("--warnings-as-errors", "-Werror", action="store_true", help="refuse an input that gets a warning")
    add_result_arguments(parser, "print one JSON object for each input")
    add_compile_flags(parser)


def _output_suffix(arguments: argparse.Namespace) -> str:
    return ".pto" if arguments.emit_pto_ir else ".json" if arguments.emit_launch_list else ".cpp"


def _translate(path: str, options: Options, suffix: str, with_stub: bool) -> tuple[str, list[Diagnostic]]:
    source = read_source(path)
    if suffix == ".pto":
        module, _ = transform(source, options)
        return print_ir(module), unwaived(module.warnings, source)
    program = compile_source(source, options)
    if suffix == ".json":
        from ptogen.emitter.launch_list import launch_list

        return launch_list(program), unwaived(program.warnings, source)
    return program.cpp + (launch_stubs(program) if with_stub else ""), unwaived(program.warnings, source)


def _compile(options: Options, suffix: str, with_stub: bool, is_strict: bool, job: _Job) -> tuple[Record, list[str]]:
    """The outcome, and the messages."""
    try:
        text, warnings = _translate(job.source, options, suffix, with_stub)
        if warnings and is_strict:
            raise CompileError(warning._replace(severity="error") for warning in warnings)
    except CompileError as failure:
        return refusal_record(job.source, failure), [str(failure)]
    if job.output == "-":
        sys.stdout.write(text)
    else:
        write_atomically(job.output, text)
    return file_record(job.source, warnings) | {"output": job.output}, list(map(str, warnings))


def _jobs_for(name: str, out_dir: str, suffix: str) -> list[_Job]:
    """A folder's tree is kept. What an earlier call wrote into it is no input."""
    if not os.path.isdir(name):
        return [_Job(name, str(beside(Path(out_dir, "stdin" if name == "-" else os.path.basename(name)), suffix)))]
    files, outputs = batch.files_in(name), Path(out_dir).resolve()
    if Path(name).resolve() in outputs.parents:
        files = [file for file in files if outputs not in Path(file).resolve().parents]
    return [_Job(file, str(beside(Path(out_dir, os.path.relpath(file, name)), suffix))) for file in files]


def _jobs(arguments: argparse.Namespace) -> list[_Job]:
    inputs = arguments.inputs or (["-"] if not sys.stdin.isatty() else [])
    if not inputs:
        raise UsageError("name an input file, or - for standard input")
    if arguments.emit_pto_ir + arguments.emit_launch_list + arguments.emit_host_stub > 1:
        raise UsageError("choose one of --emit-pto-ir, --emit-launch-list and --emit-host-stub")
    if arguments.out_dir is None:
        if len(inputs) > 1 or os.path.isdir(inputs[0]):
            raise UsageError("a folder, or several inputs, need --out-dir")
        jobs = [_Job(inputs[0], arguments.output or "-")]
    elif arguments.output:
        raise UsageError("choose one of -o and --out-dir")
    else:
        suffix = _output_suffix(arguments)
        jobs = list(dict.fromkeys(job for name in inputs for job in _jobs_for(name, arguments.out_dir, suffix)))
    outputs, writers = Outputs(job.source for job in jobs), dict[str, str]()
    for source, output in jobs:
        if writers.setdefault(output, source) != source:
            raise UsageError(f"{writers[output]} and {source} would both be written to {output}")
        if arguments.out_dir is not None:
            outputs.claim_derived(output)
        elif output != "-":
            outputs.claim_named(output, _output_suffix(arguments))
        elif arguments.json:
            raise UsageError("--json needs -o or --out-dir, since it takes standard output")
    outputs.claim_named(arguments.sarif, ".sarif")
    return jobs


def run(arguments: argparse.Namespace) -> int:
    options, jobs = options_from(arguments), _jobs(arguments)
    if arguments.out_dir is not None:
        for folder in {os.path.dirname(job.output) or os.curdir for job in jobs}:
            os.makedirs(folder, exist_ok=True)
    suffix, is_strict = _output_suffix(arguments), arguments.warnings_as_errors
    compile_one = partial(_compile, options, suffix, arguments.emit_host_stub, is_strict)
    reads_stdin = any(job.source == "-" for job in jobs)
    status = 0
    for record, messages in batch.each(compile_one, jobs, 1 if reads_stdin else arguments.jobs):
        for message in messages:
            print_diagnostic(message)
        arguments.results.add(record)
        status |= record["refused"]
    return status
