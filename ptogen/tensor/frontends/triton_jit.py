"""A `@triton.jit` function to Triton IR, with Triton's own front end and no GPU."""

import inspect
import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ptogen.diagnostics import CompileError, Source, error
from ptogen.errors import ArgumentError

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
_GPU_OPTIONS = frozenset(
    {
        *("num_warps", "num_stages", "num_ctas", "maxnreg", "ir_override", "enable_fp_fusion", "extern_libs"),
        *("launch_cooperative_grid", "launch_pdl", "waves_per_eu", "matrix_instr_nonkdim", "kpack"),
    }
)
# The first architecture for which Triton keeps descriptors and accepts fp8.
_NOMINAL_CAPABILITY = 90
_CONSTANT = "constexpr"


@dataclass(frozen=True)
class Specialisation:
    """A function with its compile-time values fixed for one call."""

    function: Any
    named: dict[str, Any]  # every argument, which is what a grid given as a function receives
    signature: dict[str, Any]  # the type of each; for a tuple, a tuple of types
    keeps_assertions: bool

    @property
    def name(self) -> str:
        return str(self.function.__name__)

    @property
    def constants(self) -> dict[tuple[int, ...], Any]:
        """By the number of the parameter, and then the place in a tuple."""
        return {path: value for path, type_, value in self._leaves() if type_ == _CONSTANT}

    @property
    def arguments(self) -> list[Any]:
        """What is left to pass at launch, in order."""
        values = [value for _, type_, value in self._leaves() if type_ != _CONSTANT]
        spread = ([each.base, *each.shape, *each.strides] if _is_descriptor(each) else [each] for each in values)
        return [part for parts in spread for part in parts]

    @property
    def key(self) -> str:
        """Equal for calls that share their Triton IR."""
        return repr((self.signature, self.constants, self.keeps_assertions))

    def _leaves(self) -> Iterator[tuple[tuple[int, ...], str, Any]]:
        def visit(path: tuple[int, ...], type_: Any, value: Any) -> Iterator[tuple[tuple[int, ...], str, Any]]:
            if isinstance(type_, str):
                yield path, type_, value.item() if isinstance(value, np.generic) else value
            else:
                for place, pair in enumerate(zip(type_, value, strict=True)):
                    yield from visit((*path, place), *pair)

        return visit((), self.signature.values(), self.named.values())


def is_triton_function(candidate: object) -> bool:
    return hasattr(candidate, "fn") and any(base.__module__.startswith("triton.") for base in type(candidate).__mro__)


def specialise(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Specialisation:
    """Binds a call as Triton would: constexprs, None and integers equal to 1 become constants."""
    keywords = dict(keywords)
    while not hasattr(function, "params"):
        if not hasattr(function, "fn"):
            raise ArgumentError(f"{function.__name__} was made for Triton's interpreter; unset TRITON_INTERPRET")
        _apply_decorator(function, arguments, keywords)
        function = function.fn
    options = {name: keywords.pop(name, None) for name in {"debug", *_GPU_OPTIONS}.difference(function.arg_names)}
    try:
        bound = inspect.signature(function.fn).bind(*arguments, **keywords)
    except TypeError as fault:
        raise ArgumentError(f"{function.__name__}({', '.join(function.arg_names)}): {fault}") from None
    bound.apply_defaults()
    signature = {each.name: _type_of(each, bound.arguments[each.name]) for each in function.params}
    return Specialisation(function, dict(bound.arguments), signature, options.get("debug") is not False)


def triton_ir(call: Specialisation) -> str:
    """The text that Triton's first stage prints, with Python lines as locations."""
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.compiler.compiler import ASTSource, make_backend
    from triton.compiler.errors import CompilationError

    target = GPUTarget("cuda", _NOMINAL_CAPABILITY, 32)
    backend = make_backend(target)
    options = backend.parse_options(
        {"sanitize_overflow": False, "enable_fp_fusion": False, "debug": call.keeps_assertions}
    )
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    if "constexprs" in inspect.signature(ASTSource).parameters:
        source = ASTSource(call.function, call.signature, call.constants)
    else:  # Triton 3.2, which has no tuples
        passed = {name: type_ for name, type_ in call.signature.items() if type_ != _CONSTANT}
        source = ASTSource(call.function, passed, {name: call.named[name] for name in call.named.keys() - passed})
    known = {"target": target, "options": options, "context": context, "module_map": backend.get_module_map()}
    known["codegen_fns"] = _call_with_known(backend.get_codegen_implementation, known)
    try:
        module = _call_with_known(source.make_ir, known)
    except CompilationError as fault:
        raise _refusal(call.function.fn, fault) from fault
    known |= {"mod": module, "metadata": {}, "opt": options, "capability": _NOMINAL_CAPABILITY}
    return str(_call_with_known(backend.make_ttir, known).str())


def _call_with_known(function: Any, known: Mapping[str, Any]) -> Any:
    """Triton's releases differ in which of these values each stage takes."""
    return function(**{name: known[name] for name in inspect.signature(function).parameters})


def _refusal(function: Any, fault: Any) -> CompileError:
    """At the kernel's own line, with the innermost cause. Triton counts lines from the `def`."""
    lines, first = inspect.getsourcelines(function)
    skipped = next(number for number, line in enumerate(lines) if line.lstrip().startswith("def "))
    indent, node = lines[skipped].index("def "), fault.node
    while fault.__cause__:
        fault = fault.__cause__
    source = Source(function.__code__.co_filename, "\n" * (first - 1) + "".join(lines))
    where = source.at_line(
        first + skipped + getattr(node, "lineno", 1) - 1, indent + getattr(node, "col_offset", 0) + 1
    )
    return error(where, f"Triton: {getattr(fault, 'error_message', fault) or 'a static assertion fails'}")


def _apply_decorator(decorated: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> None:
    positional = dict(zip(decorated.arg_names, arguments, strict=False))
    for name, heuristic in getattr(decorated, "values", {}).items():
        keywords[name] = heuristic(positional | keywords)
    if hasattr(decorated, "configs"):  # Nothing is timed here, so `autotune` yields the first that is not pruned.
        configs, prune = decorated.configs, decorated.early_config_prune
        config, *_ = (prune and len(configs) > 1 and prune(configs, positional, **keywords)) or configs
        keywords.update({"num_warps": config.num_warps, "num_stages": config.num_stages} | config.kwargs | keywords)
        if config.pre_hook:
            config.pre_hook(positional | keywords)


def _is_descriptor(value: Any) -> bool:
    return hasattr(value, "block_shape")


def _type_of(parameter: Any, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if parameter.is_constexpr or value is None or isinstance(value, str) or is_triton_function(value):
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
    if parameter.annotation_type:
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
    if name not in _TRITON_TYPES:
        raise ArgumentError(f"argument `{parameter.name}` holds {name}; these are taken: {', '.join(_TRITON_TYPES)}")
    return _TRITON_TYPES[name]
