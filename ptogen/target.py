"""What the compiler knows about the machine: generations, cores, pipes, memories and costs.

The numbers are those of sim/target.hpp, which the emulator is built from.
"""

from enum import StrEnum

from ptogen.common.resources import SIM_DIR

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

_BUFFERS = {
    Space.VEC: "UB",
    Space.MAT: "L1",
    Space.LEFT: "L0A",
    Space.RIGHT: "L0B",
    Space.ACC: "L0C",
    Space.BIAS: "Bias",
    Space.SCALING: "Scaling",
}


def _table(text: str) -> dict[str, list[str]]:
    rows = (row.partition(")")[0].split(", ") for row in text.split("ROW(")[1:])
    return {name: values for name, *values in rows}


_MEMORIES, _LIMITS, _COSTS = map(_table, (SIM_DIR / "target.hpp").read_text().split("#define ")[1:])


def costs(arch: Arch) -> dict[str, float]:
    """The cost table, by the names of docs/machine-model.md."""
    return {name: float(values[arch is Arch.A5]) for name, values in _COSTS.items()}


def core_count(arch: Arch, core: Core) -> int:
    return int(_COSTS[f"{core}_cores"][arch is Arch.A5])


def _limit(name: str) -> int:
    return int(_LIMITS[name][0])


MEMORY_BYTES = {
    arch: {space: int(_MEMORIES[name][arch is Arch.A5]) * KIB for space, name in _BUFFERS.items()} for arch in Arch
}
ALIGNMENT = {space: int(_MEMORIES[name][2]) for space, name in _BUFFERS.items()}
# Bytes of UB that some A2/A3 instructions overwrite.
LIBRARY_SCRATCH = range(_limit("kScratchAddress"), _limit("kScratchAddress") + _limit("kScratchBytes"))
CORE_PIPES = {
    Core.CUBE: (Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX),
    Core.VECTOR: (Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3),
}
BLOCK_BYTES = _limit("kVectorBlockBytes")  # what the vector unit addresses
REPEAT_BYTES = _limit("kRepeatBytes")  # what it computes in one step
CACHE_LINE_BYTES = _limit("kCacheLineBytes")  # of the scalar unit's cache
CUBE_CORES = core_count(Arch.A3, Core.CUBE)
FLAG_IDS = _limit("kFlagIds")
CROSS_CORE_IDS = _limit("kCrossCoreIds")
BUFFER_IDS = _limit("kBufferIds")
MAX_BLOCKS = _limit("kMaxBlocks")
