"""The custom forms of the tensor level's dialects.

Every op of these dialects is read, known or not, so that the importer can refuse one by name and Python line.
"""

from functools import cache

from ptogen.dialects.func import CALL_SYNTAX, FUNCTION_SYNTAX, VALUES, VALUES_SYNTAX
from ptogen.ir.definition import OpDef, Operand
from ptogen.parser.syntax import Custom
from ptogen.tensor.frontends.syntax.clauses import read_clauses
from ptogen.tensor.frontends.syntax.signatures import GENERIC

DIALECTS = frozenset(
    {"tt", "ttg", "gpu", "llvm", "ub", "linalg", "tensor", "memref", "bufferization", "affine", "tm_tensor"}
    | {"hfusion", "hivm", "annotation", "ascend", "memref_ext", "torch", "torch_c", "ml_program"}
)


@cache
def lookup(name: str) -> OpDef | None:
    dialect, dot, _ = name.partition(".")
    if not dot or dialect not in DIALECTS:
        return None
    if name == "tt.func":
        return OpDef(name, regions=1, syntax=FUNCTION_SYNTAX)
    if name == "tt.call":
        return OpDef(name, operands=VALUES, results=None, syntax=CALL_SYNTAX)
    if name.endswith((".return", ".yield")):
        return OpDef(name, operands=VALUES, syntax=VALUES_SYNTAX, terminator=True)
    return OpDef(name, operands=[Operand(GENERIC, variadic=True)], results=None, syntax=Custom(read_clauses))
