"""`tl.sort` and `tl.topk`, which Triton writes as a function that holds a bitonic network."""

import re
from typing import Any

from ptogen.ir.nodes import Operation
from ptogen.tensor.frontends.semantics.evaluator import Handlers, shape_of
from ptogen.tensor.frontends.semantics.kernel import KernelEvaluator, inline_call
from ptogen.tensor.frontends.semantics.sorting import sorted_along

handlers = Handlers()
# Triton's name for it holds the element's type, and ends in the constant `descending`.
_SORT = re.compile(r"triton\.language\.standard\.sort_impl__(?P<type>[a-z])\w+_c(?P<descending>0|1|False|True)\b")


def keep_sorts(module: Any) -> None:
    """Keeps Triton from inlining them into its module."""
    from triton._C.libtriton import ir

    for name in {match[0] for match in _SORT.finditer(module.str())}:
        module.get_function(name).set_attr("noinline", ir.builder(module.context).get_bool_attr(True))


@handlers.of("tt.call")
def _call(k: KernelEvaluator, op: Operation) -> list[Any]:
    sort = _SORT.fullmatch(op.attrs["callee"])
    if not sort:
        return list(inline_call(k, op))
    shape, descending = shape_of(op.result.type), sort["descending"] in ("1", "True")
    return sorted_along(k.b, k[op.operands[0]], len(shape) - 1, descending, sort["type"] != "u", shape[-1])[:1]
