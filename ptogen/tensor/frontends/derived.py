"""Text that another tool made of the user's file, and the way from its ops back to the user's lines."""

from ptogen.common.diagnostics import Source
from ptogen.ir.nodes import Module

_UNNAMED = "-"  # MLIR's name for text that it parsed from a string


class DerivedSource(Source):
    def __init__(self, original: Source, text: str) -> None:
        super().__init__(f"{original.name} (as Linalg)", text)
        self.original = original


def relocate(module: Module) -> None:
    source = module.location.source
    if not isinstance(source, DerivedSource):
        return
    for op in module.walk():
        origin = op.location.origin
        # A constant stays where it is, because its elements may stand at the end of that text.
        if origin and origin.file == _UNNAMED and op.name != "arith.constant":
            op.location = source.original.at_line(origin.line, origin.column)
