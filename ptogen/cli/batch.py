"""Runs one job for each of many files, on several cores where that pays."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from ptogen.cli.terminal import UsageError, progress
from ptogen.common.files import INPUT_SUFFIXES, inputs_under

Item = TypeVar("Item")
Result = TypeVar("Result")
_ITEMS_FOR_A_WORKER = 8


def files_in(name: str, suffixes: tuple[str, ...] = INPUT_SUFFIXES) -> list[str]:
    """The inputs under a folder; any other name stands for itself."""
    if not os.path.isdir(name):
        return [name]
    if not (files := inputs_under(Path(name), suffixes)):
        raise UsageError(f"{name} holds no {' or '.join(sorted(suffixes))} file")
    return list(map(str, files))


def default_jobs(count: int, items_for_a_worker: int = _ITEMS_FOR_A_WORKER) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, count // items_for_a_worker))


def each(job: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None) -> Iterator[Result]:
    """The results, in the order of the items. `job` must be a module's function, or a partial of one."""
    if len(items) > 1:
        job = partial(_then_collecting, job)
    jobs = min(jobs or default_jobs(len(items)), len(items))
    if jobs <= 1:
        yield from _counted(map(job, items), len(items))
        return
    from ptogen.cli.workers import in_workers

    with in_workers(job, items, jobs) as results:
        yield from _counted(results, len(items))


def _then_collecting(job: Callable[[Item], Result], item: Item) -> Result:
    """A file's IR is all cycles, which are freed fastest while the processor's cache still holds them."""
    result = job(item)
    gc.collect(0)
    return result


def _counted(results: Iterable[Result], total: int) -> Iterator[Result]:
    """The count shows only while a result is awaited, so that it never mixes with what the caller prints."""
    pending = iter(results)
    for done in range(total):
        with progress(f"{done} of {total} files" if total > 1 else ""):
            result = next(pending)
        yield result
