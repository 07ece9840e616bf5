"""Rules that say whether they look only at an op's signature, so that the verifier can skip those on its like.

A signature is the op's name, attributes, operand roles and types. A plain function is taken to look at anything.
"""

from collections.abc import Callable

from ptogen.ir.definition import Rule
from ptogen.ir.nodes import Operation
from ptogen.target import Arch

Question = Callable[[Operation, Arch], object]


def _never(op: Operation, arch: Arch) -> bool:
    return False


class Constraint:
    """A rule with its line in the op reference. `reads_values` says whether, for a signature, it looks beyond it."""

    __slots__ = ("check", "reads_values", "text")

    def __init__(self, text: str, check: Rule, reads_values: Question = _never) -> None:
        self.text = text
        self.check = check
        self.reads_values = reads_values

    def __call__(self, op: Operation, arch: Arch) -> str | None:
        return self.check(op, arch)


def type_rule(check: Rule) -> Constraint:
    """Marks a rule that looks only at the signature."""
    return Constraint(check.__doc__ or "", check)


def value_rule(check: Rule) -> Constraint:
    """Marks a rule that looks at constants, at where operands come from, or at the ops around."""
    return Constraint(check.__doc__ or "", check, lambda op, arch: True)
