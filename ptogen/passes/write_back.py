"""Scalar stores wait in a cache that nothing writes back at the end of a kernel, so each return must do it."""

from ptogen.dialects.func import WRITES_BACK
from ptogen.dialects.pto.sync import inserted_barrier, is_full_barrier
from ptogen.ir.attributes import UNIT
from ptogen.ir.nodes import Module
from ptogen.options import Options


def write_back_scalar_stores(module: Module, options: Options) -> None:
    for function in module.functions:
        for block in function.blocks if function.find({"pto.store_scalar"}) else ():
            *before, last = block.ops
            if last.name == "func.return":
                last.attrs[WRITES_BACK] = UNIT
                if not (before and is_full_barrier(before[-1])):
                    block.set_ops([*before, inserted_barrier(last), last])
