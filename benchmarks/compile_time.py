"""The compiler's CPU time, in units of `python -c "import jinja2, pyparsing"`, and its peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from corpus import CORPUS, model_rows

ALL_IN_ONE = """
import sys
from ptogen.cli.main import main
for line in sys.stdin:
    assert main(line.rstrip().split("\\t")) == 0
"""


def measure(*arguments: object, stdin: str = "") -> tuple[float, float]:
    """CPU seconds and peak megabytes of one Python process."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert process.stdin
    process.stdin.write(stdin.encode())
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    rows = sorted(model_rows(), key=lambda row: (CORPUS / row["path"]).stat().st_size)
    middle = rows[len(rows) // 2]
    one = "-m", "ptogen", "compile", CORPUS / middle["path"], *middle["flags"].split()
    pairs = [(measure("-c", "import jinja2, pyparsing")[0], measure(*one)[0]) for _ in range(9)]
    unit, single = (statistics.median(column) for column in zip(*pairs, strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        by_flags: dict[str, list[str]] = {}
        for index, row in enumerate(rows):
            (link := Path(scratch, f"{index}.pto")).symlink_to(CORPUS / row["path"])
            by_flags.setdefault(row["flags"], []).append(str(link))
        commands = (
            ["compile", *files, *flags.split(), "--out-dir", scratch, "-j1"] for flags, files in by_flags.items()
        )
        total, peak = measure("-c", ALL_IN_ONE, stdin="\n".join(map("\t".join, commands)))
    print(f"the unit: {unit * 1000:.0f} ms")
    print(f"a median kernel in a new process: {single / unit:.2f} units")
    print(f"{len(rows)} model kernels in one process: {total / unit:.1f} units, {total:.1f} s")
    print(f"peak memory: {peak:.0f} MB")


if __name__ == "__main__":
    main()
