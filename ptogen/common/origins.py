"""The grammar of MLIR's `loc(...)`. It is loaded only when a location is shown, to keep start-up short."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import pyparsing as pp

Place = tuple[str, int, int]
_LIBRARY_FOLDERS = ("/triton/language/", "/site-packages/torch/", "/ptogen/npu/")


def _grammar() -> pp.ParserElement:
    """Parses to the places and aliases that a location holds, the innermost call first."""
    location, skip = pp.Forward(), pp.Suppress
    text, number = pp.QuotedString('"', esc_char="\\"), pp.common.integer
    range_end = skip(pp.Keyword("to") + pp.Opt(number) + ":" + number)
    place = text + skip(":") + number + pp.Opt(skip(":") + number, default=1) + pp.Opt(range_end)
    place.set_parse_action(lambda found: [tuple(found)])
    named = skip(text) + pp.Opt(skip("(") + location + skip(")"))
    call = skip("callsite") + skip("(") + location + skip("at") + location + skip(")")
    fused = skip("fused") + pp.Opt(skip(pp.nested_expr("<", ">"))) + skip("[") + pp.DelimitedList(location) + skip("]")
    location <<= place | named | call | fused | skip("unknown") | pp.Regex(r"#[\w.$-]+")
    return skip("loc") + skip("(") + location + skip(")")


_LOC = _grammar()


@lru_cache(maxsize=4096)
def _parts(loc: str) -> tuple[Place | str, ...]:
    try:
        return tuple(_LOC.parse_string(loc))
    except (pp.ParseException, RecursionError):
        return ()  # A location that cannot be read must not hide the message that it belongs to.


def first_place(loc: str, aliases: Mapping[str, str]) -> Place | None:
    """The innermost place in the user's own code, else the innermost of all."""
    places = list(_places(loc, aliases))
    return min(places, key=lambda place: any(folder in place[0] for folder in _LIBRARY_FOLDERS), default=None)


def _places(loc: str, aliases: Mapping[str, str]) -> Iterator[Place]:
    pending, seen = list(reversed(_parts(loc))), set()
    while pending:
        part = pending.pop()
        if not isinstance(part, str):
            yield part
        elif part not in seen:
            seen.add(part)
            pending.extend(reversed(_parts(aliases.get(part, ""))))
