"""The flags that shape a compilation, spelled as ptoas spells them."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn, get_args

from ptogen.cli.terminal import UsageError
from ptogen.options import Options, SyncMode, SyncStyle, options_from_keywords
from ptogen.target import ARCH_SPELLINGS, FLAG_IDS

_SYNC_FLAGS: dict[str, tuple[SyncMode, str]] = {
    "enable-insert-sync": ("flags", "insert the flags and barriers that are missing"),
    "enable-graph-sync-solver": ("flags", "the same; ptogen has one solver"),
    "enable-inject-barrier-all-sync": ("barriers", "order everything with full barriers instead"),
    "enable-bufid_sync": ("buffer-ids", "order pipes with buffer ids instead (A5)"),
}
SYNC_SWITCHES = tuple(name.replace("-", "_") for name in _SYNC_FLAGS)
# These choose among ptoas's own algorithms. Each has the one meaning that ptogen's passes always have.
_EQUIVALENT_SWITCHES = """
plan-memory-order-by-size enable-shape-inference mlir-print-ir-module-scope mlir-disable-threading mlir-print-debuginfo
"""
# ptoas writes C++ with each of these, which steer its traces, its passes or its other back ends.
_IDLE_SWITCHES = """
disable-infer-layout emit-addptr-trace enable-tile-op-expand enable-vexpdif-fusion vpto-print-ir dump-vpto-ir
enable-vpto-soft-postupdate enable-vfsim-costmodel-optimization dump-vfsim-unroll-test enable-bisheng-vec-misched
simt-fastmath vmi-prefer-lane-stride-narrowing vpto-disable-align-chain-verification mlir-print-ir-before-all
mlir-print-ir-after-change mlir-print-ir-after-failure mlir-pass-statistics mlir-pass-pipeline-local-reproducer
"""
_IDLE_OPTIONS = """
vpto-lowering-strategy vpto-scheduler vpto-fix-vfsimt-size bisheng-vf-auto-sync mlir-print-ir-before mlir-print-ir-after
mlir-pass-statistics-display mlir-pass-pipeline-crash-reproducer
"""
_OTHER_BACK_ENDS = "enable-unroll-after-loop-fusion emit-vpto emit-vpto-llvm-ir pto-print-seam-ir pto-seam-ir-file"
_TRUTH = {"true": True, "1": True, "": True, "false": False, "0": False}


class Parser(argparse.ArgumentParser):
    """Takes one dash before a long option and any case of `=true`, as LLVM's tools do.

    In the result, `given` has the destinations that the words name, and `idle` the flags that change nothing.
    """

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words, actions = list(args), self._option_string_actions
        given, idle = set(), []
        passes_words_on = any(action.nargs == argparse.REMAINDER for action in self._actions)
        for position, word in enumerate(
            () if passes_words_on else words[: words.index("--") if "--" in words else None]
        ):
            name, equals, value = word.partition("=")
            name = f"-{name}" if name not in actions and f"-{name}" in actions else name
            if name in actions:
                is_switch = actions[name].nargs == 0
                words[position] = f"{name}{equals}{value.lower() if is_switch else value}"
                given.add(actions[name].dest)
                is_off = is_switch and not _TRUTH.get(value.lower())
                idle += [name] if actions[name].dest == "idle_flag" and not is_off else []
        arguments, unknown = super().parse_known_args(words, namespace)
        arguments.given, arguments.idle = given, idle
        return arguments, unknown


class StrictParser(Parser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


class _Refuse(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, values: Any, option: str | None = None) -> None:
        if str(values).lower() not in ("emitc", "false", "0"):
            parser.error(
                f"{option} belongs to the VPTO and object back ends, which ptogen does not have; it writes C++"
            )


def _level(text: str) -> int:
    digit = text.lower().removeprefix("level")
    if digit not in ("1", "2", "3"):
        raise argparse.ArgumentTypeError("expected level1, level2 or level3")
    return int(digit)


def _names(text: str) -> list[str]:
    return [name.strip().removeprefix("%") for name in text.split(",") if name.strip()]


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text)):
        raise argparse.ArgumentTypeError(f"expected a positive whole number, not {text!r}")
    return int(text)


def add_switch(group: "argparse._ActionsContainer", name: str, help_: str = argparse.SUPPRESS, **more: Any) -> None:
    """LLVM's tools take `--name`, `--name=true` and `--name=false`."""
    destination = group.add_argument(f"--{name}", action="store_true", help=help_, **more).dest
    for truth in True, False:
        spellings = [f"--{name}={word}" for word in _TRUTH if _TRUTH[word] is truth]
        group.add_argument(*spellings, dest=destination, action="store_const", const=truth, help=argparse.SUPPRESS)


def add_compile_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("compiling")
    add = group.add_argument
    add("--pto-arch", type=str.lower, choices=ARCH_SPELLINGS, help="default: the module's pto.target_arch, else a3")
    add("--pto-level", type=_level, default=2, metavar="levelN", help="level3 leaves addresses to the kernel")
    for name, (_, help_) in _SYNC_FLAGS.items():
        add_switch(group, name, help_)
    add(
        "--sync-style", choices=get_args(SyncStyle), default="tsync", help="named events (default), or raw set and wait"
    )
    add_switch(group, "annotate-sync", "say beside each inserted flag what it guards")
    ids = "--flag-ids", "--graph-sync-solver-event-id-max"
    add(*ids, type=positive, default=FLAG_IDS, metavar="N", help="insert flags with the first N ids only")
    add_switch(group, "enable-multi-buffer", "double-buffer the transfers in loops")
    add_switch(group, "replan", "plan, multi-buffer and sync anew, whatever addresses the input gives")
    add_switch(group, "enable-op-fusion", "fuse vector ops into register loops (A5)", default=None)
    add_switch(group, "enable-simt", "run irregular work as threads (A5)", default=None)
    add_switch(group, "narrow-f64", "take arrays of f64 at the tensor level, and compute them in f32")
    add("--may-alias", type=_names, default=[], metavar="A,B", help="these array parameters may overlap")
    add("--disable-pass", action="append", default=[], metavar="NAME", help="leave out a pass of the tensor level")
    add("--print-after", action="append", default=[], metavar="NAME", help="show the IR after a pass, or after `all`")
    add_switch(group, "report-fusion", "describe a tensor graph's kernels, tiles and workspace")
    add_switch(group, "mlir-print-ir-after-all")
    add("--mlir-print-ir-tree-dir", metavar="DIR", help="save that IR in DIR instead")
    hidden: dict[str, Any] = {"help": argparse.SUPPRESS}
    add("--plan-memory-impl", choices=["legacy", "modern"], **hidden)
    add("--cann-output-version", **hidden)  # it shapes only object files
    add("--pto-insert-sync-debug", type=int, default=0, **hidden)
    for name in (*_EQUIVALENT_SWITCHES.split(), "enable-bufid-sync-debug"):
        add_switch(group, name)
    switches = (f"--{name}{end}" for name in _IDLE_SWITCHES.split() for end in ("", *(f"={word}" for word in _TRUTH)))
    add(*switches, dest="idle_flag", action="store_true", **hidden)
    add(*(f"--{name}" for name in _IDLE_OPTIONS.split()), dest="idle_flag", **hidden)
    add("--pto-backend", action=_Refuse, **hidden)
    add(*(f"--{name}" for name in _OTHER_BACK_ENDS.split()), action=_Refuse, nargs="?", **hidden)


def _check_pass_names(shown: Sequence[str], disabled: Sequence[str]) -> None:
    if not shown and not disabled:
        return
    from ptogen.passes.pipeline import PIPELINE
    from ptogen.tensor.pipeline import OPTIONAL_PASSES, SHOWN_PASSES

    every = list(dict.fromkeys([*SHOWN_PASSES, *(each.name for each in PIPELINE), "all"]))
    for flag, given, known in ("--print-after", shown, every), ("--disable-pass", disabled, list(OPTIONAL_PASSES)):
        if unknown := set(given) - set(known):
            raise UsageError(f"{flag} cannot be '{min(unknown)}'; it takes {', '.join(known)}")


def options_from(arguments: argparse.Namespace) -> Options:
    chosen = {mode: name for name, (mode, _) in _SYNC_FLAGS.items() if getattr(arguments, name.replace("-", "_"))}
    if len(chosen) > 1:
        raise UsageError(f"choose one of {' and '.join(f'--{name}' for name in chosen.values())}")
    _check_pass_names(arguments.print_after, arguments.disable_pass)
    return options_from_keywords(
        arch=arguments.pto_arch,
        level=arguments.pto_level,
        insert_sync=next(iter(chosen), "none"),
        sync_style=arguments.sync_style,
        annotate_sync=arguments.annotate_sync
        or arguments.pto_insert_sync_debug > 0
        or arguments.enable_bufid_sync_debug,
        flag_ids=min(arguments.flag_ids, FLAG_IDS),
        multi_buffer=arguments.enable_multi_buffer,
        disabled_passes=arguments.disable_pass,
        print_after=arguments.print_after + ["all"] * arguments.mlir_print_ir_after_all,
        dump_dir=arguments.mlir_print_ir_tree_dir,
        report_fusion=arguments.report_fusion,
        op_fusion=arguments.enable_op_fusion,
        simt=arguments.enable_simt,
        replan=arguments.replan,
        narrow_f64=arguments.narrow_f64,
        may_alias=arguments.may_alias,
    )


def flags_of(options: Options) -> list[str]:
    """The flags that `parse_flags` turns into options that give the same C++."""
    usual = Options()
    values = {
        "pto-arch": options.arch,
        "pto-level": options.level != usual.level and f"level{options.level}",
        "sync-style": options.sync_style != usual.sync_style and options.sync_style,
        "may-alias": ",".join(sorted(options.may_alias)),
        "flag-ids": options.flag_ids != usual.flag_ids and options.flag_ids,
    }
    switches = [name for name, (mode, _) in _SYNC_FLAGS.items() if mode == options.sync][:1]
    switches += ["annotate-sync"] * options.annotate_sync + ["enable-multi-buffer"] * options.multi_buffer
    switches += ["replan"] * options.replan + ["narrow-f64"] * options.narrow_f64
    for name, choice in ("enable-op-fusion", options.op_fusion), ("enable-simt", options.simt):
        switches += [] if choice is None else [name if choice else f"{name}=false"]
    pairs = [*values.items(), *(("disable-pass", name) for name in sorted(options.disabled_passes))]
    return [f"--{name}={value}" for name, value in pairs if value] + [f"--{name}" for name in switches]


def parse_flags(words: Sequence[str]) -> Options:
    """Raises UsageError."""
    parser = StrictParser(add_help=False, allow_abbrev=False)
    add_compile_flags(parser)
    return options_from(parser.parse_args(words))
