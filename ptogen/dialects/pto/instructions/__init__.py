"""The ops that become calls of the instruction library, a file for each family. Importing one declares its ops."""

from ptogen.dialects.pto.instructions import (  # noqa: F401
    broadcast,
    communication,
    conversion,
    elementwise,
    fixpipe,
    gather,
    generation,
    indexed_transfer,
    inspection,
    matmul,
    microscaling,
    moves,
    pipe_front_end,
    pipes,
    rearrangement,
    reduction,
    reservations,
    selection,
    sorting,
    transfer,
)
