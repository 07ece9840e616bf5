"""`ptogen examples`"""

import argparse
from pathlib import Path

from ptogen.common.files import write_atomically
from ptogen.common.resources import EXAMPLE_DIR

HELP = "copy the example kernels to a folder"
OPERANDS = "[DIR]"
EXAMPLE = "ptogen examples && python examples/vector_add.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", nargs="?", type=Path, default="examples", metavar="DIR", help="default: examples")


def run(arguments: argparse.Namespace) -> int:
    written = 0
    for example in sorted(EXAMPLE_DIR.rglob("*")):
        if example.is_dir() or example.suffix == ".pyc":
            continue
        copy = arguments.directory / example.relative_to(EXAMPLE_DIR)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(copy, example.read_bytes())
            written += 1
        elif copy.read_bytes() != example.read_bytes():
            print(f"kept your own {copy}")
    print(f"wrote {written} files to {arguments.directory}")
    return 0
