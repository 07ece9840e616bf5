"""Cuts MLIR into tokens. A type, a dialect attribute or a `loc(...)` is one token, read later and by spelling.

Where that is asked for, so is a line that seems to hold exactly one op. Such a token starts with its line break.
"""

from __future__ import annotations

import re
from array import array
from functools import cache
from itertools import accumulate, islice

from ptogen.common.diagnostics import Location, Source, error

MAX_TOKENS = 2_000_000
MAX_LINES = 1_000_000
MAX_BRACKET_DEPTH = 12
# Followed by `?`, it also takes an unclosed string, so that the quotes inside one are not each tried again.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"'


def _balanced(opening: str, closing: str, plain: str) -> str:
    pattern = "(?!)"
    for _ in range(MAX_BRACKET_DEPTH):
        pattern = rf"{opening}(?:{plain}|{_STRING}|{pattern})*+{closing}"
    return pattern


_ANGLES = _balanced("<", ">", r'[^<>"-]++|->?')
_PARENTHESES = _balanced(r"\(", r"\)", r'[^()"]++')
VALUE = r"%[0-9A-Za-z_$.-]*[0-9A-Za-z_$.](?:\#\d+)?"
_LOC = rf"loc[ ]*{_PARENTHESES}"
_TOKEN = rf"""{VALUE}|[,:=()\[\]]|{_LOC}
    |(?:[!\#][\w$.]++|[A-Za-z_]\w*+(?![.$]))(?:{_ANGLES})?|[A-Za-z_][\w$.]*|->
    |-?(?:0x[\dA-Fa-f]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)|@?{_STRING}?|[@^][\w$.-]+|\S"""
_OP_LINE = r"""\n[ ]*+(?:%[\w$.]++[ ]=[ ])?(?:pto\.(?!section)|arith\.|scf\.yield)[^\n]{0,2000}+(?<![,(])
    (?=\n\s*+(?:[%}]|[a-z]++\.|return))"""
_STRING_OR_COMMENT = re.compile(rf"{_STRING}?|//[^\n]*|\{{-\#(?s:.*?)(?:\#-\}}|\Z)")
_PART = re.compile(rf"{_STRING}|->|[<>()\[\]{{}},]")
END = "<end of input>"


def _blank_comment(match: re.Match[str]) -> str:
    text = match[0]
    return text if text[0] == '"' else " " * len(text)


@cache
def _tokens(by_lines: bool) -> re.Pattern[str]:
    return re.compile(f"({_OP_LINE}|{_TOKEN})" if by_lines else f"({_TOKEN})", re.ASCII | re.VERBOSE)


def split_tokens(text: str, by_lines: bool, start: int = 0) -> tuple[list[str], array[int]]:
    """The tokens and the offset of each, followed by that of the end. The text has no comments."""
    parts = _tokens(by_lines).split(text.replace("\xa0", " "), maxsplit=MAX_TOKENS + 1)
    return parts[1::2], array("l", islice(accumulate(map(len, parts), initial=start), 1, None, 2))


def scan(source: Source, by_lines: bool) -> tuple[list[str], array[int]]:
    """The tokens, followed by END, and the offset of each. Comments and the resource section are left out."""
    text = source.text
    if text.count("\n") > MAX_LINES:
        raise error(Source(source.name, "").at_line(1), f"the input has more than the limit of {MAX_LINES:,} lines")
    if "//" in text or "{-#" in text:
        text = _STRING_OR_COMMENT.sub(_blank_comment, text)
    tokens, offsets = split_tokens(text, by_lines)
    if len(tokens) > MAX_TOKENS:
        raise error(Location(source, offsets[-2]), f"the input has more than the limit of {MAX_TOKENS:,} tokens")
    # Twice END, so that looking one token ahead is always safe.
    offsets[-1:] = array("l", [len(text.rstrip())] * 2)
    return [*tokens, END, END], offsets


def is_loc(text: str) -> bool:
    return re.fullmatch(_LOC, text) is not None


def is_string(token: str) -> bool:
    return re.fullmatch(_STRING, token) is not None


def split_parameters(body: str) -> list[str]:
    """Splits at the commas that stand outside all brackets."""
    parts, depth, start = [], 0, 0
    for match in _PART.finditer(body):
        mark = match[0]
        if mark == "," and not depth:
            parts.append(body[start : match.start()].strip())
            start = match.end()
        elif len(mark) == 1:
            depth += (mark in "<([{") - (mark in ">)]}")
    return [*parts, body[start:].strip()]
