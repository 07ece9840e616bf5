"""Accesses and conflicts in words, for comments in the C++ and for reports."""

from ptogen.analysis.flow import Access
from ptogen.analysis.ordering import Conflict
from ptogen.ir.nodes import Value


def subject(access: Access) -> str:
    """The tile's name, or that of the pointer behind a view."""
    if access.value is None:
        return "the library's scratch"
    named = access.footprint.memory if isinstance(access.footprint.memory, Value) else access.value
    return f"%{named.name}" if named.name else "a tile"


def action(access: Access) -> str:
    """As in "tload writes %x"."""
    return f"{access.step.op.name.removeprefix('pto.')} {'writes' if access.writes else 'reads'} {subject(access)}"


def dependency(conflict: Conflict) -> str:
    earlier, later = conflict.earlier, conflict.later
    lines = [access.step.op.location.line for access in (earlier, later)]
    when = " in a later iteration" if conflict.carried else ""
    return f"{action(earlier)} (line {lines[0]}) before {action(later)} (line {lines[1]}){when}"
