"""Pointers and views of global memory."""

from ptogen.dialects.constraints import type_rule
from ptogen.dialects.control import first_source
from ptogen.ir.definition import ANY, INDEX_KIND, INTEGER, POINTER, VIEW, Attribute, Kind, OpDef, Operand, define
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I64, PointerType, ShapedType, Type, ViewType
from ptogen.ir.writer import Writer
from ptogen.parser.parser import Parser
from ptogen.parser.syntax import Custom, Format
from ptogen.target import Arch

MAX_RANK = 5
LAYOUTS = {"nd": "ND", "dn": "DN", "nz": "NZ", "mx_a_zz": "MX_A_ZZ", "mx_b_nn": "MX_B_NN"}
ADDRESS = Kind("an i64", lambda type_: type_ is I64)
LAYOUT = Attribute("layout", choices=LAYOUTS, spelling="#pto.layout<{}>")


def indices(name: str) -> Operand:
    return Operand(name, INDEX_KIND, variadic=True)


def layout_of(view: Value) -> str | None:
    """That of the view which this one is, or first is, a part of. None where a pipe or a call decides."""
    while not (view.op and "layout" in view.op.attrs):
        source = view.op["source"] if view.op and view.op.name == "pto.partition_view" else first_source(view)
        if source is None:
            is_parameter = view.block and view.block.parent and view.block.parent.name == "func.func"
            return "nd" if is_parameter else None
        view = source
    return str(view.op.attrs["layout"])


def _partition_type(op: Operation) -> list[Type]:
    """Older files leave the result type out."""
    source = op["source"].type
    if not isinstance(source, ViewType):
        raise op.error(f"the source must be a tensor view, not {source}")
    return [ViewType(tuple(size.constant for size in op.many("sizes")), source.element, partition=True)]


def _read_offset_pointer(parser: Parser, op: Operation) -> None:
    parser.bind(op, parser.values())
    op.attrs.update(parser.dictionary())
    parser.expect(":")
    for separator in "->", "":
        if parser.accept("<"):  # MLIR prints the type without its dialect here
            parser.separated(parser.take)
            parser.expect(">")
        else:
            parser.type_of(op["ptr"])
        if separator and not parser.accept(separator):
            break
    op.add_result(op["ptr"].type)


@type_rule
def _same_pointer(op: Operation, arch: Arch) -> str | None:
    return None if op.result.type == op["ptr"].type else f"the result must be {op['ptr'].type} too"


@type_rule
def _check_view(op: Operation, arch: Arch) -> str | None:
    pointer, view = op["ptr"].type, op.result.type
    assert isinstance(pointer, PointerType) and isinstance(view, ViewType)
    shape, strides = op.many("shape"), op.many("strides")
    if pointer.element is not view.element:
        return f"the view holds {view.element}, but the pointer is to {pointer.element}"
    if not len(shape) == len(strides) == len(view.shape):
        return f"the view has {len(view.shape)} dimensions, but {len(shape)} sizes and {len(strides)} strides are given"
    return None if 0 < len(shape) <= MAX_RANK else f"a view has from 1 to {MAX_RANK} dimensions"


def _check_partition(op: Operation, arch: Arch) -> str | None:
    source, part = op["source"].type, op.result.type
    assert isinstance(source, ViewType) and isinstance(part, ViewType)
    offsets, sizes = op.many("offsets"), op.many("sizes")
    if source.element is not part.element:
        return f"the result holds {part.element}, but the source holds {source.element}"
    if not len(offsets) == len(sizes) == len(source.shape):
        return f"the source has {len(source.shape)} dimensions, and needs an offset and a size for each"
    for axis, whole in enumerate(source.shape):
        offset, size = offsets[axis].constant, sizes[axis].constant
        if (offset or 0) < 0 or (size or 0) < 0:
            return f"the offset and size of dimension {axis} cannot be negative"
        if size is not None and len(part.shape) == len(sizes) and part.shape[axis] not in (None, size):
            return f"dimension {axis} has size {size}, but the result type says {part.shape[axis]}"
        if whole is not None and size is not None and (offset or 0) + size > whole:
            return f"dimension {axis} reaches to {(offset or 0) + size}, past the source's size of {whole}"
    return None


def _check_axis(op: Operation, arch: Arch) -> str | None:
    view, axis = op["tensor_view"].type, op["dim_index"].constant
    assert isinstance(view, ViewType)
    return None if axis is None or 0 <= axis < len(view.shape) else f"the view has no dimension {axis}"


@type_rule
def _check_cast(op: Operation, arch: Arch) -> str | None:
    types = op["input"].type, op.result.type
    if all(INTEGER.accepts(each) for each in types) or not all(
        isinstance(each, PointerType | ShapedType) or INTEGER.accepts(each) for each in types
    ):
        return "converts between a pointer and an integer or another pointer"
    if len({each.space for each in types if isinstance(each, PointerType)}) > 1:
        return "a pointer cannot be cast into another memory"
    return None


@type_rule
def _check_address(op: Operation, arch: Arch) -> str | None:
    pointer = op.result.type
    assert isinstance(pointer, PointerType)
    return "a pointer cannot be to index; use i64" if pointer.element.name == "index" else None


def _emit_check(writer: Writer, op: Operation) -> None:
    writer.require("in_view")
    writer.call("PTOGEN_IN_VIEW", [writer.integer(value) for value in op.operands])


for _definition in (
    OpDef(
        "pto.check_partition",
        "Has the emulator warn if these elements of an axis lie outside its extent. The compiler inserts it.",
        [Operand(role, INDEX_KIND) for role in ("offset", "size", "extent")],
        syntax=Format(" %offset, %size, %extent"),
        emit=_emit_check,
    ),
    OpDef(
        "pto.addptr",
        "Moves a pointer by a number of elements.",
        [Operand("ptr", POINTER), Operand("offset", INDEX_KIND)],
        results=[POINTER],
        syntax=Custom(_read_offset_pointer, Format(" %ptr, %offset{} : &ptr -> &result").print),
        pure=True,
        rules=[_same_pointer],
    ),
    OpDef(
        "pto.ptrtoint",
        "A pointer's address in bytes.",
        [Operand("ptr", POINTER)],
        results=[ADDRESS],
        syntax=Format(" %ptr{} : &ptr -> &result"),
        pure=True,
    ),
    OpDef(
        "pto.inttoptr",
        "The pointer to an address.",
        [Operand("addr", ADDRESS)],
        results=[POINTER],
        syntax=Format(" %addr{} : &addr -> &result"),
        pure=True,
        rules=[_check_address],
    ),
    OpDef(
        "pto.castptr",
        "Converts among pointers and addresses.",
        [Operand("input")],
        results=[ANY],
        syntax=Format(" %input{} : &input -> &result"),
        pure=True,
        rules=[_check_cast],
    ),
    OpDef(
        "pto.make_tensor_view",
        "A view of global memory, with sizes and strides in elements.",
        [Operand("ptr", POINTER), indices("shape"), indices("strides")],
        results=[VIEW],
        attributes=[LAYOUT],
        syntax=Format(" %ptr, shape = [%shape], strides = [%strides]{} : &result"),
        pure=True,
        rules=[_check_view],
    ),
    OpDef(
        "pto.partition_view",
        "A box inside a view.",
        [Operand("source", VIEW), indices("offsets"), indices("sizes")],
        results=[VIEW],
        attributes=[LAYOUT],
        syntax=Format(" %source, offsets = [%offsets], sizes = [%sizes]{} : &source(? -> &result?)", _partition_type),
        pure=True,
        rules=[_check_partition],
    ),
    *(
        OpDef(
            f"pto.get_tensor_view_{name}",
            f"The {what} of one dimension of a view.",
            [Operand("tensor_view", VIEW), Operand("dim_index", INDEX_KIND)],
            results=[INDEX_KIND],
            syntax=Format(" %tensor_view, %dim_index : &tensor_view -> &result"),
            pure=True,
            rules=[_check_axis],
        )
        for name, what in (("dim", "size"), ("stride", "stride"))
    ),
):
    define(_definition)
