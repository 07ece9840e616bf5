"""A C++ parameter in the terms of a launch."""

from clang.cindex import TypeKind

from ptogen.cxx.reader import INTEGER_KINDS, SIGNED_KINDS, Cursor
from ptogen.cxx.signature import SUPPLIERS, Parameter, Supplier

_NAMED_TYPES = {
    "bool": "i1",
    "float": "f32",
    "double": "f64",
    "half": "f16",
    "bfloat16_t": "bf16",
    "float8_e4m3_t": "f8E4M3FN",
    "float8_e5m2_t": "f8E5M2",
    "float8_e8m0_t": "f8E8M0FNU",
}


def parameter_of(cursor: Cursor, position: int, is_ffts: bool) -> Parameter:
    name, declared = cursor.spelling or f"arg{position}", cursor.type.get_canonical()
    supplier = SUPPLIERS.get("ffts" if is_ffts else name.partition("pypto_spmd_")[2], Supplier.CALLER)
    if declared.kind == TypeKind.POINTER:
        dtype = _dtype(declared.get_pointee())
        return Parameter(name, None if dtype == "ui8" else dtype, True, supplier)  # GM_ADDR is a byte pointer
    return Parameter(name, _dtype(declared), False, supplier, declared.get_size())


def _dtype(declared: Cursor) -> str | None:
    if declared.kind == TypeKind.ENUM:
        declared = declared.get_declaration().enum_type.get_canonical()
    if declared.kind.name in INTEGER_KINDS:
        return f"{'u' * (declared.kind.name not in SIGNED_KINDS)}i{8 * declared.get_size()}"
    return _NAMED_TYPES.get(declared.spelling.split()[-1])
