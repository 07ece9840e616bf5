import subprocess
from pathlib import Path

from support.cpp_programs import build


def test_strips_footprints_index_and_shadow_agree_with_sets_of_bytes(tmp_path):
    program = build(Path(__file__).with_name("geometry_test.cpp"), tmp_path / "geometry", "-O1")
    assert subprocess.check_output([program], text=True) == "all agree\n"
