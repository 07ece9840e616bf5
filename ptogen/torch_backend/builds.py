"""Compiles and builds imported segments: each distinct one once in a process, and several builds at a time."""

import os
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from ptogen.common.diagnostics import CompileError
from ptogen.compiler import compile_source
from ptogen.emitter.program import Program
from ptogen.options import Options
from ptogen.runner.kernel import Kernel
from ptogen.runner.library import loaded_library
from ptogen.runner.loading import isa_folder, load_program
from ptogen.tensor.frontends.torch.importer import Function, refusal

_QUIET_SECONDS = 2
_SECONDS_BETWEEN_LINES = 10

_kernels: dict[tuple[object, ...], Kernel] = {}
_building = threading.Lock()


class _Progress:
    """On standard error, once building takes long enough for a user to wonder."""

    def __init__(self, total: int, is_shown: bool) -> None:
        self._total = total
        self._is_shown = is_shown
        self._next = time.monotonic() + _QUIET_SECONDS
        self._has_written = False

    def show(self, done: int) -> None:
        is_last, is_terminal = done == self._total, sys.stderr.isatty()
        if not self._is_shown or not (self._has_written if is_last else time.monotonic() >= self._next):
            return
        end = "\r" if is_terminal and not is_last else "\n"
        print(f"ptogen: built {done} of {self._total} segments", end=end, file=sys.stderr, flush=True)
        self._has_written, self._next = True, time.monotonic() + (0 if is_terminal else _SECONDS_BETWEEN_LINES)


def build(functions: Sequence[Function], options: Options, shows_progress: bool = True) -> list[Kernel]:
    """g++ works on earlier functions while Python compiles the next."""
    keys = [(function.key, options, isa_folder(options.isa)) for function in functions]
    with _building:
        missing = {key: functions[keys.index(key)] for key in dict.fromkeys(keys) if key not in _kernels}
        if missing:
            _kernels.update(zip(missing, _built(list(missing.values()), options, shows_progress), strict=True))
    return [_kernels[key] for key in keys]


def _built(functions: Sequence[Function], options: Options, shows_progress: bool) -> list[Kernel]:
    progress, builds = _Progress(len(functions), shows_progress), list[Future[Kernel]]()
    loaded_library()
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        for function in functions:
            builds.append(pool.submit(load_program, _compiled(function, options), None, options.isa))
            progress.show(min(sum(each.done() for each in builds), len(functions) - 1))
        for done, each in enumerate(builds, 1):
            each.result()
            progress.show(done)
    finally:
        pool.shutdown(cancel_futures=True)
    return [each.result() for each in builds]


def _compiled(function: Function, options: Options) -> Program:
    source = function.source()
    try:
        return compile_source(source, options)
    except CompileError as failure:
        first = failure.diagnostics[0]
        node = function.node_at(first.location.line) if first.location.source is source else None
        if node is None:
            raise
        raise refusal(node, first.message) from None
