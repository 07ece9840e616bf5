"""Finds the kernels of a C++ text. The answer is cached, so that a second run does without libclang."""

from pathlib import Path

from ptogen.cxx import cache
from ptogen.cxx.signature import Signature, from_json, to_json
from ptogen.cxx.source import CppSource


def signatures_of(source: CppSource, instance: str | None = None) -> list[Signature]:
    """The source's kernels and launch stubs; or only `instance`, a template with its arguments."""

    def build(draft: Path) -> None:
        from ptogen.cxx.discovery.kernels import discover

        draft.write_text(to_json(discover(source, instance)))

    method = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return from_json(cache.text_of(cache.obtain(f"{cache.key_of(source.key, instance, method)}.json", build)))
