"""The global memory of a launch."""

from dataclasses import dataclass

from ptogen.runner.dtypes import Array

SLOT = 8  # bytes for each packed argument


@dataclass(slots=True)
class HostRange:
    """Global memory that a launch may touch. `owner` keeps it alive."""

    address: int
    size: int
    name: str
    read_only: bool
    owner: Array
    slot: int | None = None  # where the packed arguments hold its address; None if the kernel finds it otherwise
