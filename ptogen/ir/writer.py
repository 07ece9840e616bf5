"""What a declaration's `emit` may ask of the C++ emitter."""

from collections.abc import Sequence
from typing import Protocol

from ptogen.ir.nodes import Value
from ptogen.ir.types import Type
from ptogen.target import Arch


class Writer(Protocol):
    arch: Arch

    def value(self, value: Value) -> str:
        """A scalar's expression, of exactly its own C++ type, or the variable of a tile, view or other object."""

    def integer(self, value: Value) -> str:
        """An integer's expression where any integer type will do, so that a constant is a plain number."""

    def type_of(self, value: Value) -> str:
        """The C++ type of a value: the alias of a tile or view, or the name of a scalar type."""

    def spell(self, type_: Type) -> str:
        """The C++ for a scalar, pointer or tile type."""

    def alias(self, hint: str, type_text: str) -> str:
        """Names a C++ type, once in the function."""

    def call(self, function: str, arguments: Sequence[str], template: Sequence[str] = ()) -> None:
        """Writes `function<template>(arguments);`."""

    def declare(self, value: Value, type_text: str, initializer: str = "") -> str:
        """Writes the variable of a result and returns its name. The initializer reads ` = x`, `(a, b)` or nothing."""

    def temporary(self, hint: str, type_text: str, initializer: str = "") -> str:
        """Writes a variable that stands for no value, and returns its name."""

    def declare_tile(self, value: Value, valid_rows: Value | None = None, valid_cols: Value | None = None) -> str:
        """Writes the variable of a tile that has no address yet."""

    def declare_view(self, value: Value, like: Value | None = None) -> str:
        """Writes a view with a null pointer, whose type is that of `like`, else dense and row-major."""

    def require(self, support: str) -> None:
        """Puts templates/support/NAME.hpp, once, before the functions."""
