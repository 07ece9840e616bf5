"""Torch-dialect text and `torch.nn.Module`s to Linalg on tensors, with torch-mlir."""

import inspect
import linecache
import numbers
import re
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Any

from ptogen.diagnostics import NOWHERE, CompileError, Location, Source, error
from ptogen.errors import ArgumentError
from ptogen.tensor.frontends.derived import DerivedSource

_INSTALL = "install it with: pip install 'ptogen[torch]'"
_PIPELINE = (
    "builtin.module(func.func(torch-match-quantized-custom-ops),"
    "torchdynamo-export-to-torch-backend-pipeline,torch-backend-to-linalg-on-tensors-backend-pipeline)"
)
_PLACE = re.compile(r'"([^"]+)":(\d+):(\d+)')


def lowered_text(source: Source) -> Source:
    """Torch-dialect text as Linalg."""
    try:
        from torch_mlir import ir
        from torch_mlir.dialects import torch as dialect
    except ImportError:
        where = Location(source, max(0, source.text.find("!torch.")))
        raise error(where, f"Torch-dialect input is lowered by torch-mlir, which is missing; {_INSTALL}") from None
    with ir.Context() as context:
        dialect.register_dialect(context)
        context.allow_unregistered_dialects = True  # for other tools' attributes
        try:
            return DerivedSource(source, _lowered(ir.Module.parse(source.text)))
        except ir.MLIRError as fault:
            raise _refusal(source, fault) from None


def _lowered(module: Any) -> str:
    from torch_mlir.passmanager import PassManager

    module.context.enable_multithreading(False)
    PassManager.parse(_PIPELINE, module.context).run(module.operation)
    return str(module.operation.get_asm(enable_debug_info=True))


def _refusal(source: Source, fault: Any) -> CompileError:
    """At the line of `source` that torch-mlir names, or else at the Python line."""
    first = next(iter(fault.error_diagnostics), None)
    where = Location(source, 0)
    if first and (place := _PLACE.search(str(first.location))):
        text = source if source.text else _python_source(place[1])
        where = text.at_line(int(place[2]), max(int(place[3]), 1))
    return error(where, f"torch-mlir: {(first.message if first else str(fault)).splitlines()[0][:300]}")


def _python_source(path: str) -> Source:
    return Source(path, "".join(linecache.getlines(path)))


def _users_line(fault: Exception) -> Location:
    """The innermost line of the traceback that is neither torch's nor ours."""
    for frame, line in reversed(list(traceback.walk_tb(fault.__traceback__))):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in ("torch", "sympy", "ptogen") or package in sys.stdlib_module_names:
            continue
        source = _python_source(frame.f_code.co_filename)
        if source.text:
            return source.at_line(line)
    return NOWHERE


def exported(module: Any, arguments: Sequence[Any]) -> tuple[Source, list[Any]]:
    """The module's graph for these shapes and types, and the arrays that its launch takes.

    `arguments` are those of `forward`, then an array for each result. Weights, and inputs that are no arrays, become
    constants.
    """
    try:
        import torch
        from torch_mlir import fx, ir
    except ImportError as missing:
        raise error(
            NOWHERE, f"a torch.nn.Module is lowered by torch-mlir, and {missing.name} is missing; {_INSTALL}"
        ) from None
    name = type(module).__name__
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program, count = _traced(module, arguments)
        try:
            symbol = re.sub(r"\W", "_", name, flags=re.ASCII).lower() + "_graph"
            text = _lowered(fx.export_and_import(program, output_type="raw", func_name=symbol))
        except ir.MLIRError as fault:
            raise _refusal(Source(name, ""), fault) from None
        except Exception as fault:  # The importer has no error type of its own.
            raise error(NOWHERE, f"torch-mlir cannot lower {name}: {str(fault)[:600]}") from fault
    inputs = [each for each in arguments[:count] if _is_array(each)]
    dense = [each.contiguous() if torch.is_tensor(each) else each.copy() for each in inputs]
    return Source(f"{name}.mlir", text), [*dense, *arguments[count:]]


def _is_array(value: Any) -> bool:
    return hasattr(value, "dtype") and not isinstance(value, numbers.Number)


def _traced(module: Any, arguments: Sequence[Any]) -> tuple[Any, int]:
    """The exported program, and how many of the arguments are inputs: if it can be, all but one for each result."""
    name, signature, outcomes = type(module).__name__, inspect.signature(module.forward), list[Any]()
    takes_any = any(each.kind is each.VAR_POSITIONAL for each in signature.parameters.values())
    for count in range(len(arguments))[:: -1 if takes_any else 1]:
        try:
            signature.bind(*arguments[:count])
        except TypeError:
            continue
        try:
            program = _export(module, arguments[:count])
        except Exception as fault:  # Export runs the user's `forward`, which may raise anything.
            outcomes.append(error(_users_line(fault), f"torch cannot export {name}: {str(fault)[:600]}"))
            continue
        if count + len(program.graph_signature.user_outputs) == len(arguments):
            return program, count
        outcomes.append((program, count))
    likeliest = outcomes[0] if outcomes else ArgumentError(f"{name} takes {signature}, then an array for each result")
    if isinstance(likeliest, Exception):
        raise likeliest
    return likeliest[0], likeliest[1]


def _export(module: Any, inputs: Sequence[Any]) -> Any:
    import torch
    from torch.utils._pytree import tree_leaves

    def on_tensors(*tensors: Any) -> tuple[Any, ...]:
        remaining = iter(tensors)
        results = module(*(next(remaining) if _is_array(each) else each for each in inputs))
        return tuple(filter(torch.is_tensor, tree_leaves(results)))

    wrapper = torch.nn.Module()
    wrapper.inner, wrapper.forward = module, on_tensors
    examples = (
        torch.zeros(tuple(each.shape), dtype=getattr(torch, str(each.dtype).removeprefix("torch.")))
        for each in filter(_is_array, inputs)
    )
    return torch.export.export(wrapper, tuple(examples), strict=False)
