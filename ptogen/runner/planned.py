"""A tensor-level program: the runner is the host that follows its launch plan."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ptogen.cxx.signature import Parameter
from ptogen.launch_plan import Argument, Call, ConstantData, KernelArgument, LaunchPlan, Scratch
from ptogen.runner import machine
from ptogen.runner.arguments import check_count, checked_array, checked_blocks, checked_number, pack
from ptogen.runner.dtypes import Array
from ptogen.runner.errors import ArgumentError
from ptogen.runner.kernel import Binary, Blocks, DeviceKernel, Kernel
from ptogen.runner.report import Record
from ptogen.runner.settings import Settings

_SCRATCH_ALIGNMENT = 512


class PlannedKernel(Kernel):
    def __init__(self, binary: Binary, name: str, plan: LaunchPlan) -> None:
        super().__init__(binary)
        self.name, self.plan = name, plan
        self.parameters = tuple(Parameter(each.name, each.dtype, each.is_array) for each in plan.parameters)
        wanted = {launch.kernel for launch in plan.launches}
        self._kernels = {each.name: DeviceKernel(binary, each) for each in binary.signatures if each.name in wanted}

    def run(self, arguments: Sequence[object], blocks: Blocks, settings: Settings) -> list[Record]:
        arrays, call = self._bind(arguments, blocks)
        scratch = [_scratch(call.evaluate(size)) for size in self.plan.scratch_bytes]

        def value_of(argument: KernelArgument) -> object:
            match argument:
                case Argument(name):
                    return arrays[name] if name in arrays else call.numbers[name]
                case Scratch(index):
                    return scratch[index]
                case ConstantData(data):
                    return np.frombuffer(data, np.uint8)
            return call.evaluate(argument)

        runs = []
        for launch in self.plan.launches:
            count = int(np.prod([max(call.evaluate(size), 0) for size in launch.grid], dtype=object))
            if not count:
                continue
            kernel = self._kernels[launch.kernel]
            # The caller's dtypes are checked already, and a kernel may see an array as another type.
            untyped = [dataclasses.replace(p, dtype=None) if p.is_array else p for p in kernel.signature.parameters]
            packed = pack(kernel.name, untyped, [value_of(each) for each in launch.arguments], strided=True)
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
                if all(isinstance(size, int) for size in declared.shape) and array.size == np.prod(declared.shape):
                    arrays[parameter.name] = array.reshape(declared.shape)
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


def _grid(blocks: Blocks) -> tuple[int, ...]:
    grid = () if blocks is None else tuple(blocks) if isinstance(blocks, Sequence) else (blocks,)
    if len(grid) > 3:
        raise ArgumentError(f"a grid has at most 3 axes, not {len(grid)}")
    return tuple(size if size == 0 else checked_blocks(size) for size in grid)


def _scratch(size: int) -> Array:
    """Aligned as a device's allocations are, so that cache lines fall the same way in every run."""
    block = np.zeros(size + _SCRATCH_ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % _SCRATCH_ALIGNMENT :][:size]
