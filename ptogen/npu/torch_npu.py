"""What programs call in `torch.npu` and `torch_npu`, for one device whose launches end before they return."""

import contextlib
import ctypes
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import torch

from ptogen.npu.host_tensors import npu_storages
from ptogen.npu.session import Session
from ptogen.target import Arch, Core, core_count

_MEMORY_BYTES = 64 << 30
_NAMES = {Arch.A3: "Ascend910B1", Arch.A5: "Ascend950"}
_NOTHING_TO_DO = """
init synchronize empty_cache manual_seed manual_seed_all seed seed_all set_stream set_compile_mode set_option
reset_peak_memory_stats reset_max_memory_allocated
"""


def module_named(name: str, **contents: Any) -> ModuleType:
    """A package that `import` and `find_spec` find."""
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(contents, __spec__=ModuleSpec(name, None, is_package=True), __path__=[])
    return module


def _nothing(*arguments: object, **keywords: object) -> None:
    """Work is done in the order in which it is asked for, so there is nothing to wait for or to set."""


def _no_scope(*arguments: object, **keywords: object) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


class Stream:
    npu_stream, _as_parameter_ = 0, ctypes.c_void_p()
    __init__ = __enter__ = __exit__ = synchronize = wait_stream = wait_event = _nothing

    def query(self) -> bool:
        return True

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = event or Event()
        event.record()
        return event


class Event:
    """Its clock is the estimate of the launches so far."""

    __init__ = synchronize = wait = _nothing
    query = Stream.query

    def record(self, stream: object = None) -> None:
        self._microseconds = Session.current().microseconds

    def elapsed_time(self, end: "Event") -> float:
        return (end._microseconds - self._microseconds) / 1000


def device_properties(device: object = None) -> SimpleNamespace:
    arch = Session.current().arch
    cubes, vectors = core_count(arch, Core.CUBE), core_count(arch, Core.VECTOR)
    counts = {"cube_core_num": cubes, "vector_core_num": vectors, "multi_processor_count": vectors}
    return SimpleNamespace(name=_NAMES[arch], total_memory=_MEMORY_BYTES, **counts)


def _set_device(device: Any) -> None:
    if (device if isinstance(device, int) else torch.device(device).index) not in (0, None):
        raise RuntimeError(f"ptogen emulates one NPU, number 0, and not {device}")


def _allocated(device: object = None) -> int:
    return sum(storage.nbytes() for storage in npu_storages())


def _npu_module() -> ModuleType:
    # Operators run on the host, so its generator and its autocast are the ones that count.
    amp = module_named(
        "torch.npu.amp", autocast=partial(torch.autocast, "cpu"), GradScaler=partial(torch.GradScaler, "cpu")
    )
    vars(amp).update(
        {name: partial(getattr(torch.amp, name), device_type="cpu") for name in ("custom_fwd", "custom_bwd")}
    )
    calls: dict[str, Callable[..., Any]] = dict.fromkeys(_NOTHING_TO_DO.split(), _nothing)
    calls |= dict.fromkeys(["is_available", "is_initialized"], Session.is_open)
    calls |= dict.fromkeys(["device", "stream", "device_of"], _no_scope)
    calls |= dict.fromkeys(["current_stream", "default_stream", "Stream"], Stream)
    calls |= dict.fromkeys(["memory_allocated", "memory_reserved"], _allocated)
    return module_named(
        "torch_npu.npu",
        **calls,
        amp=amp,
        Event=Event,
        utils=SimpleNamespace(set_device=_set_device),
        matmul=SimpleNamespace(allow_hf32=False),
        conv=SimpleNamespace(allow_hf32=False),
        default_generators=(_Generator(),),
        set_device=_set_device,
        current_device=lambda: 0,
        device_count=lambda: int(Session.is_open()),
        get_device_properties=device_properties,
        get_device_name=lambda device=None: device_properties().name,
        mem_get_info=lambda device=None: (_MEMORY_BYTES - _allocated(), _MEMORY_BYTES),
        is_bf16_supported=lambda *arguments: True,
        is_current_stream_capturing=lambda: False,
        get_amp_supported_dtype=lambda: [torch.float16, torch.bfloat16],
        get_rng_state=lambda device=None: torch.get_rng_state(),
        set_rng_state=lambda state, device=None: torch.set_rng_state(state),
        _is_in_bad_fork=lambda: False,
    )


class _Generator:
    """The seed and offset from which a kernel draws its own random numbers."""

    def __init__(self) -> None:
        self._state = torch.zeros(2, dtype=torch.int64)

    def get_state(self) -> torch.Tensor:
        if self._state[0] != (seed := torch.initial_seed() % (1 << 63)):
            self._state = torch.tensor([seed, 0])
        return self._state.clone().view(torch.uint8)

    def set_state(self, state: torch.Tensor) -> None:
        self._state = state.view(torch.int64).clone()


def _missing(name: str) -> Any:
    """Libraries import CANN's operators wherever they see the device, so only a call of one fails."""
    message = f"ptogen's stand-in for torch_npu has no `{name}`; it runs Triton kernels, not CANN's operators"
    if not name.startswith("npu_"):
        raise AttributeError(message)

    def operator(*arguments: object, **keywords: object) -> NoReturn:
        raise NotImplementedError(message)

    return operator


def install() -> None:
    """Once in a process: PyTorch cannot forget a device type. Outside a session the device is not available."""
    if getattr(sys.modules.get("torch_npu"), "__getattr__", None) is _missing:
        return
    if hasattr(torch, "npu"):
        raise RuntimeError("the real torch_npu is loaded; set TORCH_DEVICE_BACKEND_AUTOLOAD=0, and import it later")
    npu = _npu_module()
    torch.utils.rename_privateuse1_backend("npu")
    torch._register_device_module("npu", npu)
    torch.Tensor.npu = lambda self, device=0, **keywords: self.to(device or "npu", **keywords)
    torch.Tensor.is_npu = property(lambda self: self.device.type == "npu")
    torch.nn.Module.npu = lambda self, device=0: self.to(device or "npu")
    module_named("torch_npu", npu=npu, __version__=str(torch.__version__), __getattr__=_missing)
