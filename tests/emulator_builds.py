"""Runs the emulator's tests on another build of it.

usage: python tests/emulator_builds.py address|thread|clang|portable [arguments for pytest]
"""

import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

TESTS = Path(__file__).parent
ALL = ("sim", "vector", "memory", "cube", "comm", "pipes", "numerics", "common")
THREADED = ("sim/test_launches.py", "sim/test_neighbours.py", "sim/test_header_only.py", "comm", "pipes")


@dataclass
class Build:
    compiler: str = "g++"
    flags: str = ""
    runtime: str = ""  # a sanitizer's library, which has to be in the process from its start
    settings: dict[str, str] = field(default_factory=dict)
    tests: tuple[str, ...] = ALL
    options: tuple[str, ...] = ()


BUILDS = {
    "address": Build(
        flags="-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all",
        runtime="libasan.so",
        # Python frees little when it ends, and an abandoned core nothing. A short quarantine keeps the process small.
        settings={"ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=4", "UBSAN_OPTIONS": "print_stacktrace=1"},
    ),
    "thread": Build(
        flags="-O1 -g1 -fsanitize=thread",
        runtime="libtsan.so",
        settings={"TSAN_OPTIONS": "halt_on_error=1", "OPENBLAS_NUM_THREADS": "1"},
        tests=THREADED,
        # The first is a kernel that races on purpose. The sanitizer holds back signals from the second's endless loop.
        options=("-k", "not racing_blocks and not ctrl_c"),
    ),
    "clang": Build(compiler="clang++"),
    "portable": Build(flags="-march=x86-64"),
}
# The compilers and programs that the tests start do not inherit the preloading.
PYTEST = "import os, sys, pytest; os.environ.pop('LD_PRELOAD', None); sys.exit(pytest.main())"


def main(name="", *arguments):
    if name not in BUILDS:
        sys.exit(__doc__)
    build = BUILDS[name]
    environment = os.environ | build.settings | {"PTOGEN_CXX": build.compiler, "PTOGEN_EMULATOR_FLAGS": build.flags}
    if build.runtime:
        runtime = subprocess.check_output([build.compiler, f"-print-file-name={build.runtime}"], text=True).strip()
        environment["LD_PRELOAD"] = f"{runtime} libstdc++.so.6"  # it looks up the C++ library's throw as it starts
    chosen = any(Path(argument.partition("::")[0]).exists() for argument in arguments)
    tests = [] if chosen else [TESTS / each for each in build.tests]
    # A sanitizer's report ends the process, and would be lost in a captured descriptor.
    command = [sys.executable, "-c", PYTEST, "--capture=sys", *build.options, *arguments, *tests]
    os.execve(sys.executable, command, environment)


if __name__ == "__main__":
    main(*sys.argv[1:])
