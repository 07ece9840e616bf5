"""Turns names from the input into C++ identifiers that collide with nothing."""

import re
from collections.abc import Iterable
from functools import lru_cache

_KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield compl
concept const const_cast consteval constexpr constinit continue decltype default delete do double dynamic_cast else
enum explicit export extern false final float for friend goto if import inline int long module mutable namespace new
noexcept not not_eq nullptr operator or or_eq override private protected public register reinterpret_cast requires
restrict return short signed sizeof static static_assert static_cast struct switch template this thread_local throw
true try typedef typeid typename typeof union unsigned using virtual void volatile while xor xor_eq defined
"""
# Macros of the C library and the compilers, and what emitted code itself refers to.
_LIBRARY = """
alloca assert errno i386 linux major minor offsetof setjmp stderr stdin stdout unix va_arg va_end va_start
math_errhandling sa_handler sa_sigaction si_addr si_band si_fd si_int si_pid si_ptr si_status si_uid si_value st_atime
st_ctime st_mtime sched_priority block_idx block_num aicore cce comm half pto ptogen ptosim std dcci dsb
ffts_cross_core_sync getFFTSMsg get_block_idx get_block_num get_buf get_subblockdim get_subblockid pipe_barrier
rls_buf set_ffts_base_addr set_flag set_intra_block set_mask_norm set_vector_mask trap wait_flag wait_flag_dev
wait_intra_block BaseShape2D ConvTile Event GlobalTensor MrgSortExecutedNumList RecordEvent Shape Stride Tile
get_coreid get_ctrl get_sys_cnt set_atomic_none set_ctrl set_mask_count set_padding sbitset0 sbitset1 rtGetC2cCtrlAddr
detail TileShape2D TPipe Tensor ChipTensor BLayout SLayout Layout TileType PadValue CompactMode
"""
# A kernel with one of these names would clash with a declaration of the C library, or replace it when linked.
_C_FUNCTIONS = """
abort abs access acos asin atan atan2 bind calloc cbrt ceil clock close connect copysign cos cosh div drem dup erf
erfc exit exp exp10 exp2 expm1 fabs finite floor fma fmax fmin fmod fork free frexp gamma hypot index isinf isnan j0
j1 jn kill labs ldexp lgamma link listen log log10 log1p log2 logb main malloc max min memchr memcmp memcpy memmove
memset modf nan nice open pause pipe poll pow printf puts qsort raise rand random read realloc recv remainder remove
rename rewind rindex rint round select send signal sin sincos sinh sleep socket sqrt stat strlen swab sync system
acosh asinh atanh fdim ilogb lround nearbyint nextafter remquo scalbn getline strcmp strcpy
tan tanh tgamma time times trunc truncate wait write y0 y1 yn
"""
_RESERVED = frozenset(f"{_KEYWORDS} {_LIBRARY}".split())
_RESERVED_GLOBALS = frozenset(name + suffix for name in _C_FUNCTIONS.split() for suffix in ("", "f", "l"))
_FOREIGN = re.compile(r"[^A-Za-z0-9_]")
_MAX_LENGTH = 200


@lru_cache(maxsize=1 << 14)
def identifier(name: str, fallback: str) -> str:
    """The name itself where C++ allows it. `fallback` stands for a missing name, and before a number."""
    name = _FOREIGN.sub("_", name[:_MAX_LENGTH]).lstrip("_")
    if not name or name[0].isdigit():
        return fallback + name
    # Names in capitals may be macros or instructions, and those in _t may be types.
    could_be_taken = (len(name) > 1 and name.isupper()) or name.endswith("_t") or "AICORE" in name
    return name.replace("AICORE", "aicore") + "_v" if could_be_taken or name in _RESERVED else name


def function_name(name: str) -> str:
    """Callers link by this name, so it changes only when C++ cannot have it."""
    if name in _RESERVED_GLOBALS:
        return f"{name}_kernel"
    leading = name[:1] == "_" and name[1:2].islower()
    return "_" * leading + identifier(name, "kernel")


class Names:
    """The identifiers that are in scope."""

    def __init__(self, taken: set[str]) -> None:
        self._taken = set(taken)
        self._released: set[str] = set()
        self._scopes: list[list[tuple[str, str, int]]] = [[]]  # each name with its stem and that stem's count before
        self._counts: dict[str, int] = {}

    def fresh(self, stem: str, *, lasting: bool = False) -> str:
        """A lasting name is declared at the top of the function, so it must differ from those of past scopes too."""
        name, before = stem, self._counts.get(stem, 0)
        while name in self._taken or (lasting and name in self._released):
            count = self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        self._scopes[0 if lasting else -1].append((name, stem, before))
        return name

    def reserve(self, names: Iterable[str]) -> None:
        self._taken.update(names)

    def open(self) -> None:
        self._scopes.append([])

    def close(self) -> None:
        """Counts go back too, so that an edit in one loop renames nothing after it."""
        for name, stem, before in reversed(self._scopes.pop()):
            self._taken.remove(name)
            self._released.add(name)
            self._counts[stem] = before
