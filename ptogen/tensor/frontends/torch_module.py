"""Torch-dialect text and `torch.nn.Module`s to Linalg on tensors, with torch-mlir."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

from ptogen.diagnostics import NOWHERE, CompileError, Location, Source, error
from ptogen.tensor.frontends.derived import DerivedSource

_INSTALL = "install it with: pip install 'ptogen[torch]'"
_PIPELINE = (
    "builtin.module(torchdynamo-export-to-torch-backend-pipeline,torch-backend-to-linalg-on-tensors-backend-pipeline)"
)
_PLACE = re.compile(r'"-":(\d+):(\d+)')


def lowered_text(source: Source) -> Source:
    """Torch-dialect text as Linalg."""
    try:
        from torch_mlir import ir, passmanager
        from torch_mlir.dialects import torch as dialect
    except ImportError:
        where = Location(source, max(0, source.text.find("!torch.")))
        raise error(where, f"Torch-dialect input is lowered by torch-mlir, which is missing; {_INSTALL}") from None
    with ir.Context() as context:
        dialect.register_dialect(context)
        context.enable_multithreading(False)
        context.allow_unregistered_dialects = True  # for other tools' attributes
        try:
            module = ir.Module.parse(source.text)
            passmanager.PassManager.parse(_PIPELINE).run(module.operation)
        except ir.MLIRError as fault:
            raise _refusal(source, fault) from None
        text = module.operation.get_asm(enable_debug_info=True)
    return DerivedSource(source, text)


def _refusal(source: Source, fault: Any) -> CompileError:
    first = next(iter(fault.error_diagnostics), None)
    place = _PLACE.search(str(first.location)) if first else None
    where = source.at_line(int(place[1]), int(place[2])) if place else Location(source, 0)
    return error(where, f"torch-mlir: {(first.message if first else str(fault)).splitlines()[0][:300]}")


def linalg_text(module: Any, inputs: Sequence[Any]) -> str:
    """The module's graph for inputs of these shapes and types, with its weights as constants."""
    try:
        import torch
        from torch_mlir import fx
    except ImportError as missing:
        raise error(
            NOWHERE, f"a torch.nn.Module is lowered by torch-mlir, and {missing.name} is missing; {_INSTALL}"
        ) from None
    examples = [
        torch.zeros(tuple(each.shape), dtype=getattr(torch, str(each.dtype).removeprefix("torch."))) for each in inputs
    ]
    name = re.sub(r"\W", "_", type(module).__name__, flags=re.ASCII).lower() + "_graph"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            graph = fx.export_and_import(module, *examples, output_type="linalg-on-tensors", func_name=name)
    except Exception as fault:  # Export runs the user's `forward`, which may raise anything.
        raise error(NOWHERE, f"torch-mlir cannot lower {type(module).__name__}: {str(fault)[:600]}") from fault
    return str(graph.operation.get_asm(enable_debug_info=True))
