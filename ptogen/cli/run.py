"""`ptogen run`: build a kernel, launch it on the emulator, and report."""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ptogen.cli.flags import add_compile_flags, options_from
from ptogen.cli.terminal import complain
from ptogen.diagnostics import printable, suggestion

if TYPE_CHECKING:
    from ptogen.runner import Kernel, Report
    from ptogen.runner.dtypes import Array
    from ptogen.runner.generated.inputs import Inputs

HELP = "run a kernel on the emulator, and report its faults and estimated time"
EXAMPLE = "ptogen run add.pto --enable-insert-sync --blocks 4 --data in.npz --args x y out 1024 --save out.npz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # argparse would take -1e-3 and -inf for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf$|infinity$|nan$)", re.IGNORECASE)
    parser.add_argument("input", metavar="IN", help="a .pto, .mlir, .ttir or .cpp file, or - for standard input")
    add_compile_flags(parser)

    add = parser.add_argument_group("launch").add_argument
    add("--kernel", metavar="NAME", help="which kernel or launch stub, if the file has several")
    add("--blocks", type=_grid, metavar="N", help="the block count, or a Triton grid such as 4,2")
    add("--data", metavar="IN.npz", help="the arrays; without it they are generated")
    add("--args", nargs="*", metavar="A", help="the arguments in order: names of arrays, and numbers")
    add("--save", metavar="OUT.npz", help="write every array here afterwards")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("--set", type=_assignment, metavar="NAME=N", help="a scalar's value, instead of --args", **repeated)
    add("--size", type=_assignment, metavar="NAME=N", help="the elements of a generated array", **repeated)
    add("--seed", type=int, default=0, metavar="N", help="the seed of generated arrays")

    add = parser.add_argument_group("C++ input").add_argument
    add("-I", dest="include_dirs", metavar="DIR", help="look for headers here", **repeated)
    add("-D", dest="defines", metavar="NAME[=VALUE]", help="define a macro", **repeated)
    add("--cores", choices=["cube", "vector", "mixed", "unified"], help="the cores of a block, if guessed wrong")
    add(
        "--supply",
        metavar="NAME=WHAT",
        help="let the launch give block_idx, block_num, subblock_idx or ffts",
        **repeated,
    )

    add = parser.add_argument_group("checks").add_argument
    add("--warnings-as-errors", "-Werror", action="store_true", help="let warnings fail the run")
    add("--waive", metavar="KIND:LINE", help="accept a finding of this kind at this line", **repeated)
    add("--strict", action="store_true", help="a flag may be set again only once its last wait is surely over")
    add("--no-checks", action="store_true", help="look for no races or unwritten data, which is faster")
    add("--schedule-seed", type=int, default=0, metavar="N", help="run the pipes in another legal order")
    add("--time-limit", type=float, default=30, metavar="SECONDS", help="stop a launch after this (30; 0 for never)")
    add("--threads", type=int, default=0, metavar="N", help="use at most this many host threads")

    add = parser.add_argument_group("report").add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--trace", metavar="OUT.json", help="write the estimated timeline, for Perfetto")
    add("--cost", type=_assignment, metavar="NAME=N", help="override an entry of the cost table", **repeated)


def run(arguments: argparse.Namespace) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting NumPy's threads would be a third of a short run
    from ptogen.runner import ArgumentError, ToolchainError

    try:
        return _run(arguments)
    except (ArgumentError, ToolchainError) as failure:
        complain(f"ptogen run: error: {failure}")
        return 2 if isinstance(failure, ArgumentError) else 1


def _run(arguments: argparse.Namespace) -> int:
    from ptogen.runner.archive import read_arrays, write_arrays
    from ptogen.runner.loading import load_file
    from ptogen.runner.settings import Settings

    settings = Settings(
        checks=not arguments.no_checks,
        strict=arguments.strict,
        warnings_as_errors=arguments.warnings_as_errors,
        waive=arguments.waive,
        schedule_seed=arguments.schedule_seed,
        costs=dict(arguments.cost),
        trace=bool(arguments.trace),
        time_limit=arguments.time_limit,
        threads=arguments.threads,
    )
    arrays = read_arrays(arguments.data) if arguments.data else {}
    kernel = load_file(
        arguments.input,
        options_from(arguments),
        arguments.kernel,
        arguments.cores,
        arguments.include_dirs,
        arguments.defines,
        dict(word.partition("=")[::2] for word in arguments.supply),
    )
    for warning in kernel.program.warnings if kernel.program else ():
        complain(warning)
    inputs, blocks = None, arguments.blocks
    if arguments.data:
        values = _given_values(arguments, kernel, arrays)
    else:
        inputs, values, arrays = _generated_values(arguments, kernel)
        blocks = inputs.blocks
    with _standard_output_to(2 if arguments.json else 1):
        report = kernel.check(*values, blocks=blocks, **vars(settings))
    if arguments.save:
        write_arrays(arguments.save, arrays)
    if arguments.trace:
        report.save_trace(arguments.trace)
    _print_report(kernel, report, inputs, as_json=arguments.json)
    return 0 if report.ok else 3


def _given_values(arguments: argparse.Namespace, kernel: Kernel, arrays: dict[str, Array]) -> list[object]:
    """Without --args, each parameter takes the array or the --set value of its own name."""
    from ptogen.runner import ArgumentError

    if arguments.size or (arguments.set and arguments.args is not None):
        raise ArgumentError("with --data, --size has no use, and --set none beside --args")
    known: dict[str, object] = {**arrays, **dict(arguments.set)}
    words = [each.name for each in kernel.parameters] if arguments.args is None else arguments.args
    for word in words:
        if word not in known and _number(word) is None:
            holds = printable(f"{arguments.data} holds {', '.join(arrays) or 'no arrays'}{suggestion(word, arrays)}")
            takes = f"give --args for {kernel!r}, as" if arguments.args is None else "in --args,"
            raise ArgumentError(f"{takes} `{word}` is neither a number nor an array; {holds}")
    return [known[word] if word in known else _number(word) for word in words]


def _generated_values(arguments: argparse.Namespace, kernel: Kernel) -> tuple[Inputs, list[object], dict[str, Any]]:
    """Here --args gives the scalars, and names under which the arrays are saved."""
    from ptogen.runner import ArgumentError, generate_inputs
    from ptogen.runner.arguments import check_count

    fixed, names = dict(arguments.set), {each.name: each.name for each in kernel.parameters if each.is_array}
    if arguments.args is not None:
        check_count(kernel.name, kernel.parameters, arguments.args)
        for parameter, word in zip(kernel.parameters, arguments.args, strict=True):
            if parameter.is_array != (_number(word) is None):
                raise ArgumentError(f"`{word}` does not fit `{parameter}` of {kernel.name}; is --data missing?")
            if parameter.is_array:
                names[parameter.name] = word
            else:
                fixed[parameter.name] = _number(word)
    with open(os.devnull, "w") as nowhere, _standard_output_to(nowhere.fileno()):
        inputs = generate_inputs(
            kernel, seed=arguments.seed, blocks=arguments.blocks, values=fixed, sizes=dict(arguments.size)
        )
    values = inputs.arguments()
    return inputs, list(values.values()), {saved: values[name] for name, saved in names.items()}


def _print_report(kernel: Kernel, report: Report, inputs: Inputs | None, *, as_json: bool) -> None:
    if as_json:
        chosen = {"seed": inputs.seed, "blocks": inputs.blocks, "arguments": inputs.describe()} if inputs else None
        print(json.dumps(report.to_json() | {"kernel": kernel.name, "generated": chosen}))
        return
    if inputs and kernel.parameters:
        print(inputs, flush=True)
    for finding in report.findings + report.warnings:
        complain(finding)
    print(f"{kernel.name}: {report.verdict()}")
    if report.ok and (timeline := report.timeline()):
        print(timeline)


@contextlib.contextmanager
def _standard_output_to(descriptor: int) -> Iterator[None]:
    """Redirects what a kernel prints, which does not pass through Python."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        os.dup2(descriptor, 1)
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)


def _number(word: str) -> int | float | None:
    for parse in (int, lambda text: int(text, 0), float, lambda text: ["false", "true"].index(text.lower())):
        with contextlib.suppress(ValueError):
            return parse(word)
    return None


def _assignment(text: str) -> tuple[str, int | float]:
    name, _, value = text.partition("=")
    if (number := _number(value)) is None:
        raise argparse.ArgumentTypeError(f"expected NAME=NUMBER, not {text!r}")
    return name.removeprefix("%"), number


def _grid(text: str) -> int | tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,10}(, ?[0-9]{1,10}){0,2},?", text):
        raise argparse.ArgumentTypeError(f"expected a count such as 8, or a grid such as 4,2, not {text!r}")
    sizes = tuple(int(size) for size in text.rstrip(",").split(","))
    return sizes if len(sizes) > 1 else sizes[0]
