"""Runs the commands and the code in the manual, a page at a time, in a copy of the examples."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support.snippets import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_a_pages_commands_and_code_run(page, tmp_path):
    for folder in "examples", "golden":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    blocks = BLOCK.findall(page.read_text().replace("/tmp/", f"{tmp_path}/"))
    search_path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": search_path}, capture_output=True, text=True
        )

    # The two commands that install are what .ci/run does.
    for line in (line for kind, text in blocks if kind == "sh" for line in text.splitlines() if " venv " not in line):
        for package in ("torch", "triton") if "ptogen exec" in line else ():
            pytest.importorskip(package)
        done, expected = run("bash", "-o", "pipefail", "-c", line), re.search(r"# status (\d)", line)
        assert done.returncode == (int(expected[1]) if expected else 0), f"{line}\n{done.stderr}"
    if code := "\n".join(text for kind, text in blocks if kind == "python"):
        for package in {"triton", "torch"} & set(re.findall(r"^import (\w+)", code, re.MULTILINE)):
            pytest.importorskip(package)
        (tmp_path / "test_page.py").write_text(code)
        runner = ["-m", "pytest", "-p", "ptogen.testing.plugin"] if "def test_" in code else []
        done = run(sys.executable, *runner, "test_page.py")
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.(?:md|png))", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_contributors_page_quotes_real_lines():
    rows = re.findall(r"^\| `(\S+)` \| `(.+?)` \|", (ROOT / "docs" / "contributing.md").read_text(), re.MULTILINE)
    quotes = [(path, line.replace("\\|", "|")) for path, line in rows if not line.startswith(("python", "pytest"))]
    assert len(quotes) == 4
    assert [line for path, line in quotes if line not in (ROOT / path).read_text()] == []
