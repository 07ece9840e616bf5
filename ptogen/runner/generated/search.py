"""Chooses scalars and index arrays by trial launches, so that a kernel reaches its loads, stores and loops.

Trials run unchecked on huge untouched mappings, which shows how far each array is read. They are never ranked by
races or deadlocks, so the choice cannot steer around one.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ptogen.common.errors import ArgumentError
from ptogen.cxx.signature import Parameter
from ptogen.launch_plan import Call
from ptogen.runner.dtypes import Array, is_float, numpy_dtype
from ptogen.runner.generated.inputs import ArrayRecipe, Fill, Inputs, fill_start, untouched_memory
from ptogen.runner.generated.views import Views
from ptogen.runner.kernel import Blocks, DeviceKernel, Kernel
from ptogen.runner.planned import PlannedKernel
from ptogen.runner.settings import Settings
from ptogen.runner.stub import StubKernel

_NUMBERS = (1, 0, 2, 4, 16, 64, 128, 256, 1024, 4096, 16384)
_REALS = Fill("reals")
_SMALL_INTEGERS = Fill("integers", 0, 7)
_INDICES = (
    Fill("cycle", high=7),  # in range of nearly anything, and no two neighbours are equal
    Fill("steps", high=1),
    *(Fill("integers", n, n) for n in (0, 1, 2, 16, 128, 1024)),
    Fill("steps", high=128),
)
_FREE_AXIS = 48
_MOST_MAPPING_BYTES = 1 << 34
_TRIAL_FILL_BYTES = 1 << 16
_MOST_INDEX_BYTES = 1 << 24
_TRIAL = Settings(checks=False, profile=True, time_limit=5)
_MOST_TRIALS = 120
_MOST_ENDLESS_TRIALS = 3
_MOST_CYCLES = 20_000_000  # over all trials
_LONG_RUN = 20_000  # instructions; larger numbers are not tried after one
_ENOUGH_PASSES = 4
_BAD_GUESS_KINDS = {"out-of-bounds", "misaligned", "invalid-argument", "crash"}

Guess = dict[str, int | Fill]


class _Rank(NamedTuple):
    """Larger is better, field by field. The first five say whether a choice fits, and the rest how much it shows."""

    ended: bool
    stayed_near: bool  # no access was so far off that no array could hold it
    sites_reached: int
    fewer_faults: int
    fewer_overruns: int
    loop_passes: int
    moved_bytes_log: int


@dataclass(frozen=True)
class _Trial:
    guess: Guess
    blocks: int | tuple[int, ...] | None
    rank: _Rank
    reached: Mapping[str, int]
    instructions: int


def generate_inputs(
    kernel: Kernel,
    *,
    seed: int = 0,
    blocks: Blocks = None,
    values: Mapping[str, int | float] | None = None,
    sizes: Mapping[str, int] | None = None,
    time_limit: float = Settings.time_limit,
) -> Inputs:
    """`values` fixes scalars, or every element of an integer array; `sizes` fixes arrays' lengths in elements.

    `time_limit` is that of the launch to come.
    """
    if seed < 0:
        raise ArgumentError(f"the seed may not be negative, as {seed} is")
    search = _Search(kernel, seed, values or {}, sizes or {})
    best = search.best(tuple(blocks) if isinstance(blocks, Sequence) else blocks)
    return search.inputs(best if best.rank.ended else search.to_its_end(best, time_limit))


class _Search:
    def __init__(self, kernel: Kernel, seed: int, values: Mapping[str, int | float], sizes: Mapping[str, int]) -> None:
        self.kernel, self.seed, self.values, self.sizes = kernel, seed, values, sizes
        self.arrays = {each.name: each for each in kernel.parameters if each.is_array}
        self._check_names()
        self.choices = {each.name: _choices(each) for each in kernel.parameters if each.name not in values}
        self.free = [name for name, choices in self.choices.items() if len(choices) > 1]
        self.shapes = _planned_shapes(kernel) if isinstance(kernel, PlannedKernel) else {}
        compiled = kernel.program.kernels if kernel.program and isinstance(kernel, DeviceKernel) else ()
        self.views = next((Views(each) for each in compiled if each.name == kernel.name), None)
        self.room = _room_for_each(len(self.arrays))
        self.trials: dict[object, _Trial] = {}
        self.cycles, self.settings = 0, _TRIAL
        self.filled = dict.fromkeys(self.arrays, _TRIAL_FILL_BYTES)

    def best(self, blocks: int | tuple[int, ...] | None) -> _Trial:
        start = 1 if blocks is None and self._takes_blocks() else blocks
        guess: Guess = {name: self.choices[name][0] for name in self.free}
        best = self._try(guess, start)
        numbers = [name for name in self.free if name not in self.arrays]
        indices = [name for name in self.free if name in self.arrays]
        groups = [group for group in (numbers, indices) if len(group) > 1] + [[name] for name in numbers + indices]
        before = None
        while best is not before:  # one choice may open a branch in which another matters
            before = best
            for group in groups:
                best = max([best, *self._vary(best, group)], key=lambda each: each.rank)
        if blocks is None and start and self._can_have_two_blocks():
            doubled = self._try(best.guess, 2)
            if all(new >= old for new, old in zip(doubled.rank[:5], best.rank[:5], strict=True)):
                return doubled
        return best

    def to_its_end(self, trial: _Trial, time_limit: float) -> _Trial:
        """A trial that was cut short does not show how far the kernel reaches."""
        self.trials.clear()
        if not 0 < time_limit <= self.settings.time_limit:
            self.settings = replace(self.settings, time_limit=time_limit)
            trial = self._try(trial.guess, trial.blocks)
        if trial.rank.ended:
            return trial
        # The launch is to end in its timeout, not in an overrun because it got a little further.
        return replace(trial, reached={name: min(4 * size, self.room) for name, size in trial.reached.items()})

    def inputs(self, trial: _Trial) -> Inputs:
        scalars, recipes = self._scalars(trial.guess), {}
        for name, parameter in self.arrays.items():
            reached, declared = trial.reached.get(name, 0), self._declared_elements(name, scalars)
            needed = -(-reached // numpy_dtype(parameter.dtype).itemsize)
            shape, remark = (needed if declared is None else declared,), ""
            if declared is not None and needed > declared and self._may_grow(name):
                shape, remark = (needed,), f"as the kernel reaches past the {declared} of its views"
            recipes[name] = ArrayRecipe(self.shapes.get(name, shape), self._fill(name, trial.guess), reached, remark)
        return Inputs(self.kernel.parameters, scalars, recipes, trial.blocks, self.seed)

    def _vary(self, base: _Trial, names: list[str]) -> Iterator[_Trial]:
        for choice in min((self.choices[name] for name in names), key=len):
            endless = sum(not trial.rank.ended for trial in self.trials.values())
            if len(self.trials) >= _MOST_TRIALS or self.cycles > _MOST_CYCLES or endless >= _MOST_ENDLESS_TRIALS:
                return
            trial = self._try(base.guess | dict.fromkeys(names, choice), base.blocks)
            yield trial
            if not trial.rank.ended or trial.instructions > max(_LONG_RUN, 2 * base.instructions):
                return

    def _try(self, guess: Guess, blocks: int | tuple[int, ...] | None) -> _Trial:
        key = (*guess.values(), blocks)
        if key in self.trials:
            return self.trials[key]
        scalars = self._scalars(guess)
        arguments = [
            self._mapping(each, guess) if each.is_array else scalars.get(each.name, bytes(each.size))
            for each in self.kernel.parameters
        ]
        runs = self.kernel.run(arguments, blocks, self.settings)
        kinds = [finding["kind"] for run in runs for finding in run["findings"]]
        sites = [site for run in runs for site in run["sites"]]
        asked = [array for run in runs for array in run["arrays"]]
        reached: dict[str, int] = {}
        for array in asked:
            if array["name"] in self.arrays and array["end"] <= self.room:
                reached[array["name"]] = max(reached.get(array["name"], 0), array["end"])
        self.cycles += sum(run["cycles"] for run in runs)
        if self._fill_further(reached):
            return self._try(guess, blocks)
        rank = _Rank(
            ended="timeout" not in kinds,
            stayed_near=all(array["begin"] > -self.room and array["end"] <= self.room for array in asked),
            sites_reached=len({site["site"] for site in sites}) + sum(bool(site["gm_written"]) for site in sites),
            fewer_faults=-sum(kind in _BAD_GUESS_KINDS for kind in kinds),
            fewer_overruns=-sum(self._overruns(name, size, scalars) for name, size in reached.items()),
            loop_passes=sum(min(site["count"], _ENOUGH_PASSES) for site in sites),
            moved_bytes_log=min(sum(site["gm_written"] // max(site["count"], 1) for site in sites), 4096).bit_length(),
        )
        self.trials[key] = _Trial(guess, blocks, rank, reached, sum(run["instructions"] for run in runs))
        return self.trials[key]

    def _fill_further(self, reached: Mapping[str, int]) -> bool:
        """Whether the trial read indices past those that were filled in, which the next one then has."""
        short = [name for name in self.free if self.filled.get(name, 0) < min(reached.get(name, 0), _MOST_INDEX_BYTES)]
        self.filled |= {name: min(2 * reached[name], _MOST_INDEX_BYTES) for name in short}
        return bool(short)

    def _mapping(self, parameter: Parameter, guess: Guess) -> Array:
        dtype, shape = numpy_dtype(parameter.dtype), self.shapes.get(parameter.name)
        size = self.room if shape is None else math.prod(shape) * dtype.itemsize
        memory = untouched_memory(size, parameter.name)
        fill_start(memory[: self.filled[parameter.name]], parameter, self._fill(parameter.name, guess), self.seed)
        return memory.view(dtype).reshape(-1 if shape is None else shape)

    def _scalars(self, guess: Guess) -> dict[str, int | float]:
        chosen = {name: choices[0] for name, choices in self.choices.items() if choices} | guess | dict(self.values)
        return {
            name: value for name, value in chosen.items() if name not in self.arrays and not isinstance(value, Fill)
        }

    def _fill(self, name: str, guess: Guess) -> Fill:
        if name in self.values:
            return Fill("integers", int(self.values[name]), int(self.values[name]))
        fill = guess.get(name, self.choices[name][0])
        assert isinstance(fill, Fill)
        return fill

    def _declared_elements(self, name: str, scalars: Mapping[str, int | float]) -> int | None:
        return self.sizes.get(name, self.views.elements(name, scalars) if self.views else None)

    def _may_grow(self, name: str) -> bool:
        """An overrun is no fault if a guess may have caused it, or if a fixed view is a window that inputs slide."""
        has_integers = any(len(_choices(each)) > 1 for each in self.kernel.parameters)
        is_fixed = self._declared_elements(name, {}) is not None
        return name not in self.sizes and bool(self.free or (is_fixed and has_integers))

    def _overruns(self, name: str, size: int, scalars: Mapping[str, int | float]) -> bool:
        declared = self._declared_elements(name, scalars)
        return declared is not None and size > declared * numpy_dtype(self.arrays[name].dtype).itemsize

    def _takes_blocks(self) -> bool:
        if isinstance(self.kernel, PlannedKernel):
            return self.kernel.takes_grid
        return not isinstance(self.kernel, StubKernel)

    def _can_have_two_blocks(self) -> bool:
        """Guessed strides or indices would make blocks collide, as would the slots of a pipe, which hosts give out."""
        reads_index = any(word in self.kernel.cpp for word in ("get_block_idx", "spmd_block_idx"))
        return reads_index and not self.free and "TPipe" not in self.kernel.cpp

    def _check_names(self) -> None:
        known = {each.name: each for each in self.kernel.parameters}
        for name in [*self.values, *self.sizes]:
            if name not in known:
                raise ArgumentError(f"{self.kernel.name} has no parameter `{name}`, only {', '.join(known) or 'none'}")
        for name, size in self.sizes.items():
            if name not in self.arrays or not isinstance(size, int) or size < 0:
                raise ArgumentError(f"`{known[name]}` cannot have the size {size}: give an array's length in elements")
        for name in self.values.keys() & self.arrays.keys():
            if not isinstance(self.values[name], int) or abs(self.values[name]) >= 1 << 62:
                raise ArgumentError(
                    f"the array `{name}` can only be filled with a whole number, not {self.values[name]}"
                )


def _room_for_each(arrays: int) -> int:
    """The bytes of a trial's mapping. Clusters limit the address space, and the emulator needs some of it too."""
    room = _MOST_MAPPING_BYTES
    while room > _MOST_INDEX_BYTES:
        with contextlib.suppress(ArgumentError):
            untouched_memory(4 * arrays * room, "")
            break
        room //= 2
    return room


def _choices(parameter: Parameter) -> Sequence[int | Fill]:
    """What to try, best first. Only integers that may be counts, offsets or indices have more than one."""
    dtype = numpy_dtype(parameter.dtype)
    if not parameter.is_array:
        if parameter.dtype is None or is_float(parameter.dtype):
            return (1,) * bool(parameter.dtype)
        return [number for number in _NUMBERS if number < (2 if dtype.kind == "b" else 1 << 8 * dtype.itemsize - 1)]
    if parameter.dtype is None:
        return (_REALS, *_INDICES)
    if is_float(parameter.dtype):
        return (_REALS,)
    if dtype.itemsize >= 4:
        return _INDICES
    return (Fill("integers", 0, 1) if dtype.kind == "b" else _SMALL_INTEGERS,)


def _planned_shapes(kernel: PlannedKernel) -> dict[str, tuple[int, ...]]:
    declared = {each.name: each.shape for each in kernel.plan.parameters if each.shape is not None}
    shapes = {name: tuple(n if isinstance(n, int) else _FREE_AXIS for n in shape) for name, shape in declared.items()}
    call = Call(shapes, {each.name: 1 for each in kernel.parameters})
    return {name: tuple(map(call.evaluate, shape)) for name, shape in declared.items()}
