"""Reads Torch-dialect text on standard input, and writes its Linalg form or torch-mlir's refusal as JSON."""

import json
import sys

_PIPELINE = (
    "builtin.module(func.func(torch-match-quantized-custom-ops),"
    "torchdynamo-export-to-torch-backend-pipeline,torch-backend-to-linalg-on-tensors-backend-pipeline)"
)


def lower(text: str) -> dict[str, str]:
    from torch_mlir import ir
    from torch_mlir.dialects import torch as dialect
    from torch_mlir.passmanager import PassManager

    with ir.Context() as context:
        dialect.register_dialect(context)
        context.allow_unregistered_dialects = True  # for other tools' attributes
        context.enable_multithreading(False)
        try:
            module = ir.Module.parse(text)
            PassManager.parse(_PIPELINE, context).run(module.operation)
        except ir.MLIRError as fault:
            first = next(iter(fault.error_diagnostics), None)
            return {"location": str(first.location) if first else "", "message": first.message if first else str(fault)}
        return {"linalg": module.operation.get_asm(enable_debug_info=True)}


if __name__ == "__main__":
    json.dump(lower(sys.stdin.buffer.read().decode()), sys.stdout)
