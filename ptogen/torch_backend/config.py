"""The `options` of `torch.compile`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from ptogen.common.diagnostics import suggestion
from ptogen.common.errors import ArgumentError
from ptogen.options import KEYWORDS, Options, options_from_keywords
from ptogen.runner.settings import Settings


@dataclass(frozen=True)
class Config:
    options: Options
    settings: Mapping[str, Any] = field(default_factory=dict)
    host_ops: frozenset[str] = frozenset()  # these run in eager torch
    falls_back: bool = False  # so does every op that cannot be compiled
    progress: bool = True

    @classmethod
    def from_options(cls, given: Mapping[str, Any], mode: str | None = None) -> "Config":
        if mode is not None:
            raise ArgumentError(f"the ptogen backend has no mode {mode!r}; it takes `options`")
        known = [*KEYWORDS, *Settings.__dataclass_fields__, "isa", "host_ops", "progress"]
        for name in given.keys() - known:
            raise ArgumentError(f"the ptogen backend has no option `{name}`{suggestion(name, known)}")
        options = options_from_keywords(**{name: given[name] for name in given if name in KEYWORDS})
        # The compiler's own loops all end, and a large layer may take long.
        settings = {"time_limit": 0} | {name: given[name] for name in given if name in Settings.__dataclass_fields__}
        Settings.from_keywords(settings)
        isa, host_ops = given.get("isa"), given.get("host_ops", False)
        return cls(
            options._replace(isa=None if isa is None else os.fspath(isa)),
            settings,
            frozenset() if isinstance(host_ops, bool) else _op_names(host_ops),
            host_ops is True,
            bool(given.get("progress", True)),
        )


def host_advice(op: str) -> str:
    return f'to run it in eager torch, give torch.compile options={{"host_ops": ["{op}"]}}'


def _op_names(ops: Any) -> frozenset[str]:
    listed = ops if isinstance(ops, Iterable) and not isinstance(ops, str | torch._ops.OpOverloadPacket) else [ops]
    names = frozenset(str(getattr(op, "overloadpacket", op)) for op in listed)
    for name in names:
        namespace, _, own = name.partition(".")
        if not (own.isidentifier() and hasattr(getattr(torch.ops, namespace, None), own)):
            raise ArgumentError(f"host_ops takes True, or names of ops such as 'aten.nonzero', not {name!r}")
    return names
