"""Seeded mutations of kernels, and what may never come of compiling one."""

import random
import re

from ptogen import CompileError
from ptogen.compiler import compile_text

_TOKEN = re.compile(r'%[\w.$-]+|-?\d+|[A-Za-z_][\w.]*|"[^"\n]*"|\S')
_NUMBERS = ["0", "1", "-1", "3", "7", "16", "33", "4096", "65536", "2147483648", "9223372036854775807"]
_WORDS = [
    "f16",
    "f32",
    "bf16",
    "i1",
    "i8",
    "i32",
    "i64",
    "ui16",
    "index",
    "vec",
    "mat",
    "acc",
    "left",
    "?",
    "col_major",
    '"x"',
]


def _sort(token):
    return (
        "%"
        if token[0] == "%"
        else "0"
        if token[-1].isdigit() and not token[0].isalpha()
        else token.partition(".")[0] * ("." in token)
    )


def mutate(text, rng):
    """Most mutations keep the text well formed, so that they reach the verifier, the passes and the emitter."""
    text = re.sub(r"(?m)^\s*//.*\n", "", text)
    lines, tokens = text.split("\n"), list(_TOKEN.finditer(text))
    token, way = rng.choice(tokens), rng.random()
    if way < 0.3:
        at, other = rng.randrange(len(lines)), rng.randrange(len(lines))
        lines[at : at + 1] = rng.choice([[], [lines[at]] * 2, [lines[other], lines[at]]])
        return "\n".join(lines)
    if way < 0.5:  # the same change everywhere keeps the types of a value's uses in step
        types = re.findall(r"![\w.]+<[^<>]*>|\b(?:b?f16|f32|i32)\b", text) or [token[0]]
        old = rng.choice(types)
        inner = rng.choice(list(_TOKEN.finditer(old)))
        new = old[: inner.start()] + rng.choice(_NUMBERS if inner[0].isdigit() else _WORDS) + old[inner.end() :]
        return text.replace(old, rng.choice([new, rng.choice(types)]))
    if way < 0.9:
        alike = [each[0] for each in tokens if _sort(each[0]) == _sort(token[0])]
        new = rng.choice(_NUMBERS if _sort(token[0]) == "0" else alike if _sort(token[0]) else alike + _WORDS)
    else:
        new = rng.choice(["", token[0] * 2, rng.choice('{}()<>[],:="%@^#!\\')])
    return text[: token.start()] + new + text[token.end() :]


def mutants(inputs, seed):
    """Endless (text, options, program), with None for a located refusal. Any other failure is raised."""
    rng = random.Random(seed)
    while True:
        text, options = rng.choice(inputs)
        for _ in range(rng.choice([1, 1, 2])):
            text = mutate(text, rng) or text
        try:
            yield text, options, compile_text(text, "mutant.pto", options)
        except CompileError as refusal:
            assert re.match(r"mutant\.pto:\d+:\d+: error: ", str(refusal)), refusal
            yield text, options, None
        except Exception as failure:
            failure.add_note(f"with {options} on:\n{text}")
            raise
