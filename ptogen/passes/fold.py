"""Folds integer constants, shares equal scalar computations, and drops what nothing uses."""

from collections.abc import Hashable

from ptogen.dialects.arith import evaluate, wrap
from ptogen.ir.builder import make
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import I1, INDEX, ScalarType, Type
from ptogen.options import Options

_NEUTRAL = {"arith.addi": 0, "arith.ori": 0, "arith.xori": 0, "arith.muli": 1}
_RIGHT_NEUTRAL = {
    "arith.subi": 0,
    "arith.shli": 0,
    "arith.shrsi": 0,
    "arith.shrui": 0,
    "arith.divsi": 1,
    "arith.divui": 1,
}
_CORE_NUMBERS = ("pto.get_block_idx", "pto.get_block_num", "pto.get_subblock_idx", "pto.get_subblock_num")
_RUN_TIME_IDS = {f"pto.{name}_dyn" for name in ("set_flag", "wait_flag", "get_buf", "rls_buf")}
_SHARED = ("arith.", "math.", *_CORE_NUMBERS)


class _Folder:
    def __init__(self) -> None:
        self.constants: dict[Hashable, Operation] = {}
        self.replacements: dict[Value, Value] = {}

    def constant(self, number: float, type_: Type, origin: Operation) -> Value:
        key = (number if isinstance(number, int) else repr(number), type_)  # repr tells 0.0 from -0.0
        if key not in self.constants:
            op = (
                origin
                if origin.name == "arith.constant"
                else make("arith.constant", origin.location, [type_], value=number)
            )
            self.constants[key] = op
        return self.constants[key].result

    def simplify(self, op: Operation) -> Value | None:
        """A value that is already known to equal the op's result."""
        name, type_ = op.name, op.result.type
        if name == "arith.constant":
            return self.constant(op.attrs["value"], type_, op)
        numbers = [value.constant for value in op.operands]
        if name == "arith.select" and numbers[0] is not None:
            return op.operands[1 if numbers[0] else 2]
        if None not in numbers and (number := evaluate(op, numbers)) is not None:
            return self.constant(number, type_, op)
        if name == "arith.muli" and 0 in numbers:
            return self.constant(wrap(0, type_), type_, op)
        if name in _NEUTRAL and _NEUTRAL[name] in numbers:
            return op.operands[1 - numbers.index(_NEUTRAL[name])]
        if name in _RIGHT_NEUTRAL and numbers[1] == _RIGHT_NEUTRAL[name]:
            return op.operands[0]
        if name == "arith.maxsi" and numbers[1] == 0 and _never_negative(op.operands[0]):
            return op.operands[0]
        return None

    def block(self, block: Block, known: dict[Hashable, Value]) -> None:
        """`known` holds the computations that are visible here, and is as it was afterwards."""
        replacements, kept, added = self.replacements, [], []
        replaced = replacements.keys()
        for op in block.ops:
            if not replaced.isdisjoint(op.operands):
                op.operands = [replacements.get(value, value) for value in op.operands]
            for region in op.regions:
                for inner in region:
                    self.block(inner, known)
            if op.name.startswith(_SHARED) and len(op.results) == 1:
                result = op.results[0]
                equal = self.simplify(op)
                # Two selects of tiles stay apart, since each has a valid shape of its own.
                if equal is None and isinstance(result.type, ScalarType):
                    key = (op.name, result.type, op.attrs.get("predicate"), *op.operands)
                    equal = known.get(key)
                    if equal is None:
                        known[key] = result
                        added.append(key)
                if equal is not None:
                    replacements[result] = equal
                    continue
            kept.append(op)
        block.ops = kept
        for key in added:
            del known[key]


def _never_negative(value: Value, depth: int = 6) -> bool:
    """Front ends clamp every offset at 0. Index arithmetic is taken not to overflow."""
    op = value.op
    if op is None:
        loop = value.block.parent if value.block else None
        counts = loop is not None and loop.name == "scf.for" and value is loop.body.arguments[0]
        return counts and depth > 0 and loop is not None and _never_negative(loop["lower"], depth - 1)
    if op.name == "arith.constant":
        return bool(op.attrs["value"] >= 0)
    if op.name in _CORE_NUMBERS:
        return True
    if not depth or value.type is not INDEX:
        return False
    if op.name in ("arith.addi", "arith.muli", "arith.divsi", "arith.remsi", "arith.minsi", "arith.index_cast"):
        return all(_never_negative(each, depth - 1) and each.type is not I1 for each in op.operands)
    return op.name == "arith.maxsi" and any(_never_negative(each, depth - 1) for each in op.operands)


def _drop_unused_results(op: Operation, used: set[Value]) -> None:
    """Front ends carry every variable that a loop or branch assigns, read later or not."""
    is_loop = op.name == "scf.for"
    read_inside = {value for inner in op.walk() for value in inner.operands} if is_loop else set()
    for index in reversed(range(len(op.results))):
        if op.results[index] in used or (is_loop and op.body.arguments[1 + index] in read_inside):
            continue
        del op.results[index]
        for block in op.blocks:
            del block.ops[-1].operands[index], block.ops[-1].roles[index]
        if is_loop:
            del op.body.arguments[1 + index], op.operands[3 + index], op.roles[3 + index]


def _drop_unused(block: Block, used: set[Value]) -> None:
    kept = []
    for op in reversed(block.ops):
        if op.definition.pure and op.results and used.isdisjoint(op.results):
            continue
        if op.results and op.name in ("scf.for", "scf.if"):
            _drop_unused_results(op, used)
        used.update(op.operands)
        if op.regions:
            for inner in reversed(op.blocks):
                _drop_unused(inner, used)
        kept.append(op)
    block.ops = kept[::-1]


def fold(module: Module, options: Options) -> None:
    _fold(module.functions)


def fold_flag_ids(module: Module, options: Options) -> None:
    """Sync computes a run-time id afresh for each set and wait."""
    _fold([each for each in module.functions if each.find(_RUN_TIME_IDS)])


def _fold(functions: list[Operation]) -> None:
    for function in functions:
        folder = _Folder()
        for block in function.blocks:
            folder.block(block, {})
        function.body.set_ops([*folder.constants.values(), *function.body.ops])
        used: set[Value] = set()
        for block in reversed(function.blocks):
            _drop_unused(block, used)
