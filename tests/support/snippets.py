"""Small kernels from text, for the tests of the compiler."""

from pathlib import Path

import pytest

from ptogen import CompileError
from ptogen.compiler import compile_text
from ptogen.options import options_from_keywords

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
GOLDEN = ROOT / "golden"


def function(body, parameters="", name="k", attributes="attributes {pto.entry}"):
    return f"func.func @{name}({parameters}) {attributes} {{\n{body}\nreturn\n}}\n"


def compiled(text, **options):
    return compile_text(text, "k.pto", options_from_keywords(**options))


def loaded(text, kernel=None, **options):
    from ptogen.runner.loading import load_program

    return load_program(compiled(text, **options), kernel)


def refusal(text, **options):
    with pytest.raises(CompileError) as caught:
        compiled(text, **options)
    return str(caught.value)
