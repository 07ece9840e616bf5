"""The constraints that instructions are made of.

Operands are named in one string, and those that an op lacks are skipped. A size that is known only at run time
agrees with any other.
"""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any, Literal

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions.calls import Condition, given, holds
from ptogen.dialects.pto.instructions.placement import overlap, same_start
from ptogen.dialects.pto.op_table import CONVERSIONS, NONE, DType, Types, dtype_of, either_sign, types_of
from ptogen.ir.definition import Advice
from ptogen.ir.nodes import Operation
from ptogen.ir.types import ScalarType, Shape, TileType, Type, spell_shape
from ptogen.target import Arch, Space

Size = int | None
Layout = Literal["ND", "DN", "NZ", "ZN", "ZZ", "NN"]
ROWS, COLUMNS = (0,), (1,)
_AXES = "rows", "columns"
_LAYOUT_SPELLINGS = {
    "ND": "row_major, none_box",
    "DN": "col_major, none_box",
    "NZ": "col_major, row_major",
    "ZN": "row_major, col_major",
    "ZZ": "row_major, row_major",
    "NN": "col_major, col_major",
}


def listed(words: Iterable[object], last: str = "and") -> str:
    *others, final = map(str, words)
    return f"{', '.join(others)} {last} {final}" if others else final


def dtype(type_: Any) -> DType:
    """The element of a tile, view or pointer, or a scalar's own type."""
    return dtype_of(type_ if isinstance(type_, ScalarType) else type_.element)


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


def relate(requirement: str, test: Callable[..., object], names: str) -> Constraint:
    """`test` takes the types of the named operands and the values of the named attributes."""
    words = names.split()

    def check(op: Operation, arch: Arch) -> str | None:
        found = [op[name].type if name in op.roles else op.attr(name) for name in words]
        return None if None in found or test(*found) else fault(op, requirement, names)

    return Constraint(requirement, check)


def satisfy(requirement: str, test: Condition, names: str = "", *, values: bool = False) -> Constraint:
    """`test` takes the op, and looks beyond its signature only with `values`. A message shows the named parts."""
    return Constraint(
        requirement, lambda op, arch: None if test(op) else fault(op, requirement, names), lambda op, arch: values
    )


def all_of(*rules: Constraint) -> Constraint:
    """Gives the first error, or else the first warning."""
    if len(rules) == 1:
        return rules[0]

    def check(op: Operation, arch: Arch) -> str | None:
        advice = None
        for rule in rules:
            if message := rule.check(op, arch):
                if not isinstance(message, Advice):
                    return message
                advice = advice or message
        return advice

    text = "; ".join([rule.text for rule in rules])
    return Constraint(text, check, lambda op, arch: any(rule.reads_values(op, arch) for rule in rules))


def _headed(heading: str, rule: Constraint) -> str:
    return f"{heading}: [{rule.text}]" if "; " in rule.text else f"{heading}: {rule.text}"


def _guarded(situation: str, applies: Callable[[Operation, Arch], bool], inner: Constraint, values: bool) -> Constraint:
    def check(op: Operation, arch: Arch) -> str | None:
        message = inner.check(op, arch) if applies(op, arch) else None
        return message and type(message)(f"{situation}, {message}")

    return Constraint(
        _headed(situation, inner),
        check,
        lambda op, arch: values or (applies(op, arch) and inner.reads_values(op, arch)),
    )


def when(situation: str, condition: str | Condition, *rules: Constraint, values: bool = False) -> Constraint:
    """`values` says that the condition looks beyond the signature."""
    return _guarded(situation, lambda op, arch: holds(condition, op), all_of(*rules), values)


def on(generation: Arch, *rules: Constraint) -> Constraint:
    return _guarded(f"on {generation.title}", lambda op, arch: arch is generation, all_of(*rules), values=False)


def advised(*rules: Constraint) -> Constraint:
    """For what ptoas lets through although the C++ does not build, or its run is reported."""
    inner = all_of(*rules)
    return Constraint(
        _headed("as a warning", inner),
        lambda op, arch: (text := inner.check(op, arch)) and Advice(text),
        inner.reads_values,
    )


def only_on(generation: Arch) -> Constraint:
    text = f"exists only on {generation.title}"
    return Constraint(text, lambda op, arch: None if arch is generation else f"{text}, and the target is {arch.title}")


def lacks(names: str) -> Constraint:
    words = names.split()
    return Constraint(
        f"takes no {listed(words, 'or')}",
        lambda op, arch: next((f"{name} cannot be given" for name in words if given(op, name)), None),
    )


def has(names: str) -> Constraint:
    words = names.split()
    return Constraint(
        f"needs {listed(words)}",
        lambda op, arch: next((f"{name} must be given" for name in words if not given(op, name)), None),
    )


def each(names: str, requirement: str, test: Callable[[Any], object]) -> Constraint:
    """Every named operand has a type that passes the test."""
    words = names.split()

    def check(op: Operation, arch: Arch) -> str | None:
        for role, value in zip(op.roles, op.operands, strict=True):
            if role in words and not test(value.type):
                return f"{role} {requirement}, but it is {_outline(value.type)}"
        return None

    return Constraint(f"{listed(words)} {requirement}", check)


def lives(names: str, *spaces: Space) -> Constraint:
    return each(names, f"must be in {listed(spaces, 'or')}", lambda tile: getattr(tile, "space", Space.GM) in spaces)


def in_vec(names: str) -> Constraint:
    return lives(names, Space.VEC)


def row_major(names: str) -> Constraint:
    return each(names, "must have blayout=row_major", lambda tile: tile.blayout == "row_major")


def laid_out(names: str, *layouts: Layout) -> Constraint:
    spelled = listed([f"{layout} ({_LAYOUT_SPELLINGS[layout]})" for layout in layouts], "or")
    return each(names, f"must be {spelled}", lambda tile: tile.layout in layouts)


def not_empty(names: str) -> Constraint:
    return each(names, "must have at least one valid row and column", lambda tile: 0 not in tile.valid)


def static(names: str) -> Constraint:
    return each(names, "must have a constant valid shape", lambda tile: None not in tile.valid)


def _per_generation(a3: str, a5: str) -> str:
    return a3 if a3 == a5 else f"{a3} (on A5: {a5})" if a3 else a5


def hold(row: Types) -> Constraint:
    """A row of the op table. A type that only ptoas takes gets a warning."""
    absent = only_on(Arch.A5 if row.a5 else Arch.A3)

    def check(op: Operation, arch: Arch) -> str | None:
        allowed, advice = row.on(arch), None
        for role, value in zip(op.roles, op.operands, strict=True):
            if role in row.operands and (found := dtype(value.type)) not in allowed | row.rewritten:
                where = f" on {arch.title}" if row.a3 != row.a5 else ""
                message = (
                    f"{role} must hold {listed(allowed | row.rewritten, 'or')}{where}, not {found}"
                    if allowed
                    else absent(op, arch)
                )
                if found not in row.tolerated and (row.exact_sign or found not in either_sign(allowed)):
                    return message
                advice = Advice(f"{message}; the device's library will refuse it")
        return advice

    a3, a5 = ("any type" if dtypes == ~NONE else str(dtypes | row.rewritten) for dtypes in (row.a3, row.a5))
    only = "" if a3 and a5 else f"{absent.text}; "
    return Constraint(f"{only}{listed(row.operands)} must hold {_per_generation(a3, a5 or a3)}", check)


def hold_types_of(op: str, form: str) -> Constraint:
    """The op table's row for one form of an op. Rows for all forms apply by themselves."""
    return hold(types_of(op, form))


def convert(route: str) -> Constraint:
    """src and dst are a pair that the op table has for this route."""
    table = CONVERSIONS[route]

    def check(op: Operation, arch: Arch) -> str | None:
        pairs, source, target = table.on(arch), dtype(op["src"].type), dtype(op["dst"].type)
        if source not in pairs:
            return f"src must hold {listed(pairs, 'or')}, not {source}"
        if target in pairs[source]:
            return None
        message = f"{source} can become {listed(pairs[source], 'or')}, not {target}"
        return Advice(message) if target in either_sign(pairs[source]) | table.tolerated else message

    a3, a5 = (", ".join(f"{source} → {targets}" for source, targets in pairs.items()) for pairs in table[:2])
    return Constraint(f"converts {_per_generation(a3, a5)}", check)


def alike(
    names: str, what: str, feature: Callable[[Any], Any], match: Callable[[Any, Any], bool] | None = None
) -> Constraint:
    """The named operands have equal, or else matching, features."""
    words = names.split()

    def check(op: Operation, arch: Arch) -> str | None:
        found = [(role, feature(type_)) for role, type_ in _present(op, words)]
        for (role, first), (other, second) in combinations(found, 2):
            if first != second and not (match and match(first, second)):
                return fault(op, f"{role} and {other} must have the same {what}", f"{role} {other}")
        return None

    return Constraint(f"{listed(words)} must have the same {what}", check)


def same_element(names: str) -> Constraint:
    return alike(names, "element type", dtype)


def same_element_size(names: str) -> Constraint:
    return alike(names, "element size", lambda type_: type_.element.bytes)


def same_shape(names: str) -> Constraint:
    return alike(names, "shape", lambda type_: type_.shape)


def same_type(names: str) -> Constraint:
    return alike(names, "type", lambda type_: type_)


def same_valid(names: str, axes: tuple[int, ...] = (0, 1)) -> Constraint:
    if len(axes) == 2:
        return alike(names, "valid shape", lambda tile: tile.valid, shapes_agree)
    return alike(names, f"number of valid {_AXES[axes[0]]}", lambda tile: tile.valid[axes[0]], agree)


def tmp_holds(amount: str, needed: Callable[[Operation], int], *, values: bool = False) -> Constraint:
    def check(op: Operation, arch: Arch) -> str | None:
        if "tmp" not in op.roles or op["tmp"].tile.bytes >= needed(op):
            return None
        return f"tmp must hold {amount}, which is {needed(op)} bytes here, but it has {op['tmp'].tile.bytes}"

    return Constraint(f"tmp must hold {amount}", check, lambda op, arch: values and "tmp" in op.roles)


def tmp_as_large_as(role: str) -> Constraint:
    return tmp_holds(f"as much as {role}", lambda op: op[role].tile.bytes)


def not_in_place(sources: str) -> Constraint:
    """For an instruction that writes dst before it has read these. One tile is an error, one address a warning."""
    words = sources.split()

    def check(op: Operation, arch: Arch) -> str | None:
        for role in words:
            if role in op.roles and same_start(op[role], op["dst"]):
                message = f"dst is written before {role} is read, so it needs a tile of its own"
                return message if op[role] is op["dst"] else Advice(message)
        return None

    return Constraint(f"dst must not be {listed(words, 'or')}", check, lambda op, arch: True)


def disjoint(names: str) -> Constraint:
    words = names.split()

    def check(op: Operation, arch: Arch) -> str | None:
        for first, second in combinations([role for role in words if role in op.roles], 2):
            if overlap(op[first], op[second]):
                return f"{first} and {second} overlap; each needs bytes of its own"
        return None

    return Constraint(f"{listed(words)} must not overlap", check, lambda op, arch: True)


def constant(name: str, requirement: str, test: Callable[[int], bool]) -> Constraint:
    """Checks an integer operand where it is a constant."""

    def check(op: Operation, arch: Arch) -> str | None:
        number = op[name].constant if name in op.roles else None
        return None if number is None or test(number) else f"{name} {requirement}, not {number}"

    return Constraint(f"{name} {requirement}", check, lambda op, arch: name in op.roles)


def among(name: str, *values: object) -> Constraint:
    return relate(f"{name} must be {listed(values, 'or')}", lambda value: value in values, name)


def positive(name: str) -> Constraint:
    return relate(f"{name} must be positive", lambda number: number > 0, name)


def not_negative(name: str) -> Constraint:
    return relate(f"{name} must not be negative", lambda number: number >= 0, name)


TMP_BLOCK = tmp_holds("one block", lambda op: 32)
