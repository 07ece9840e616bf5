"""`tl.device_print`: a line for each element, worded as Triton words it."""

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import F32, I64
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import Index, ceil_div, dense_strides, integer_type
from ptogen.tensor.frontends.semantics.evaluator import Handlers, Unsupported
from ptogen.tensor.frontends.semantics.kernel import KernelEvaluator

handlers = Handlers()


@handlers.of("tt.print")
def _print(k: KernelEvaluator, op: Operation) -> None:
    b, blocks = k.b, k.of(op.operands)
    prefix = str(op.attrs.get("prefix") or op.attrs["words"][0]).replace("%", "%%")
    if not all(isinstance(block, Value) for block in blocks):
        raise Unsupported("a pointer cannot be printed; print its offsets")
    if not blocks:
        _line(b, [], prefix, [])
    for number, (block, is_signed) in enumerate(zip(blocks, op.attrs["isSigned"], strict=True)):
        label = prefix + f"(operand {number}) " * (len(blocks) > 1)
        print_block(b, block, label, bool(is_signed), bool(op.attrs.get("hex")))


def print_block(b: Builder, block: Value, label: str, is_signed: bool, as_bits: bool) -> None:
    def print_element(flat: Index) -> list[Value]:
        steps = zip(dense_strides(block.shape), block.shape, strict=True)
        position = [b.index("remsi", b.index("divsi", flat, stride), size) for stride, size in steps]
        element, dtype = b.extract(block, position), block.dtype
        if as_bits:
            conversion = f"0x%0{ceil_div(dtype.bits, 4)}x"
            element = b.convert(b.map("bitcast", element, dtype=integer_type(dtype.bits)), I64, signed=False)
        else:
            conversion = "%f" if dtype.is_float else "%d" if is_signed else "%u"
            element = b.convert(element, F32 if dtype.is_float else I64, is_signed)
        _line(b, position, label + conversion, [element])
        return []

    b.loop(0, block.size, 1, [], print_element)


def _line(b: Builder, position: list[Index], text: str, values: list[Value]) -> None:
    place = f" idx ({', '.join(['%d'] * len(position))})" if values else ""
    operands = [*map(b.program_id, range(3)), *map(b.as_value, position), *values]
    b.append(ops.Print.create(operands, [], f"pid (%d, %d, %d){place}{text}\n"))
