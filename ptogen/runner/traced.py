"""Kernels given as Python objects, which are compiled when a launch shows their argument types."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

from ptogen.diagnostics import CompileWarning, Source
from ptogen.errors import ArgumentError
from ptogen.options import Options
from ptogen.runner.kernel import Kernel, Launchable
from ptogen.runner.loading import load_source
from ptogen.runner.report import Report
from ptogen.runner.settings import Settings
from ptogen.tensor.frontends import torch_module, triton_jit


class TracedKernel(Launchable):
    """`latest` is the kernel that the last launch ran, with its `cpp` and `program`."""

    def __init__(self, traced: Any, options: Options) -> None:
        self.traced = traced
        self.latest: Kernel | None = None
        self._options = options


class TritonKernel(TracedKernel):
    """Takes the function's own arguments, constexprs too. `blocks` is the grid, or a function that gives it."""

    def __init__(self, traced: Any, options: Options) -> None:
        super().__init__(traced, options)
        self._variants: dict[str, Kernel] = {}

    def check(self, *arguments: object, blocks: Any = None, **keywords: Any) -> Report:
        names = (keywords.keys() & Settings.__dataclass_fields__.keys()) - set(self.traced.arg_names)
        settings = {name: keywords.pop(name) for name in names}
        call = triton_jit.specialise(self.traced, arguments, keywords)
        if call.key not in self._variants:
            source = Source(f"{call.name}.ttir", triton_jit.triton_ir(call))
            self._variants[call.key] = _warned(load_source(source, self._options))
        kernel = self.latest = self._variants[call.key]
        return kernel.check(*call.arguments, blocks=blocks(call.named) if callable(blocks) else blocks, **settings)

    def __getitem__(self, grid: Any) -> Callable[..., Report]:
        return functools.partial(self.launch, blocks=grid)


class TorchKernel(TracedKernel):
    """Takes the inputs of `forward`, then an array for each result. A launch reads the weights anew."""

    def check(self, *arguments: object, blocks: Any = None, **keywords: Any) -> Report:
        source, arrays = torch_module.exported(self.traced, arguments)
        kernel = self.latest = load_source(source, self._options)
        if len(arrays) != len(kernel.parameters):
            raise ArgumentError(
                f"{type(self.traced).__name__} takes {len(kernel.parameters)} arrays, not {len(arrays)}: the inputs, "
                "then one for each input or buffer that it changes (is .eval() missing?), then one for each result"
            )
        if any(each.dtype == "f64" for each in kernel.parameters):  # any other f64 is torch-mlir's own choice
            _warned(kernel)
        return kernel.check(*arrays, blocks=blocks, **keywords)


def _warned(kernel: Kernel) -> Kernel:
    for warning in kernel.program.warnings if kernel.program else ():
        warnings.warn(str(warning), CompileWarning, stacklevel=3)
    return kernel


def load_object(traced: object, options: Options) -> TracedKernel:
    if triton_jit.is_triton_function(traced):
        return TritonKernel(traced, options)
    if any(base.__name__ == "Module" and base.__module__.startswith("torch.") for base in type(traced).__mro__):
        return TorchKernel(traced, options)
    wanted = "a path, a @triton.jit function or a torch.nn.Module"
    raise ArgumentError(f"ptogen.load takes {wanted}, not a value of type {type(traced).__name__}")
