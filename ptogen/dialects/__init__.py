"""One declaration for each op. Importing this package registers them."""

from ptogen.common.diagnostics import Source
from ptogen.dialects import arith, control, func, math, pto
from ptogen.ir.nodes import Module
from ptogen.parser.lines import read_by_lines
from ptogen.parser.parser import Lookup, Parser

__all__ = ["arith", "control", "func", "math", "parse", "pto"]


def parse(source: Source, lookup: Lookup = lambda name: None, *, by_lines: bool = False) -> Module:
    """Reads a file. `lookup` is asked about ops that are not registered yet. `by_lines` is quicker for PTO kernels."""
    return read_by_lines(source, lookup) if by_lines else Parser(source, lookup).module()
