"""How a kernel in a C++ text is called: by whom, with what, on which cores."""

import dataclasses
import enum
import json
from dataclasses import dataclass

from ptogen.cxx.source import CoreKind


class Supplier(enum.Enum):
    """Who gives a parameter its value. The cores give their own ids, by the intrinsic named here."""

    CALLER = "caller"
    FFTS = "ffts"
    BLOCK_INDEX = "get_block_idx"
    BLOCK_COUNT = "get_block_num"
    SUBBLOCK_INDEX = "get_subblockid"


# By the names that PyPTO and the compiler's roles use.
SUPPLIERS = {
    "ffts": Supplier.FFTS,
    "block_idx": Supplier.BLOCK_INDEX,
    "block_num": Supplier.BLOCK_COUNT,
    "subblock_idx": Supplier.SUBBLOCK_INDEX,
}


@dataclass(frozen=True)
class Parameter:
    """`dtype` is spelled as in MLIR. It is None for an array of any type, and for a struct of `size` bytes."""

    name: str
    dtype: str | None
    is_array: bool
    supplier: Supplier = Supplier.CALLER
    size: int = 0

    def __str__(self) -> str:
        if self.is_array:
            return f"{self.name}: {self.dtype or 'any'}[]"
        return f"{self.name}: {self.dtype or f'{self.size} bytes'}"


@dataclass(frozen=True)
class Function:
    """What one kind of core calls. `arguments` are positions among the signature's parameters."""

    core: CoreKind
    name: str
    arguments: tuple[int, ...]


@dataclass(frozen=True)
class Launch:
    """The cores that the text's `<<<...>>>` of this number needs."""

    number: int
    cores: tuple[CoreKind, ...]


@dataclass(frozen=True)
class Signature:
    """A kernel, or a host stub that launches kernels with `<<<...>>>`."""

    name: str
    parameters: tuple[Parameter, ...]
    functions: tuple[Function, ...]
    launches: tuple[Launch, ...] = ()
    is_global: bool = False

    @property
    def is_stub(self) -> bool:
        return bool(self.launches)


def to_json(signatures: list[Signature]) -> str:
    return json.dumps([dataclasses.asdict(signature) for signature in signatures], default=lambda member: member.value)


def from_json(text: str) -> list[Signature]:
    return [
        Signature(
            fields["name"],
            tuple(Parameter(**each | {"supplier": Supplier(each["supplier"])}) for each in fields["parameters"]),
            tuple(
                Function(CoreKind(each["core"]), each["name"], tuple(each["arguments"])) for each in fields["functions"]
            ),
            tuple(Launch(each["number"], tuple(map(CoreKind, each["cores"]))) for each in fields["launches"]),
            fields["is_global"],
        )
        for fields in json.loads(text)
    ]
