"""What the compiler knows about the machine: generations, cores, pipes and memories."""

from enum import StrEnum

KIB = 1024


class Arch(StrEnum):
    A3 = "a3"  # A2 runs the same code
    A5 = "a5"

    @property
    def title(self) -> str:  # type: ignore[override]
        return "A5" if self is Arch.A5 else "A2/A3"


ARCH_SPELLINGS = {"a2": Arch.A3, "a3": Arch.A3, "a2a3": Arch.A3, "a5": Arch.A5}


class Core(StrEnum):
    CUBE = "cube"
    VECTOR = "vector"


class Pipe(StrEnum):
    S = "PIPE_S"
    V = "PIPE_V"
    M = "PIPE_M"
    MTE1 = "PIPE_MTE1"
    MTE2 = "PIPE_MTE2"
    MTE3 = "PIPE_MTE3"
    FIX = "PIPE_FIX"
    ALL = "PIPE_ALL"


class Space(StrEnum):
    GM = "gm"
    VEC = "vec"
    MAT = "mat"
    LEFT = "left"
    RIGHT = "right"
    ACC = "acc"
    BIAS = "bias"
    SCALING = "scaling"

    @property
    def memory(self) -> str:
        """The name of the hardware's buffer."""
        return _MEMORY_NAMES[self]

    @property
    def core(self) -> Core | None:
        return None if self is Space.GM else Core.VECTOR if self is Space.VEC else Core.CUBE


_MEMORY_NAMES = {
    Space.GM: "global memory",
    Space.VEC: "UB",
    Space.MAT: "L1",
    Space.LEFT: "L0A",
    Space.RIGHT: "L0B",
    Space.ACC: "L0C",
    Space.BIAS: "the bias table",
    Space.SCALING: "the fixpipe buffer",
}

_COMMON_BYTES = {Space.MAT: 512 * KIB, Space.LEFT: 64 * KIB, Space.RIGHT: 64 * KIB}
MEMORY_BYTES = {
    Arch.A3: {**_COMMON_BYTES, Space.VEC: 192 * KIB, Space.ACC: 128 * KIB, Space.BIAS: KIB, Space.SCALING: 2 * KIB},
    Arch.A5: {**_COMMON_BYTES, Space.VEC: 256 * KIB, Space.ACC: 256 * KIB, Space.BIAS: 4 * KIB, Space.SCALING: 4 * KIB},
}
ALIGNMENT = {
    Space.VEC: 32,
    Space.MAT: 32,
    Space.LEFT: 512,
    Space.RIGHT: 512,
    Space.ACC: 64,
    Space.BIAS: 64,
    Space.SCALING: 128,
}
LIBRARY_SCRATCH = range(184 * KIB, 192 * KIB)  # bytes of UB that some A2/A3 instructions overwrite
CORE_PIPES = {
    Core.CUBE: (Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX),
    Core.VECTOR: (Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3),
}
BLOCK_BYTES = 32  # what the vector unit addresses
REPEAT_BYTES = 256  # what it computes in one step
CUBE_CORES = 24
FLAG_IDS = 8
CROSS_CORE_IDS = 16
BUFFER_IDS = 32
