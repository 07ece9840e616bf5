"""Which files a C++ text includes, found without a compiler so that a cache lookup takes milliseconds.

Conditions are ignored, so the set may be too large but never too small.
"""

import hashlib
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ptogen.cxx.cache import key_of
from ptogen.resources import DATA_ROOT, INCLUDE_DIR, SIM_DIR

PROJECT_SEARCH_PATH = (INCLUDE_DIR, DATA_ROOT)
_INCLUDE = re.compile(rb'#[ \t]*include\b[ \t]*(?:["<]([^">\n]+)[">]|([A-Z_][A-Z_0-9]*[ \t]*[(\r\n]))')
_COARSEST_TIMESTAMP_NS = 2_000_000_000  # a newer file could change again and keep its stamp


@dataclass(frozen=True)
class _File:
    stamp: tuple[int, int]
    digest: str
    includes: tuple[str, ...]
    includes_by_macro: bool


_files: dict[str, _File] = {}


def fingerprint(text: str, folder: Path | None, search_path: Sequence[Path] = (), *, bodies: bool = False) -> str:
    """A key for the text and all it includes, the same wherever the files lie.

    Instruction bodies count only if `bodies` is set: kernels are built without them.
    """
    folders = [str(path) for path in (*search_path, *PROJECT_SEARCH_PATH)]
    root = _scan(text.encode(errors="surrogateescape"), (0, 0))
    digests, seen = [root.digest], set()
    pending = [(root, [str(folder)] if folder else [])]
    while pending:
        file, beside = pending.pop()
        if file.includes_by_macro:
            return key_of(os.urandom(16))  # nothing tells what it names, so no earlier build can be trusted
        for name in file.includes:
            path = next(filter(os.path.isfile, (os.path.join(place, name) for place in beside + folders)), None)
            if path and (path := os.path.normpath(path)) not in seen and (bodies or not _is_body(path)):
                seen.add(path)
                included = _read(path)
                digests.append(included.digest)
                pending.append((included, [os.path.dirname(path)]))
    return key_of(digests)


def body_files() -> list[Path]:
    return sorted(path for root in (INCLUDE_DIR, SIM_DIR) for path in root.rglob("*_body.hpp"))


def _is_body(path: str) -> bool:
    return path.endswith(("_body.hpp", "_bodies.hpp")) and path.startswith((str(INCLUDE_DIR), str(SIM_DIR)))


def _read(path: str) -> _File:
    status = os.stat(path)
    stamp = (status.st_ctime_ns, status.st_size)
    known = _files.get(path)
    if not known or known.stamp != stamp:
        known = _scan(Path(path).read_bytes(), stamp)
        if time.time_ns() - status.st_ctime_ns > _COARSEST_TIMESTAMP_NS:
            _files[path] = known
    return known


def _scan(content: bytes, stamp: tuple[int, int]) -> _File:
    found = _INCLUDE.findall(content)
    names = tuple(os.fsdecode(name) for name, _ in found if name)
    return _File(stamp, hashlib.sha256(content).hexdigest(), names, any(macro for _, macro in found))
