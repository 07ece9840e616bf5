"""Joins a cube function and a vector function into one kernel."""

import dataclasses
import re

from ptogen.cxx.signature import Signature

_PAIRED_NAME = re.compile(r"(.+)_(?:aic|aiv|cube|vec|vector)")


def join_pairs(signatures: list[Signature], with_pipes: set[str]) -> list[Signature]:
    """A cube function and a vector function are one kernel if their names say so, or if only they use a pipe."""
    groups: dict[str, list[Signature]] = {}
    for signature in signatures:
        stem = _PAIRED_NAME.fullmatch(signature.name)
        by_pipe = signature.name in with_pipes and len(with_pipes) == 2
        groups.setdefault("" if by_pipe else stem[1] if stem else signature.name, []).append(signature)
    joined = []
    for group in groups.values():
        cores = sorted(function.core.value for member in group for function in member.functions)
        joined += [_pair(*group)] if len(group) == 2 and cores == ["cube", "vector"] else group
    return joined


def _pair(first: Signature, second: Signature) -> Signature:
    """The two share their leading parameters, as far as the types agree."""
    parameters, positions = list(first.parameters), []
    for position, parameter in enumerate(second.parameters):
        twin = first.parameters[position] if position < len(first.parameters) else None
        if twin and (twin.dtype, twin.is_array) == (parameter.dtype, parameter.is_array):
            positions.append(position)
        else:
            positions.append(len(parameters))
            parameters.append(parameter)
    stem = _PAIRED_NAME.fullmatch(first.name)
    functions = (first.functions[0], dataclasses.replace(second.functions[0], arguments=tuple(positions)))
    return Signature(stem[1] if stem else first.name, tuple(parameters), functions)
