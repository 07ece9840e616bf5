"""Finding and running the host's C++ compiler."""

import errno
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ptogen.common.errors import ToolchainError
from ptogen.common.resources import DATA_ROOT
from ptogen.cxx import cache
from ptogen.cxx.headers import PROJECT_SEARCH_PATH

_DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded")

_MAKE_WORD = re.compile(r"(?:\\[ #]|[^\s\\]|\\(?!\n))+")
_MAKE_ESCAPE = re.compile(r"\\([ #])|\$(\$)")


class CompilerRefusal(ToolchainError):
    """The compiler ran and refused its input; the message is what it printed."""


@dataclass(frozen=True)
class Compiler:
    path: str
    identity: str

    @property
    def is_clang(self) -> bool:
        return any("clang" in os.path.basename(name) for name in (self.path, os.path.realpath(self.path)))

    @property
    def shared_library_flags(self) -> list[str]:
        # g++ would make each static of an inline function one object for all the kernels in a process.
        return ["-fPIC"] if self.is_clang else ["-fPIC", "-fno-gnu-unique"]

    def run(self, arguments: Sequence[str | Path], scratch: Path) -> str:
        """Run in the folder `scratch` with the project's headers in reach, and return what was printed."""
        headers = [f"-I{folder}" for folder in PROJECT_SEARCH_PATH]
        command = [self.path, "-pipe", "-w", f"-fdebug-prefix-map={DATA_ROOT}=/ptogen", *arguments, *headers]
        environment = os.environ | {"LC_ALL": "C", "TMPDIR": str(scratch)}
        try:
            done = subprocess.run(
                command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
        except OSError as error:
            raise ToolchainError(f"cannot start {self.path}: {error.strerror}") from None
        printed = done.stderr.decode(errors="replace")
        if done.returncode == -signal.SIGINT:
            raise KeyboardInterrupt
        if done.returncode and _DISK_FULL.search(printed):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if done.returncode:
            raise CompilerRefusal(printed.strip() or f"{self.path} ended with status {done.returncode}")
        return printed

    def dependencies(self, flags: Sequence[str], text: str) -> list[str]:
        """The files that the text includes, those of the system aside. Raises CompilerRefusal."""
        with tempfile.TemporaryDirectory(prefix="ptogen-scan-") as name:
            scratch = Path(name)
            (scratch / "main.cpp").write_bytes(os.fsencode(text))
            self.run([*flags, "-MM", "-MF", "main.d", "main.cpp"], scratch)
            _target, _main, *words = _MAKE_WORD.findall(os.fsdecode((scratch / "main.d").read_bytes()))
        return [_MAKE_ESCAPE.sub(r"\1\2", word) for word in words]

    def system_include_dirs(self) -> list[str]:
        def ask(draft: Path) -> None:
            printed = self.run(["-xc++", "-E", "-v", os.devnull], draft.parent)
            listed = printed.partition("#include <...> search starts here:")[2].partition("End of search list.")[0]
            folders = [os.path.normpath(line.strip()) for line in listed.splitlines() if line.strip()]
            draft.write_text("\n".join(folder for folder in folders if Path(folder) not in PROJECT_SEARCH_PATH))

        return cache.text_of(cache.obtain(f"{cache.key_of('search path', self.identity)}.txt", ask)).splitlines()


def find_compiler() -> Compiler:
    wanted = os.environ.get("PTOGEN_CXX") or "g++"
    path = shutil.which(wanted)
    if not path:
        raise ToolchainError(
            f"running a kernel needs g++ 12 or later, and `{wanted}` was not found; "
            "install it (`apt install g++`), or set PTOGEN_CXX to its path or to that of clang++"
        )
    status = os.stat(path)
    return Compiler(os.path.abspath(path), f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}")
