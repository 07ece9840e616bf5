"""Makes a launch, and answers what its settings ask about its values."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from ptogen.common.diagnostics import printable, suggestion
from ptogen.common.errors import ArgumentError
from ptogen.cxx.signature import Parameter
from ptogen.runner import machine
from ptogen.runner.archive import read_arrays
from ptogen.runner.debugging.comparison import compare
from ptogen.runner.debugging.definitions import Definitions
from ptogen.runner.debugging.dumps import dumps
from ptogen.runner.debugging.elements import shown
from ptogen.runner.debugging.provenance import Slice
from ptogen.runner.debugging.replay import Replay
from ptogen.runner.debugging.story import Story
from ptogen.runner.dtypes import Array, as_array, holds, is_float, numpy_dtype
from ptogen.runner.findings import Finding
from ptogen.runner.report import Record, Report
from ptogen.runner.settings import Settings
from ptogen.runner.sites import Locator

_ELEMENT = re.compile(r"%?([^\[\]]+)\[\s*(-?\d+(?:\s*,\s*-?\d+)*)\s*\]")
_INFINITY, _NAN = 1, 2
# These can only pass on an infinity, here one that the kernel gave them as a scalar.
_CHOOSING = ("TSEL", "TMAX", "TMIN", "TFILLPAD", "TPART", "TTRI")


def debugged(
    launch: Callable[[], list[Record]],
    arguments: Sequence[tuple[Parameter, object]],
    locator: Locator,
    settings: Settings,
) -> Report:
    if settings.find_nan and locator.source.isa:
        raise ArgumentError("only our own instruction library tells the element types by which NaNs are found")
    session = _Session(arguments, locator, settings)
    references, elements = session.references(), [session.element(text) for text in settings.why]
    with machine.launching_through(session.replay):
        report = Report(launch(), locator, settings)
    # What an unfinished launch left in its arrays says nothing more.
    finished = not any(
        each["kind"] in ("deadlock", "timeout", "crash") for run in report.runs for each in run["findings"]
    )
    if settings.dump:
        report.dumps = dumps(session.replay, locator, settings, must_exist=finished)
    if settings.find_nan:
        report.value_findings += session.first_non_finite()
    for name, array, reference in references if finished else ():
        if mismatch := compare(name, array, reference, settings.rtol, settings.atol):
            report.value_findings.append(session.traced("mismatch", "error", mismatch.message, array, mismatch.first))
    for name, array, index in elements:
        message = f"{name}{list(index)} is {shown(array[index])}"
        report.histories.append(session.traced("value", "note", message, array, index))
    return report


class _Session:
    def __init__(self, arguments: Sequence[tuple[Parameter, object]], locator: Locator, settings: Settings) -> None:
        self.replay = Replay(seek_non_finite=settings.find_nan)
        self._arguments, self._locator, self._settings = arguments, locator, settings
        self._definitions = Definitions(locator)

    def references(self) -> list[tuple[str, Array, Array]]:
        given = self._settings.expect
        expected = read_arrays(os.fspath(given)) if isinstance(given, str | os.PathLike) else given
        if expected is None:
            return []
        if not isinstance(expected, Mapping) or not expected:
            raise ArgumentError(
                "`expect` takes reference arrays by parameter name or position, or an .npz file of them"
            )
        # A reference may be one of the arguments, which the launch is about to change.
        copies = (np.array(each if (array := as_array(each)) is None else array) for each in expected.values())
        return [(*self._array(key), copy) for key, copy in zip(expected, copies, strict=True)]

    def element(self, text: str) -> tuple[str, Array, tuple[int, ...]]:
        if not (parts := _ELEMENT.fullmatch(str(text).strip())):
            raise ArgumentError(printable(f"an element is named as in out[3, 5], not {text!r}"))
        name, array = self._array(parts[1])
        index = tuple(int(each) for each in parts[2].split(","))
        shape = (array.size,) if len(index) == 1 else array.shape
        if len(index) != len(shape) or not all(-size <= each < size for each, size in zip(index, shape, strict=True)):
            raise ArgumentError(printable(f"{text} is outside `{name}`, which has shape {array.shape}"))
        flat = np.ravel_multi_index(index, shape, mode="wrap")
        return name, array, tuple(int(each) for each in np.unravel_index(flat, array.shape))

    def traced(
        self, kind: str, severity: Literal["error", "note"], message: str, array: Array, index: tuple[int, ...]
    ) -> Finding:
        address = array.ctypes.data + sum(each * stride for each, stride in zip(index, array.strides, strict=True))
        traced = Slice(self.replay, self._definitions.scalar_sources)
        try:
            traced.from_memory(address, array.itemsize)
        except ArgumentError as limit:  # the verdict stands without its trace
            return Finding(kind, kind, message, str(limit), 1, (), severity, self._locator.input)
        if not traced.steps or traced.steps[0].misses is not None:
            message += "; no store wrote it"
        return self._finding(kind, severity, message, traced)

    def first_non_finite(self) -> Iterator[Finding]:
        for number in range(len(self.replay)):
            journal = self.replay.journal(number)
            levels = journal.accesses["non_finite"]
            computes = np.array([not shape.instruction.startswith(_CHOOSING) for shape in journal.shapes], bool)
            made = (levels == _NAN) | ((levels == _INFINITY) & computes[journal.accesses["shape"]])
            if not made.any():
                continue
            (access,) = journal.select(np.arange(made.size) == made.argmax())
            offset = np.array([access["non_finite_offset"] - access["offset"]])
            traced = Slice(self.replay, self._definitions.scalar_sources)
            traced.from_result(access, int(access.shape.elements_at(offset)[0]))
            deed = "loads" if access.facts["pipe"] == "MTE2" else "makes"
            what = "NaN" if access["non_finite"] == _NAN else "infinity, by overflow or division by zero"
            yield self._finding("non-finite", "error", f"{access.shape.instruction} {deed} the first {what}", traced)
            return

    def _finding(self, kind: str, severity: Literal["error", "note"], message: str, traced: Slice) -> Finding:
        message += "; so much feeds it that only a part is followed" * (not traced.is_complete)
        parties = Story(self.replay, self._definitions, traced).parties()
        return Finding(kind, kind, message, "", 1, parties, severity, self._locator.input)

    def _array(self, key: object) -> tuple[str, Array]:
        names = [parameter.name for parameter, _ in self._arguments]
        position = key if isinstance(key, int) else names.index(key) if key in names else len(names)
        parameter, value = self._arguments[position] if -len(names) <= position < len(names) else (None, None)
        array = as_array(value) if parameter and parameter.is_array else None
        if parameter is None or array is None:
            arrays = [parameter.name for parameter, _ in self._arguments if parameter.is_array]
            known = f"only {', '.join(arrays) or 'none'}{suggestion(str(key), arrays)}"
            raise ArgumentError(printable(f"the kernel has no array `{key}`, {known}"))
        is_raw = is_float(parameter.dtype) and holds(array.dtype, parameter.dtype)
        return parameter.name, array.view(numpy_dtype(parameter.dtype)) if is_raw else array
