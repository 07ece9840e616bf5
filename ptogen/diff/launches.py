"""Compares what the host does for two tensor-level programs, as the comments at the top of their C++ state it."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from ptogen.common.diagnostics import Location, Source

_HEAD = re.compile(r"// Written by ptogen .*\n// The host (?:takes \((.*)\) and )?runs these .*\n((?://  .*\n)*)")
_NAME = re.compile(r"(?<=launch )[^\[]+|(?<![\w.])[\w$%-]+(?![\w\[(])")


class Action(NamedTuple):
    text: str
    location: Location


class Plan(NamedTuple):
    parameters: list[str]  # empty where the file does not list them
    actions: list[Action]

    def canonical(self, parameters: list[str], kernels: list[str]) -> list[str]:
        """Each action, with places for the names of parameters and kernels."""
        places = {name: f"<parameter {at}>" for at, name in enumerate(self.parameters or parameters)}
        places |= {f"launch {name}": f"<kernel {at}>" for at, name in enumerate(kernels)}

        def place(name: re.Match[str]) -> str:
            is_kernel = name.string[: name.start()].endswith("launch ")
            return places.get("launch " * is_kernel + name[0], name[0])

        return [_NAME.sub(place, action.text) for action in self.actions]

    @property
    def kernels(self) -> list[str]:
        return [action.text[7:].partition("[")[0] for action in self.actions if action.text.startswith("launch ")]


def plan_of(file: Source) -> Plan | None:
    head = _HEAD.match(file.text)
    if not head:
        return None
    actions = [Action(line[2:].strip(), file.at_line(at)) for at, line in enumerate(head[2].splitlines(), 3)]
    return Plan(head[1].split(", ") if head[1] else [], actions)


def changed_actions(left: Source, right: Source) -> Iterator[tuple[Action | None, Action | None]]:
    old, new = plan_of(left), plan_of(right)
    if not (old and new):  # bare kernels can be launched in the same way, but they have no weights
        for side, plan in enumerate((old, new)):
            for action in plan.actions if plan else ():
                if action.text.startswith("weights"):
                    yield (None, action) if side else (action, None)
        return
    # Functions of one name are compared with each other, so only the other names are free to differ.
    texts = [
        plan.canonical(other.parameters, [name for name in plan.kernels if name not in other.kernels])
        for plan, other in ((old, new), (new, old))
    ]
    for before, after, first, second in zip_longest(old.actions, new.actions, texts[0], texts[1]):
        if first != second:
            yield before, after
