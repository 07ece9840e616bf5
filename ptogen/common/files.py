"""Reading inputs as people save them, and writing outputs whole or not at all."""

import codecs
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from ptogen.common.diagnostics import Location, Source, error

MAX_INPUT_BYTES = 32 << 20
PTO_SUFFIXES = (".pto.mlir", ".pto")
INPUT_SUFFIXES = (*PTO_SUFFIXES, ".mlir", ".ttir")
StrPath = str | PathLike[str]


def inputs_under(root: Path, suffixes: tuple[str, ...] = INPUT_SUFFIXES) -> list[Path]:
    return sorted(path for path in root.rglob("*") if path.name.endswith(suffixes) and path.is_file())


def beside(source: Path, suffix: str) -> Path:
    """The file of the same name with another suffix, where `.pto.mlir` counts as one."""
    own = next((each for each in INPUT_SUFFIXES if source.name.endswith(each)), source.suffix)
    return source.with_name(source.name.removesuffix(own) + suffix)


def source_from_text(text: str, name: str) -> Source:
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def read_source(path: StrPath) -> Source:
    """Reads a file, or standard input for `-`."""
    path = os.fspath(path)
    name = "<stdin>" if path == "-" else path
    start = Location(Source(name, ""), 0)
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(MAX_INPUT_BYTES + 1)
    except OSError as failure:
        raise error(start, f"cannot read the file: {failure.strerror}") from None
    if len(data) > MAX_INPUT_BYTES:
        raise error(start, f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB")
    if data.startswith(b"ML\xefR"):
        raise error(start, "this is MLIR bytecode; print it as text first")
    if path.endswith(".py"):
        raise error(start, "this is Python; call ptogen.load on the @triton.jit function or torch.nn.Module in it")
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    # Bytes of another encoding are harmless in a comment, and the parser refuses them elsewhere.
    text = data.decode(encoding, errors="replace")
    if "\0" in text:
        raise error(start, "this is not a text file in UTF-8, or in UTF-16 with a byte order mark")
    return source_from_text(text, name)


def write_atomically(path: StrPath, content: str | bytes, *, executable: bool = False) -> None:
    with replacing(path, executable=executable) as file:
        # A text may hold a file's name, and that need not be UTF-8.
        file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


@contextmanager
def replacing(path: StrPath, *, executable: bool = False) -> Iterator[BinaryIO]:
    """What is written replaces the file in one step, so that a failure leaves the old one. Raises OSError."""
    old_mode = os.stat(path).st_mode if os.path.exists(path) else None
    if old_mode is not None and not stat.S_ISREG(old_mode):
        with open(path, "wb") as device:  # /dev/null or a pipe must be written to, not replaced
            yield device
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".ptogen-{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if executable else 0o666), "wb") as file:
            yield file
        if old_mode is not None and not executable:
            os.chmod(draft, stat.S_IMODE(old_mode))
        os.replace(draft, target)
    except BaseException as failure:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(failure, OSError):
            failure.filename, failure.filename2 = os.fspath(path), None
        raise
