import subprocess
from pathlib import Path


def test_strips_footprints_index_and_shadow_agree_with_sets_of_bytes(tmp_path):
    source, program = Path(__file__).with_name("geometry_test.cpp"), tmp_path / "geometry"
    subprocess.run(["g++", "-std=c++17", "-O1", "-Wall", "-Wextra", "-Werror", source, "-o", program], check=True)
    assert subprocess.run([program], capture_output=True, text=True).stdout == "all agree\n"
