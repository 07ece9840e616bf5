"""The constraints that instructions are made of. A rule's docstring is its line in the op reference.

Operands are named in one string, and those that an op lacks are skipped. A size that is known only at run time
agrees with any other.
"""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import combinations
from typing import Any, TypeVar

from ptogen.dialects.pto.instructions.calls import Condition, given, holds
from ptogen.dialects.pto.instructions.placement import overlap, same_start
from ptogen.ir.definition import Advice, Rule
from ptogen.ir.nodes import Operation
from ptogen.ir.types import ScalarType, Shape, TileType, Type, spell_shape
from ptogen.target import Arch, Space

Function = TypeVar("Function")
Size = int | None
FLOATS = "f16 f32"
NUMBERS = "i16 i32 f16 f32"
INTEGERS = "i8 ui8 i16 ui16 i32 ui32"
ANY_NUMBER = f"{INTEGERS} f16 bf16 f32"
LONGS = "i64 ui64"
FP8 = "fp8e4m3 fp8e5m2"
LOW_PRECISION = f"{FP8} hif8 e8m0 fp4e2m1 fp4e1m2"
ROWS, COLUMNS = (0,), (1,)
_AXES = "rows", "columns"
_FLOAT_PREFIXES = {"f8E4M3": "fp8e4m3", "f8E5M2": "fp8e5m2", "f8E8M0": "e8m0", "f4E2": "fp4e2m1", "f4E1": "fp4e1m2"}
_LAYOUT_SPELLINGS = {
    "ND": "row_major, none_box",
    "DN": "col_major, none_box",
    "NZ": "col_major, row_major",
    "ZN": "row_major, col_major",
    "ZZ": "row_major, row_major",
    "NN": "col_major, col_major",
}


def described(text: str, function: Function) -> Function:
    function.__doc__ = text
    return function


def listed(words: Iterable[object], last: str = "and") -> str:
    *others, final = map(str, words)
    return f"{', '.join(others)} {last} {final}" if others else final


@cache
def _element_name(element: ScalarType) -> str:
    name = element.name.removeprefix("!pto.").removeprefix("s")
    return next((short for prefix, short in _FLOAT_PREFIXES.items() if name.startswith(prefix)), name)


def element_of(type_: Any) -> str:
    """The C++ element of a tile, view or pointer, or a scalar's own type, by the short name that rules use."""
    return _element_name(type_ if isinstance(type_, ScalarType) else type_.element)


def agree(first: Size, second: Size) -> bool:
    return first is None or second is None or first == second


def shapes_agree(first: Shape, second: Shape) -> bool:
    return len(first) == len(second) and all(map(agree, first, second))


def at_least(size: Size, least: Size) -> bool:
    return size is None or least is None or size >= least


def _present(op: Operation, names: list[str]) -> list[tuple[str, Any]]:
    return [(role, value.type) for role, value in zip(op.roles, op.operands, strict=True) if role in names]


def _outline(type_: Type) -> str:
    if not isinstance(type_, TileType):
        return str(type_)
    valid = "" if type_.valid == type_.shape else f" with {spell_shape(type_.valid)} valid"
    return f"{spell_shape(type_.shape, type_.element)}{valid} ({type_.layout}, in {type_.space})"


def fault(op: Operation, requirement: str, names: str = "") -> str:
    """The requirement, then what the named operands and attributes really are."""
    words = names.split()
    found = [f"{name} is {_outline(type_)}" for name, type_ in _present(op, words)]
    found += [f"{name} is {op.attr(name)}" for name in words if name in op.definition.attributes]
    return f"{requirement}, but {listed(found)}" if found else requirement


def require(requirement: str, test: Callable[..., object], names: str = "") -> Rule:
    """`test` takes the types of the named operands and the values of the named attributes."""
    words = names.split()

    def check(op: Operation, arch: Arch) -> str | None:
        found = [op[name].type if name in op.roles else op.attr(name) for name in words]
        return None if None in found or test(*found) else fault(op, requirement, names)

    return described(requirement, check)


def demand(requirement: str, test: Condition, names: str = "") -> Rule:
    """As `require`, for a test that takes the op itself."""
    return described(requirement, lambda op, arch: None if test(op) else fault(op, requirement, names))


def all_of(*rules: Rule) -> Rule:
    """Gives the first error, or else the first warning."""

    def check(op: Operation, arch: Arch) -> str | None:
        advice = None
        for rule in rules:
            if message := rule(op, arch):
                if not isinstance(message, Advice):
                    return message
                advice = advice or message
        return advice

    return described("; ".join([rule.__doc__ or "" for rule in rules]), check)


def _grouped(rule: Rule) -> str:
    text = rule.__doc__ or ""
    return f"[{text}]" if "; " in text else text


def when(situation: str, condition: str | Condition, *rules: Rule) -> Rule:
    inner = all_of(*rules)

    def check(op: Operation, arch: Arch) -> str | None:
        message = inner(op, arch) if holds(condition, op) else None
        return message and type(message)(f"{situation}, {message}")

    return described(f"{situation}: {_grouped(inner)}", check)


def on(generation: Arch, *rules: Rule) -> Rule:
    inner = when(f"on {generation.title}", "", *rules)
    return described(inner.__doc__ or "", lambda op, arch: inner(op, arch) if arch is generation else None)


def advised(*rules: Rule) -> Rule:
    """For what ptoas lets through although the device's library refuses it or computes nonsense."""
    inner = all_of(*rules)
    return described(f"as a warning: {_grouped(inner)}", lambda op, arch: (text := inner(op, arch)) and Advice(text))


def only_on(generation: Arch) -> Rule:
    text = f"exists only on {generation.title}"
    return described(text, lambda op, arch: None if arch is generation else f"{text}, and the target is {arch.title}")


def lacks(names: str) -> Rule:
    words = names.split()
    return described(
        f"takes no {listed(words, 'or')}",
        lambda op, arch: next((f"{name} cannot be given" for name in words if given(op, name)), None),
    )


def has(names: str) -> Rule:
    words = names.split()
    return described(
        f"needs {listed(words)}",
        lambda op, arch: next((f"{name} must be given" for name in words if not given(op, name)), None),
    )


def each(names: str, requirement: str, test: Callable[[Any], object]) -> Rule:
    """Every named operand has a type that passes the test."""
    words = names.split()

    def check(op: Operation, arch: Arch) -> str | None:
        for role, value in zip(op.roles, op.operands, strict=True):
            if role in words and not test(value.type):
                return f"{role} {requirement}, but it is {_outline(value.type)}"
        return None

    return described(f"{listed(words)} {requirement}", check)


def lives(names: str, *spaces: Space) -> Rule:
    return each(names, f"must be in {listed(spaces, 'or')}", lambda tile: getattr(tile, "space", Space.GM) in spaces)


def in_vec(names: str) -> Rule:
    return lives(names, Space.VEC)


def row_major(names: str) -> Rule:
    return each(names, "must have blayout=row_major", lambda tile: tile.blayout == "row_major")


def laid_out(names: str, layouts: str) -> Rule:
    allowed = layouts.split()
    spelled = listed([f"{layout} ({_LAYOUT_SPELLINGS[layout]})" for layout in allowed], "or")
    return each(names, f"must be {spelled}", lambda tile: tile.layout in allowed)


def not_empty(names: str) -> Rule:
    return each(names, "must have at least one valid row and column", lambda tile: 0 not in tile.valid)


def static(names: str) -> Rule:
    return each(names, "must have a constant valid shape", lambda tile: None not in tile.valid)


def _other_sign(element: str) -> str:
    return element[1:] if element.startswith("ui") else f"u{element}"


def elements(names: str, a3: str, a5: str = "", tolerated: str = "") -> Rule:
    """The types that the device's library takes. ptoas also takes the tolerated ones, and integers of either sign."""
    words, allowed = names.split(), {Arch.A3: a3.split(), Arch.A5: (a5 or a3).split()}

    def check(op: Operation, arch: Arch) -> str | None:
        advice = None
        for role, value in zip(op.roles, op.operands, strict=True):
            if role in words and (element := element_of(value.type)) not in allowed[arch]:
                where = f" on {arch.title}" if a5 else ""
                message = f"{role} must hold {listed(allowed[arch], 'or')}{where}, not {element}"
                if _other_sign(element) not in allowed[arch] and element.removeprefix("u") not in tolerated.split():
                    return message
                advice = Advice(f"{message}; the device's library will refuse it")
        return advice

    return described(f"{listed(words)} must hold {a3}" + (f" (on A5: {a5})" if a5 else ""), check)


def converts(a3: str, a5: str = "", *, by_sign: bool = False) -> Rule:
    """The pairs of source and destination elements, as in `f32>f16,bf16 i32>i32`. Signs count only `by_sign`."""

    def check(op: Operation, arch: Arch) -> str | None:
        table = dict(entry.split(">") for entry in (a5 if a5 and arch is Arch.A5 else a3).split())
        source, target = (element_of(op[role].type).removeprefix("" if by_sign else "u") for role in ("src", "dst"))
        if source not in table:
            return f"src must hold {listed(table, 'or')}, not {source}"
        targets = table[source].split(",")
        return None if target in targets else f"{source} can become {listed(targets, 'or')}, not {target}"

    return described(f"converts {a3}".replace(">", "→") + (f" (on A5: {a5})" if a5 else "").replace(">", "→"), check)


def alike(
    names: str, what: str, feature: Callable[[Any], Any], match: Callable[[Any, Any], bool] | None = None
) -> Rule:
    """The named operands have equal, or else matching, features."""
    words = names.split()

    def check(op: Operation, arch: Arch) -> str | None:
        found = [(role, feature(type_)) for role, type_ in _present(op, words)]
        for (role, first), (other, second) in combinations(found, 2):
            if first != second and not (match and match(first, second)):
                return fault(op, f"{role} and {other} must have the same {what}", f"{role} {other}")
        return None

    return described(f"{listed(words)} must have the same {what}", check)


def same_element(names: str) -> Rule:
    return alike(names, "element type", element_of)


def same_element_size(names: str) -> Rule:
    return alike(names, "element size", lambda type_: type_.element.bytes)


def same_shape(names: str) -> Rule:
    return alike(names, "shape", lambda type_: type_.shape)


def same_type(names: str) -> Rule:
    return alike(names, "type", lambda type_: type_)


def same_valid(names: str, axes: tuple[int, ...] = (0, 1)) -> Rule:
    if len(axes) == 2:
        return alike(names, "valid shape", lambda tile: tile.valid, shapes_agree)
    return alike(names, f"number of valid {_AXES[axes[0]]}", lambda tile: tile.valid[axes[0]], agree)


def tmp_holds(amount: str, needed: Callable[[Operation], int]) -> Rule:
    def check(op: Operation, arch: Arch) -> str | None:
        if "tmp" not in op.roles or op["tmp"].tile.bytes >= needed(op):
            return None
        return f"tmp must hold {amount}, which is {needed(op)} bytes here, but it has {op['tmp'].tile.bytes}"

    return described(f"tmp must hold {amount}", check)


def tmp_as_large_as(role: str) -> Rule:
    return tmp_holds(f"as much as {role}", lambda op: op[role].tile.bytes)


def not_in_place(sources: str) -> Rule:
    """For an instruction that writes dst before it has read these. One tile is an error, one address a warning."""
    words = sources.split()

    def check(op: Operation, arch: Arch) -> str | None:
        for role in words:
            if role in op.roles and same_start(op[role], op["dst"]):
                message = f"dst is written before {role} is read, so it needs a tile of its own"
                return message if op[role] is op["dst"] else Advice(message)
        return None

    return described(f"dst must not be {listed(words, 'or')}", check)


def disjoint(names: str) -> Rule:
    words = names.split()

    def check(op: Operation, arch: Arch) -> str | None:
        for first, second in combinations([role for role in words if role in op.roles], 2):
            if overlap(op[first], op[second]):
                return f"{first} and {second} overlap; each needs bytes of its own"
        return None

    return described(f"{listed(words)} must not overlap", check)


def constant(name: str, requirement: str, test: Callable[[int], bool]) -> Rule:
    """Checks an integer operand where it is a constant."""

    def check(op: Operation, arch: Arch) -> str | None:
        number = op[name].constant if name in op.roles else None
        return None if number is None or test(number) else f"{name} {requirement}, not {number}"

    return described(f"{name} {requirement}", check)


def among(name: str, *values: object) -> Rule:
    return require(f"{name} must be {listed(values, 'or')}", lambda value: value in values, name)


def positive(name: str) -> Rule:
    return require(f"{name} must be positive", lambda number: number > 0, name)


def not_negative(name: str) -> Rule:
    return require(f"{name} must not be negative", lambda number: number >= 0, name)


TMP_BLOCK = tmp_holds("one block", lambda op: 32)
