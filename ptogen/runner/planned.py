"""A tensor-level program: the runner is the host that follows its launch plan."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import numpy as np

from ptogen.common.errors import ArgumentError
from ptogen.cxx.signature import Parameter, Supplier
from ptogen.launch_plan import Argument, Call, ConstantData, GridSize, KernelArgument, Launch, LaunchPlan, Scratch, Size
from ptogen.runner import machine
from ptogen.runner.arguments import check_count, checked_array, checked_blocks, checked_number, pack, region_of
from ptogen.runner.dtypes import Array, as_array, numpy_dtype
from ptogen.runner.kernel import Binary, Blocks, DeviceKernel, Kernel
from ptogen.runner.probing import SerialRaces, hidden_races
from ptogen.runner.regions import HostRange
from ptogen.runner.report import Record, Report
from ptogen.runner.settings import Settings
from ptogen.symbolic.polynomials import polynomial
from ptogen.tensor import GATHER_MARGIN

_SCRATCH_ALIGNMENT = 512
_I32_REACH = 2**31  # elements
Reload = Callable[[frozenset[str]], Kernel]  # compiles the input again, for arrays that may overlap

# Gives the arrays beside its arguments that a kernel may reach through a table of addresses.
_reachable: ContextVar[Callable[[], Iterable[Array]]] = ContextVar("reachable", default=tuple)


@contextmanager
def reaching(arrays: Callable[[], Iterable[Array]]) -> Iterator[None]:
    token = _reachable.set(arrays)
    try:
        yield
    finally:
        _reachable.reset(token)


class PlannedKernel(Kernel):
    def __init__(self, binary: Binary, name: str, plan: LaunchPlan) -> None:
        super().__init__(binary)
        self.name, self.plan = name, plan
        self.parameters = tuple(Parameter(each.name, each.dtype, each.is_array) for each in plan.parameters)
        self.takes_grid = any(_reads_grid(size) for launch in plan.launches for size in launch.grid)
        arrays = {Parameter(each.name, None, True) for each in self.parameters if each.is_array}
        wanted = {launch.kernel for launch in plan.launches}
        self._kernels = {each.name: DeviceKernel(binary, each) for each in binary.signatures if each.name in wanted}
        self.takes_addresses = any(
            parameter.is_array != (isinstance(value, Argument) and Parameter(value.name, None, True) in arrays)
            for launch in plan.launches
            for parameter, value in zip(self._kernels[launch.kernel].parameters, launch.arguments, strict=True)
            if isinstance(value, Argument | int)
        )
        self.reload: Reload | None = None
        self._disjoint = plan.disjoint()
        self._free_of_races: set[Hashable] = set()
        self._serial_races = SerialRaces(binary.locator)

    def for_arguments(self, arguments: Sequence[object]) -> Kernel:
        """Itself, unless arrays overlap that it was compiled to take as apart."""
        arrays = {each.name: as_array(value) for each, value in zip(self.parameters, arguments, strict=False)}
        regions = {name: region_of(array, name) for name, array in arrays.items() if array is not None}
        pairs = [
            pair for pair in self._disjoint if regions.keys() >= set(pair) and self._clash(*map(regions.get, pair))
        ]
        if pairs and self.reload and self.takes_grid:
            return self.reload(self.plan.may_alias.union(*pairs))
        for written, other in pairs:
            raise ArgumentError(
                f"`{written}` and `{other}` of {self.name} overlap, but it was compiled for separate arrays and "
                f"writes `{written}`; pass a copy of one"
            )
        return self

    def _clash(self, written: Any, other: Any) -> bool:
        if (other.name, written.name) in self.plan.in_place and other.address == written.address:
            return False
        return bool(
            max(written.address, other.address) < min(written.address + written.size, other.address + other.size)
        )

    def check(self, *arguments: object, blocks: Blocks = None, **settings: Any) -> Report:
        if "windows" in settings and all(each.name != "windows" for each in self.parameters):
            arrays = [
                checked_array(self.name, Parameter(name, None, True), each)
                for name, each in settings.pop("windows").items()
            ]
            with reaching(lambda: arrays):
                return self.check(*arguments, blocks=blocks, **settings)
        named = [settings.get(each.name) for each in self.parameters[len(arguments) :]]
        kernel = self.for_arguments([*arguments, *named])
        return (super().check if kernel is self else kernel.check)(*arguments, blocks=blocks, **settings)

    def run(self, arguments: Sequence[object], blocks: Blocks, settings: Settings) -> list[Record]:
        if (kernel := self.for_arguments(arguments)) is not self:
            return kernel.run(arguments, blocks, settings)
        if not self.takes_grid and math.prod(_grid(blocks)) != 1:
            raise ArgumentError(f"{self.name} chooses its own block counts; leave out `blocks`")
        arrays, call = self._bind(arguments, blocks)
        scratch = [_scratch(call.evaluate(size)) for size in self.plan.scratch_bytes]

        def value_of(argument: KernelArgument) -> Any:
            match argument:
                case Argument(name=name):
                    return arrays[name] if name in arrays else call.numbers[name]
                case Scratch(index):
                    return scratch[index]
                case ConstantData(data):
                    return np.frombuffer(data, np.uint8)
            return call.evaluate(argument)

        windows = self._windows(arrays)
        runs: list[Record] = []
        races: list[Record] = []
        for launch in self.plan.launches:
            count = math.prod(max(call.evaluate(size), 0) for size in launch.grid)
            programs = call.evaluate(launch.programs) if settings.checks else 0
            values = list(map(value_of, launch.arguments)) if count or programs else []
            if programs > max(count, 1):
                races.append(self._hidden_races(launch, values, programs, count == 1, windows, settings))
            if count:
                request = self._request(launch, values, checked_blocks(count), windows)
                runs.append(machine.run(*request, settings))
                if runs[-1]["findings"] and not settings.waive:
                    break
        for name in ("findings", "warnings") if runs else ():
            if not any(each["kind"] == "race" for run in runs for each in run[name]):
                runs[-1][name] += [each for found in races for each in found[name]]
        return runs

    def _windows(self, arrays: Mapping[str, Array]) -> list[HostRange]:
        """All that a kernel may reach by address. Having no slots, they also keep every array where it is."""
        if not self.takes_addresses:
            return []
        others = [(f"the array at {each.ctypes.data:#x}", each) for each in _reachable.get()()]
        return [region_of(array, name) for name, array in (*arrays.items(), *others)]

    def _request(
        self, launch: Launch, values: Sequence[Any], blocks: int, windows: Sequence[HostRange]
    ) -> machine.Launch:
        kernel = self._kernels[launch.kernel]
        for at in launch.i32_offsets:
            element = [each for each in kernel.signature.parameters if each.supplier is Supplier.CALLER][at].dtype
            # An element of 64 bits is gathered as two words.
            region, width = region_of(values[at], ""), min(numpy_dtype(element).itemsize, 4)
            before = values[at].ctypes.data - region.address
            if before > GATHER_MARGIN * width or region.size - before >= (_I32_REACH - GATHER_MARGIN) * width:
                raise ArgumentError(
                    f"`{launch.arguments[at]}` of {self.name} is too large: a gather or scatter reaches 2^31 elements, "
                    "of which 2^24 lie before the pointer"
                )
        parameters = _as_the_caller_sees(kernel.signature.parameters, launch.arguments)
        given = (each for each in parameters if each.supplier is Supplier.CALLER)
        # A number that stands for an array is its address.
        values = [
            v.ctypes.data if isinstance(v, np.ndarray) and not each.is_array else v
            for each, v in zip(given, values, strict=True)
        ]
        packed = pack(kernel.name, parameters, values, strided=True)
        packed.regions += windows
        return machine.Launch(kernel.entries, [packed.slots], packed.regions, self.binary.source.arch, blocks)

    def _hidden_races(
        self,
        launch: Launch,
        values: Sequence[Any],
        programs: int,
        is_serial: bool,
        windows: Sequence[HostRange],
        settings: Settings,
    ) -> Record:
        """A call that addresses memory just as an earlier one did needs no second look."""
        key = launch.kernel, programs, *(each for each in values if not isinstance(each, np.ndarray))
        is_repeatable = not (launch.is_data_dependent or self.plan.may_alias)
        if key in self._free_of_races:
            return {"findings": [], "warnings": []}
        quiet = replace(settings, trace=False, profile=False)
        if is_serial:
            quiet = replace(quiet, threads=1, schedule_seed=0)

        def run(blocks: int) -> Record:
            own = [
                _scratch(blocks * each.per_block) if isinstance(each, Scratch) else value
                for each, value in zip(launch.arguments, values, strict=True)
            ]
            return self._request(launch, own, blocks, windows).run(quiet)

        callers = [at for at in launch.written if isinstance(launch.arguments[at], Argument)]
        written = [*(region_of(values[at], "") for at in callers), *windows]
        races = hidden_races(run, programs, written, self._serial_races.is_real if is_serial else bool)
        if is_repeatable and not any(races.values()):
            self._free_of_races.add(key)
        return races

    def _bind(self, arguments: Sequence[object], blocks: Blocks) -> tuple[dict[str, Array], Call]:
        check_count(self.name, self.parameters, arguments)
        arrays, numbers = {}, {}
        for declared, parameter, value in zip(self.plan.parameters, self.parameters, arguments, strict=True):
            if not parameter.is_array:
                numbers[parameter.name] = checked_number(self.name, parameter, value)
                continue
            array = arrays[parameter.name] = checked_array(self.name, parameter, value, strided=declared.shape is None)
            if declared.shape is not None and array.ndim != len(declared.shape):
                fixed = [size for size in declared.shape if isinstance(size, int)]
                if len(fixed) == len(declared.shape) and array.size == math.prod(fixed):
                    arrays[parameter.name] = array.reshape(fixed)
                    continue
                raise ArgumentError(f"`{parameter}` of {self.name} needs {len(declared.shape)} axes, not {array.shape}")
        for name, array in arrays.items() if not self.takes_grid else ():
            if max(array.shape, default=0) >= _I32_REACH:
                raise ArgumentError(f"`{name}` of {self.name} is too large: an axis has fewer than 2^31 elements")
        call = Call({name: array.shape for name, array in arrays.items()}, numbers, _grid(blocks))
        for declared in self.plan.parameters:
            wanted = declared.shape and tuple(map(call.evaluate, declared.shape))
            if wanted and wanted != (found := arrays[declared.name].shape):
                raise ArgumentError(f"`{declared.name}` of {self.name} must have shape {wanted}, not {found}")
        for rule in self.plan.requirements:
            if (left := call.evaluate(rule.left)) != (right := call.evaluate(rule.right)):
                raise ArgumentError(f"{self.name}: {rule.message} ({rule.left} is {left}, {rule.right} is {right})")
        return arrays, call


def _as_the_caller_sees(parameters: Sequence[Parameter], arguments: Sequence[KernelArgument]) -> list[Parameter]:
    """Arrays go by the plan's names, and without a type: the caller's are checked already, and scratch has none."""
    remaining, renamed = iter(arguments), []
    for parameter in parameters:
        argument = next(remaining, None) if parameter.supplier is Supplier.CALLER else None
        renamed.append(Parameter(str(argument), None, True) if argument and parameter.is_array else parameter)
    return renamed


def _reads_grid(size: Size) -> bool:
    return any(isinstance(atom, GridSize) for atom in polynomial(size).atoms())


def _grid(blocks: Blocks) -> tuple[int, ...]:
    grid = () if blocks is None else tuple(blocks) if isinstance(blocks, Sequence) else (blocks,)
    if len(grid) > 3:
        raise ArgumentError(f"a grid has at most 3 axes, not {len(grid)}")
    return tuple(size if size == 0 else checked_blocks(size) for size in grid)


def _scratch(size: int) -> Array:
    """Aligned as a device's allocations are, so that cache lines fall the same way in every run."""
    block = np.zeros(size + _SCRATCH_ALIGNMENT, np.uint8)
    scratch = block[-block.ctypes.data % _SCRATCH_ALIGNMENT :][:size]
    return scratch if size % 4 else scratch.view(np.uint32)  # staging is slow on bytes, which may hold addresses
