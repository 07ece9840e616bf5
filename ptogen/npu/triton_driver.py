"""Triton's launch, driver and benchmarker, on the emulator.

A driver is Triton's own extension point, and `autotune` and `heuristics` stay Triton's. Only `JITFunction.run` is
replaced: the compiler back ends of its releases, and of Triton for Ascend, share no interface.
"""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
import triton
import triton.testing
from triton.backends.compiler import GPUTarget
from triton.runtime import Autotuner, driver

from ptogen.npu.host_tensors import npu_storages
from ptogen.npu.session import KernelWarning, Session
from ptogen.npu.torch_npu import device_properties
from ptogen.runner.dtypes import Array
from ptogen.runner.planned import reaching
from ptogen.target import MEMORY_BYTES, Space
from ptogen.tensor.frontends.triton_jit import Specialisation, specialise
from ptogen.tensor.frontends.triton_stages import triton_ir

# While `autotune` tries a configuration, launches add their estimate here and change no array.
_trial: ContextVar[list[float] | None] = ContextVar("trial", default=None)


class CompiledKernel:
    """What a launch returns, which libraries keep to launch again without Triton's binding."""

    n_regs = n_spills = 0

    def __init__(self, call: Specialisation, keywords: dict[str, Any]) -> None:
        self.name, self._function = call.name, call.function
        self._triton_ir = partial(triton_ir, call.function, call.signature, call.constants, call.keeps_assertions)
        self._constants = {name: call.named[name] for name, type_ in call.signature.items() if type_ == "constexpr"}
        self._options = {name: value for name, value in keywords.items() if name not in call.named}
        self.metadata = SimpleNamespace(**{"name": self.name, "shared": 0, "num_warps": 4} | self._options)

    @cached_property
    def asm(self) -> dict[str, str]:
        return {"ttir": self._triton_ir()}

    def _init_handles(self) -> None:
        """There is no binary to load."""

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        def launch(*arguments: object, stream: object = None) -> None:
            parameters = self._function.params
            if len(arguments) < len(parameters):  # Triton 3.2 leaves the constexprs out
                parameters = [each for each in parameters if not each.is_constexpr]
            named = self._constants | {each.name: value for each, value in zip(parameters, arguments, strict=True)}
            _run(self._function, grid=grid, warmup=False, **named, **self._options)

        return launch


def _run(function: Any, /, *arguments: object, grid: Any, warmup: bool, **keywords: Any) -> CompiledKernel:
    __tracebackhide__ = True
    for hook in function.pre_run_hooks:
        hook(*arguments, **keywords)
    session, trial = Session.current(), _trial.get()
    call = specialise(function, arguments, keywords)
    if callable(grid) and not warmup:
        grid = grid(call.named)
    if not warmup:
        _warn_of_host_tensors(call)
    with torch._C.DisableTorchFunction(), reaching(_device_memory):  # to the emulator they are the host's tensors
        if trial is not None:
            trial.append(session.estimate(call, grid))
        elif not warmup:
            session.launch(call, grid)
    return CompiledKernel(call, keywords)


def _device_memory() -> list[Array]:
    return [torch.empty(0, dtype=torch.uint8).set_(each).numpy() for each in npu_storages() if each.nbytes()]


def _warn_of_host_tensors(call: Specialisation) -> None:
    for name, value in call.named.items():
        if isinstance(value, torch.Tensor) and value.is_cpu and value.numel():
            warnings.warn(
                f"`{name}` of {call.name} is on the host, which a device refuses", KernelWarning, stacklevel=4
            )


def _try_configuration(launch: Callable[[], object], quantiles: Sequence[float] | None = None, **_: object) -> Any:
    cycles: list[float] = []
    token = _trial.set(cycles)
    try:
        launch()
    finally:
        _trial.reset(token)
    return [sum(cycles)] * len(quantiles) if quantiles else sum(cycles)


def _without_disk_cache(tuner: object, key: object, configurations: object, benchmark: Callable[[], None]) -> bool:
    """`cache_results` is for a device's timings, which must not mix with estimates."""
    benchmark()
    return False


def _do_bench(
    work: Callable[[], object], *counts: object, quantiles: Sequence[float] | None = None, **_: object
) -> Any:
    """Milliseconds for one call: the estimate of its launches, or the host's time if it makes none."""
    if getattr(work, "__qualname__", "").endswith("._bench.<locals>.kernel_call"):  # an autotuner with its own counts
        return _try_configuration(work, quantiles)
    session = Session.current()
    before, start = session.microseconds, time.perf_counter()
    work()
    elapsed = (session.microseconds - before) / 1000 or (time.perf_counter() - start) * 1000
    return [elapsed] * len(quantiles) if quantiles and len(quantiles) > 1 else elapsed


def _properties(device: object) -> dict[str, int]:
    found = device_properties()
    counts = {"num_aicore": found.cube_core_num, "num_vectorcore": found.vector_core_num}
    memory = MEMORY_BYTES[Session.current().arch][Space.VEC]
    return counts | {"multiprocessor_count": found.vector_core_num, "max_shared_mem": memory}


class _Driver:
    utils = SimpleNamespace(
        get_device_properties=_properties,
        get_arch=lambda: device_properties().name,
        get_aicore_num=lambda: device_properties().cube_core_num,
        get_aivector_core_num=lambda: device_properties().vector_core_num,
    )

    def get_current_target(self) -> Any:
        return GPUTarget("npu", device_properties().name, 0)

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return torch.device("npu", 0)

    def get_device_interface(self) -> Any:
        return torch.npu

    def get_benchmarker(self) -> Callable[..., Any]:
        return _try_configuration


@contextmanager
def launches_on_the_emulator() -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(patch.object(triton.JITFunction, "run", _run))
        stack.enter_context(patch.object(triton.testing, "do_bench", _do_bench))
        stack.enter_context(patch.object(Autotuner, "check_disk_cache", _without_disk_cache, create=True))
        stack.enter_context(patch.dict(vars(driver)))  # to restore a driver that has not been chosen yet
        driver.set_active(_Driver())
        yield
