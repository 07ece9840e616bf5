"""Writes the op reference from the declarations. Run it as a module, with its output sent to docs/ops.md."""

import sys
from collections.abc import Iterator
from itertools import groupby

from ptogen.dialects.pto.instructions.declaration import Instruction
from ptogen.dialects.pto.instructions.rules import listed
from ptogen.ir.definition import DEFINITIONS, Attribute, OpDef, Operand, Use
from ptogen.target import Pipe

_INTRODUCTION = """\
# Op reference

Generated from the declarations by `python -m ptogen.dialects.pto.instructions.reference > docs/ops.md`.

Every op may also be written in MLIR's generic form, with its operands in the order given here. `?` marks an optional
operand or attribute. A broken rule is an error unless it says that it is a warning; those are for input that ptoas
takes although it does not build for the device, or fails when it runs. A size that is known only at run time satisfies
any rule. `i32` also stands for `si32`, and an integer of the other sign gets a warning. Some forms are
[rewritten for the device's library](instructions.md#limits-of-the-devices-library).

In a call, an operand between angle brackets stands for its type. What an op lacks is left out, as is an attribute
with `?` at its default. Where there are several calls, the operands and attributes choose one.
"""
_USES = {Use.READ: "read", Use.WRITE: "written", Use.UPDATE: "read and written", Use.SCRATCH: "scratch"}


def _operand(operand: Operand) -> str:
    remarks = [operand.kind.description.removeprefix("a ").removeprefix("an "), _USES.get(operand.use)]
    return f"`{operand.name}{'?' * operand.optional}{'...' * operand.variadic}` ({', '.join(filter(None, remarks))})"


def _attribute(attribute: Attribute) -> str:
    remarks = [listed(attribute.choices, "or")] if attribute.choices else []
    if attribute.default is not None:
        remarks.append(
            f"default {str(attribute.default).lower() if attribute.python_type is bool else attribute.default}"
        )
    return f"`{attribute.name}{'?' * (not attribute.required)}`" + (f" ({'; '.join(remarks)})" if remarks else "")


def _pipe(definition: OpDef) -> str | None:
    pipe = definition.declared_pipe
    return pipe.name if isinstance(pipe, Pipe) else pipe and pipe.__doc__


def _scratch(definition: OpDef) -> str | None:
    if definition.scratch is None:
        return None
    return f"supplied when it is left out. {definition.scratch.__doc__ or ''}".rstrip()


def _other_names(definition: OpDef) -> list[str]:
    return [f"`{name}`" for name, other in DEFINITIONS.items() if other is definition and name != definition.name]


def _entry(definition: Instruction) -> Iterator[str]:
    yield f"\n### `{definition.name}`\n\n{definition.summary}\n"
    facts = {
        "Also spelled": ", ".join(_other_names(definition)),
        "Operands": ", ".join(map(_operand, definition.operands)),
        "Result": ", ".join(kind.description for kind in definition.results or ()),
        "Attributes": ", ".join(map(_attribute, definition.attributes.values())),
        "Pipe": _pipe(definition),
        "`tmp`": _scratch(definition),
        "C++": " or ".join(f"`{form}`" for form in definition.forms.values()),
        "Rules": "; ".join(rule.text for rule in definition.rules),
    }
    yield from (f"- {label}: {text}" for label, text in facts.items() if text)


def _row(definition: OpDef) -> str:
    names = ", ".join([f"`{definition.name}`", *_other_names(definition)])
    operands = ", ".join(f"{each.name}{'?' * each.optional}{'...' * each.variadic}" for each in definition.operands)
    return f"| {names} | {operands} | {definition.summary} |"


def _lines() -> Iterator[str]:
    yield _INTRODUCTION
    definitions = [definition for name, definition in sorted(DEFINITIONS.items()) if name == definition.name]
    others = [definition for definition in definitions if not isinstance(definition, Instruction)]
    for dialect, group in groupby(others, lambda definition: definition.name.partition(".")[0]):
        yield f"## {'Structural ops of ' * (dialect == 'pto')}`{dialect}`\n\n| Op | Operands | Meaning |\n|---|---|---|"
        yield from map(_row, group)
        yield ""
    yield "## Instructions"
    for definition in definitions:
        if isinstance(definition, Instruction):
            yield from _entry(definition)


if __name__ == "__main__":
    sys.stdout.buffer.write("\n".join([*_lines(), ""]).encode())
