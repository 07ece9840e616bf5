"""What calls of the instruction library mean. Those that only describe a tile or view leave no step."""

import re

from ptogen.diff.algebra import integer
from ptogen.diff.expressions import UNSET, Expressions, aggregate, array
from ptogen.diff.steps import Memory, Place, Variable
from ptogen.diff.syntax import CppType, Node, NotUnderstood
from ptogen.diff.terms import Term, fields_of, record, term, unnamed, with_field

_SYNC = re.compile(r"(set|wait)_(flag|intra_block)\w*|pipe_barrier|(get|rls)_buf|ffts_cross_core_sync|TSYNC")
_NUMBER_FORMAT = re.compile(r"half|bfloat16_t|(hi)?float[48]\w*_t")
_EXTENTS = re.compile(r"(?:Shape|Stride)<([-\dL, ]*)>")
_CORE_NUMBERS = ("get_block_idx", "get_block_num", "get_subblockid", "get_subblockdim")
_PURE = ("getFFTSMsg", "GetValidRow", "GetValidCol", "GetShape", "GetStride", "sbitset0", "sbitset1")
_REPOINTING = ("TPOP", "TALLOC", "TGET_SCALE_ADDR", "TSUBVIEW")
_DIMENSIONS = 5
_DIM3 = "cce::dim3"
_THREAD_NUMBERS = {"thread_index": "threadIdx", "thread_counts": "blockDim"}


def is_value(type_: CppType) -> bool:
    """Whether a variable of the type is followed as a term. Others are objects in memory."""
    if type_.kind != "RECORD":
        return type_.kind != "CONSTANTARRAY" or type_.holds_descriptors
    if type_.name == _DIM3:
        return True
    return type_.is_descriptor or bool(_NUMBER_FORMAT.fullmatch(type_.name)) or _static_extents(type_) is not None


def _static_extents(type_: CppType) -> list[int] | None:
    if match := _EXTENTS.fullmatch(type_.name):
        given = [int(word) for word in re.findall(r"-?\d+", match[1])]
        return given + [-1] * (_DIMENSIONS - len(given))
    return None


def _extents(type_: CppType, values: list[Term]) -> Term:
    """A Shape or Stride by its five values, whether they stand in the type or are passed."""
    static = _static_extents(type_)
    if static is None or len(values) not in (0, _DIMENSIONS, static.count(-1)):
        return term("extents", type_.name, *values)
    passed = iter(
        values if len(values) < _DIMENSIONS else [v for v, size in zip(values, static, strict=True) if size < 0]
    )
    return record(
        "", {f"dimension {at}": integer(size) if size >= 0 else next(passed, UNSET) for at, size in enumerate(static)}
    )


def _dim3(values: list[Term]) -> Term:
    """Its fields go by their offsets in bits, as those of any struct."""
    return record("struct", {str(32 * at): value for at, value in enumerate(values)})


def descriptor(type_: CppType, values: list[Term]) -> Term:
    """A tile or view as its constructor leaves it."""
    if type_.name.startswith("Tile<"):
        return record(type_.name, {"address": UNSET, "valid shape": term("valid", None, *values)})
    element, shape, stride = (CppType(type_.raw.get_template_argument_type(index)) for index in range(3))
    given = [None if value.kind == "default" else value for value in values] + [None] * 3
    layout = re.search(r"Layout::(\w+)>$", type_.name)
    fields = {
        "address": given[0] or integer(0),
        "shape": given[1] or _extents(shape, []),
        "strides": given[2] or _extents(stride, []),
    }
    return record(f"view of {element.name}, {layout[1] if layout else 'ND'}", fields)


def _default(type_: CppType, node: Node) -> Term:
    """A variable without an initializer."""
    if type_.holds_descriptors:
        return array(type_, [_default(type_.element, node)] * type_.raw.element_count)
    if type_.is_descriptor:
        return descriptor(type_, [])
    return aggregate(type_, [], node, _default) if type_.kind == "RECORD" else UNSET


def construct(expressions: Expressions, node: Node, constructor: Node) -> Term | Place:
    type_, arguments = node.type, node.arguments
    copies = constructor.cursor.is_copy_constructor() or constructor.cursor.is_move_constructor()
    if copies and (is_value(type_) or (constructor.is_users and constructor.cursor.is_default_method())):
        original = expressions.place(arguments[0])
        if isinstance(original, Memory) and not _NUMBER_FORMAT.fullmatch(type_.name):
            raise NotUnderstood(node, "a copy of a struct from memory")
        return expressions.state.read(original, arguments[0])
    if constructor.is_users and not constructor.cursor.is_default_method():
        raise NotUnderstood(node, f"the constructor of {type_.name}")
    if constructor.is_users or type_.holds_descriptors:
        return _default(type_, node)
    values = [expressions.value(each) for each in arguments]
    if type_.is_descriptor:
        return descriptor(type_, values)
    if _static_extents(type_) is not None or type_.name.startswith(("TileShape2D", "BaseShape2D")):
        return _extents(type_, values)
    if type_.name == _DIM3:
        return _dim3([integer(1) if each.kind == "default" else each for each in values])
    if is_value(type_):
        return term("make", type_.name, *values)
    made = unnamed(type_.name, type_.name.partition("<")[0], *values)
    # A pipe's constructor and destructor signal, and a copy takes what its original holds now, so their place counts.
    if copies or type_.name.startswith("TPipe<"):
        expressions.state.emit("copy" if copies else "TPipe", {"object": made}, node)
    return Memory(made)


def _describe(expressions: Expressions, node: Node, name: str, places: list[Place], values: list[Term]) -> Term | None:
    """Follows a call that reads or changes only the descriptor that is its first operand; None for any other."""
    state, first, template = expressions.state, values[0], (node.referenced or node).template_arguments
    if name == "data":
        return fields_of(first)["address"]
    if name in ("TASSIGN", "SetAddr"):
        address = values[1] if len(values) > 1 else integer(int(template[0]))
        if state.scope.ignore_addresses and first.detail[0].startswith("Tile<") and not address.has_unnamed:
            address = unnamed(first.detail[0], places[0].cell.label if isinstance(places[0], Variable) else "a tile")
        changed = with_field(first, "address", address)
    elif name == "TRESHAPE" and len(values) == 2 and values[1].kind == "record":
        changed = with_field(first, "address", fields_of(values[1])["address"])
    elif name == "SetValidShape":
        changed = with_field(first, "valid shape", term("valid", None, *values[1:]))
    elif name == "operator=":
        changed = values[1]
    else:
        return None
    state.write(places[0], changed, node)
    return changed


def library_call(expressions: Expressions, node: Node, callee: Node, this: Place | None, arguments: list[Node]) -> Term:
    state, name = expressions.state, callee.name
    if not arguments and this is None and node.constant is not None:
        return integer(int(node.constant)) if node.type.integer else term("float", repr(node.constant))
    if name == "check_in_view":  # only the emulator has it
        return UNSET
    if name in _CORE_NUMBERS:
        return term("natural", name, label=f"{name}()")
    if variable := _THREAD_NUMBERS.get(name):
        return _dim3([term("natural", f"{variable}.{axis}", label=f"{variable}.{axis}") for axis in "xyz"])
    places = [this] * (this is not None) + [expressions.place(each) for each in arguments]
    owners = [node] * (this is not None) + arguments
    values = [
        place.address
        if place is this and isinstance(place, Memory) and not name.startswith("operator ")
        else state.read(place, owner)
        for place, owner in zip(places, owners, strict=True)
        if place
    ]
    known = [place for place in places if place]
    for index, value in enumerate(values):  # an array of views, as a group of ranks is given
        if value.kind == "local" and isinstance(first := value.detail, Variable) and first.path[-1:] == ("0",):
            values[index] = state.read(Variable(first.cell, first.path[:-1]), node)
    is_described = bool(values) and values[0].kind == "record" and "address" in values[0].detail[1]
    if is_described and (described := _describe(expressions, node, name, known, values)):
        return described
    if name == "operator=" and isinstance(this, Variable):
        state.write(this, values[1], node)
        return values[1]
    template = callee.template_arguments
    builtin = name.startswith("__builtin_") and not any(each.type.kind == "POINTER" for each in arguments)
    if name in _PURE or name.startswith("operator ") or (builtin and node.type.kind != "VOID"):
        return term(name, template, *values, range_=node.type.integer)
    if state.scope.ignore_sync and (_SYNC.fullmatch(name) or callee.cursor.semantic_parent.spelling == "Event"):
        return UNSET
    fields = {f"operand {index + 1}": value for index, value in enumerate(values)}
    if template:
        fields["template arguments"] = term("template", f"<{', '.join(template)}>")
    result = state.emit(name, fields, node, range_=node.type.integer)
    _forget(expressions, node, callee, known, result)
    return result


def _forget(expressions: Expressions, node: Node, callee: Node, places: list[Place], result: Term) -> None:
    """Makes what a call may have changed through its references depend on the call."""
    state, parameters = expressions.state, callee.arguments
    is_instruction = callee.name.isupper() and not callee.is_users
    writable = [each.type.is_reference and not each.type.is_const for each in parameters]
    if len(places) > len(parameters):
        writable.insert(0, not (callee.cursor.is_const_method() or callee.name in ("GetValue", "SetValue")))
    for index, (place, may_change) in enumerate(zip(places, writable, strict=False)):
        if not (may_change and isinstance(place, Variable)):
            continue
        old, after = state.read(place, node), term("after", index, result, label=f"what {callee.name} left")
        if old.kind != "record":
            state.write(place, after, node)
        elif not is_instruction:
            state.write(
                place, term("record", old.detail, *(term("after", at, after) for at in range(len(old.parts)))), node
            )
        elif callee.name in _REPOINTING and index == (callee.name in ("TPOP", "TALLOC")):
            state.write(place, with_field(old, "address", after), node)
