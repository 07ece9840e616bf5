"""The emulator's own headers, and the cache keys of their contents."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ptogen.common.errors import ToolchainError
from ptogen.common.resources import DATA_ROOT, INCLUDE_DIR, SIM_DIR, TEMPLATE_DIR
from ptogen.cxx.cache import key_of

PROJECT_SEARCH_PATH = (INCLUDE_DIR, DATA_ROOT)
BUILTINS_DIR = INCLUDE_DIR / "builtins"
PRELUDE_DIR = TEMPLATE_DIR / "runner"
OUR_FOLDERS = tuple(f"{folder}/" for folder in (INCLUDE_DIR, SIM_DIR, PRELUDE_DIR))


class HeaderKeys(NamedTuple):
    declarations: str  # all that a kernel's build can see
    everything: str  # with the instruction bodies


def key_of_files(paths: Iterable[str]) -> str:
    """The same wherever the files lie."""
    return key_of([(os.path.basename(path), hashlib.sha256(Path(path).read_bytes()).digest()) for path in paths])


@cache
def header_keys(builtins: bool = False) -> HeaderKeys:
    """Read once in a process, as the emulator is loaded once."""
    files = _our_files(builtins)
    bodies = [path for path in files if path.endswith(("_body.hpp", "_bodies.hpp"))]
    declarations = key_of_files(path for path in files if path not in bodies)
    return HeaderKeys(declarations, key_of(declarations, key_of_files(bodies)))


def require_unchanged_headers(builtins: bool = False) -> None:
    """After a build, which must not be stored under the key of other headers."""
    if header_keys.__wrapped__(builtins) != header_keys(builtins):
        raise ToolchainError("the emulator's headers changed while they were being built; try again")


def body_files() -> list[Path]:
    return [Path(path) for path in _our_files(builtins=False) if path.endswith("_body.hpp")]


def builtin_body_files(generation: str) -> list[Path]:
    return sorted(path for folder in ("common", generation) for path in (BUILTINS_DIR / folder).rglob("*_body.hpp"))


def _our_files(builtins: bool) -> list[str]:
    found = (os.path.join(folder, name) for root in OUR_FOLDERS for folder, _, names in os.walk(root) for name in names)
    wanted = (path for path in found if builtins or not path.startswith(f"{BUILTINS_DIR}/"))
    return sorted(path for path in wanted if path.endswith((".hpp", ".h")))
