"""The PTO dialect."""

from ptogen.dialects.pto import fused, instructions, scalars, sync, threads, tiles, views

__all__ = ["fused", "instructions", "scalars", "sync", "threads", "tiles", "views"]
