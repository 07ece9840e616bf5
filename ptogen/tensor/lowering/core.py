"""What lowering is the same on every core: scalars, loops and branches."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Generic, TypeVar

from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I1, I32, I64, PointerType
from ptogen.tensor.block import machine_ops, ops
from ptogen.tensor.block.access import Buffer
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.types import Index
from ptogen.tensor.lowering.scalars import scalar_function
from ptogen.tensor.lowering.writer import Condition, PtoWriter

Parameters = dict[Value, Value]
Form = TypeVar("Form")  # what stands for a block on one kind of core

_CORE_NUMBERS: dict[type, str] = {
    ops.ProgramId: "block_idx",
    ops.NumPrograms: "block_num",
    machine_ops.VectorId: "subblock_idx",
}


class CoreLowering(Generic[Form]):
    """A subclass lowers the ops on blocks, and says how a block passes through a loop or branch.

    A variable has a `home`, made before the loop or branch, and may add scalars to those that `scf` carries.
    """

    def __init__(self, w: PtoWriter, parameters: Parameters) -> None:
        self.w = w
        self.parameters = parameters
        self.scalars = dict(parameters)
        self.blocks: dict[Value, Form] = {}

    def lower_block_op(self, op: Op) -> None:
        raise NotImplementedError

    def home(self, variable: Value) -> Form | None:
        """Where a variable lives, if that is known before its loop or branch."""
        raise NotImplementedError

    def leave(self, homes: list[Form | None], values: list[Value]) -> list[Value]:
        """Puts blocks into their variables, and returns the scalars that go with them."""
        raise NotImplementedError

    def enter(self, homes: list[Form | None], variables: list[Value], scalars: list[Value]) -> None:
        """Defines variables from their homes and those scalars."""
        raise NotImplementedError

    def index(self, index: Index) -> Index:
        return index if isinstance(index, int) else self.w.as_index(self.scalars[index])

    def condition(self, mask: Value | None) -> Condition:
        """An access's mask, if it is a scalar."""
        return True if mask is None or mask.shape else self.scalars[mask]

    def pointer(self, buffer: Buffer) -> Value:
        pointer, type_ = self.parameters[buffer.parameter], PointerType(buffer.dtype)
        return pointer if pointer.type == type_ else self.w.value("pto.castptr", type_, pointer.name, input=pointer)

    def lower_region(self, region: Block) -> None:
        for op in region.ops[:-1]:
            assert isinstance(op, Op)
            self.w.location = op.location
            if isinstance(op, ops.For):
                self.lower_for(op)
            elif isinstance(op, ops.If):
                self.lower_if(op)
            elif isinstance(op, ops.While):
                self.lower_while(op)
            elif isinstance(op, ops.Assert):
                self.w.op("cf.assert", condition=self.scalars[op.operands[0]], msg=op.message)
            elif isinstance(op, ops.Print):
                self.lower_print(op)
            elif op.has_effect or op.regions or any(value.shape for value in (*op.results, *op.data)):
                self.lower_block_op(op)
            else:
                self.scalars[op.result] = self.scalar(op)

    def scalar(self, op: Op) -> Value:
        w, type_ = self.w, op.result.dtype
        match op:
            case ops.Constant():
                return w.constant(op.number, type_)
            case ops.Map(function="extsi", operands=[number]) if type(number.op) in _CORE_NUMBERS and type_ is I64:
                return self.core_number(type(number.op))
            case ops.Map():
                operands = [self.scalars[operand] for operand in op.operands]
                result = scalar_function(w, op.function, operands, type_, op.result.name)
                if op.nsw and result.op:
                    result.op.attrs["overflowFlags"] = "nsw"
                return result
            case ops.Load():
                return self.load_scalar(op)
        return w.cast("trunci", self.core_number(type(op)), I32)

    def core_number(self, kind: type) -> Value:
        return self.w.value(f"pto.get_{_CORE_NUMBERS[kind]}", I64, _CORE_NUMBERS[kind])

    def load_scalar(self, op: ops.Load) -> Value:
        return self.access_scalar("pto.load_scalar", op, self.scalars[op.operands[0]])

    def access_scalar(self, name: str, op: ops.MemoryOp, fill: Value, **fields: Any) -> Value:
        """What the PTO op of this name gives at the op's address, or the fill where that is not live."""
        w, access, type_ = self.w, op.access, op.result.dtype

        def result() -> Value:
            offset = w.at(self.index(access.offset))
            return w.value(name, type_, op.result.name, ptr=self.pointer(access.buffer), offset=offset, **fields)

        if access.mask is None:
            return result()
        branch = w.branch(self.scalars[access.mask], [type_])
        for arm, is_live in zip(branch.blocks, (True, False), strict=True):
            with w.inside(arm):
                w.op("scf.yield", values=[result() if is_live else fill])
        return branch.result

    def lower_print(self, op: ops.Print) -> None:
        """`pto.print` takes one value, so the format is cut before each conversion but the first."""
        starts = [match.start() for match in re.finditer("%.", op.format) if match[0] != "%%"]
        for (start, end), operand in zip(pairwise([0, *starts[1:], len(op.format)]), op.operands, strict=True):
            self.w.op("pto.print", format=op.format[start:end], scalar=self.scalars[operand])

    def homes(self, variables: Sequence[Value]) -> list[Form | None]:
        return [self.home(variable) for variable in variables if variable.shape]

    def carried(self, homes: list[Form | None], values: Sequence[Value]) -> list[Value]:
        extras = self.leave(homes, [value for value in values if value.shape])
        return [self.scalars[value] for value in values if not value.shape] + extras

    def define(self, homes: list[Form | None], variables: Sequence[Value], carried: list[Value]) -> None:
        scalars = [variable for variable in variables if not variable.shape]
        for variable, value in zip(scalars, carried, strict=False):
            self.scalars[variable], value.name = value, variable.name
        self.enter(homes, [variable for variable in variables if variable.shape], carried[len(scalars) :])

    def lower_body(self, op: Op, region: Block, homes: list[Form | None], target: Block) -> list[Value]:
        with self.w.inside(target):
            self.lower_region(region)
            self.w.location = op.location
            carried = self.carried(homes, region.yields)
            self.w.op("scf.yield", values=carried)
        return carried

    def lower_for(self, op: ops.For) -> None:
        w, body = self.w, op.body
        counter, *variables = body.arguments
        homes = self.homes(variables)
        start, stop, step = (w.at(self.index(bound)) for bound in op.operands[:3])
        loop = w.loop(start, stop, step, self.carried(homes, op.operands[3:]), counter.name or "i")
        with w.inside(loop.body):
            self.scalars[counter] = w.cast("index_cast", loop.body.arguments[0], counter.dtype)
        self.define(homes, variables, loop.body.arguments[1:])
        self.lower_body(op, body, homes, loop.body)
        self.define(homes, op.results, loop.results)

    def lower_if(self, op: ops.If) -> Operation:
        homes = self.homes(op.results)
        branch = self.w.branch(self.scalars[op.operands[0]], with_else=True)
        for region, arm in zip(op.blocks, branch.blocks, strict=True):
            carried = self.lower_body(op, region, homes, arm)
        for value in carried:
            branch.add_result(value.type)
        if not op.results and len(branch.blocks[1].ops) == 1:
            branch.regions = [branch.regions[0], []]
        self.define(homes, op.results, branch.results)
        return branch

    def lower_while(self, op: ops.While) -> None:
        w, (test, body) = self.w, op.blocks
        entering, passed = self.homes(test.arguments), self.homes(op.results)
        firsts = self.carried(entering, op.operands)
        loop = w.op("scf.while", inits=firsts)
        before, after = Block(), Block()
        loop.add_region([before])
        loop.add_region([after])
        self.define(entering, test.arguments, [before.add_argument(value.type) for value in firsts])
        with w.inside(before):
            self.lower_region(test)
            carried = self.carried(passed, test.yields[1:])
            w.op("scf.condition", condition=self.scalars[test.yields[0]], values=carried)
        self.define(passed, body.arguments, [after.add_argument(value.type) for value in carried])
        self.lower_body(op, body, entering, after)
        self.define(passed, op.results, [loop.add_result(value.type) for value in carried])

    def flag(self, condition: Condition) -> Value:
        return self.w.constant(int(condition), I1) if isinstance(condition, bool) else condition
