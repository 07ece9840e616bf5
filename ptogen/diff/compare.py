"""Lines up the steps of two kernels, and says how those that do not match differ."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import starmap, zip_longest
from typing import NamedTuple

from ptogen.common.diagnostics import Diagnostic, Location, printable
from ptogen.cxx.source import CoreKind
from ptogen.diff.alignment import align, gaps
from ptogen.diff.kernels import Function, Reading
from ptogen.diff.launches import changed_actions
from ptogen.diff.steps import Step
from ptogen.diff.terms import Term, show

_PIPES = {0: "S", 1: "V", 2: "M", 3: "MTE1", 4: "MTE2", 5: "MTE3", 6: "ALL", 10: "FIX"}
_OPERAND_NAMES = {
    **dict.fromkeys(["set_flag", "wait_flag"], ("source pipe", "destination pipe", "id")),
    **dict.fromkeys(["set_intra_block", "wait_intra_block", "get_buf", "rls_buf"], ("pipe", "id", "mode")),
    "pipe_barrier": ("pipe",),
    "ffts_cross_core_sync": ("pipe", "message"),
    "wait_flag_dev": ("id",),
}
_TOKEN = re.compile(
    r'//.*|/\*(?s:.*?)\*/|("(?:\\.|[^"\\\n])*"|^\s*#.*(?:\\\n.*)*|[\w.]+|[-+*/%&|^<>=!:]+|\S)', re.MULTILINE
)
_LONGEST_VALUE = 200


class Difference(NamedTuple):
    kind: str  # such as "instruction", "address", "type", "loop bound" or "flag"
    message: str
    left: Location | None
    right: Location | None

    def __str__(self) -> str:
        lines = [f"{self.kind}: {self.message}"]
        for mark, at in ("-", self.left), ("+", self.right):
            if at is not None:
                lines.append(f"  {mark} {at.file}:{at.line}: {at.source.line_text(at.line).strip()[:_LONGEST_VALUE]}")
        return "\n".join(map(printable, lines))


def _kind_of_step(step: Step) -> str:
    if step.name in _OPERAND_NAMES:
        return "barrier" if step.name == "pipe_barrier" else "flag"
    return step.name if step.blocks else "instruction"


def _shown(role: str, value: Term | None) -> str:
    if value is None:
        return "nothing"
    return (
        f"PIPE_{_PIPES[value.detail]}"
        if role.endswith("pipe") and value.number in _PIPES
        else show(value)[:_LONGEST_VALUE]
    )


def _parts(role: str, left: Term | None, right: Term | None) -> Iterator[tuple[str, str, str]]:
    """The innermost named parts in which two values differ, each with both texts."""
    if left is right:
        return
    if left and right and left.kind == right.kind == "record":
        if left.detail[0] != right.detail[0]:
            yield f"type of {role}", left.detail[0], right.detail[0]
        if left.detail[1] == right.detail[1]:
            for name, old, new in zip(left.detail[1], left.parts, right.parts, strict=True):
                yield from _parts(f"{name} of {role}", old, new)
            return
    yield role, _shown(role, left), _shown(role, right)


def _kind_of_change(step: Step, part: str, is_view: bool) -> str:
    if step.name in _OPERAND_NAMES or step.name == "branch":
        return _kind_of_step(step)
    if step.blocks:
        return {"loop": "loop bound", "function": "signature"}.get(step.name, step.name)
    if part.startswith("address"):
        return "offset" if is_view or step.name.startswith("scalar") else "address"
    return "type" if part.startswith(("type", "dimension", "valid")) else "operand"


def _changes(left: Step, right: Step) -> Iterator[Difference]:
    names = iter(_OPERAND_NAMES.get(left.name, ()))
    for role in left.fields | right.fields:
        old, new = left.fields.get(role), right.fields.get(role)
        is_view = old is not None and old.kind == "record" and old.detail[0].startswith("view")
        for part, before, after in _parts(next(names, role), old, new):
            change = f"was {before}, is {after}" if before != after else f"differs, though both read {before}"
            message = f"{left.name}: the {part} {change}".replace("the operand", "operand")
            yield Difference(_kind_of_change(left, part, is_view), message, left.location, right.location)
    for old_block, new_block in zip(left.blocks, right.blocks, strict=True):
        yield from _sequences(old_block, new_block)


def _whole(step: Step) -> Hashable:
    return step.key, *(tuple(map(_whole, block)) for block in step.blocks)


def _sequences(left: Sequence[Step], right: Sequence[Step], level: int = 0) -> Iterator[Difference]:
    """Matches equal steps first, then those of one name among the rest."""
    keys = [[step.name if level else _whole(step) for step in side] for side in (left, right)]
    if keys[0] == keys[1] and not level:
        return
    matches = align(*keys)
    for (rows, columns), match in zip_longest(gaps(matches, range(len(left)), range(len(right))), matches):
        old, new = left[rows.start : rows.stop], right[columns.start : columns.stop]
        yield from (
            _sequences(old, new, 1) if old and new and not level else starmap(_replacement, zip_longest(old, new))
        )
        if match and level:
            yield from _changes(left[match[0]], right[match[1]])


def _replacement(old: Step | None, new: Step | None) -> Difference:
    if old and new:
        return Difference(_kind_of_step(old), f"{old.name} became {new.name}", old.location, new.location)
    if old:
        return Difference(_kind_of_step(old), f"{old.name} was removed", old.location, None)
    assert new
    return Difference(_kind_of_step(new), f"{new.name} was added", None, new.location)


def _same_text(left: Reading, right: Reading) -> bool:
    """Whether only comments and spacing differ, in the files and in their own headers."""
    old, new = ([token.strip() for token in _TOKEN.findall(side.source.file.text) if token] for side in (left, right))
    cores = CoreKind.CUBE, CoreKind.VECTOR
    return old == new and all(left.source.key_of_headers(core) == right.source.key_of_headers(core) for core in cores)


def _pairs(left: list[Function], right: list[Function]) -> Iterator[tuple[Function | None, Function | None]]:
    """By name where both sides have it, and the rest in order, since a name alone makes no difference."""
    rest, unmatched = list(right), []
    for function in left:
        twin = next((other for other in rest if other.name == function.name), None)
        if twin is None:
            unmatched.append(function)
        else:
            del rest[next(at for at, other in enumerate(rest) if other is twin)]
            yield function, twin
    yield from zip_longest(unmatched, rest)


def _functions(left: Function | None, right: Function | None) -> Iterator[Difference]:
    if left and right and isinstance(left.outcome, Step) and isinstance(right.outcome, Step):
        yield from _changes(left.outcome, right.outcome)
        return
    places = [each.outcome.location if each else None for each in (left, right)]
    obstacles = [each.outcome.message for each in (left, right) if each and isinstance(each.outcome, Diagnostic)]
    if left and right:
        yield Difference("not understood", f"{left.name}: {obstacles[0]}, and the texts differ", *places)
    elif only := left or right:
        yield Difference("function", f"{only.name} was {'removed' if left else 'added'}", *places)


def _launches(left: Reading, right: Reading) -> Iterator[Difference]:
    for old, new in changed_actions(left.source.file, right.source.file):
        before, after = (each.text[:_LONGEST_VALUE] if each else "not stated" for each in (old, new))
        kind = "weights" if "weights" in (before[:7], after[:7]) else "launch"
        message = f"was {before.removeprefix('weights ')}, is {after.removeprefix('weights ')}"
        yield Difference(kind, message, old and left.place(old.location), new and right.place(new.location))


def compare(left: Reading, right: Reading) -> list[Difference]:
    found: dict[Hashable, Difference] = dict(enumerate(_launches(left, right)))
    if left.source.arch is right.source.arch and _same_text(left, right):
        return list(found.values())
    if left.source.arch is not right.source.arch:
        found["target"] = Difference(
            "target", f"was {left.source.arch.title}, is {right.source.arch.title}", None, None
        )
    for core in dict.fromkeys(function.core for function in left.functions + right.functions):
        for pair in _pairs(*([each for each in side.functions if each.core is core] for side in (left, right))):
            for kind, message, old, new in _functions(*pair):
                # Code that both kinds of core run is reported once.
                key = message, old and (old.file, old.offset), new and (new.file, new.offset)
                found.setdefault(key, Difference(kind, message, old and left.place(old), new and right.place(new)))
    return list(found.values())
