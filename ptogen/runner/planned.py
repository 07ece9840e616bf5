"""A tensor-level program: the runner is the host that follows its launch plan."""

import math
from collections.abc import Sequence

import numpy as np

from ptogen.cxx.signature import Parameter, Supplier
from ptogen.errors import ArgumentError
from ptogen.launch_plan import Argument, Call, ConstantData, GridSize, KernelArgument, LaunchPlan, Scratch, Size
from ptogen.runner import machine
from ptogen.runner.arguments import check_count, checked_array, checked_blocks, checked_number, pack
from ptogen.runner.dtypes import Array
from ptogen.runner.kernel import Binary, Blocks, DeviceKernel, Kernel
from ptogen.runner.report import Record
from ptogen.runner.settings import Settings
from ptogen.symbolic.polynomials import polynomial

_SCRATCH_ALIGNMENT = 512


class PlannedKernel(Kernel):
    def __init__(self, binary: Binary, name: str, plan: LaunchPlan) -> None:
        super().__init__(binary)
        self.name, self.plan = name, plan
        self.parameters = tuple(Parameter(each.name, each.dtype, each.is_array) for each in plan.parameters)
        self.takes_grid = any(_reads_grid(size) for launch in plan.launches for size in launch.grid)
        wanted = {launch.kernel for launch in plan.launches}
        self._kernels = {each.name: DeviceKernel(binary, each) for each in binary.signatures if each.name in wanted}

    def run(self, arguments: Sequence[object], blocks: Blocks, settings: Settings) -> list[Record]:
        if not self.takes_grid and math.prod(_grid(blocks)) != 1:
            raise ArgumentError(f"{self.name} chooses its own block counts; leave out `blocks`")
        arrays, call = self._bind(arguments, blocks)
        scratch = [_scratch(call.evaluate(size)) for size in self.plan.scratch_bytes]

        def value_of(argument: KernelArgument) -> object:
            match argument:
                case Argument(name=name):
                    return arrays[name] if name in arrays else call.numbers[name]
                case Scratch(index):
                    return scratch[index]
                case ConstantData(data):
                    return np.frombuffer(data, np.uint8)
            return call.evaluate(argument)

        runs = []
        for launch in self.plan.launches:
            count = math.prod(max(call.evaluate(size), 0) for size in launch.grid)
            if not count:
                continue
            kernel = self._kernels[launch.kernel]
            parameters = _as_the_caller_sees(kernel.signature.parameters, launch.arguments)
            packed = pack(kernel.name, parameters, [value_of(each) for each in launch.arguments], strided=True)
            arch = self.binary.source.arch
            runs.append(
                machine.run(kernel.entries, [packed.slots], packed.regions, arch, checked_blocks(count), settings)
            )
            if runs[-1]["findings"] and not settings.waive:
                break
        return runs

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
    return block[-block.ctypes.data % _SCRATCH_ALIGNMENT :][:size]
