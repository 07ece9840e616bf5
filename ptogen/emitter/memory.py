"""Pointers, views and tiles."""

from ptogen.dialects.pto.tiles import VALID_ROLES, slot_stride, slot_type, storage_type
from ptogen.emitter.expressions import ATOM, Expr, Size, binary, call, expression, product, text_of, total
from ptogen.emitter.spelling import Unsupported, as_pointer, spell
from ptogen.emitter.statements import Call
from ptogen.emitter.view_types import View
from ptogen.emitter.writer import FunctionWriter
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import ScalarType, TileType, Type, ViewType


def _advance(pointer: Expr, offset: Size) -> Expr:
    return pointer if offset == 0 else binary(pointer, "+", expression(offset))


def _reinterpret(type_: Type, source: Expr) -> Expr:
    return call(f"reinterpret_cast<{spell(type_)}>", source)


def _add_pointer(writer: FunctionWriter, op: Operation) -> None:
    writer.define(op.result, _advance(writer.expression(op["ptr"]), writer.size(op["offset"])))


def _convert(writer: FunctionWriter, op: Operation) -> None:
    source, result = op.operands[0], op.result
    value, types = writer.expression(source), (source.type, result.type)
    if len(op.results) != 1 or not all(as_pointer(each) or isinstance(each, ScalarType) for each in types):
        raise Unsupported(f"cannot read {source.type} as {result.type}")
    if any(isinstance(each, ScalarType) and each.is_float for each in types):
        raise Unsupported("converts only integers and pointers; arith.bitcast reads a float's bits")
    if spell(source.type) == spell(result.type):
        writer.define(result, value)
    elif as_pointer(result.type):
        writer.define(result, _reinterpret(result.type, value if as_pointer(source.type) else call("uint64_t", value)))
    else:
        number = call("reinterpret_cast<uint64_t>", value) if as_pointer(source.type) else value
        writer.define(result, call(spell(result.type), number))


def _view(writer: FunctionWriter, value: Value, view: View) -> None:
    name = writer.variable(writer.name(value), *writer.construct(view))
    writer.views[value] = view.held_by(name) if value in writer.repointed else view


def _sizes(writer: FunctionWriter, op: Operation, role: str) -> tuple[Size, ...]:
    return tuple([writer.size(value) for value in op.many(role)])


def _make_view(writer: FunctionWriter, op: Operation) -> None:
    assert isinstance(op.result.type, ViewType)
    shape, strides = _sizes(writer, op, "shape"), _sizes(writer, op, "strides")
    view = View(writer.expression(op["ptr"]), op.result.type.element, shape, strides, op.attrs["layout"])
    _view(writer, op.result, view)


def _partition(writer: FunctionWriter, op: Operation) -> None:
    source, part = writer.views[op["source"]], op.result.type
    assert isinstance(part, ViewType)
    offsets, sizes = _sizes(writer, op, "offsets"), _sizes(writer, op, "sizes")
    if len(sizes) != len(source.shape):
        raise Unsupported(f"the source has {len(source.shape)} dimensions, and needs an offset and a size for each")
    if len(part.shape) == len(sizes):
        sizes = tuple([sizes[axis] if fixed is None else fixed for axis, fixed in enumerate(part.shape)])
    pointer = _advance(source.pointer, total(map(product, offsets, source.strides)))
    _view(writer, op.result, View(pointer, part.element, sizes, source.strides, op.attrs.get("layout", source.layout)))


def _view_property(writer: FunctionWriter, op: Operation) -> None:
    view, axis = writer.views[op["tensor_view"]], op["dim_index"]
    sizes = view.shape if op.name.endswith("dim") else view.strides
    if axis.constant is not None and 0 <= axis.constant < len(sizes):
        writer.constant(op.result, expression(sizes[axis.constant]))
    else:
        table = writer.temporary("sizes", "const int64_t", f"[] = {{{', '.join(text_of(s) for s in sizes)}}}")
        writer.constant(op.result, Expr(f"{table}[{writer.integer(axis)}]"))


def _address_of(writer: FunctionWriter, tile: Value) -> Size:
    known = writer.addresses.get(tile)
    return call("reinterpret_cast<uint64_t>", Expr(f"{writer.value(tile)}.data()")) if known is None else known


def _place(writer: FunctionWriter, tile: Value, address: Size, valid_from: Operation | None = None) -> None:
    rows, cols = map(valid_from.optional, VALID_ROLES) if valid_from else (None, None)
    writer.declare_tile(tile, rows, cols, ("TASSIGN", text_of(address)))
    if tile not in writer.repointed:
        writer.addresses[tile] = address


def _planned_address(writer: FunctionWriter, op: Operation) -> Size:
    if "addr" not in op.roles:
        raise Unsupported("the tile has no address; give one, or let --pto-level=level2 plan it")
    return writer.size(op["addr"])


def _allocate(writer: FunctionWriter, op: Operation) -> None:
    _place(writer, op.result, _planned_address(writer, op), op)


def _slot(writer: FunctionWriter, op: Operation) -> None:
    ring = op["source"].op
    if ring is None or ring.name != "pto.alloc_multi_tile":
        raise Unsupported("the source must come straight from pto.alloc_multi_tile")
    offset = product(writer.size(op["slot"]), slot_stride(slot_type(ring.result)))
    _place(writer, op.result, total([_planned_address(writer, ring), offset]), ring)


def _subview(writer: FunctionWriter, op: Operation) -> None:
    source = storage_type(op["source"])
    steps = [step * source.element.bytes for step in source.steps]
    offsets = map(product, _sizes(writer, op, "offsets"), steps)
    _place(writer, op.result, total([_address_of(writer, op["source"]), *offsets]), op)


def _reshape(writer: FunctionWriter, op: Operation) -> None:
    source = op["src"]
    if storage_type(source).bytes != op.result.tile.bytes:  # a subview's C++ type has the size of its source
        _place(writer, op.result, _address_of(writer, source))
        return
    writer.declare_tile(op.result, binding=("TRESHAPE", writer.value(source)))
    if source in writer.addresses and op.result not in writer.repointed:
        writer.addresses[op.result] = writer.addresses[source]


def _bitcast(writer: FunctionWriter, op: Operation) -> None:
    source = op["src"]
    _place(writer, op.result, _address_of(writer, source))
    if op.result.tile.valid == (None, None):
        name, old = writer.value(op.result), writer.value(source)
        sizes = f"{old}.GetValidRow(), {old}.GetValidCol()"
        writer.statements.append(Call(writer.origin, f"{name}.SetValidShape", sizes, owner=name))


def _declare(writer: FunctionWriter, op: Operation) -> None:
    (writer.declare_tile if isinstance(op.result.type, TileType) else writer.declare_view)(op.result)


def _assign(writer: FunctionWriter, op: Operation) -> None:
    target, address = op["tile"], writer.integer(op["addr"])
    if isinstance(target.type, ViewType):
        address = f"reinterpret_cast<__gm__ {spell(target.type.element)}*>({writer.value(op['addr'])})"
        writer.views[op.result] = writer.views[target]
    writer.call("TASSIGN", [writer.value(target), address])
    writer.expressions[op.result] = writer.expression(target)


def _set_valid(writer: FunctionWriter, op: Operation) -> None:
    sizes = map(product, (writer.size(op[role]) for role in VALID_ROLES), op["source"].tile.packing)
    writer.call(f"{writer.value(op['source'])}.SetValidShape", [text_of(size) for size in sizes])


def _get_valid(writer: FunctionWriter, op: Operation) -> None:
    tile, axes = op.operands[0], {"pto.tile_valid_rows": [0], "pto.tile_valid_cols": [1]}.get(op.name, [0, 1])
    for result, axis in zip(op.results, axes, strict=True):
        size, scale = Expr(f"{writer.value(tile)}.GetValid{('Row', 'Col')[axis]}()"), tile.tile.packing[axis]
        writer.constant(result, size if scale == 1 else binary(size, "/", expression(scale)))


def _tile_pointer(writer: FunctionWriter, op: Operation) -> None:
    if not as_pointer(op.result.type):
        raise Unsupported("the result must be a pointer")
    writer.constant(op.result, _reinterpret(op.result.type, Expr(f"{writer.value(op['src'])}.data()")))


def _element(writer: FunctionWriter, op: Operation) -> str:
    return f"{writer.expression(op['ptr']).within(ATOM)}[{writer.integer(op['offset'])}]"


def _get_value(writer: FunctionWriter, op: Operation) -> None:
    writer.constant(op.result, Expr(f"{writer.value(op['src'])}.GetValue({writer.integer(op['offset'])})"))


def _set_value(writer: FunctionWriter, op: Operation) -> None:
    writer.call(f"{writer.value(op['dst'])}.SetValue", [writer.integer(op["offset"]), writer.value(op["val"])])


HANDLERS = {
    "pto.addptr": _add_pointer,
    **dict.fromkeys(["pto.ptrtoint", "pto.inttoptr", "pto.castptr", "builtin.unrealized_conversion_cast"], _convert),
    "pto.make_tensor_view": _make_view,
    "pto.partition_view": _partition,
    **dict.fromkeys(["pto.get_tensor_view_dim", "pto.get_tensor_view_stride"], _view_property),
    "pto.alloc_tile": _allocate,
    "pto.alloc_multi_tile": lambda writer, op: None,  # each slot that is taken becomes a tile
    "pto.multi_tile_get": _slot,
    "pto.subview": _subview,
    "pto.treshape": _reshape,
    "pto.bitcast": _bitcast,
    **dict.fromkeys(["pto.declare_tile", "pto.declare_global"], _declare),
    "pto.tassign": _assign,
    "pto.set_validshape": _set_valid,
    **dict.fromkeys(["pto.get_validshape", "pto.tile_valid_rows", "pto.tile_valid_cols"], _get_valid),
    "pto.tile_buf_addr": _tile_pointer,
    "pto.load_scalar": lambda writer, op: writer.constant(op.result, Expr(_element(writer, op))),
    "pto.store_scalar": lambda writer, op: writer.assign(_element(writer, op), writer.value(op["value"])),
    "pto.tgetval": _get_value,
    "pto.tsetval": _set_value,
}
