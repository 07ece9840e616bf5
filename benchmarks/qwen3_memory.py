"""Runs ../shared/checks/qwen3_layer.py, and measures the memory that its launches take beyond the arrays."""

import re
import runpy
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

from ptogen.runner.kernel import Launchable

CHECK = Path(__file__).resolve().parents[2] / "shared" / "checks" / "qwen3_layer.py"


def mebibytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main() -> None:
    if not CHECK.exists():
        sys.exit(f"{CHECK} is missing")
    launch = Launchable.launch
    kept = peak = 0.0

    def measured_launch(*arguments: Any, **settings: Any) -> object:
        nonlocal kept, peak
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = mebibytes("VmRSS")
        report = launch(*arguments, **settings)
        peak = max(peak, kept + mebibytes("VmHWM") - before)
        kept += max(mebibytes("VmRSS") - before, 0)
        return report

    with mock.patch.object(Launchable, "launch", measured_launch), suppress(SystemExit):
        runpy.run_path(str(CHECK), run_name="__main__")
    print(f"peak of any launch, with all that earlier ones kept: {peak:.0f} MiB")


if __name__ == "__main__":
    main()
