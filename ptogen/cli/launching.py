"""What `run` and `audit` share: the options that describe a launch, and the kernel and values that they lead to."""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import os
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from ptogen.cli.flags import add_compile_flags, positive
from ptogen.cli.results import Record, file_record
from ptogen.cli.terminal import print_diagnostic
from ptogen.common.diagnostics import printable, suggestion
from ptogen.common.errors import ArgumentError
from ptogen.options import Options

if TYPE_CHECKING:
    from ptogen.runner import Kernel, Report
    from ptogen.runner.dtypes import Array
    from ptogen.runner.generated.inputs import Inputs

REPEATED: dict[str, Any] = {"action": "append", "default": []}
DATA_OPTIONS = ("kernel", "blocks", "data", "args", "set", "size", "seed", "max_cycles")


class Prepared(NamedTuple):
    kernel: Kernel
    values: list[object]  # the launch's arguments, in order
    blocks: int | tuple[int, ...] | None
    arrays: dict[str, Array]  # by the names under which they are saved
    inputs: Inputs | None  # what was generated, if no data was given


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    # argparse would take -1e-3 and -inf for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf$|infinity$|nan$)", re.IGNORECASE)
    add = parser.add_argument_group("launch").add_argument
    add("--kernel", metavar="NAME", help="which kernel or launch stub, if the file has several")
    add("--blocks", type=_grid, metavar="N", help="the block count, or a Triton grid such as 4,2")
    add("--data", metavar="IN.npz", help="the arrays; without it they are generated")
    add("--args", nargs="*", metavar="A", help="the arguments in order: names of arrays, and numbers")
    add("--set", type=assignment, metavar="NAME=N", help="a scalar's value, instead of --args", **REPEATED)
    add("--size", type=assignment, metavar="NAME=N", help="the elements of a generated array", **REPEATED)
    add("--seed", type=int, default=0, metavar="N", help="the seed of generated arrays")
    add("--max-cycles", type=positive, metavar="N", help="an estimate above this is a finding")


def add_isa_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("instruction library").add_argument
    add("--isa", metavar="DIR", help="run on the library in DIR/include (default: PTOGEN_ISA, else ours)")
    add("--compare-isa", metavar="DIR", help="run on our library and on the one in DIR, and report where they differ")


def add_launch_arguments(parser: argparse.ArgumentParser) -> None:
    add_compile_flags(parser)
    add_data_arguments(parser)
    add_isa_arguments(parser)

    add = parser.add_argument_group("C++ input").add_argument
    add("-I", dest="include_dirs", metavar="DIR", help="look for headers here", **REPEATED)
    add("-D", dest="defines", metavar="NAME[=VALUE]", help="define a macro", **REPEATED)
    add("--cores", choices=["cube", "vector", "mixed", "unified"], help="the cores of a block, if guessed wrong")
    add(
        "--supply",
        metavar="NAME=WHAT",
        help="let the launch give block_idx, block_num, subblock_idx or ffts",
        **REPEATED,
    )


def add_check_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("checks and costs").add_argument
    add("--warnings-as-errors", "-Werror", action="store_true", help="let warnings fail the run")
    add("--waive", metavar="KIND:LINE", help="accept a finding of this kind at this line", **REPEATED)
    add("--strict", action="store_true", help="a flag may be set again only once its last wait is surely over")
    add("--no-checks", action="store_true", help="look for no races or unwritten data, which is faster")
    add("--schedule-seed", type=int, default=0, metavar="N", help="run the pipes in another legal order")
    add("--time-limit", type=float, default=30, metavar="SECONDS", help="stop a launch after this (30; 0 for never)")
    add("--threads", type=int, default=0, metavar="N", help="use at most this many host threads")
    add("--cost", type=assignment, metavar="NAME=N", help="override an entry of the cost table", **REPEATED)


def settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of a launch. Raises ArgumentError."""
    from ptogen.runner.settings import Settings

    names = "strict", "warnings_as_errors", "waive", "schedule_seed", "time_limit", "threads"
    keywords = {name: getattr(arguments, name) for name in names}
    keywords["compare_isa"] = getattr(arguments, "compare_isa", None)  # no flags file has it
    return vars(Settings(checks=not arguments.no_checks, costs=dict(arguments.cost), **keywords))


def load_kernel(arguments: argparse.Namespace, file: str, name: str | None, options: Options) -> Kernel:
    from ptogen.runner.loading import load_file

    supply = dict(word.partition("=")[::2] for word in arguments.supply)
    options = options._replace(isa=arguments.isa)
    return load_file(file, options, name, arguments.cores, arguments.include_dirs, arguments.defines, supply)


def prepare(arguments: argparse.Namespace, file: str, options: Options) -> Prepared:
    kernel = load_kernel(arguments, file, arguments.kernel, options)
    for warning in kernel.warnings:
        print_diagnostic(warning)
    return prepare_launch(arguments, kernel)


def prepare_launch(arguments: argparse.Namespace, kernel: Kernel) -> Prepared:
    from ptogen.runner.archive import read_arrays

    if arguments.data:
        arrays = read_arrays(arguments.data)
        return Prepared(kernel, _given_values(arguments, kernel, arrays), arguments.blocks, arrays, None)
    fixed, saved_as = _scalars_and_names(arguments, kernel)
    inputs = generated_values(arguments, kernel, fixed, dict(arguments.size))
    values = inputs.arguments()
    arrays = {saved: cast("Array", values[name]) for name, saved in saved_as.items()}
    return Prepared(kernel, list(values.values()), inputs.blocks, arrays, inputs)


def claim_outputs(arguments: argparse.Namespace, file: str, outputs: dict[str, str | None]) -> None:
    """`outputs` has the file that was named for each suffix."""
    from ptogen.overwriting import Outputs

    claims = Outputs([file, arguments.data, getattr(arguments, "expect", None)])
    for suffix, path in outputs.items():
        claims.claim_named(path, suffix)


def launch_record(arguments: argparse.Namespace, file: str, kernel: Kernel, report: Report) -> Record:
    """As --json prints it. The launch has failed if there are findings."""
    record = file_record(file, kernel.warnings)
    compiled = record["warnings"]
    record |= {"kernel": kernel.name, **report.to_json()}
    record["findings" if arguments.warnings_as_errors else "warnings"] += compiled
    if arguments.max_cycles and report.cycles > arguments.max_cycles:
        message = f"an estimated {report.cycles:,} cycles are over the budget of {arguments.max_cycles:,}"
        record["findings"].append({"kind": "budget", "lines": [], "message": message})
    return record


def launch_messages(record: Record, report: Report) -> list[str]:
    over = [each["message"] for each in record["findings"] if each["kind"] == "budget"]
    found = map(str, report.findings + report.warnings)
    return [*found, *(printable(f"{record['file']}: error: budget: {message}") for message in over)]


def launch_verdict(record: Record, report: Report) -> str:
    """Warnings of the compiler and a budget can fail a launch that was clean in itself."""
    return f"failed; {report.verdict()}" if record["findings"] and report.ok else report.verdict()


def generated_values(
    arguments: argparse.Namespace, kernel: Kernel, values: dict[str, Any], sizes: dict[str, int]
) -> Inputs:
    from ptogen.runner import generate_inputs

    with open(os.devnull, "w") as nowhere, standard_output_to(nowhere.fileno()):
        return generate_inputs(
            kernel,
            seed=arguments.seed,
            blocks=arguments.blocks,
            values=values,
            sizes=sizes,
            time_limit=arguments.time_limit,
        )


def _given_values(arguments: argparse.Namespace, kernel: Kernel, arrays: dict[str, Array]) -> list[object]:
    """Without --args, each parameter takes the array or the --set value of its own name."""
    if arguments.size or arguments.seed or (arguments.set and arguments.args is not None):
        raise ArgumentError("with --data, --size and --seed have no use, and --set none beside --args")
    scalars = [each.name for each in kernel.parameters]
    for name, _ in arguments.set:
        if name not in scalars:
            raise ArgumentError(printable(f"{kernel.name} has no parameter `{name}`{suggestion(name, scalars)}"))
    known: dict[str, object] = {**arrays, **dict(arguments.set)}
    words = [each.name for each in kernel.parameters] if arguments.args is None else arguments.args
    for word in words:
        if word not in known and _number(word) is None:
            holds = printable(f"{arguments.data} holds {', '.join(arrays) or 'no arrays'}{suggestion(word, arrays)}")
            takes = f"give --args for {kernel!r}, as" if arguments.args is None else "in --args,"
            raise ArgumentError(f"{takes} `{word}` is neither a number nor an array; {holds}")
    return [known[word] if word in known else _number(word) for word in words]


def _scalars_and_names(arguments: argparse.Namespace, kernel: Kernel) -> tuple[dict[str, Any], dict[str, str]]:
    """Without data, --args gives the scalars, and names under which the arrays are saved."""
    from ptogen.runner.arguments import check_count

    fixed, names = dict(arguments.set), {each.name: each.name for each in kernel.parameters if each.is_array}
    if arguments.args is not None:
        check_count(kernel.name, kernel.parameters, arguments.args)
        for parameter, word in zip(kernel.parameters, arguments.args, strict=True):
            if parameter.is_array != (_number(word) is None):
                raise ArgumentError(f"`{word}` does not fit `{parameter}` of {kernel.name}; is --data missing?")
            if parameter.is_array and arguments.args.count(word) > 1:
                raise ArgumentError(f"`{word}` is given twice, and generated arrays lie apart; give it with --data")
            if parameter.is_array:
                names[parameter.name] = word
            elif parameter.name in fixed:
                raise ArgumentError(f"`{parameter.name}` is given by both --set and --args")
            else:
                fixed[parameter.name] = _number(word)
    return fixed, names


@contextlib.contextmanager
def standard_output_to(descriptor: int) -> Iterator[None]:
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


def assignment(text: str) -> tuple[str, int | float]:
    name, _, value = text.partition("=")
    if (number := _number(value)) is None:
        raise argparse.ArgumentTypeError(f"expected NAME=NUMBER, not {text!r}")
    return name.removeprefix("%"), number


def _grid(text: str) -> int | tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,10}(, ?[0-9]{1,10}){0,2},?", text):
        raise argparse.ArgumentTypeError(f"expected a count such as 8, or a grid such as 4,2, not {text!r}")
    sizes = tuple(int(size) for size in text.rstrip(",").split(","))
    return sizes if len(sizes) > 1 else sizes[0]
