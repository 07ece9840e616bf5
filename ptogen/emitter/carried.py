"""Values that pass through a loop, a branch or a call, and so need a variable that any source can be assigned to."""

from collections.abc import Sequence

from ptogen.dialects.pto.tiles import storage_type
from ptogen.dialects.pto.views import layout_of
from ptogen.emitter.expressions import Expr, expression
from ptogen.emitter.spelling import Unsupported, spell
from ptogen.emitter.view_types import View, open_view, padded
from ptogen.emitter.writer import FunctionWriter
from ptogen.ir.nodes import Value
from ptogen.ir.types import TileType, ViewType


def view_as(writer: FunctionWriter, source: Value, holder: View) -> str:
    """The source as a view of the holder's C++ type."""
    view = writer.views[source]
    if view.layout != holder.layout:
        raise Unsupported(f"{source} has layout {view.layout}, but stands where a view of layout {holder.layout} does")
    if view.spelling.type_text == holder.spelling.type_text:
        return writer.value(source)
    rank = len(holder.shape)
    sizes, strides = (each[-rank:] for each in padded(view.shape, view.strides))
    shape = tuple(
        fixed if isinstance(fixed, int) else expression(size) for fixed, size in zip(holder.shape, sizes, strict=True)
    )
    return "".join(writer.construct(view._replace(shape=shape, strides=tuple(map(expression, strides)))))


def passed(writer: FunctionWriter, source: Value, target: Value) -> str:
    if isinstance(source.type, ViewType):
        return view_as(writer, source, writer.views[target])
    if isinstance(source.type, TileType) and storage_type(source) != storage_type(target):
        raise Unsupported(
            f"{source} and {target} are parts of tiles of different widths, so one variable cannot hold both"
        )
    return writer.value(source)


def declare(writer: FunctionWriter, value: Value, first: Value | None = None) -> None:
    """Declares the variable of a carried value."""
    name = writer.name(value)
    if isinstance(value.type, ViewType):
        holder = open_view(value.type, writer.views[first].layout if first else layout_of(value) or "nd")
        writer.views[value] = holder.held_by(name)
        initializer = "(nullptr)"
    else:
        initializer = "" if isinstance(value.type, TileType) else "{}"
    writer.variable(
        name, writer.type_of(value), f" = {passed(writer, first, value)}" if first else initializer, droppable=False
    )


def unify(writer: FunctionWriter, value: Value, holder: Value) -> None:
    """Lets a value stand in another's variable."""
    writer.expressions[value] = writer.expressions[holder]
    if holder in writer.views:
        writer.views[value] = writer.views[holder]


def assign(writer: FunctionWriter, targets: Sequence[Value], sources: Sequence[Value]) -> None:
    """Assigns all at once: a source that reads a target which changes before it is copied first."""
    moves = [
        (writer.value(target), passed(writer, source, target), target)
        for target, source in zip(targets, sources, strict=True)
    ]
    moves = [move for move in moves if move[0] != move[1]]
    for index, (name, text, target) in enumerate(moves):
        if any(earlier in text for earlier, _, _ in moves[:index]):
            moves[index] = name, writer.temporary(f"next_{name}", writer.type_of(target), f" = {text}"), target
    for name, text, _ in moves:
        writer.assign(name, text)


def parameter_type(writer: FunctionWriter, value: Value, name: str) -> str:
    """The spelling of a parameter's type, in full, since aliases are local."""
    writer.expressions[value] = Expr(name)
    if not isinstance(value.type, ViewType):
        return spell(value.type)
    writer.views[value] = open_view(value.type).held_by(name)
    return writer.views[value].spelling.type_text
