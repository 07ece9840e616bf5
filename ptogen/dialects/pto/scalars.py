"""What the scalar unit does by itself: single elements, local arrays and structs, block numbers, printing."""

import re

from ptogen.dialects.constraints import type_rule
from ptogen.dialects.pto.views import ADDRESS, indices
from ptogen.ir.definition import INDEX_KIND, POINTER, SCALAR, TILE, Attribute, Kind, OpDef, Operand, Use, define
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I64, INDEX, OpaqueType, PointerType, ScalarType, ShapedType, StructType, Type
from ptogen.parser.syntax import Format, gives
from ptogen.target import Arch, Pipe, Space

LOCAL_ARRAY = Kind("a !pto.local_array", lambda type_: isinstance(type_, ShapedType) and "pto" in type_.kind)
EVENT_IDS = Kind("a !pto.eventid_array", lambda type_: isinstance(type_, OpaqueType) and "eventid" in type_.name)
STRUCT = Kind("a !pto.struct", lambda type_: isinstance(type_, StructType))
MAX_LOCAL_ELEMENTS = 1 << 15
CONVERSION = re.compile(r"%[-+ #0]*\d{0,3}(?:\.\d{0,3})?(?P<length>hh|h|ll|l)?(?P<kind>.?)", re.DOTALL)
_STORABLE = re.compile(r"[su]?i(8|16|32|64)|b?f16|f32|f64")
_OFFSET, _INDEX = Operand("offset", INDEX_KIND), Operand("index", INDEX_KIND)
_PATH = [Attribute("path", list, required=True)]
_DECLARATION = Format("{} -> &result")


def _moved(op: Operation) -> Value:
    """The scalar that a get gives or a set stores."""
    return op.result if op.results else op.operands[-1]


def _holds(op: Operation, element: Type) -> str | None:
    moved = _moved(op).type
    return None if moved == element else f"the elements are {element}, not {moved}"


@type_rule
def _check_pointer(op: Operation, arch: Arch) -> str | None:
    pointer = op["ptr"].type
    assert isinstance(pointer, PointerType)
    return _holds(op, pointer.element)


def _check_element(op: Operation, arch: Arch) -> str | None:
    tile, offset = op.operands[0].tile, op["offset"].constant
    if tile.space is not Space.VEC:
        return f"single elements can be reached only in a vec tile, not in {tile.space}"
    if offset is not None and offset < 0:
        return f"the offset cannot be negative, but is {offset}"
    return _holds(op, tile.element)


@type_rule
def _check_array(op: Operation, arch: Arch) -> str | None:
    array, count = op.result.type, 1
    assert isinstance(array, ShapedType)
    for size in array.shape:
        count *= size or 0
    if not array.shape or not 0 < count <= MAX_LOCAL_ELEMENTS or not isinstance(array.element, ScalarType):
        return f"a local array holds from 1 to {MAX_LOCAL_ELEMENTS} scalars, in a fixed shape"
    return None


def _check_indices(op: Operation, arch: Arch) -> str | None:
    array, given = op["array"].type, op.many("indices")
    assert isinstance(array, ShapedType)
    if len(given) != len(array.shape):
        return f"the array has {len(array.shape)} dimensions, and needs an index for each"
    for index, size in zip(given, array.shape, strict=True):
        if index.constant is not None and not 0 <= index.constant < (size or 0):
            return f"the index {index.constant} is outside a dimension of size {size}"
    return _holds(op, array.element)


def _bad_field(type_: Type) -> Type | None:
    if isinstance(type_, StructType):
        return next(filter(None, map(_bad_field, type_.fields)), None)
    return None if _STORABLE.fullmatch(str(type_)) else type_


@type_rule
def _check_fields(op: Operation, arch: Arch) -> str | None:
    bad = _bad_field(op.result.type)
    return f"a struct holds integers of 8 to 64 bits, f16, bf16, f32, f64 and other structs, not {bad}" if bad else None


@type_rule
def _check_path(op: Operation, arch: Arch) -> str | None:
    field = op["s"].type
    for step in op.attrs["path"]:
        if not isinstance(field, StructType) or not isinstance(step, int) or not 0 <= step < len(field.fields):
            return f"{field} has no field {step}"
        field = field.fields[step]
    return (
        f"the path must lead to a scalar, but ends at {field}" if isinstance(field, StructType) else _holds(op, field)
    )


@type_rule
def _check_format(op: Operation, arch: Arch) -> str | None:
    type_ = op["scalar"].type
    assert isinstance(type_, ScalarType)
    kinds = [match["kind"] for match in CONVERSION.finditer(op.attrs["format"]) if match[0] != "%%"]
    allowed = "fFeEgG" if type_.is_float else "diuxXoc"
    if len(kinds) > 1 or any(not kind or kind not in allowed for kind in kinds):
        return f"the format may hold one conversion, which for {type_} is one of %{' %'.join(allowed)}"
    return None


define(
    OpDef(
        "pto.load_scalar",
        "Reads one element of global memory. Also spelled `pto.load`.",
        [Operand("ptr", POINTER, Use.READ), _OFFSET],
        results=[SCALAR],
        attributes=[Attribute("cache_policy")],
        syntax=Format(" %ptr[%offset]{} : &ptr -> &result"),
        pure=True,
        pipe=Pipe.S,
        rules=[_check_pointer],
    ),
    "pto.load",
)
define(
    OpDef(
        "pto.store_scalar",
        "Writes one element of global memory. Also spelled `pto.store`.",
        [Operand("ptr", POINTER, Use.WRITE), _OFFSET, Operand("value", SCALAR)],
        syntax=Format(" %value, %ptr[%offset]{} : &ptr, &value"),
        pipe=Pipe.S,
        rules=[_check_pointer],
    ),
    "pto.store",
)
for _definition in (
    OpDef(
        "pto.tgetval",
        "Reads the element of a tile at an offset.",
        [Operand("src", TILE, Use.READ), _OFFSET],
        results=[SCALAR],
        syntax=Format(" ins(%src, %offset : &src, &offset) outs : &result"),
        pure=True,
        pipe=Pipe.S,
        rules=[_check_element],
    ),
    OpDef(
        "pto.tsetval",
        "Writes the element of a tile at an offset.",
        [Operand("dst", TILE, Use.WRITE, output=True), _OFFSET, Operand("val", SCALAR)],
        syntax=Format(" ins(%offset, %val : &offset, &val) outs(%dst : &dst)"),
        pipe=Pipe.S,
        rules=[_check_element],
    ),
    *(
        OpDef(f"pto.get_{name}", summary, results=[ADDRESS], syntax=Format("(? : &result?)", gives(I64)), pure=True)
        for name, summary in (
            ("block_idx", "The number of this block."),
            ("block_num", "How many blocks were launched."),
            ("subblock_idx", "Which of its block's vector cores this is."),
            ("subblock_num", "How many vector cores a block has."),
        )
    ),
    OpDef(
        "pto.declare_local_array",
        "An array of scalars on the core's stack.",
        results=[LOCAL_ARRAY],
        syntax=_DECLARATION,
        pure=True,
        rules=[_check_array],
    ),
    OpDef(
        "pto.local_array_get",
        "Reads an element of a local array.",
        [Operand("array", LOCAL_ARRAY), indices("indices")],
        results=[SCALAR],
        syntax=Format(" %array[%indices]{} : &array -> &result"),
        pure=True,
        rules=[_check_indices],
    ),
    OpDef(
        "pto.local_array_set",
        "Writes an element of a local array.",
        [Operand("array", LOCAL_ARRAY), indices("indices"), Operand("value", SCALAR)],
        syntax=Format(" %array[%indices], %value{} : &array, &value"),
        rules=[_check_indices],
    ),
    OpDef("pto.declare_eventid_array", "An array of flag ids.", results=[EVENT_IDS], syntax=_DECLARATION, pure=True),
    OpDef(
        "pto.eventid_array_get",
        "Reads a flag id.",
        [Operand("array", EVENT_IDS), _INDEX],
        results=[INDEX_KIND],
        syntax=Format(" %array[%index]{} : &array(? -> &result?)", gives(INDEX)),
        pure=True,
    ),
    OpDef(
        "pto.eventid_array_set",
        "Writes a flag id.",
        [Operand("array", EVENT_IDS), _INDEX, Operand("value", INDEX_KIND)],
        syntax=Format(" %array[%index], %value{} : &array"),
    ),
    OpDef(
        "pto.declare_struct",
        "A struct of scalars on the core's stack.",
        results=[STRUCT],
        syntax=_DECLARATION,
        pure=True,
        rules=[_check_fields],
    ),
    OpDef(
        "pto.struct_get",
        "Reads a field.",
        [Operand("s", STRUCT)],
        results=[SCALAR],
        attributes=_PATH,
        syntax=Format(" %s$path{} : &s -> &result"),
        pure=True,
        rules=[_check_path],
    ),
    OpDef(
        "pto.struct_set",
        "Writes a field.",
        [Operand("s", STRUCT), Operand("value", SCALAR)],
        attributes=_PATH,
        syntax=Format(" %s$path, %value{} : &s, &value"),
        rules=[_check_path],
    ),
    OpDef(
        "pto.print",
        "Prints a scalar.",
        [Operand("scalar", SCALAR)],
        attributes=[Attribute("format", required=True)],
        syntax=Format(" ins($format, %scalar : &scalar)"),
        rules=[_check_format],
    ),
    OpDef("pto.trap", "Stops the core with a fault.", syntax=Format("")),
):
    define(_definition)
