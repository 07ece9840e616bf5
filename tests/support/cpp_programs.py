"""Builds a test's own C++ with the compiler and the extra flags that the emulator is built with."""

import subprocess

from ptogen.common.resources import INCLUDE_DIR
from ptogen.cxx.toolchain import find_compiler
from ptogen.runner.library import extra_flags

STRICT = ["-std=c++17", "-g1", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE_DIR}"]


def build(source, output, *flags):
    subprocess.run([find_compiler().path, *STRICT, *extra_flags(), *flags, source, "-o", output], check=True)
    return output
