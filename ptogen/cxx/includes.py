"""Which files a C++ text includes, found without a compiler so that a cache lookup takes milliseconds.

Conditions and the order of the search path are ignored, so the set may be too large but never too small.
"""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ptogen.cxx.cache import key_of
from ptogen.resources import DATA_ROOT, INCLUDE_DIR, SIM_DIR

PROJECT_SEARCH_PATH = (INCLUDE_DIR, DATA_ROOT)
_OUR_FOLDERS = (f"{INCLUDE_DIR}/", f"{SIM_DIR}/")
_INCLUDE = re.compile(rb'#[ \t]*include\b[ \t]*(?:["<]([^">\n]+)[">]|([A-Z_][A-Z_0-9]*[ \t]*[(\r\n]))')


class _File(NamedTuple):
    digest: str
    includes: list[str]  # the paths of those that were found


_our_files: dict[str, _File] = {}


class IncludeGraph:
    """Instruction bodies count only if `bodies` is set: kernels are built without them.

    The emulator's own headers are read once in a process, as its library is loaded once, unless `fresh` is set.
    """

    def __init__(self, search_path: Sequence[Path] = (), *, bodies: bool = False, fresh: bool = False) -> None:
        self._folders = [str(path) for path in (*search_path, *PROJECT_SEARCH_PATH)]
        self._bodies = bodies
        self._files: dict[str, _File] = {}
        self._our_files = {} if fresh else _our_files

    def key_of_file(self, path: Path) -> str:
        """A key for the file and all that it includes, the same wherever they lie."""
        return self._key(self._read(str(path)))

    def key_of_text(self, text: str) -> str:
        return self._key(_scan(text.encode(), self._folders))

    def _key(self, root: _File) -> str:
        files, seen = [root], set()
        for file in files:
            for path in file.includes:
                if path not in seen and (self._bodies or not _is_body(path)):
                    seen.add(path)
                    files.append(self._read(path))
        return key_of([file.digest for file in files])

    def _read(self, path: str) -> _File:
        is_ours = path.startswith(_OUR_FOLDERS)
        known, beside = self._our_files if is_ours else self._files, os.path.dirname(path)
        if path not in known:
            known[path] = _scan(Path(path).read_bytes(), [beside, *([str(INCLUDE_DIR)] if is_ours else self._folders)])
        return known[path]


def _scan(content: bytes, folders: list[str]) -> _File:
    digest = hashlib.sha256(content)
    includes: list[str] = []
    for name, macro in _INCLUDE.findall(content):
        if macro:
            digest.update(os.urandom(16))  # nothing tells what it names, so no earlier build can be trusted
        candidates = (os.path.join(folder, os.fsdecode(name)) for folder in folders)
        includes += map(_plain_path, filter(os.path.isfile, candidates))
    return _File(digest.hexdigest(), includes)


def body_files() -> list[Path]:
    return sorted(path for root in (INCLUDE_DIR, SIM_DIR) for path in root.rglob("*_body.hpp"))


def _plain_path(path: str) -> str:
    """Without `..`. Following links is slow, and only a user's tree can have them."""
    return os.path.normpath(path) if path.startswith(_OUR_FOLDERS) else os.path.realpath(path)


def _is_body(path: str) -> bool:
    return path.endswith(("_body.hpp", "_bodies.hpp")) and path.startswith(_OUR_FOLDERS)
