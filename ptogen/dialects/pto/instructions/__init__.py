"""The ops that become calls of the instruction library, a file for each family."""

from importlib import import_module

FAMILIES = (
    "transfer",
    "indexed_transfer",
    "moves",
    "matmul",
    "elementwise",
    "selection",
    "broadcast",
    "reduction",
    "generation",
    "rearrangement",
    "gather",
    "sorting",
    "conversion",
    "microscaling",
    "reservations",
    "pipes",
    "pipe_front_end",
    "fixpipe",
    "communication",
    "inspection",
)
for _family in FAMILIES:
    import_module(f"{__name__}.{_family}")
