"""Kernels given as Python objects, which are compiled when a launch shows their argument types."""

import abc
from typing import Any

from ptogen.common.errors import ArgumentError
from ptogen.options import Options
from ptogen.runner.kernel import Blocks, Kernel, Launchable
from ptogen.tensor.frontends import triton_jit


class TracedKernel(Launchable):
    """`latest` is the kernel that the last launch ran, with its `cpp` and `program`."""

    def __init__(self, traced: Any, options: Options) -> None:
        self.traced = traced
        self.latest: Kernel | None = None
        self._options = options

    @abc.abstractmethod
    def bind(self, *arguments: object, blocks: Any = None, **keywords: Any) -> tuple[Kernel, list[object], Blocks]:
        """The compiled kernel for a call, with its arguments and its grid."""


def load_object(traced: object, options: Options) -> TracedKernel:
    if triton_jit.is_triton_function(traced):
        from ptogen.runner.triton_kernel import TritonKernel

        return TritonKernel(traced, options)
    if any(base.__name__ == "Module" and base.__module__.startswith("torch.") for base in type(traced).__mro__):
        from ptogen.torch_backend.module import TorchKernel

        return TorchKernel(traced, options)
    wanted = "a path, a @triton.jit function or a torch.nn.Module"
    raise ArgumentError(f"ptogen.load takes {wanted}, not a value of type {type(traced).__name__}")
