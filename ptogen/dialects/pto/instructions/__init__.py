"""The ops that become calls of the instruction library, a file for each family."""

from ptogen.dialects.pto.instructions import elementwise

__all__ = ["elementwise"]
