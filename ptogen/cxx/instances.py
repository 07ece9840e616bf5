"""Instances of function templates, as a user or an explicit instantiation names them."""

import re

from ptogen.cxx.launch_syntax import blank_comments

_EXPLICIT = re.compile(
    r"^[ \t]*template\b[\w\s]*?\bvoid\s+([\w:]+\s*<[^;{}\\#]*>)\s*(\([^;{}\\#]*\))\s*;", re.MULTILINE
)
_WITH_PARAMETERS = re.compile(r"(.*>)\s*(\(.*\))", re.DOTALL)


def explicit_instances(text: str) -> list[str]:
    """libclang does not list them. Overloads are told apart by their parameters."""
    found = [[" ".join(part.split()) for part in each] for each in _EXPLICIT.findall(blank_comments(text))]
    names = [name for name, _ in found]
    return [name + parameters * (names.count(name) > 1) for name, parameters in found]


def function_expression(instance: str) -> str:
    """C++ that can be called, and whose address can be taken."""
    overload = _WITH_PARAMETERS.fullmatch(instance)
    return f"(*static_cast<void (*){overload[2]}>(&{overload[1]}))" if overload else instance
