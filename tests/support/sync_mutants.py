"""Deletes the sync of a right kernel piece by piece, and has the checker and the ordering oracle judge each mutant."""

import json
import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

import numpy as np

from ptogen.cli.flags import parse_flags
from ptogen.compiler import compile_file
from ptogen.runner import generate_inputs
from ptogen.runner.loading import load_program
from support.ordering_oracle import unbalanced_channels, unordered_conflicts

SYNC = re.compile(
    r"^\s*(?:\w+_)?(set_flag|wait_flag|pipe_barrier|ffts_cross_core_sync|wait_flag_dev|get_buf|rls_buf)\((.*?)\);"
)
# One build serves all mutants: each sync statement asks the environment whether it is deleted.
SWITCH = 'if (!__builtin_strstr(getenv("DELETED_LINES"), " {} ")) '
DECLARATION = 'extern "C" char* getenv(const char*) noexcept; '
SEEDS = (1, 2, 3)
ROOT = Path(__file__).parents[2]


class Mutants:
    def __init__(self, path, flags, kernel=None):
        program = compile_file(path, parse_flags([*flags, "--sync-style=intrinsic"]))
        lines = program.cpp.split("\n")
        self.statements = {number: found.groups() for number, line in enumerate(lines) if (found := SYNC.match(line))}
        for number in self.statements:
            lines[number] = SWITCH.format(number) + lines[number]
        first = next(number for number, line in enumerate(lines) if line.startswith("using namespace"))
        lines[first] = DECLARATION + lines[first]
        self.kernel = load_program(program._replace(cpp="\n".join(lines)), kernel)
        self.arch = program.arch.value

    def deletions(self):
        """Each statement alone. That mostly unbalances a flag, so also each set with its next wait, and whole flags."""
        by_flag = defaultdict(list)
        for number, (name, arguments) in self.statements.items():
            if name != "pipe_barrier":
                by_flag[arguments if name.endswith("_flag") else re.findall(r"\d+", arguments + "0")[-1]].append(number)
        groups = [(number,) for number in self.statements]
        for numbers in by_flag.values():
            groups += [*zip(numbers[::2], numbers[1::2], strict=False), tuple(numbers)]
        return list(dict.fromkeys(groups))

    def run(self, deleted, arguments, **settings):
        copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
        with mock.patch.dict(os.environ, DELETED_LINES=f" {' '.join(map(str, deleted))} "):
            report = self.kernel.check(*copies, **settings)
        return report, [each.tobytes() for each in copies if isinstance(each, np.ndarray)]

    def judge(self, deleted, arguments, blocks, expected, standing):
        """Where the checker and the oracle agree: reported, warned or harmless. Otherwise: missed or false."""
        report, _ = self.run(deleted, arguments, blocks=blocks, trace=True)
        kinds = {finding.kind for finding in report.findings + report.warnings}
        if "deadlock" in kinds:
            return "reported"
        conflicts = unordered_conflicts(report.runs[0]["trace"], self.arch)
        if ("race" in kinds) != bool(conflicts):
            return "missed" if conflicts else "false"
        if report.findings or len(report.warnings) > standing:  # the right kernel's own warnings do not count
            return "reported" if report.findings else "warned"
        same_values = all(self.run(deleted, arguments, blocks=blocks, schedule_seed=s)[1] == expected for s in SEEDS)
        return "harmless" if same_values and not unbalanced_channels(report.runs[0]["trace"]) else "missed"

    def tally(self, arguments, blocks):
        report, expected = self.run((), arguments, blocks=blocks)
        assert report.ok, str(report)
        standing = len(report.warnings)
        return Counter(self.judge(deleted, arguments, blocks, expected, standing) for deleted in self.deletions())


def right_cases(folder):
    return [path for path in sorted(folder.glob("*.json")) if is_right(json.loads(path.read_text()))]


def is_right(case):
    return case["expect"] == "ok" and "_bad" not in case["file"]


def tally_case(path):
    case = json.loads(path.read_text())
    arrays = np.load(path.parent / case.get("data", path.with_suffix(".npz").name))
    arguments = [arrays[each["array"]] if "array" in each else each["scalar"] for each in case["args"]]
    return Mutants(path.parent / case["file"], case["flags"], case.get("kernel")).tally(arguments, case["blocks"])


def own_kernels():
    return sorted([*ROOT.glob("golden/*.pto"), *ROOT.glob("examples/*.pto")])


def tally_own(path):
    listed = path.with_suffix(".flags")
    flags = listed.read_text().split() if listed.exists() else []
    mutants = Mutants(
        path, flags + ["--enable-insert-sync"] * (not re.search(r"pto\.(set_flag|get_buf)", path.read_text()))
    )
    with mock.patch.dict(os.environ, DELETED_LINES=""):
        inputs = generate_inputs(mutants.kernel)
    return mutants.tally(list(inputs.arguments().values()), inputs.blocks)
