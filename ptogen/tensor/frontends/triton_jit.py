"""A `@triton.jit` function to Triton IR, with Triton's own front end and no GPU."""

import inspect
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_TRITON_TYPES = {
    "bool": "i1",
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
# Launch options that tune a GPU and mean nothing to a block program.
_GPU_OPTIONS = frozenset({"num_warps", "num_stages", "num_ctas", "maxnreg", "ir_override"})
# The first architecture for which Triton keeps descriptors and accepts fp8.
_NOMINAL_CAPABILITY = 90


@dataclass(frozen=True)
class Specialisation:
    """A function with its compile-time values fixed for one call."""

    function: Any
    signature: dict[str, str]
    constants: dict[str, Any]
    named: dict[str, Any]
    """Every argument by name, which is what a grid given as a function receives."""

    @property
    def name(self) -> str:
        return str(self.function.__name__)

    @property
    def arguments(self) -> list[Any]:
        """What is left to pass at launch, in order."""
        return [self.named[name] for name in self.signature]

    @property
    def key(self) -> str:
        """Equal for calls that share their Triton IR."""
        return repr((self.signature, self.constants))


def is_triton_function(candidate: object) -> bool:
    return type(candidate).__module__.startswith("triton.") and hasattr(candidate, "fn")


def specialise(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Specialisation:
    """Bind a call as Triton would: constexprs, None and integers equal to 1 become constants."""
    keywords = dict(keywords)
    while not hasattr(function, "params"):
        _apply_decorator(function, arguments, keywords)
        function = function.fn
    unused = _GPU_OPTIONS - set(function.arg_names)
    bound = inspect.signature(function.fn).bind(*arguments, **{k: v for k, v in keywords.items() if k not in unused})
    bound.apply_defaults()
    signature, constants = {}, {}
    for parameter in function.params:
        value = bound.arguments[parameter.name]
        is_one = isinstance(value, numbers.Integral) and not isinstance(value, bool) and value == 1
        if is_one and not parameter.do_not_specialize:
            constants[parameter.name] = 1
        elif parameter.is_constexpr or value is None:
            constants[parameter.name] = value
        else:
            signature[parameter.name] = _type_of(parameter, value)
    return Specialisation(function, signature, constants, dict(bound.arguments))


def triton_ir(call: Specialisation) -> str:
    """The text that Triton's first stage prints, with Python lines as locations."""
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.compiler.compiler import ASTSource, make_backend

    target = GPUTarget("cuda", _NOMINAL_CAPABILITY, 32)
    backend = make_backend(target)
    options = backend.parse_options({"sanitize_overflow": False, "enable_fp_fusion": False})
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    signature = call.signature
    if "constexprs" in inspect.signature(ASTSource).parameters:
        signature = {name: signature.get(name, "constexpr") for name in call.function.arg_names}
    source = ASTSource(call.function, signature, call.constants)
    known = {"target": target, "options": options, "context": context, "module_map": backend.get_module_map()}
    known["codegen_fns"] = _call_with_known(backend.get_codegen_implementation, known)
    module = _call_with_known(source.make_ir, known)
    known |= {"mod": module, "metadata": {}, "opt": options, "capability": _NOMINAL_CAPABILITY}
    return str(_call_with_known(backend.make_ttir, known).str())


def _call_with_known(function: Any, known: Mapping[str, Any]) -> Any:
    """Triton's releases differ in which of these values each stage takes."""
    return function(**{name: known[name] for name in inspect.signature(function).parameters})


def _apply_decorator(decorated: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> None:
    if hasattr(decorated, "configs"):  # Nothing is timed here, so `autotune` yields its first configuration.
        for name, value in decorated.configs[0].kwargs.items():
            keywords.setdefault(name, value)
    else:
        for name, heuristic in decorated.values.items():
            keywords[name] = heuristic({**dict(zip(decorated.arg_names, arguments, strict=False)), **keywords})


def _type_of(parameter: Any, value: Any) -> str:
    if hasattr(value, "dtype") and not isinstance(value, numbers.Number):
        name = str(value.dtype).removeprefix("torch.")
        if name not in _TRITON_TYPES:
            raise TypeError(f"argument '{parameter.name}' holds {name}, which Triton has no type for")
        return f"*{_TRITON_TYPES[name]}"
    if parameter.annotation_type:
        return str(parameter.annotation_type)
    if isinstance(value, bool):
        return "i1"
    if isinstance(value, numbers.Integral):
        return "i32" if -(2**31) <= int(value) < 2**31 else "i64"
    if isinstance(value, numbers.Real):
        return "fp32"
    raise TypeError(f"argument '{parameter.name}' is a {type(value).__name__}; give an array or a number")
