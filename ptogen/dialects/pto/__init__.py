"""The PTO dialect."""

from ptogen.dialects.pto import fused, instructions, scalars, sync, tiles, views

__all__ = ["fused", "instructions", "scalars", "sync", "tiles", "views"]
