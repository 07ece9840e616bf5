"""A call of a `@triton.jit` function, bound and specialised as Triton's own launch would."""

import numbers
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ptogen.common.errors import ArgumentError
from ptogen.tensor.frontends import triton_stages
from ptogen.tensor.frontends.triton_stages import launch_options

_TRITON_TYPES = {
    "bool": "i1",
    "int1": "i1",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint8": "u8",
    "uint16": "u16",
    "uint32": "u32",
    "uint64": "u64",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float32": "fp32",
    "float64": "fp64",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
}
_CONSTANT = "constexpr"


@dataclass(frozen=True)
class Specialisation:
    """A function with its compile-time values fixed for one call."""

    function: Any
    named: dict[str, Any]  # every argument, which is what a grid given as a function receives
    signature: dict[str, Any]  # the type of each; for a tuple, a tuple of types
    keeps_assertions: bool
    hooks: tuple[Callable[[], object], ...] = ()  # to run before each launch

    @property
    def name(self) -> str:
        return str(self.function.__name__)

    @cached_property
    def constants(self) -> dict[tuple[int, ...], Any]:
        """By the number of the parameter, and then the place in a tuple."""
        return {path: value for path, type_, value in self._leaves() if type_ == _CONSTANT}

    @property
    def arguments(self) -> list[Any]:
        """What is left to pass at launch, in order."""
        values = [value for _, type_, value in self._leaves() if type_ != _CONSTANT]
        spread = ([each.base, *each.shape, *each.strides] if _is_descriptor(each) else [each] for each in values)
        return [part for parts in spread for part in parts]

    @cached_property
    def key(self) -> Hashable:
        """Equal for calls that share their Triton IR."""
        return _identity((self.function, repr(self.signature), *self.constants.values(), self.keeps_assertions))

    def _leaves(self) -> Iterator[tuple[tuple[int, ...], str, Any]]:
        def visit(path: tuple[int, ...], type_: Any, value: Any) -> Iterator[tuple[tuple[int, ...], str, Any]]:
            if isinstance(type_, str):
                yield path, type_, _plain(value)
            else:
                for place, pair in enumerate(zip(type_, value, strict=True)):
                    yield from visit((*path, place), *pair)

        return visit((), self.signature.values(), self.named.values())


def is_triton_function(candidate: object) -> bool:
    return hasattr(candidate, "fn") and any(base.__module__.startswith("triton.") for base in type(candidate).__mro__)


def configurations(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Iterator[Specialisation]:
    """The calls that `autotune` may choose among, after `heuristics`; for a plain function, the one call."""
    if hasattr(function, "params"):
        yield specialise(function, arguments, keywords)
        return
    if not hasattr(function, "fn"):
        raise ArgumentError(f"{function.__name__} was made for Triton's interpreter; unset TRITON_INTERPRET")
    keywords, positional = dict(keywords), dict(zip(function.arg_names, arguments, strict=False))
    for name, heuristic in getattr(function, "values", {}).items():
        keywords[name] = heuristic(positional | keywords)
    if not hasattr(function, "configs"):
        yield from configurations(function.fn, arguments, keywords)
        return
    configs, prune = function.configs, function.early_config_prune
    for config in (prune and len(configs) > 1 and prune(configs, positional, **keywords)) or configs:
        chosen = {"num_warps": config.num_warps, "num_stages": config.num_stages} | config.kwargs | keywords
        hooks = (partial(config.pre_hook, positional | chosen),) if config.pre_hook else ()
        for call in configurations(function.fn, arguments, chosen):
            yield replace(call, hooks=hooks + call.hooks)


def specialise(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Specialisation:
    """Binds a call as Triton would: constexprs, None and integers equal to 1 become constants."""
    own = {
        name: value for name, value in keywords.items() if name in function.arg_names or name not in launch_options()
    }
    try:
        bound = function.signature.bind(*arguments, **own)
    except TypeError as fault:
        raise ArgumentError(f"{function.__name__}({', '.join(function.arg_names)}): {fault}") from None
    bound.apply_defaults()
    signature = {each.name: _type_of(each, bound.arguments[each.name]) for each in function.params}
    keeps_assertions = "debug" in own or keywords.get("debug") is not False
    return Specialisation(function, dict(bound.arguments), signature, keeps_assertions)


def triton_ir(call: Specialisation) -> str:
    return triton_stages.triton_ir(call.function, call.signature, call.constants, call.keeps_assertions)


def _identity(value: Any) -> Hashable:
    """A name does not tell two functions apart, nor `==` the numbers 0.0 and -0.0, or 1 and True."""
    if isinstance(value, tuple | list):
        return type(value), tuple(map(_identity, value))
    if hasattr(value, "used_global_vals"):
        return value, _globals_of(value)
    return _Same(value) if callable(value) or " at 0x" in repr(value) else repr(value)


def _globals_of(function: Any) -> tuple[str, ...]:
    """The present values of the global constants that the function and its callees read."""
    assert function.cache_key  # which lists them
    return tuple(repr(scope.get(name)) for (name, _), (_, scope) in function.used_global_vals.items())


class _Same:
    """Equal only to the same object, which it keeps alive so that its address is not used again."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def _plain(value: Any) -> Any:
    """Without the wrappers that Triton takes around a number."""
    if type(value).__name__ == "constexpr":
        return _plain(value.value)
    return value.item() if isinstance(value, np.generic) else value


def _is_descriptor(value: Any) -> bool:
    return hasattr(value, "block_shape")


def _type_of(parameter: Any, value: Any) -> Any:
    if parameter.is_constexpr or type(value).__name__ in ("constexpr", "dtype", "NoneType", "str"):
        return _CONSTANT
    if is_triton_function(value := _plain(value)):
        return _CONSTANT
    if isinstance(value, tuple):
        types = [_type_of(parameter, each) for each in value]
        return type(value)(*types) if hasattr(value, "_fields") else tuple(types)
    if _is_descriptor(value):
        if getattr(value, "padding", "zero") != "zero":
            raise ArgumentError(f"the descriptor `{parameter.name}` pads with NaN; make it inside the kernel")
        return f"tensordesc<{_element_type(parameter, value.base)}{list(value.block_shape)}>"
    if hasattr(value, "dtype"):
        return f"*{_element_type(parameter, value)}"
    if getattr(parameter, "annotation_type", None):
        return str(parameter.annotation_type)
    if isinstance(value, bool):
        return "i1"
    if isinstance(value, int):
        if value == 1 and not parameter.do_not_specialize:
            return _CONSTANT
        return "i32" if -(2**31) <= value < 2**31 else "i64" if value < 2**63 else "u64"
    if isinstance(value, numbers.Real):
        return "fp32"
    raise ArgumentError(f"argument `{parameter.name}` is a {type(value).__name__}; give an array, a number or a tuple")


def _element_type(parameter: Any, array: Any) -> str:
    name = str(array.dtype).removeprefix("torch.")
    if name in _TRITON_TYPES.values():  # from triton.reinterpret
        return name
    if name not in _TRITON_TYPES:
        raise ArgumentError(f"argument `{parameter.name}` holds {name}; these are taken: {', '.join(_TRITON_TYPES)}")
    return _TRITON_TYPES[name]
