"""Reruns every benchmark, one after the other. Names on the command line choose some."""

import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
LAYER = FOLDER.parents[1] / "shared" / "checks" / "qwen3_layer.py"


def main() -> int:
    scripts = {path.stem: path for path in sorted(FOLDER.glob("*.py")) if '"__main__"' in path.read_text()}
    del scripts[Path(__file__).stem]
    if LAYER.exists():
        scripts[LAYER.stem] = LAYER
    if unknown := set(sys.argv[1:]) - set(scripts):
        raise SystemExit(f"there is no benchmark {min(unknown)}; choose from {', '.join(scripts)}")
    failed, start = [], time.monotonic()
    for name in sys.argv[1:] or scripts:
        print(f"== {name} (at {time.monotonic() - start:.0f} s)", flush=True)
        if subprocess.run([sys.executable, scripts[name]], check=False).returncode:
            failed.append(name)
    if failed:
        print(f"failed: {', '.join(failed)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
