"""Tensors that say they are on the NPU, and lie in the host's memory, where the emulator works on them.

A storage counts as the NPU's if it was made there, moved there, or computed from one that is.
"""

import weakref
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_leaves

_CPU = torch.device("cpu")
_PLACES = (torch.Tensor.device, torch.Tensor.is_cpu)
_BACKWARD = (torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad)
_npu_storages: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def npu_storages() -> list[Any]:
    return list(_npu_storages.values())


def _names_npu(value: object) -> bool:
    if isinstance(value, str):
        return value.partition(":")[0] == "npu"
    return isinstance(value, torch.device) and value.type == "npu"


def _storages(values: object) -> Iterator[Any]:
    for each in [values] if isinstance(values, torch.Tensor) else tree_leaves(values):
        if isinstance(each, torch.Tensor) and torch._C._has_storage(each):
            yield each.untyped_storage()


class HostTensors(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._in_backward = False  # where gradients arrive unseen, so that every tensor has to count as the NPU's

    def _is_on_npu(self, values: object) -> bool:
        return self._in_backward or any(id(each) in _npu_storages for each in _storages(values))

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs, name = list(args), dict(kwargs or {}), getattr(func, "__name__", "")
        if func is torch.device or func is torch._C._nn._parse_to:
            return func(*args, **kwargs)
        if func in _BACKWARD:
            return self._backward(func, args, kwargs)
        if name == "__get__" and (attribute := getattr(func, "__self__", None)) in _PLACES:
            place = torch.device("npu", 0) if args[0].is_cpu and self._is_on_npu(args[0]) else args[0].device
            return place if attribute is _PLACES[0] else place == _CPU
        if name == "get_device" and self._is_on_npu(args):
            return 0
        if (
            func in _device._device_constructors()
            and kwargs.get("device") is None
            and _names_npu(_device.CURRENT_DEVICE)
        ):
            kwargs["device"] = "npu"  # the mode of torch.set_default_device comes after this one
        target = self._take_target(name, args, kwargs)
        from_npu = self._is_on_npu(args[0] if name in ("to", "cpu") else (args, kwargs))
        result = func(*args, **kwargs)
        if name in ("__set__", "copy_", "__setitem__"):  # these leave their tensor where it is
            return result
        if target is not None and target != from_npu and args and self._shares_memory(result, args[0]):
            result = result.clone()  # a move between host and device is a copy
        if from_npu if target is None else target:
            _npu_storages.update((id(each), each) for each in _storages(result))
        return result

    def _take_target(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> bool | None:
        """Whether the call asks for the NPU or another device; None for neither. The NPU's name is taken out."""
        if name == "cpu":
            return False
        if name in ("to", "type_as") and len(args) > 1 and isinstance(args[1], torch.Tensor):
            return self._is_on_npu(args[1])
        is_positional = name == "to" and len(args) > 1 and isinstance(args[1], str | int | torch.device)
        device = args[1] if is_positional else kwargs.get("device")
        if not (_names_npu(device) or type(device) is int):
            return None if device is None else False
        if is_positional:
            args[1] = _CPU
        else:
            kwargs["device"] = _CPU
        return True

    @staticmethod
    def _shares_memory(result: object, source: object) -> bool:
        if not isinstance(result, torch.Tensor):
            return False
        if isinstance(source, torch.Tensor):
            return {*map(id, _storages(result))} == {*map(id, _storages(source))}
        return hasattr(source, "__array_interface__")

    def _backward(self, func: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """A mode is off while it handles a call, but the engine runs custom backward functions, which need it."""
        run_engine = torch.autograd._engine_run_backward

        def run_in_mode(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return run_engine(*arguments, **keywords)

        is_on_npu = self._is_on_npu(args)
        with (
            patch.object(torch.autograd, "_engine_run_backward", run_in_mode),
            patch.object(self, "_in_backward", is_on_npu),
        ):
            gradients = func(*args, **kwargs)
        if is_on_npu:
            _npu_storages.update((id(each), each) for each in _storages(gradients))
        return gradients
