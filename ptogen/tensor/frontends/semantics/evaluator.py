"""Walks the ops of a function, keeping what each SSA value stands for."""

from collections.abc import Callable, Sequence
from typing import Any

from ptogen.common.diagnostics import Location
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import I64, ScalarType, ShapedType, Type
from ptogen.parser.types import BadType
from ptogen.tensor.block.types import DTYPES
from ptogen.tensor.frontends.syntax.affine import BadMap

# Takes the evaluator and the op. Returns what the result stands for, or a list for any other number of results.
Handler = Callable[[Any, Operation], Any]
_MOST_STEPS = 200_000
_DEEPEST_CALL = 24
_DTYPES = {dtype.name: dtype for dtype in DTYPES} | {"index": I64}


class Unsupported(Exception):
    """Raised anywhere below a handler; it is reported at the op being imported."""


class Handlers(dict[str, Handler]):
    def of(self, *names: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.update(dict.fromkeys(names, handler))
            return handler

        return register


def dtype_of(type_: Type) -> ScalarType:
    element = type_.element if isinstance(type_, ShapedType) else type_
    name = element.name.lstrip("su") if isinstance(element, ScalarType) else ""
    if name not in _DTYPES:
        raise Unsupported(f"the element type {element} is not supported")
    return _DTYPES[name]


def sizes_of(type_: Type) -> tuple[int | None, ...]:
    return type_.shape if isinstance(type_, ShapedType) else ()


def shape_of(type_: Type) -> tuple[int, ...]:
    shape = tuple(size for size in sizes_of(type_) if size)
    if shape != sizes_of(type_):
        raise Unsupported(f"a block inside a kernel needs fixed, positive sizes, which {type_} lacks")
    return shape


def kept_axes(sizes: Sequence[int | None], declared: Sequence[int | None]) -> list[int]:
    """The axes of a slice that its type keeps; it may drop some of size 1."""
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        may_drop = size == 1 and axis - len(kept) < len(sizes) - len(declared)
        if not may_drop or (len(kept) < len(declared) and declared[len(kept)] == 1):
            kept.append(axis)
    return kept


class Evaluator:
    def __init__(self, module: Module, handlers: dict[str, Handler], other_op: Handler) -> None:
        self.module = module
        self.handlers = handlers
        self._other_op = other_op  # for those that have no handler of their own
        self.values: dict[Value, Any] = {}
        self._functions = {
            op.attrs.get("sym_name"): op for op in reversed(module.find(("func.func", "tt.func"))) if op.blocks
        }
        self._steps = 0
        self._callers: list[Operation] = []

    def __getitem__(self, value: Value) -> Any:
        return self.values[value]

    def of(self, values: Sequence[Value]) -> list[Any]:
        return [self.values[value] for value in values]

    def locate(self, location: Location) -> None:
        """Says where whatever is built next comes from."""
        raise NotImplementedError

    def accept(self, result: Value, meaning: Any) -> None:
        self.values[result] = meaning

    def enter(self, block: Block, arguments: Sequence[Any]) -> Operation:
        """Evaluates a block up to its terminator, which it returns."""
        assert block.parent is not None
        if len(arguments) != len(block.arguments):
            raise block.parent.error(f"its body takes {len(block.arguments)} values, and is given {len(arguments)}")
        if not block.ops or not block.ops[-1].definition.terminator:
            raise block.parent.error("a block of its body lacks a terminator")
        self.values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops[:-1]:
            self.step(op)
        self.locate(block.ops[-1].location)
        return block.ops[-1]

    def run(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        return self.of(self.enter(block, arguments).operands)

    def step(self, op: Operation) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise op.error(f"the function exceeds the limit of {_MOST_STEPS} ops once its calls and exits are inlined")
        self.locate(op.location)
        try:
            outcome = self.handlers.get(op.name, self._other_op)(self, op)
            meanings = outcome if isinstance(outcome, list) else [] if outcome is None else [outcome]
            if op.results and len(meanings) != len(op.results):
                raise Unsupported(f"gives {len(meanings)} results, not {len(op.results)}")
            for result, meaning in zip(op.results, meanings, strict=False):
                self.accept(result, meaning)
        except (Unsupported, BadMap, BadType) as reason:
            raise op.error(str(reason)) from None
        except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError) as fault:
            cause = f"{type(fault).__name__}: {fault}"
            raise op.error(f"internal error: ptogen failed to import this op ({cause}); please report it") from fault

    def call(self, op: Operation, body: Callable[[Operation, list[Any]], list[Any]]) -> list[Any]:
        """Inlines a call; `body` evaluates the callee on its arguments."""
        name = op.attrs["callee"]
        callee = self._functions.get(name)
        if callee is None:
            raise Unsupported(f"the function @{name} has no body in this file")
        if callee in self._callers or len(self._callers) > _DEEPEST_CALL:
            raise Unsupported(f"the call of @{name} is recursive, or more than {_DEEPEST_CALL} deep")
        self._callers.append(callee)
        results = body(callee, self.of(op.operands))
        self._callers.pop()
        return results
