"""Torch-dialect text to Linalg on tensors. torch-mlir runs in a child process, since some inputs make it abort."""

import json
import re
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from ptogen.common.diagnostics import Location, Source, error
from ptogen.tensor.frontends.derived import DerivedSource

_CHILD = Path(__file__).with_name("dialect_child.py")
_PLACE = re.compile(r'"[^"]+":(\d+):(\d+)')


def lowered_text(source: Source) -> Source:
    start = Location(source, max(0, source.text.find("!torch.")))
    if find_spec("torch_mlir") is None:
        install = "install it with: pip install torch-mlir"
        raise error(start, f"Torch-dialect input is lowered by torch-mlir, which is missing; {install}")
    # -P keeps this folder, whose modules have common names, off the child's search path.
    done = subprocess.run([sys.executable, "-P", _CHILD], input=source.text.encode(), capture_output=True, check=False)
    if done.returncode:
        last_words = "".join(done.stderr.decode(errors="replace").strip().splitlines()[-1:])[:300]
        how = signal.strsignal(-done.returncode) if done.returncode < 0 else f"status {done.returncode}"
        raise error(start, f"torch-mlir crashed on this input ({how}){': ' * bool(last_words)}{last_words}")
    answer = json.loads(done.stdout)
    if "linalg" in answer:
        return DerivedSource(source, answer["linalg"])
    place = _PLACE.search(answer["location"])
    where = source.at_line(int(place[1]), max(int(place[2]), 1)) if place else Location(source, 0)
    raise error(where, f"torch-mlir: {answer['message'].splitlines()[0][:300]}")
