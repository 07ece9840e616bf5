"""The PTO dialect."""

from ptogen.dialects.pto import instructions, scalars, sync, tiles, views

__all__ = ["instructions", "scalars", "sync", "tiles", "views"]
