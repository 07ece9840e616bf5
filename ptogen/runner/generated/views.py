"""How large each array must be, going by the views that a kernel makes of it."""

import operator
from collections.abc import Callable, Mapping

from ptogen.emitter.program import EmittedKernel
from ptogen.ir.nodes import Operation, Value

_ARITHMETIC: dict[str, Callable[..., int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divsi": lambda left, right: left // (right or 1),
    "arith.divui": lambda left, right: left // (right or 1),
    "arith.maxsi": max,
    "arith.minsi": min,
    **dict.fromkeys(("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "arith.trunci"), int),
}


class Views:
    def __init__(self, kernel: EmittedKernel) -> None:
        self._names = {
            argument: kernel.parameters[position].name
            for entry in kernel.entries.values()
            for argument, position in zip(entry.function.body.arguments, entry.parameters, strict=False)
        }
        self._uses: dict[str, list[Operation]] = {}
        for function in {entry.function for entry in kernel.entries.values()}:
            for operation in function.walk():
                for name in filter(None, map(self._names.get, operation.operands)):
                    self._uses.setdefault(name, []).append(operation)

    def elements(self, array: str, scalars: Mapping[str, int | float]) -> int | None:
        """The furthest reach of the array's views; None if it is also used otherwise, or a size is not known."""
        reaches = [0]
        for view in self._uses.get(array, []):
            if view.name != "pto.make_tensor_view":
                return None
            try:
                axes = [self._evaluate(value, scalars) for value in view.operands[1:]]
            except LookupError:
                return None
            sizes, strides = axes[: len(axes) // 2], axes[len(axes) // 2 :]
            if all(size > 0 for size in sizes):
                last = sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
                reaches.append(last + 1)
        return max(reaches)

    def _evaluate(self, value: Value, scalars: Mapping[str, int | float], depth: int = 8) -> int:
        if value.constant is not None:
            return int(value.constant)
        if value.op is None or not depth:
            return int(scalars[self._names[value]])
        return _ARITHMETIC[value.op.name](*(self._evaluate(each, scalars, depth - 1) for each in value.op.operands))
