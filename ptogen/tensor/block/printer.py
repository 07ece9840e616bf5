"""Block programs as text, for people and for tests."""

from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.ops import Op, Region
from ptogen.tensor.block.program import BlockProgram, Kernel
from ptogen.tensor.block.values import Buffer, Index, Value


def print_program(program: BlockProgram) -> str:
    return "\n".join([*map(print_kernel, program.kernels), str(program.plan), ""])


def print_kernel(kernel: Kernel) -> str:
    printer = _Printer()
    parameters = [
        f"{each.name}: *{each.dtype}" if isinstance(each, Buffer) else printer.define(each)
        for each in kernel.parameters
    ]
    printer.lines.append(f"kernel {kernel.name}({', '.join(parameters)}) {{")
    printer.region(kernel.body, "  ")
    return "\n".join([*printer.lines, "}"])


def _is_shown(op: Op, field: str) -> bool:
    return field != "access" and getattr(op, field) is not False


class _Printer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[Value, str] = {}
        self.taken: set[str] = set()

    def define(self, value: Value) -> str:
        name = value.name if value.name and value.name not in self.taken else f"{value.name}{len(self.names)}"
        self.taken.add(name)
        self.names[value] = f"%{name}"
        return f"%{name}: {'x'.join([*map(str, value.shape), str(value.dtype)])}{' on cube' * value.on_cube}"

    def use(self, value: Index) -> str:
        if isinstance(value, int):
            return str(value)
        return str(value.op.number) if isinstance(value.op, ops.Constant) else self.names.get(value, "%undefined")

    def region(self, region: Region, indent: str) -> None:
        for op in region.ops:
            if not isinstance(op, ops.Constant):
                self.op(op, indent)
        if region.yields:
            self.lines.append(f"{indent}yield {', '.join(map(self.use, region.yields))}")

    def op(self, op: Op, indent: str) -> None:
        name = op.function if isinstance(op, ops.Map) else type(op).__name__.lower()
        parts = [self.access(op.access)] if isinstance(op, ops.MemoryOp) else []
        parts += map(self.use, op.operands)
        if not isinstance(op, ops.Map):
            parts += [f"{field}={getattr(op, field)}" for field in op.fields if _is_shown(op, field)]
        results = f"{', '.join(map(self.define, op.results))} = " if op.results else ""
        self.lines.append(f"{indent}{results}{name} {', '.join(parts)}".rstrip())
        for region in op.regions:
            arguments = f" ({', '.join(map(self.define, region.arguments))})" if region.arguments else ""
            self.lines[-1] += f"{arguments} {{"
            self.region(region, indent + "  ")
            self.lines.append(f"{indent}}}")

    def access(self, access: Access) -> str:
        parts = [self.use(access.offset), *map(self.axis, access.axes)]
        parts += [f"plus {self.use(access.offsets)}"] if access.offsets else []
        parts += [f"where {self.use(access.mask)}"] if access.mask else []
        return f"{access.buffer.name}[{'; '.join(parts)}]"

    def axis(self, axis: Axis) -> str:
        text = f"{axis.size} by {self.use(axis.stride)}"
        if axis.modulus is not None:
            text += f" from {self.use(axis.first)} mod {self.use(axis.modulus)}"
        if axis.indices:
            text += f" at {self.use(axis.indices)}"
        return text if axis.is_whole else f"{text} live {self.use(axis.low)}:{self.use(axis.end)}"
