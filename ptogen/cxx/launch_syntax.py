"""Rewrites `kernel<<<blocks, l2, stream>>>(arguments)`, which only the device's compiler reads, as standard C++."""

import re

_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n])*'""", re.DOTALL
)
_CONFIGURATION = re.compile(r"(?<!operator)<<<([^;]*?)>>>[\s\\]*(?=\()")
_NAME_BACKWARDS = re.compile(r"[\s\\]*\w+(?:\s*(?:::|##)\s*\w+)*(?:::)?")


def blank_comments(text: str) -> str:
    """The text with spaces in place of comments and literals, so that offsets and lines stay the same."""
    return _COMMENT_OR_LITERAL.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def rewrite_launches(text: str) -> str:
    """Launch N becomes `::ptogen::enqueue<N>([=]() mutable { kernel(arguments); }, blocks)`, on the same lines."""
    if "<<<" not in text:
        return text
    code, pieces, done = blank_comments(text), [], 0
    for number, launch in enumerate(_CONFIGURATION.finditer(code)):
        backwards = code[done : launch.start()][::-1]
        after_name = _skip_brackets(backwards, _skip_brackets(backwards, 0, ">", "<"), ")", "(")  # a macro may make it
        name = _NAME_BACKWARDS.match(backwards, after_name)
        end = _skip_brackets(code, launch.end(), "(", ")")
        if not name or end == launch.end():
            continue  # the compiler reports what is wrong with it
        start = launch.start() - name.end()
        call = text[start : launch.start()] + text[launch.end() : end]
        configuration = text[launch.start(1) : launch.end(1)] + text[launch.end(1) + 3 : launch.end()]
        pieces += [text[done:start], f"::ptogen::enqueue<{number}>([=]() mutable {{ {call}; }}, {configuration})"]
        done = end
    return "".join(pieces) + text[done:]


def _skip_brackets(code: str, start: int, opening: str, closing: str) -> int:
    """The offset after the bracketed group that begins at `start`, blanks aside; `start` if there is none."""
    depth = 0
    for offset in range(start, len(code)):
        character = code[offset]
        depth += (character == opening) - (character == closing)
        if depth <= 0 and character not in " \t\r\n\\":
            return offset + 1 if depth == 0 and character == closing else start
    return start
