"""`ptogen.record`: the reports of launches that a program does not make by hand."""

from collections.abc import Iterator
from contextlib import contextmanager

from ptogen.runner.report import Report

# For the whole process, since PyTorch may run a backward pass on a thread of its own.
_open_lists: dict[int, list[Report]] = {}


@contextmanager
def record() -> Iterator[list[Report]]:
    """A list that receives the report of each launch made inside, on any thread."""
    reports: list[Report] = []
    _open_lists[id(reports)] = reports
    try:
        yield reports
    finally:
        del _open_lists[id(reports)]


def recorded(report: Report) -> Report:
    for reports in list(_open_lists.values()):
        reports.append(report)
    return report
