"""A pool of processes that stops promptly and leaves none behind, however the command ends."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from typing import TypeVar

from ptogen.common.errors import ToolchainError

Item = TypeVar("Item")
Result = TypeVar("Result")
_CHUNKS_FOR_A_WORKER = 64


class _Worker:
    """In a worker, an interrupt unwinds the job in hand, so that it cleans up, and fails all later ones."""

    is_busy = is_stopped = False

    @classmethod
    def start(cls) -> None:
        signal.signal(signal.SIGINT, cls._interrupt)
        threading.Thread(target=cls._end_with_the_command, daemon=True).start()

    @classmethod
    def run(cls, job: Callable[[Item], Result], item: Item) -> Result:
        try:
            cls.is_busy = True
            if cls.is_stopped:
                raise KeyboardInterrupt
            return job(item)
        except KeyboardInterrupt:  # a running kernel takes the signal itself
            cls.is_stopped = True
            raise
        finally:
            cls.is_busy = False

    @classmethod
    def _interrupt(cls, *_: object) -> None:
        was_stopped, cls.is_stopped = cls.is_stopped, True
        if cls.is_busy and not was_stopped:
            raise KeyboardInterrupt

    @staticmethod
    def _end_with_the_command() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)


@contextlib.contextmanager
def in_workers(job: Callable[[Item], Result], items: Sequence[Item], count: int) -> Iterator[Iterator[Result]]:
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, initializer=_Worker.start)
    try:
        yield pool.map(partial(_Worker.run, job), items, chunksize=1 + len(items) // (_CHUNKS_FOR_A_WORKER * count))
    except BrokenExecutor:
        raise ToolchainError("a worker process was killed, perhaps for want of memory; try --jobs 1") from None
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            with contextlib.suppress(ProcessLookupError):
                if worker.pid:
                    os.kill(worker.pid, signal.SIGINT)
        raise
    finally:
        pool.shutdown(cancel_futures=True)
