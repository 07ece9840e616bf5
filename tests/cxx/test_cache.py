import errno
import os
import subprocess
import sys
import tempfile

import pytest

from ptogen.cxx import cache

NAME = f"{cache.key_of('entry')}.txt"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("PTOGEN_CACHE", str(tmp_path / "the cachè"))
    return tmp_path / "the cachè"


def writing(text):
    return lambda draft: draft.write_text(text)


def test_an_entry_is_built_once():
    cache.obtain(NAME, writing("first"))
    assert cache.text_of(cache.obtain(NAME, writing("second"))) == "first"


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-3], lambda data: b"X" + data[1:]])
def test_a_damaged_entry_is_built_again(damage):
    entry = cache.obtain(NAME, writing("first"))
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.text_of(cache.obtain(NAME, writing("second"))) == "second"


def test_a_folder_in_an_entrys_place_gives_way(folder):
    (folder / NAME / "junk").mkdir(parents=True)
    assert cache.text_of(cache.obtain(NAME, writing("text"))) == "text"


def test_an_interrupted_build_leaves_nothing(folder):
    def interrupted(draft):
        draft.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.obtain(NAME, interrupted)
    assert set(folder.iterdir()) <= set(folder.glob("ptogen-lock-*"))


def test_a_cache_that_cannot_be_written_has_a_stand_in(folder, tmp_path):
    folder.write_text("a file, which even root cannot make a folder of")
    entry = cache.obtain(NAME, writing("first"))
    assert entry.is_relative_to(tmp_path / "tmp")
    assert cache.obtain(NAME, writing("second")) == entry


def test_a_stand_in_that_others_can_write_to_is_not_used(folder, tmp_path):
    folder.write_text("")
    cache.obtain(NAME, writing("first")).parent.chmod(0o777)
    with pytest.raises(cache.CacheError, match="PTOGEN_CACHE"):
        cache.obtain(NAME, writing("second"))


def test_a_full_disk_is_a_clear_error(folder):
    def overflowing(draft):
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "full")

    with pytest.raises(cache.CacheError, match="No space left on device"):
        cache.obtain(NAME, overflowing)
    assert set(folder.iterdir()) <= set(folder.glob("ptogen-lock-*"))


def test_the_least_recently_used_entries_go_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", 250)
    entries = [cache.obtain(f"{cache.key_of(number)}.txt", writing("x" * 100)) for number in range(3)]
    (folder / "notes.txt").write_text("x" * 1000)
    for age, path in enumerate([*entries, folder / "notes.txt", folder / "ptogen-swept"]):
        os.utime(path, (10_000 - age, 10_000 - age))
    cache.obtain(NAME, writing("new"))
    assert [entry.exists() for entry in entries] == [True, True, False]
    assert (folder / "notes.txt").exists()


def test_eight_processes_build_an_entry_once(tmp_path):
    script = f"""
import sys, time
from ptogen.cxx import cache
def build(draft):
    print("built", end=" ")
    time.sleep(0.3)
    draft.write_text("text")
print(cache.text_of(cache.obtain({NAME!r}, build)))
"""
    processes = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in range(8)]
    assert sorted(process.communicate()[0] for process in processes) == ["built text\n"] + ["text\n"] * 7
