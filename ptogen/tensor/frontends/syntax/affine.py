"""Affine maps, which evaluate on anything that has integer arithmetic."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

_MAP = re.compile(r"\s*\(([\w\s,]*)\)\s*(?:\[([\w\s,]*)\])?\s*->\s*\(([\w\s,()*+-]{0,2000})\)\s*")
# Python operators of the same precedence stand in for MLIR's words.
_WORDS = {"floordiv": "//", "mod": "%", "ceildiv": "@"}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.MatMult: lambda left, right: (left + right - 1) // right,
}


@dataclass(frozen=True)
class AffineMap:
    names: tuple[str, ...]
    results: tuple[ast.expr, ...]

    @property
    def dimensions(self) -> list[int | None]:
        """For each result, the input that it simply is."""
        return [self.names.index(each.id) if isinstance(each, ast.Name) else None for each in self.results]

    def __call__(self, inputs: Sequence[Any], number: Callable[[int], Any] = int) -> list[Any]:
        known = dict(zip(self.names, inputs, strict=True))

        def evaluate(node: ast.expr) -> Any:
            match node:
                case ast.Name(name):
                    return known[name]
                case ast.Constant(int(value)):
                    return number(value)
                case ast.UnaryOp(ast.USub(), operand):
                    return number(0) - evaluate(operand)
                case ast.BinOp(left, function, right):
                    return _OPERATORS[type(function)](evaluate(left), evaluate(right))
            raise ValueError("it holds a map that is not affine")

        return [evaluate(result) for result in self.results]


@lru_cache(maxsize=512)
def affine_map(text: str) -> AffineMap:
    """From the text inside `affine_map<...>`. Raises ValueError."""
    match = _MAP.fullmatch(text)
    if match:
        results = re.sub(r"\w+", lambda word: _WORDS.get(word[0], word[0]), match[3])
        try:
            listed = ast.parse(f"[{results}]", mode="eval").body
        except SyntaxError:
            listed = None
        if isinstance(listed, ast.List):
            return AffineMap(tuple(re.findall(r"\w+", f"{match[1]} {match[2] or ''}")), tuple(listed.elts))
    raise ValueError(f"'{text[:80]}' is no affine map")
