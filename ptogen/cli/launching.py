"""What `run` and `audit` share: the options that describe a launch, and the kernel and values that they lead to."""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import os
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ptogen.cli.flags import add_compile_flags
from ptogen.cli.terminal import complain
from ptogen.diagnostics import printable, suggestion
from ptogen.errors import ArgumentError
from ptogen.options import Options

if TYPE_CHECKING:
    from ptogen.runner import Kernel
    from ptogen.runner.dtypes import Array
    from ptogen.runner.generated.inputs import Inputs

REPEATED: dict[str, Any] = {"action": "append", "default": []}


class Prepared(NamedTuple):
    kernel: Kernel
    values: list[object]  # the launch's arguments, in order
    blocks: int | tuple[int, ...] | None
    arrays: dict[str, Array]  # by the names under which they are saved
    inputs: Inputs | None  # what was generated, if no data was given


def add_launch_arguments(parser: argparse.ArgumentParser) -> None:
    # argparse would take -1e-3 and -inf for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf$|infinity$|nan$)", re.IGNORECASE)
    parser.add_argument("input", metavar="IN", help="a .pto, .mlir, .ttir or .cpp file, or - for standard input")
    add_compile_flags(parser)

    add = parser.add_argument_group("launch").add_argument
    add("--kernel", metavar="NAME", help="which kernel or launch stub, if the file has several")
    add("--blocks", type=_grid, metavar="N", help="the block count, or a Triton grid such as 4,2")
    add("--data", metavar="IN.npz", help="the arrays; without it they are generated")
    add("--args", nargs="*", metavar="A", help="the arguments in order: names of arrays, and numbers")
    add("--set", type=assignment, metavar="NAME=N", help="a scalar's value, instead of --args", **REPEATED)
    add("--size", type=assignment, metavar="NAME=N", help="the elements of a generated array", **REPEATED)
    add("--seed", type=int, default=0, metavar="N", help="the seed of generated arrays")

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


def prepare(arguments: argparse.Namespace, options: Options) -> Prepared:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here needs the threads that NumPy would start
    from ptogen.runner.archive import read_arrays
    from ptogen.runner.loading import load_file

    arrays = read_arrays(arguments.data) if arguments.data else {}
    kernel = load_file(
        arguments.input,
        options,
        arguments.kernel,
        arguments.cores,
        arguments.include_dirs,
        arguments.defines,
        dict(word.partition("=")[::2] for word in arguments.supply),
    )
    for warning in kernel.program.warnings if kernel.program else ():
        complain(warning)
    if arguments.data:
        return Prepared(kernel, _given_values(arguments, kernel, arrays), arguments.blocks, arrays, None)
    inputs, values, arrays = _generated_values(arguments, kernel)
    return Prepared(kernel, values, inputs.blocks, arrays, inputs)


def _given_values(arguments: argparse.Namespace, kernel: Kernel, arrays: dict[str, Array]) -> list[object]:
    """Without --args, each parameter takes the array or the --set value of its own name."""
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
    from ptogen.runner import generate_inputs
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
    with open(os.devnull, "w") as nowhere, standard_output_to(nowhere.fileno()):
        inputs = generate_inputs(
            kernel, seed=arguments.seed, blocks=arguments.blocks, values=fixed, sizes=dict(arguments.size)
        )
    values = inputs.arguments()
    return inputs, list(values.values()), {saved: values[name] for name, saved in names.items()}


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
