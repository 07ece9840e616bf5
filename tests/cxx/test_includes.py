from ptogen.cxx.includes import IncludeGraph

TEXT = '#include "outer.h"\n#include <vector>\n'


def fingerprint(text, folder):
    return IncludeGraph([folder]).key_of_text(text)


def make_headers(folder, inner="int a;"):
    (folder / "deep").mkdir(parents=True, exist_ok=True)
    (folder / "outer.h").write_text('#pragma once\n  #  include "deep/middle.h"\n')
    (folder / "deep/middle.h").write_text('#include "inner.h"\n#include "../outer.h"\n#include "work_body.hpp"\n')
    (folder / "deep/inner.h").write_text(inner)
    return folder


def test_the_same_files_elsewhere_have_the_same_key(tmp_path):
    assert fingerprint(TEXT, make_headers(tmp_path / "a")) == fingerprint(TEXT, make_headers(tmp_path / "b"))


def test_a_change_in_a_nested_header_changes_the_key(tmp_path):
    before = fingerprint(TEXT, make_headers(tmp_path))
    assert fingerprint(TEXT, make_headers(tmp_path, inner="int b;")) != before


def test_a_file_that_is_not_included_does_not_count(tmp_path):
    before = fingerprint(TEXT, make_headers(tmp_path))
    (tmp_path / "unused.h").write_text("int c;")
    assert fingerprint(TEXT, tmp_path) == before


def test_a_header_named_by_a_macro_is_never_taken_as_unchanged(tmp_path):
    assert fingerprint("#include CONFIG\n", tmp_path) != fingerprint("#include CONFIG\n", tmp_path)
