"""Guards the uses of local variables that some path leaves unset, which no hook of the compiler sees."""

import json
import re
from dataclasses import replace
from pathlib import Path

from ptogen.common.diagnostics import Source
from ptogen.cxx import cache
from ptogen.cxx.source import CoreKind, CppSource

_VARIABLE = re.compile(r"variable '(\w+)' .*uninitialized")


def with_guarded_locals(source: CppSource, cores: list[CoreKind]) -> CppSource:
    """Clang's flow analysis finds the uses, and the run shows whether such a path is taken."""
    text = source.standard_text.encode()
    uses = {(offset, name) for core in cores for offset, name in _doubtful_uses(source, core)}
    for offset, name in sorted(uses, reverse=True):
        if text.startswith(name.encode(), offset):  # else it comes from a macro
            guarded = f'::ptogen::must_be_set({name}, "{name}")'.encode()
            text = text[:offset] + guarded + text[offset + len(name.encode()) :]
    return replace(source, file=Source(source.file.name, text.decode())) if uses else source


def _doubtful_uses(source: CppSource, core: CoreKind) -> list[tuple[int, str]]:
    def build(draft: Path) -> None:
        from ptogen.cxx import reader

        unit = reader.read(replace(source, isa=None), core, ("uninitialized", "conditional-uninitialized"))
        uses = []
        for warning in unit.translation_unit.diagnostics:
            if variable := _VARIABLE.match(warning.spelling):
                notes = (note for note in warning.children if note.spelling == "uninitialized use occurs here")
                use = next(notes, warning).location
                if use.file and use.file.name == unit.translation_unit.spelling:
                    uses.append((use.offset, variable[1]))
        draft.write_text(json.dumps(uses))

    key = cache.key_of(source.key(core), Path(__file__).read_bytes())
    return [(offset, name) for offset, name in json.loads(cache.text_of(cache.obtain(f"{key}.json", build)))]
