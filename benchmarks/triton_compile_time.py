"""CPU time to compile flash attention from Triton IR to C++, against that of importing jinja2 and pyparsing.

It takes the public test input if there is one, or a file named on the command line.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 15
PUBLIC_INPUT = Path(__file__).resolve().parents[2] / "shared" / "cases" / "triton" / "flash_attention.mlir"


def cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else PUBLIC_INPUT
    if not path.is_file():
        sys.exit(f"{path} is missing; name a file of Triton IR")
    with tempfile.TemporaryDirectory() as folder:
        compile_ = ("-m", "ptogen", "compile", str(path), "-o", f"{folder}/kernel.cpp")
        commands = {"imports": ("-c", "import jinja2, pyparsing")}
        commands |= {arch: (*compile_, f"--pto-arch={arch}") for arch in ("a3", "a5")}
        rounds = [{name: cpu_seconds(*command) for name, command in commands.items()} for _ in range(ROUNDS)]
    best = {name: min(each[name] for each in rounds) for name in commands}
    print(f"importing jinja2 and pyparsing: {best['imports']:.3f} s (the least of {ROUNDS} runs)")
    for arch in "a3", "a5":
        print(f"{arch}: {best[arch]:.3f} s, {best[arch] / best['imports']:.2f} times that")


if __name__ == "__main__":
    main()
