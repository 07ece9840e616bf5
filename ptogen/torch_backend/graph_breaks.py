"""Dynamo ends a graph at an op whose result's size depends on data, and would run that op in eager torch unasked."""

import re
from collections.abc import Callable
from typing import Any

from ptogen.common.diagnostics import NOWHERE, error
from ptogen.tensor.frontends.torch.metadata import python_line, users_frame
from ptogen.torch_backend.config import Config, host_advice
from ptogen.torch_backend.summary import record_host_op

_DYNAMIC_SHAPE = re.compile(r"Dynamic shape operator.*?Operator `(\w+\.\w+)", re.DOTALL)


def with_host_op_checked(run: Callable[..., Any], graph: Any, config: Config) -> Callable[..., Any]:
    ending = getattr(graph, "compile_subgraph_reason", None)
    found = _DYNAMIC_SHAPE.search(ending.reason) if ending else None
    if not (ending and found):
        return run
    op, frame = found[1], users_frame([(each.filename, each.lineno) for each in ending.user_stack])

    def checked(*arguments: Any) -> Any:
        if not (config.falls_back or op in config.host_ops):
            message = f"cannot compile {op}: the size of its result depends on data; {host_advice(op)}"
            raise error(python_line(*frame) if frame else NOWHERE, message)
        results = run(*arguments)
        record_host_op(op, "")
        return results

    return checked
