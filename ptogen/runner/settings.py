"""How a launch is run and judged."""

import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ptogen.common.diagnostics import suggestion
from ptogen.common.errors import ArgumentError
from ptogen.common.files import StrPath

_WAIVER = re.compile(r"[a-z][a-z-]*:[1-9]\d*")
# A kernel's own parameter of such a name comes first.
VALUE_SETTINGS = ("expect", "rtol", "atol", "why", "find_nan", "dump", "dump_block", "dump_iteration")


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `Kernel.launch`; docs/python.md explains each."""

    checks: bool = True
    strict: bool = False
    warnings_as_errors: bool = False
    waive: Sequence[str] = ()
    schedule_seed: int = 0
    costs: Mapping[str, float] = field(default_factory=dict)
    profile: bool = False
    trace: bool = False
    time_limit: float = 30.0
    threads: int = 0
    expect: Mapping[Any, Any] | StrPath | None = None
    compare_isa: StrPath | None = None
    rtol: float | None = None
    atol: float | None = None
    why: Sequence[str] = ()
    find_nan: bool = False
    dump: Sequence[int] = ()
    dump_block: int | None = None
    dump_iteration: int | None = None

    @property
    def asks_about_values(self) -> bool:
        return self.expect is not None or bool(self.why or self.find_nan or self.dump)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> "Settings":
        for name in keywords.keys() - cls.__dataclass_fields__.keys():
            raise ArgumentError(
                f"a launch has no setting `{name}`{suggestion(name, ['blocks', *cls.__dataclass_fields__])}"
            )
        return cls(**keywords)

    def __post_init__(self) -> None:
        for name in "waive", "why", "dump":
            if isinstance(getattr(self, name), str | int):
                object.__setattr__(self, name, (getattr(self, name),))
        if not all(isinstance(line, numbers.Integral) and int(line) > 0 for line in self.dump):
            raise ArgumentError(f"dump takes line numbers, not {self.dump!r}")
        for name, needed in ("rtol", "expect"), ("atol", "expect"), ("dump_block", "dump"), ("dump_iteration", "dump"):
            if (value := getattr(self, name)) is not None and not 0 <= value < math.inf:
                raise ArgumentError(f"{name} must be a number from 0 up, not {value}")
            if value is not None and not (getattr(self, needed) or (needed == "expect" and self.compare_isa)):
                raise ArgumentError(f"{name} has no use without {needed}")
        if self.compare_isa and self.expect is not None:
            raise ArgumentError("compare_isa takes our library's results as the reference, so leave out expect")
        for waiver in self.waive:
            if not _WAIVER.fullmatch(str(waiver)):
                raise ArgumentError(f"a waiver is KIND:LINE, as in race:41, not {waiver!r}")
        for name, limit in ("schedule_seed", 1 << 64), ("threads", 1 << 16):
            if not 0 <= getattr(self, name) < limit:
                raise ArgumentError(f"{name} must be from 0 to {limit - 1}, not {getattr(self, name)}")
        if not 0 <= self.time_limit < math.inf:
            raise ArgumentError(f"time_limit must be a number of seconds, or 0 for none, not {self.time_limit}")
