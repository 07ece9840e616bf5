"""What a user can choose about a compilation."""

from typing import Literal, NamedTuple

from ptogen.target import FLAG_IDS, Arch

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
