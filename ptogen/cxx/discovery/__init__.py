"""Finds the kernels of a C++ text. The answer is cached, so that a second run does without libclang."""

from dataclasses import replace
from pathlib import Path

from ptogen.cxx import cache
from ptogen.cxx.signature import Signature, from_json, to_json
from ptogen.cxx.source import CoreKind, CppSource


def signatures_of(source: CppSource, instance: str | None = None) -> list[Signature]:
    """The source's kernels and launch stubs; or only `instance`, a template with its arguments."""
    source = replace(source, isa=None) if source.isa else source  # only our library tells tile kinds to libclang

    def build(draft: Path) -> None:
        from ptogen.cxx.discovery.kernels import discover

        draft.write_text(to_json(discover(source, instance)))

    method = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    key = cache.key_of(source.key(CoreKind.CUBE), source.key(CoreKind.VECTOR), instance, method)
    return from_json(cache.text_of(cache.obtain(f"{key}.json", build)))
