"""What a user can choose about a compilation."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, get_args

from ptogen.common.diagnostics import suggestion
from ptogen.common.errors import ArgumentError
from ptogen.target import ARCH_SPELLINGS, FLAG_IDS, Arch

SyncMode = Literal["none", "flags", "barriers", "buffer-ids"]
SyncStyle = Literal["tsync", "intrinsic"]


class Options(NamedTuple):
    arch: Arch | None = None  # None takes the module's `pto.target_arch`, else A3; passes read `module.arch`
    level: int = 2  # 3: every tile comes with its address; 1 and 2: tiles without one are planned
    sync: SyncMode = "none"  # what is inserted
    sync_style: SyncStyle = "tsync"  # how flags are spelled
    annotate_sync: bool = False  # say beside each inserted flag what it guards
    flag_ids: int = FLAG_IDS  # how many ids inserted flags may use for each pair of pipes
    multi_buffer: bool = False  # double-buffer a hand-written kernel's transfers
    disabled_passes: frozenset[str] = frozenset()  # optimising passes of the tensor level to leave out
    print_after: frozenset[str] = frozenset()  # passes whose result is shown; "all" for each
    dump_dir: str | None = None  # where those results go instead of standard error
    report_fusion: bool = False  # describe a tensor graph's kernels, tiles and workspace
    op_fusion: bool | None = None  # A5's register loops; None: for tensor-level input, where they pay
    simt: bool | None = None  # A5's threads for irregular work; None: where they pay
    replan: bool = False  # the input's tile addresses are the compiler's to change
    may_alias: frozenset[str] = frozenset()  # array parameters that a launch may give overlapping memory
    narrow_f64: bool = False  # arrays of f64 may be computed in f32
    isa: str | None = None  # the folder of the instruction library to run on; None: PTOGEN_ISA, else ours


def options_from_keywords(
    *,
    arch: str | None = None,
    level: int = 2,
    insert_sync: bool | SyncMode = False,
    sync_style: SyncStyle = "tsync",
    annotate_sync: bool = False,
    flag_ids: int = FLAG_IDS,
    multi_buffer: bool = False,
    disabled_passes: Iterable[str] = (),
    print_after: Iterable[str] = (),
    dump_dir: str | None = None,
    report_fusion: bool = False,
    op_fusion: bool | None = None,
    simt: bool | None = None,
    replan: bool = False,
    narrow_f64: bool = False,
    may_alias: Iterable[str] = (),
    **unknown: object,
) -> Options:
    """The keywords of `ptogen.compile` and `ptogen.load`. Raises ArgumentError for one that has no meaning."""
    for name in unknown:
        near = suggestion(name.removeprefix("enable_").removeprefix("pto_"), KEYWORDS)
        raise ArgumentError(f"compiling has no option `{name}`{near or '; it has ' + ', '.join(KEYWORDS)}")
    sync: SyncMode = insert_sync if isinstance(insert_sync, str) else "flags" if insert_sync else "none"
    sync = "flags" if replan and sync == "none" else sync  # new addresses need new sync
    arch = arch.lower() if isinstance(arch, str) else arch
    for name, value, allowed in (
        ("arch", "a3" if arch is None else arch, list(ARCH_SPELLINGS)),
        ("level", level, [1, 2, 3]),
        ("insert_sync", sync, get_args(SyncMode)),
        ("sync_style", sync_style, get_args(SyncStyle)),
        ("flag_ids", flag_ids, range(1, FLAG_IDS + 1)),
    ):
        if value not in allowed:
            raise ArgumentError(f"{name} must be one of {', '.join(map(str, allowed))}, not {value!r}")
    return Options(
        arch=ARCH_SPELLINGS[arch] if arch else None,
        level=level,
        sync=sync,
        sync_style=sync_style,
        annotate_sync=annotate_sync,
        flag_ids=flag_ids,
        multi_buffer=multi_buffer,
        disabled_passes=_names(disabled_passes),
        print_after=_names(print_after),
        dump_dir=dump_dir,
        report_fusion=report_fusion,
        op_fusion=op_fusion,
        simt=simt,
        replan=replan,
        narrow_f64=narrow_f64,
        may_alias=_names(may_alias),
    )


KEYWORDS = tuple(options_from_keywords.__kwdefaults__ or ())


def with_keywords(options: Options, **keywords: Any) -> Options:
    """The options, changed only in what the keywords name."""
    changed = options_from_keywords(**keywords)
    fields = ("sync" if name == "insert_sync" else name for name in keywords)
    return options._replace(**{name: getattr(changed, name) for name in fields})


def _names(given: Iterable[str]) -> frozenset[str]:
    return frozenset([given] if isinstance(given, str) else given)
