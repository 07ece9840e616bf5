"""`pto.fused`: one pass of A5's vector registers over some tiles, in place of several instructions."""

import re
from collections.abc import Iterable
from math import gcd
from typing import NamedTuple

from ptogen.ir.definition import INDEX_KIND, SCALAR, TILE, Attribute, OpDef, Operand, Use, define
from ptogen.ir.nodes import Operation
from ptogen.ir.types import ScalarType, scalar_type
from ptogen.target import REPEAT_BYTES, Arch, Pipe, Space

_INTEGERS = (f"{sign}i{bits}" for sign in ("", "s", "u") for bits in (8, 16, 32))
ELEMENTS = {name: scalar_type(name) for name in ("f32", "f16", "bf16", *_INTEGERS)}
# Each takes the next of `ins` or `scalars`. A row's value fills all lanes; a column's serves every row.
LOADS = ("load", "load_row_value", "load_column_values")
# Each fills the next of `outs`.
REDUCTIONS = ("row_sum", "row_max", "row_min")
STORES = ("store", *REDUCTIONS)
RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
# What each source of a step is: a register, a scalar or a predicate.
_SOURCES = {
    **dict.fromkeys([*LOADS, "scalar"], ""),
    **dict.fromkeys([*STORES, "vabs", "vnot", "vrelu", "vexp", "vln", "vsqrt", "vcvt", "vtrc"], "r"),
    **dict.fromkeys(["vadd", "vsub", "vmul", "vdiv", "vmax", "vmin", "vand", "vor", "vxor"], "rr"),
    **dict.fromkeys(["vadds", "vmuls", "vmaxs", "vmins", "vlrelu"], "rs"),
    **{f"vcmp_{each}": "rr" for each in RELATIONS},
    **{f"vcmps_{each}": "rs" for each in RELATIONS},
    "vbr": "s",
    "vsel": "rrp",
}
_STEP = re.compile(r"(\w+) = (\w+) (\w+)((?: \d+)*)((?: (?:ROUND_[RAFCZO]|RS_ENABLE|RS_DISABLE|PART_EVEN))*)", re.ASCII)


class Step(NamedTuple):
    """Written as `half_x = vcvt f16 3 ROUND_R`. `sources` are the places of earlier steps."""

    name: str
    action: str
    element: ScalarType  # of its result, or of what it compares
    sources: tuple[int, ...] = ()
    modes: tuple[str, ...] = ()

    @property
    def gives(self) -> str:
        return "s" if self.action == "scalar" else "p" if "cmp" in self.action else "" if self.action in STORES else "r"

    def __str__(self) -> str:
        return " ".join([self.name, "=", self.action, self.element.name, *map(str, self.sources), *self.modes])


def _read(text: object) -> Step | None:
    found = _STEP.fullmatch(str(text)[:300])
    if not found or found[2] not in _SOURCES or found[3] not in ELEMENTS:
        return None
    return Step(found[1], found[2], ELEMENTS[found[3]], tuple(map(int, found[4].split())), tuple(found[5].split()))


def steps_of(op: Operation) -> list[Step]:
    return list(filter(None, map(_read, op.attrs["steps"])))


def lanes_of(steps: list[Step]) -> int:
    """Every value has as many lanes as the widest. A narrower element lies in the low bytes of its lane."""
    return REPEAT_BYTES // max(2, *(step.element.bytes for step in steps))


def is_dense(steps: list[Step], pitches: Iterable[int], cols: object) -> bool:
    """Whether its rows follow each other without gaps in every tile, so that it can run as one long row."""
    has_rows = any(step.action in (*LOADS[1:], *REDUCTIONS) for step in steps)
    return not has_rows and all(pitch == cols for pitch in pitches)


def accumulators(steps: list[Step], repeats: int) -> int:
    """How many partial results a row's reduction keeps, so that a short loop need not wait for its last sum."""
    if repeats < 4 or not any(step.action in REDUCTIONS for step in steps):
        return 1
    length = sum(step.action not in ("scalar", "vbr", "load_row_value") for step in steps)
    wanted = 8 if length <= 2 else 4 if length <= 6 else 2 if length <= 12 else 1
    return gcd(repeats, wanted, 1 << (repeats // 4).bit_length() - 1)  # each takes at least four turns


def _apart(op: Operation, arch: Arch) -> list[tuple[str, str]]:
    """A store is ordered only after the loads that it depends on, and every row reads the values of the columns."""
    in_place = op.roles.count("outs") == 1 and all(step.action != "load_column_values" for step in steps_of(op))
    return [] if in_place else [("outs", "ins")]


def _check(op: Operation, arch: Arch) -> str | None:
    if arch is not Arch.A5:
        return "only A5 has vector registers"
    steps: list[Step] = []
    for text in op.attrs["steps"]:
        step = _read(text)
        if (
            not step
            or "".join(steps[at].gives if at < len(steps) else "?" for at in step.sources) != _SOURCES[step.action]
        ):
            return f"cannot read the step {str(text)[:60]!r}"
        steps.append(step)
    for role, actions in ("ins", LOADS), ("outs", STORES):
        tiles = [(value.tile.element, value.tile.space) for value in op.many(role)]
        if tiles != [(step.element, Space.VEC) for step in steps if step.action in actions]:
            return f"{role} must be one tile in vec, of the step's type, for each of {', '.join(actions)}"
    if [isinstance(each, int) and each > 0 for each in op.attrs["pitches"]] != [True] * len(
        op.many("ins") + op.many("outs")
    ):
        return "needs a pitch for each tile"
    if len(op.many("scalars")) != sum(step.action == "scalar" for step in steps) or "outs" not in op.roles:
        return "needs an operand for each scalar step, and a tile to write"
    return None


define(
    OpDef(
        "pto.fused",
        "Runs its steps in registers, over `rows` by `cols` elements (A5). Register fusion makes it.",
        [
            Operand("ins", TILE, Use.READ, variadic=True),
            Operand("scalars", SCALAR, variadic=True),
            Operand("rows", INDEX_KIND),
            Operand("cols", INDEX_KIND),
            Operand("outs", TILE, Use.WRITE, variadic=True, output=True),
        ],
        attributes=[
            Attribute("steps", (list, tuple), required=True),
            Attribute("pitches", (list, tuple), required=True),  # in elements, of ins and then outs
            Attribute("replaces", (list, tuple), ()),
        ],
        pipe=Pipe.V,
        apart=_apart,
        rules=[_check],
    )
)
