"""Affine maps, which evaluate on anything that has integer arithmetic."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

_MAX_LENGTH, _MAX_BRACKETS = 2000, 24
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "ceildiv": lambda left, right: (left + right - 1) // right,
}
# The name of an input, a number, or a list in which operators stand between terms.
Term = str | int | list[Any]


class BadMap(ValueError):
    pass


class AffineMap(NamedTuple):
    names: Sequence[str]
    results: Sequence[Term]

    @property
    def dimensions(self) -> list[int | None]:
        """For each result, the input that it simply is."""
        return [self.names.index(each) if isinstance(each, str) else None for each in self.results]

    def __call__(self, inputs: Sequence[Any], number: Callable[[int], Any] = int) -> list[Any]:
        if len(inputs) != len(self.names):
            raise BadMap(f"its map takes {len(self.names)} values, not {len(inputs)}")
        known = dict(zip(self.names, inputs, strict=True))

        def evaluate(term: Term) -> Any:
            if not isinstance(term, list):
                return known[term] if isinstance(term, str) else number(term)
            total = evaluate(term[0])
            for word, operand in zip(term[1::2], map(evaluate, term[2::2]), strict=True):
                if word.isalpha() and operand == 0:
                    raise BadMap("its map divides by zero")
                total = _OPERATORS[word](total, operand)
            return total

        return list(map(evaluate, self.results))


@cache
def _grammar() -> Any:
    import pyparsing as pp

    def listed(opening: str, item: pp.ParserElement, closing: str) -> Any:
        return pp.Suppress(opening) + pp.Opt(pp.DelimitedList(item)) + pp.Suppress(closing)

    def chain(term: pp.ParserElement, words: pp.ParserElement) -> Any:
        return (term + (words + term)[...]).set_parse_action(lambda found: [found.as_list()] if found[1:] else None)

    total, factor, name = pp.Forward(), pp.Forward(), pp.common.identifier
    negated = (pp.Suppress("-") + factor).set_parse_action(lambda found: [[0, "-", *found.as_list()]])
    factor <<= pp.common.signed_integer | name | negated | pp.Suppress("(") + total + pp.Suppress(")")
    total <<= chain(chain(factor, pp.one_of("* floordiv ceildiv mod")), pp.one_of("+ -"))
    inputs = pp.Group(listed("(", name, ")") + pp.Opt(listed("[", name, "]")))
    return inputs + pp.Suppress("->") + pp.Group(listed("(", total, ")"))


@lru_cache(maxsize=512)
def affine_map(text: str) -> AffineMap:
    """From the text inside `affine_map<...>`. Raises BadMap."""
    from pyparsing import ParseException

    if len(text) > _MAX_LENGTH or text.count("(") + text.count("--") + text.count("- -") > _MAX_BRACKETS:
        raise BadMap(f"a map has at most {_MAX_LENGTH} characters and {_MAX_BRACKETS} brackets")
    try:
        mapping = AffineMap(*_grammar().parse_string(text, parse_all=True).as_list())
    except ParseException:
        raise BadMap(f"'{text[:80]}' is no affine map") from None
    for name in set(re.findall(r"[A-Za-z_]\w*", text)).difference(mapping.names, _OPERATORS):
        raise BadMap(f"its map has no input {name}")
    return mapping
