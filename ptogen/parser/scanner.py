"""Cuts MLIR into tokens. A type, a dialect attribute or a `loc(...)` is one token, read later and by spelling."""

import re
from itertools import accumulate

MAX_BRACKET_DEPTH = 12
_STRING = r'"(?:[^"\\\n]++|\\.)*+"'


def _balanced(opening: str, closing: str, plain: str) -> str:
    pattern = "(?!)"
    for _ in range(MAX_BRACKET_DEPTH):
        pattern = rf"{opening}(?:{plain}|{_STRING}|{pattern})*+{closing}"
    return pattern


_ANGLES = _balanced("<", ">", r'[^<>"-]++|->?')
_PARENTHESES = _balanced(r"\(", r"\)", r'[^()"]++')
_TOKEN = re.compile(
    rf"""(%[\w$.-]*[\w$.](?:\#\d+)?|[,:=()\[\]]|loc[ ]*{_PARENTHESES}
    |(?:[!\#][\w$.]++|[A-Za-z_]\w*+(?![.$]))(?:{_ANGLES})?|[A-Za-z_][\w$.]*|->
    |-?(?:0x[\dA-Fa-f]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)|@?{_STRING}|[@^][\w$.-]+|\S)""",
    re.ASCII | re.VERBOSE,
)
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|\{{-\#(?s:.*?)(?:\#-\}}|\Z)")
_PART = re.compile(rf"{_STRING}|->|[<>()\[\]{{}},]")
END = "<end of input>"


def _blank_comment(match: re.Match[str]) -> str:
    text = match[0]
    return text if text[0] == '"' else " " * len(text)


def scan(text: str) -> tuple[list[str], list[int]]:
    """The tokens, followed by END, and the offset of each. Comments and the resource section are left out."""
    if "//" in text or "{-#" in text:
        text = _STRING_OR_COMMENT.sub(_blank_comment, text)
    parts = _TOKEN.split(text.replace("\xa0", " "))
    offsets = list(accumulate(map(len, parts)))[::2]
    offsets[-1] = len(text.rstrip())
    # Twice END, so that looking one token ahead is always safe.
    return [*parts[1::2], END, END], [*offsets, offsets[-1]]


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
