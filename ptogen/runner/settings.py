"""How a launch is run and judged."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ptogen.diagnostics import suggestion
from ptogen.errors import ArgumentError

_WAIVER = re.compile(r"[a-z][a-z-]*:[1-9]\d*")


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

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> "Settings":
        for name in keywords.keys() - cls.__dataclass_fields__.keys():
            raise ArgumentError(
                f"a launch has no setting `{name}`{suggestion(name, ['blocks', *cls.__dataclass_fields__])}"
            )
        return cls(**keywords)

    def __post_init__(self) -> None:
        if isinstance(self.waive, str):
            object.__setattr__(self, "waive", (self.waive,))
        for waiver in self.waive:
            if not _WAIVER.fullmatch(str(waiver)):
                raise ArgumentError(f"a waiver is KIND:LINE, as in race:41, not {waiver!r}")
        for name, limit in ("schedule_seed", 1 << 64), ("threads", 1 << 16):
            if not 0 <= getattr(self, name) < limit:
                raise ArgumentError(f"{name} must be from 0 to {limit - 1}, not {getattr(self, name)}")
        if not 0 <= self.time_limit < math.inf:
            raise ArgumentError(f"time_limit must be a number of seconds, or 0 for none, not {self.time_limit}")
