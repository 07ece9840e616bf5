"""Runs one job for each of many files, on several cores where that pays."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ptogen.cli.terminal import progress

Item = TypeVar("Item")
Result = TypeVar("Result")
_ITEMS_FOR_A_WORKER = 8


def default_jobs(count: int, items_for_a_worker: int = _ITEMS_FOR_A_WORKER) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, count // items_for_a_worker))


def each(job: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None) -> Iterator[Result]:
    """The results, in the order of the items. `job` must be a module's function, or a partial of one."""
    jobs = jobs or default_jobs(len(items))
    if jobs == 1:
        yield from _counted(map(job, items), len(items))
        return
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        yield from _counted(pool.map(job, items, chunksize=1 + len(items) // (32 * jobs)), len(items))
    finally:
        pool.shutdown(cancel_futures=True)


def _counted(results: Iterator[Result], total: int) -> Iterator[Result]:
    for done, result in enumerate(results, 1):
        if total > 1:
            progress(done, total)
        yield result
