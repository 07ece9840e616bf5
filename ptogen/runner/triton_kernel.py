"""A `@triton.jit` function, compiled for each specialisation that launches ask for."""

import ctypes
import functools
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any, cast

import numpy as np

from ptogen.common.diagnostics import CompileError, CompileWarning, TracedSource
from ptogen.common.errors import ArgumentError
from ptogen.options import Options
from ptogen.runner.arguments import Interior, region_of
from ptogen.runner.compile_cache import cached
from ptogen.runner.dtypes import as_array, numpy_dtype
from ptogen.runner.kernel import Blocks, Kernel
from ptogen.runner.loading import load_source
from ptogen.runner.probing import restored
from ptogen.runner.report import Report
from ptogen.runner.settings import Settings
from ptogen.runner.traced import TracedKernel
from ptogen.tensor.frontends.triton_inputs import Opaque, front_end_inputs
from ptogen.tensor.frontends.triton_jit import Specialisation, configurations, triton_ir

_TRIAL = Settings(checks=False)


class TritonKernel(TracedKernel):
    """Takes the function's own arguments, constexprs too. `blocks` is the grid, or a function that gives it."""

    def __init__(self, traced: Any, options: Options) -> None:
        super().__init__(traced, options)
        self._variants: dict[Hashable, Kernel] = {}
        self._estimates: dict[Hashable, float] = {}

    def __getitem__(self, grid: Any) -> Callable[..., Report]:
        return functools.partial(self.launch, blocks=grid)

    def check(self, *arguments: object, blocks: Any = None, **keywords: Any) -> Report:
        names = (keywords.keys() & {*Settings.__dataclass_fields__, "windows"}) - set(self.traced.arg_names)
        settings = {name: keywords.pop(name) for name in names}
        kernel, values, grid = self.bind(*arguments, blocks=blocks, **keywords)
        return kernel.check(*values, blocks=grid, **settings)

    def bind(self, *arguments: object, blocks: Any = None, **keywords: Any) -> tuple[Kernel, list[object], Blocks]:
        """`autotune` goes by the estimate."""
        calls = list(configurations(self.traced, arguments, keywords))
        return self.prepare(min(calls, key=lambda call: self.estimate(call, blocks)) if calls[1:] else calls[0], blocks)

    def prepare(self, call: Specialisation, blocks: Any) -> tuple[Kernel, list[object], Blocks]:
        if call.key not in self._variants:
            source = TracedSource(f"{call.name}.ttir", _triton_ir(call))
            self._variants[call.key] = load_source(source, self._options)
            for warning in self._variants[call.key].warnings:
                warnings.warn(str(warning), CompileWarning, stacklevel=5)
        kernel = self.latest = self._variants[call.key]
        for hook in call.hooks:
            hook()
        pairs = zip(call.arguments, kernel.parameters, strict=True)
        values = [_typed(_as_pointer(value), parameter.dtype) for value, parameter in pairs]
        return kernel, values, _grid(call, blocks)

    def estimate(self, call: Specialisation, blocks: Any) -> float:
        """The cycles of a trial that leaves the arrays as they were; infinite for one that is refused or fails."""
        sizes = tuple(getattr(value, "shape", value) for value in call.arguments if not isinstance(value, float))
        key = call.key, sizes, repr(_grid(call, blocks))
        if key not in self._estimates:
            arrays = (as_array(_as_pointer(value)) for value in call.arguments)
            try:
                with restored([region_of(array, "") for array in arrays if array is not None]):
                    kernel, values, grid = self.prepare(call, blocks)
                    runs = kernel.run(values, grid, _TRIAL)
            except CompileError:
                runs = [{"findings": True}]
            failed = any(run["findings"] for run in runs)
            self._estimates[key] = float("inf") if failed else sum(run["cycles"] for run in runs)
        return self._estimates[key]


def _grid(call: Specialisation, blocks: Any) -> Blocks:
    grid = blocks(call.named) if callable(blocks) else blocks
    if not isinstance(grid, Sequence):
        return grid  # type: ignore[no-any-return]
    return tuple(size.__index__() if hasattr(size, "__index__") else size for size in grid)


def _as_pointer(value: Any) -> object:
    """Triton takes whatever has `data_ptr` and `dtype`: `triton.reinterpret`, and libraries' views of a tensor."""
    if not hasattr(value, "data_ptr") or as_array(value) is not None:
        return value
    address, dtype = value.data_ptr(), np.dtype(f"u{value.element_size()}")
    for tensor in getattr(value, "__dict__", {}).values():
        storage = tensor.untyped_storage() if as_array(tensor) is not None and hasattr(tensor, "data_ptr") else None
        if storage is not None and 0 <= (offset := address - storage.data_ptr()) <= storage.nbytes():
            whole = np.frombuffer((ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr()), np.uint8)
            pointer = (
                whole[offset:][: (len(whole) - offset) // dtype.itemsize * dtype.itemsize].view(dtype).view(Interior)
            )
            pointer.whole = whole
            return pointer
    raise ArgumentError(f"a {type(value).__name__} holds no tensor that its data_ptr() points into")


def _typed(value: Any, dtype: str | None) -> object:
    if not isinstance(value, Interior):
        return value
    pointer = cast("Interior", value.view(numpy_dtype(dtype)))
    pointer.whole = value.whole
    return pointer


def _triton_ir(call: Specialisation) -> str:
    try:
        inputs = front_end_inputs(call.function, repr(call.signature), [*call.constants.items()], call.keeps_assertions)
    except Opaque:
        return triton_ir(call)
    return cached(inputs, lambda: triton_ir(call))
