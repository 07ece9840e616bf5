"""Folds integer constants, shares equal scalar computations, and drops what nothing uses."""

from collections.abc import Hashable

from ptogen.analysis.integers import ValueRanges
from ptogen.dialects.arith import function_of, wrap
from ptogen.ir.builder import make
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import ScalarType, Type
from ptogen.options import Options
from ptogen.symbolic import folding

_CORE_NUMBERS = ("pto.get_block_idx", "pto.get_block_num", "pto.get_subblock_idx", "pto.get_subblock_num")
_RUN_TIME_IDS = {f"pto.{name}_dyn" for name in ("set_flag", "wait_flag", "get_buf", "rls_buf")}
_SHARED = ("arith.", "math.", *_CORE_NUMBERS)


class _Folder:
    def __init__(self) -> None:
        self.ranges = ValueRanges()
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
        numbers, source = [value.constant for value in op.operands], op.operands[-1].type if op.operands else None
        if numbers.count(None) == len(numbers):
            return None
        if name == "arith.maxsi" and numbers[1] == 0 and self.ranges[op.operands[0]].low >= 0:
            return op.operands[0]  # front ends clamp every offset at 0
        widths = [each.bits for each in (source, type_) if isinstance(each, ScalarType)]
        folded = folding.fold(function_of(op), op.operands, numbers, *widths)
        return self.constant(wrap(folded, type_), type_, op) if isinstance(folded, int) else folded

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
    for function in module.functions:
        fold_function(function)


def fold_flag_ids(module: Module, options: Options) -> None:
    """Sync computes a run-time id afresh for each set and wait."""
    for function in module.functions:
        if function.find(_RUN_TIME_IDS):
            fold_function(function)


def fold_function(function: Operation) -> None:
    folder = _Folder()
    for block in function.blocks:
        folder.block(block, {})
    function.body.set_ops([*folder.constants.values(), *function.body.ops])
    used: set[Value] = set()
    for block in reversed(function.blocks):
        _drop_unused(block, used)
