"""The operands, attributes and regions of each imported op.

They give an op in generic form the roles and attribute names that its custom form has (see clauses.py), and refuse a
malformed op before any importer looks at it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ptogen.ir.attributes import spell_attribute
from ptogen.ir.definition import ANY, INTEGER, SCALAR, Kind, Operand, assign_roles
from ptogen.ir.nodes import Operation
from ptogen.ir.types import OpaqueType, ScalarType, ShapedType, Type
from ptogen.tensor.frontends.syntax.clauses import DYNAMIC

GENERIC = "generic"  # the role that the parser gives each operand of the generic form


def _element(type_: Type) -> Type:
    return type_.element if isinstance(type_, ShapedType) else type_


_SHAPED = Kind("a tensor or a memref", lambda type_: isinstance(type_, ShapedType))
_MEMREF = Kind("a memref", lambda type_: isinstance(type_, ShapedType) and type_.kind == "memref")
_NUMBERS = Kind(
    "a number or a tensor of them", lambda type_: isinstance(_element(type_), ScalarType) and not _MEMREF.accepts(type_)
)
_TENSOR = Kind("a tensor of numbers", lambda type_: _SHAPED.accepts(type_) and _NUMBERS.accepts(type_))
_POINTERS = Kind("a pointer or a tensor of them", lambda type_: isinstance(_element(type_), OpaqueType))

VALUE, SHAPED, MEMREF, NUMBERS, TENSOR, POINTERS, NUMBER, INDEX = (
    Operand("values", kind) for kind in (ANY, _SHAPED, _MEMREF, _NUMBERS, _TENSOR, _POINTERS, SCALAR, INTEGER)
)
IN, OUT = Operand("ins"), Operand("outs", _SHAPED)


def many(operand: Operand | str) -> Operand:
    """A name stands for integers of that role."""
    return (Operand(operand, INTEGER) if isinstance(operand, str) else operand)._replace(variadic=True)


def maybe(operand: Operand | str) -> Operand:
    return (Operand(operand) if isinstance(operand, str) else operand)._replace(optional=True)


class Signature(NamedTuple):
    operands: Sequence[Operand]  # in the order of the generic form
    results: int | None  # None for any number
    regions: int  # the fewest
    attributes: dict[str, type]  # those that must be there


SIGNATURES: dict[str, Signature] = {}


def _op(names: str, /, *operands: Operand, results: int | None = 1, regions: int = 0, **attributes: type) -> None:
    """The first of `names` gives the dialect of the others."""
    first, *others = names.split()
    dialect = first.rpartition(".")[0]
    for name in (first, *(f"{dialect}.{other}" for other in others)):
        SIGNATURES[name] = Signature(operands, results, regions, attributes)


_INDICES, _SLICE, _TEMPORARY = many("indices"), tuple(map(many, ("offsets", "sizes", "strides"))), maybe("temp_buffer")
_STRUCTURED = Signature((many(IN), many(OUT), _TEMPORARY), None, 0, {})  # any other op with `outs`

_op("scf.for", *(Operand(role, INTEGER) for role in ("lower", "upper", "step")), many(Operand("inits")), results=None)
_op("scf.if", Operand("condition", INTEGER), results=None)

_op("tt.get_program_id get_num_programs", axis=int)
_op("tt.make_range", start=int, end=int)
_op("tt.splat bitcast", VALUE)
_op("tt.broadcast expand_dims reshape unsplat", SHAPED)
_op("tt.trans", SHAPED, order=list)
_op("tt.cat join", TENSOR, TENSOR)
_op("tt.split", TENSOR, results=2)
_op("tt.gather", TENSOR, Operand("indices", _TENSOR), axis=int)
_op("tt.reduce scan", TENSOR, many(TENSOR), results=None, regions=1, axis=int)
_op("tt.map_elementwise", TENSOR, many(TENSOR), results=None, regions=1)
_op("tt.dot", TENSOR, TENSOR, TENSOR)
_op("tt.dot_scaled", TENSOR, TENSOR, TENSOR, maybe("lhs_scale"), maybe("rhs_scale"), lhs=str, rhs=str)
_op("tt.precise_sqrt fp_to_fp", NUMBERS)
_op("tt.precise_divf mulhiui", NUMBERS, NUMBERS)
_op("tt.clampf", NUMBERS, NUMBERS, NUMBERS)
_op("tt.extern_elementwise", NUMBERS, many(NUMBERS), symbol=str)
_op("tt.histogram", TENSOR, maybe(TENSOR))
_op("tt.addptr", POINTERS, NUMBERS)
_op("tt.advance descriptor_load", POINTERS, _INDICES)
_op("tt.make_tensor_ptr", POINTERS, *_SLICE[1:], _SLICE[0])
_op("tt.make_tensor_descriptor", POINTERS, *_SLICE[1:])
_op("tt.load", POINTERS, maybe(NUMBERS), maybe(NUMBERS))
_op("tt.store", POINTERS, NUMBERS, maybe(NUMBERS), results=0)
_op("tt.atomic_rmw", POINTERS, NUMBERS, maybe(NUMBERS), words=list)
_op("tt.atomic_cas", POINTERS, NUMBERS, NUMBERS)
_op("tt.descriptor_store", POINTERS, TENSOR, _INDICES, results=0)
_op("tt.descriptor_reduce", POINTERS, TENSOR, _INDICES, results=0, words=list)
_op("tt.descriptor_gather", POINTERS, Operand("indices", _TENSOR), Operand("indices", INTEGER))
_op("tt.descriptor_scatter", POINTERS, Operand("indices", _TENSOR), Operand("indices", INTEGER), TENSOR, results=0)
_op("tt.int_to_ptr", NUMBERS)
_op("tt.ptr_to_int", POINTERS)
for _dialect in "tt", "ascend":  # the two homes that Triton for Ascend has had for them
    _op(f"{_dialect}.sort flip", TENSOR)
    _op(f"{_dialect}.mod", NUMBERS, NUMBERS)
_op("tt.assert", NUMBERS, results=0)
_op("tt.print", many(VALUE), results=0, isSigned=list)

_op("linalg.generic", many(IN), many(OUT), results=None, regions=1, indexing_maps=list, iterator_types=list)
_op("linalg.reduce", many(IN), many(OUT), results=None, dimensions=list)
_op("linalg.map", many(IN), OUT, results=None)
_op("linalg.transpose", IN, OUT, results=None, permutation=list)
_op("linalg.broadcast", IN, OUT, results=None, dimensions=list)
_op("linalg.softmax", Operand("ins", _TENSOR), OUT, dimension=int)
_op("linalg.index", dim=int)
_op("tensor.empty from_elements", many(NUMBER))
_op("tensor.cast", TENSOR)
_op("tensor.splat", NUMBER, _INDICES)
_op("tensor.generate", many(INDEX), regions=1)
_op("tensor.dim", TENSOR, INDEX)
_op("tensor.extract", TENSOR, _INDICES)
_op("tensor.insert", NUMBER, TENSOR, _INDICES)
_op("tensor.reshape", TENSOR, TENSOR)
_op("tensor.collapse_shape expand_shape", TENSOR, many("output_shape"), static_indices=list)
_op("tensor.extract_slice", TENSOR, *_SLICE)
_op("tensor.insert_slice", TENSOR, TENSOR, *_SLICE)
_op("tensor.pad", TENSOR, many("low"), many("high"), regions=1)
_op("tensor.concat", TENSOR, many(TENSOR), dim=int)
_op("tm_tensor.scan", many(IN), many(OUT), results=None, regions=1, dimension=int)
_op("tm_tensor.sort", many(IN), many(OUT), results=None, regions=1, dimension=int)
_op("tm_tensor.scatter", many(IN), many(OUT), regions=1, dimension_map=list)
_op("affine.apply min max", many(INDEX), map=str)
_op("affine.load", MEMREF, _INDICES)
_op("affine.store", NUMBER, MEMREF, _INDICES, results=0)
_op("memref.alloc alloca", many(INDEX), many("symbols"))
_op("memref.cast memory_space_cast", MEMREF)
_op("memref.collapse_shape expand_shape", MEMREF, many("output_shape"))
_op("memref.reshape", MEMREF, MEMREF)
_op("memref.dim", MEMREF, INDEX)
_op("memref.copy", MEMREF, MEMREF, results=0)
_op("memref.load", MEMREF, _INDICES)
_op("memref.store", NUMBER, MEMREF, _INDICES, results=0)
_op("memref.subview", MEMREF, *_SLICE)
_op("memref.reinterpret_cast", MEMREF, many("offset"), *_SLICE[1:])
_op("bufferization.alloc_tensor", many(INDEX), maybe("copy"), maybe("size_hint"))
_op("bufferization.to_tensor", MEMREF)
_op("bufferization.to_memref to_buffer", TENSOR)
_op("bufferization.materialize_in_destination", TENSOR, SHAPED, results=None)

_op("hfusion.isnan isinf isfinite", NUMBERS)
_op("hfusion.arange", maybe("offset"), many("strides"), OUT, results=None)
_op("hfusion.gather", IN, IN, OUT, results=None, axis=int)
_op("hfusion.flip", TENSOR, flip_axis=int)
_op("hfusion.cumsum cumprod", TENSOR, cum_dims=list)
_op("hfusion.interleave", TENSOR, many(TENSOR))
_op("hfusion.deinterleave", TENSOR, results=None, words=list)
_op("hfusion.histogram", TENSOR, maybe(TENSOR))
_op("hfusion.assert", NUMBERS, results=0)
_op("hfusion.atomic_rmw", IN, OUT, results=None)
_op("hivm.hir.store nz2nd atomic_rmw", IN, OUT, results=None)
_op(
    "hivm.hir.load",
    IN,
    OUT,
    *map(maybe, ("pad_value", "left_padding_num", "right_padding_num", "init_condition")),
    results=None,
)
_op("hivm.hir.copy", IN, OUT, maybe("pad_value"), results=None)
_op("hivm.hir.nd2nz", IN, OUT, maybe("pad_value"), maybe("init_condition"), results=None)
_op("hivm.hir.fixpipe", IN, OUT, many("unit_flag_cond"), maybe("quant_scale"), results=None)
_op("hivm.hir.vbrc vtranspose", IN, OUT, _TEMPORARY, results=None)
_op("hivm.hir.vcumsum vcumprod", IN, OUT, _TEMPORARY, results=None, cum_dims=list)
_op("hivm.hir.vflip", IN, OUT, results=None, flip_axis=int)
_op("hivm.hir.vreduce", IN, many(OUT), _TEMPORARY, maybe("indices"), results=None, reduce_dims=list, words=list)
_op("hivm.hir.varange", OUT, maybe("offset"), many("strides"), results=None)
_op("hivm.hir.vconcat", many(IN), OUT, results=None, dim=int)
_op("hivm.hir.vgather", IN, Operand("indices", _SHAPED), OUT, _TEMPORARY, results=None)
_op("hivm.hir.vinterleave", IN, many(IN), OUT, _TEMPORARY, results=None)
_op("hivm.hir.vdeinterleave vsort", IN, many(OUT), _TEMPORARY, results=None)
_op("hivm.hir.vmulext vmulextui vmulextended", many(IN), many(OUT), _TEMPORARY, results=None)
_op("hivm.hir.vpad", IN, OUT, maybe("pad_value"), many("low"), many("high"), results=None, static_low=list)
_op("hivm.hir.atomic_cas", many(IN), OUT, results=None)
_op("hivm.hir.atomic_xchg", IN, OUT, maybe("mask"), results=None)
_op("hivm.hir.pointer_cast", many(INDEX), many("indices"))
_op("hivm.hir.debug", VALUE, results=0)
_op("hivm.hir.bitcast", SHAPED)
_op(
    "hivm.hir.mmadL1 batchMmadL1",
    *[IN] * 6,
    OUT,
    many("sync_related_args"),
    many("unit_flag_cond"),
    maybe(IN),
    results=None,
)
_op(
    "hivm.hir.matmul",
    *(IN, IN, maybe("tiling_params"), maybe("bias"), maybe("descale"), many("block_sizes"), many("process_sizes")),
    *(maybe("swizzle_offset"), maybe("swizzle_direction"), maybe("epilogue_p_tiles"), OUT),
    results=None,
)

# The generic form's attribute, with the name that the custom form gives it, and the words for its numbers.
_ELEMENT_TYPES = dict(enumerate(["e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "bf16", "fp16"]))
_RENAMED: dict[str, tuple[str, dict[int, str]]] = {
    "reassociation": ("static_indices", {}),
    "sync_block_mode": ("static_indices", {}),
    "tsync_instr_mode": ("sync_instr_mode", {}),
    "aTranspose": ("a_transpose", {}),
    "bTranspose": ("b_transpose", {}),
    "a_elem_type": ("lhs", _ELEMENT_TYPES),
    "b_elem_type": ("rhs", _ELEMENT_TYPES),
    "atomic_rmw_op": (
        "words",
        dict(enumerate(["and", "or", "xor", "add", "fadd", "max", "min", "umax", "umin", "exch"], 1)),
    ),
    "tt.descriptor_reduce kind": ("words", dict(enumerate(["add", "min", "max", "inc", "dec", "and", "or", "xor"], 1))),
    "memref.reinterpret_cast static_offsets": ("static_offset", {}),
    "hivm.hir.vreduce arith": ("words", {}),
    "channelIndex": ("words", {-1: "all"}),
}
_AXES = ("axis", "dim", "dimension", "dimensions", "permutation", "order", "flip_axis", "cum_dims", "reduce_dims")


def normalise(op: Operation) -> None:
    """Raises a CompileError if the op does not fit its signature."""
    signature = SIGNATURES.get(op.name)
    if signature is None and op.name.startswith(("linalg.", "hfusion.", "hivm.hir.v")):
        signature = _STRUCTURED if "outs" in op.roles or "operandSegmentSizes" in op.attrs else None
    if GENERIC in op.roles:
        _assign_roles(op, signature.operands if signature else [many(VALUE)])
    if op.name == "tt.dot_scaled" and op.roles in (["values"] * 4, ["values"] * 5):  # Triton 3.2 has no `scale`
        left, left_scale, right, *right_scale, addend = op.operands
        op.operands = [left, right, addend, left_scale, *right_scale]
        op.roles[3:] = ["lhs_scale", "rhs_scale"][: len(op.roles) - 3]
    _rename_attributes(op)
    if signature and (fault := _operand_fault(op, signature) or _attribute_fault(op, signature) or _rank_fault(op)):
        raise op.error(fault)
    if op.name.startswith(("arith.", "math.")) and (fault := _arithmetic_fault(op)):
        raise op.error(fault)


def _arithmetic_fault(op: Operation) -> str | None:
    is_select = op.name == "arith.select"
    if len({each.type for each in op.operands[is_select:]}) > 1 and not op.name.endswith("powi"):
        return "its operands differ in type"
    if not all(_NUMBERS.accepts(each.type) for each in op.operands[: 1 if is_select else None]):
        return f"takes {_NUMBERS.description}"
    return None


def _rank_fault(op: Operation) -> str | None:
    shapes = [each.type.shape for each in (*op.many("values"), *op.results) if isinstance(each.type, ShapedType)]
    if op.name.endswith(("_slice", ".subview", ".reinterpret_cast")):
        rank = len(shapes[-1]) if op.name.endswith("cast") else max(map(len, shapes))
        lengths = {"offset": 1} if op.name.endswith("cast") else {"offsets": rank}
        for role, length in (lengths | {"sizes": rank, "strides": rank}).items():
            listed = op.attrs.get(f"static_{role}")
            if not isinstance(listed, list) or len(listed) != length or listed.count(DYNAMIC) != len(op.many(role)):
                return f"needs {length} {role}"
    if op.name in ("tensor.expand_shape", "tensor.collapse_shape"):
        groups, (few, all_) = op.attrs["static_indices"], sorted(map(len, (shapes[0], shapes[-1])))
        are_lists = len(groups) == few and all(isinstance(group, list) and group for group in groups)
        if not are_lists or (few and [axis for group in groups for axis in group] != list(range(all_))):
            return f"its groups must divide {all_} axes, in order, among {few}"
    return (
        "the parts of a concatenation differ in rank"
        if "concat" in op.name and len(set(map(len, shapes))) > 1
        else None
    )


def _assign_roles(op: Operation, declared: Sequence[Operand]) -> None:
    counts: Any = op.attrs.pop("operandSegmentSizes", None)
    variadic = [each for each in declared if each.variadic]
    if counts is None and len(variadic) > 1:  # they are equally long
        share = (len(op.operands) - len(declared)) // len(variadic) + 1
        counts = [share if each.variadic else 1 for each in declared]
    if isinstance(counts, list) and len(declared) > 1 and all(type(count) is int and count >= 0 for count in counts):
        fits = sum(counts[: len(declared)]) == len(op.operands)
        roles = (
            [each.name for each, count in zip(declared, counts, strict=False) for _ in range(count)] if fits else None
        )
    else:
        roles = assign_roles([each._replace(kind=ANY) for each in declared], op.operands)
    if roles is None:
        raise op.error(f"its {len(op.operands)} operands do not divide among {_spelled(declared)}")
    order = sorted(range(len(roles)), key=lambda at: roles.index(roles[at]))
    op.operands, op.roles = [op.operands[at] for at in order], [roles[at] for at in order]


def _rename_attributes(op: Operation) -> None:
    attrs = op.attrs
    for name in list(attrs):
        if renamed := _RENAMED.get(name) or _RENAMED.get(f"{op.name} {name}"):
            value = attrs.pop(name)
            value = renamed[1].get(value, value) if isinstance(value, int) else value
            attrs[renamed[0]] = [value] if name == "sync_block_mode" or renamed[0] == "words" else value
    if "words" in attrs and op.name in ("linalg.index", "tt.get_program_id", "tt.get_num_programs"):
        word = attrs["words"][0]
        attrs["dim" if op.name == "linalg.index" else "axis"] = "xyz".index(word) if word in ("x", "y", "z") else word


def _spelled(declared: Sequence[Operand]) -> str:
    return f"({', '.join(each.name + '?' * each.optional + '...' * each.variadic for each in declared)})"


def _operand_fault(op: Operation, signature: Signature) -> str | None:
    roles = dict.fromkeys(each.name for each in signature.operands)
    for role in set(op.roles).difference(roles) if not op.name.startswith(("hivm.", "hfusion.", "affine.")) else ():
        return f"has no operand `{role}`"
    for role in roles:
        declared, values = [each for each in signature.operands if each.name == role], op.many(role)
        fewest = sum(not (each.optional or each.variadic) for each in declared)
        if len(values) < fewest or (len(values) > len(declared) and not declared[-1].variadic):
            return f"takes the operands {_spelled(signature.operands)}, and has {len(values)} for `{role}`"
        for at, value in enumerate(values):
            if not (kind := declared[min(at, len(declared) - 1)].kind).accepts(value.type):
                return f"{value} must be {kind.description}, not {value.type}"
    if signature.results not in (None, len(op.results)) and op.results:
        return f"has {signature.results} results, not {len(op.results)}"
    if signature.results and not op.results:
        return "its result needs a name and a type"
    return "needs a body" if len(op.blocks) < signature.regions else None


def _attribute_fault(op: Operation, signature: Signature) -> str | None:
    for name, python_type in signature.attributes.items():
        if name not in op.attrs:
            return "lacks the word that says what it does" if name == "words" else f"needs the attribute '{name}'"
        if not isinstance(op.attrs[name], python_type):
            return f"{name} cannot be {spell_attribute(op.attrs[name])[:60]}"
    ranks = [len(each.type.shape) for each in op.operands if isinstance(each.type, ShapedType)]
    rank = max(ranks, default=3 if op.name.startswith("tt.") else 64)
    for name in signature.attributes.keys() & _AXES:
        axes = op.attrs[name] if isinstance(op.attrs[name], list) else [op.attrs[name]]
        if not all(isinstance(axis, int) and 0 <= axis < rank for axis in axes) or len(set(axes)) < len(axes):
            return f"{name} = {spell_attribute(op.attrs[name])[:60]} does not fit an operand of rank {rank}"
        if name in ("permutation", "order") and len(axes) != rank:
            return f"{name} must list all {rank} axes"
    return None
