"""Build products on disk, named by what went into them and shared safely among processes.

An entry is one file that ends in its own checksum and appears by a rename, so a reader sees all of it or nothing,
and a damaged one is simply built again. Locks only keep two processes from doing the same work.
"""

import contextlib
import errno
import hashlib
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

SIZE_LIMIT = 2 << 30
_SEAL_SIZE = 8
_IN_USE_SECONDS = 600
_UNUSABLE = {errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.ENOTDIR, errno.EEXIST}


class CacheError(OSError):
    """No folder takes a new entry."""


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def preferred_folder() -> Path:
    if chosen := os.environ.get("PTOGEN_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ptogen").absolute()


def find(name: str) -> Path | None:
    """The entry of this name, if a sound one exists."""
    return next((folder / name for folder in _folders() if _is_sound(folder / name)), None)


def obtain(name: str, build: Callable[[Path], object]) -> Path:
    """The entry of this name. If it is missing, `build` writes it to the path it is given, in a scratch folder."""
    if found := find(name):
        return found
    refusals = []
    for folder in _folders(create_spare=True):
        try:
            return _add(folder, name, build)
        except OSError as error:
            if error.errno not in _UNUSABLE:
                raise
            refusals.append(f"{folder} ({os.strerror(error.errno or 0)})")
    raise CacheError(f"cannot write a build to {' or '.join(refusals)}; set PTOGEN_CACHE to a folder with free space")


def text_of(entry: Path) -> str:
    return entry.read_bytes()[:-_SEAL_SIZE].decode()


def _folders(create_spare: bool = False) -> Iterator[Path]:
    yield preferred_folder()
    spare = Path(tempfile.gettempdir(), f"ptogen-{os.getuid()}")
    with contextlib.suppress(OSError):
        if create_spare:
            spare.mkdir(mode=0o700, exist_ok=True)
        status = spare.lstat()
        # Entries are loaded as code, so a folder that someone else could fill will not do.
        if status.st_uid == os.getuid() and not status.st_mode & 0o022:
            yield spare


def _seal(content: bytes | memoryview) -> bytes:
    return b"%08x" % zlib.crc32(content, len(content))


def _is_sound(entry: Path) -> bool:
    try:
        content = memoryview(entry.read_bytes())
    except OSError:
        return False
    if content[-_SEAL_SIZE:] != _seal(content[:-_SEAL_SIZE]):
        return False
    with contextlib.suppress(OSError):
        os.utime(entry)  # eviction goes by last use
    return True


def _add(folder: Path, name: str, build: Callable[[Path], object]) -> Path:
    from filelock import FileLock  # a cached run does without it

    folder.mkdir(parents=True, exist_ok=True)
    entry = folder / name
    with FileLock(folder / f"ptogen-lock-{name}"):
        if _is_sound(entry):
            return entry
        with tempfile.TemporaryDirectory(prefix="ptogen-work-", dir=folder) as scratch:
            draft = Path(scratch, name)
            build(draft)
            seal = _seal(draft.read_bytes())
            with draft.open("ab") as file:
                file.write(seal)
            if entry.is_dir():
                shutil.rmtree(entry)
            draft.replace(entry)
    _evict(folder)
    return entry


def _evict(folder: Path) -> None:
    """Now and then, drop what killed builds left behind and the least recently used entries past the limit."""
    now, stamp = time.time(), folder / "ptogen-swept"
    with contextlib.suppress(OSError):
        if stamp.exists() and now - stamp.stat().st_mtime < _IN_USE_SECONDS:
            return
        stamp.touch()
        for leftover in folder.glob("ptogen-work-*"):
            if now - leftover.stat().st_mtime > 6 * _IN_USE_SECONDS:
                shutil.rmtree(leftover, ignore_errors=True)
        for lock in folder.glob("ptogen-lock-*"):
            if now - lock.stat().st_mtime > 6 * _IN_USE_SECONDS:
                lock.unlink()
        entries = [(path.stat(), path) for path in folder.glob(f"{'[0-9a-f]' * 32}.*")]
        kept = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            kept += status.st_size
            if kept > SIZE_LIMIT and now - status.st_mtime > _IN_USE_SECONDS:
                path.unlink()
