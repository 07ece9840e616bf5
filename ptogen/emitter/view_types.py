"""A view as C++ sees it: a pointer and five sizes and strides, each part of the type where it is known."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ptogen.dialects.pto.views import LAYOUTS, MAX_RANK
from ptogen.emitter.expressions import Expr, Size, expression, product
from ptogen.emitter.spelling import Unsupported, spell, type_tag
from ptogen.ir.types import ScalarType, ViewType

_MX_MULTIPLES = {"mx_a_zz": (16, 2), "mx_b_nn": (2, 16)}


def _template(name: str, sizes: Sequence[Size]) -> str:
    return f"pto::{name}<{', '.join(str(size) if _is_static(size) else 'DYNAMIC' for size in sizes)}>"


def _is_static(size: Size) -> bool:
    return isinstance(size, int) and 0 <= size < 1 << 31


def _initializer(sizes: Sequence[Size]) -> str:
    return "{}" if all(map(_is_static, sizes)) else "{" + ", ".join(expression(size).text for size in sizes) + "}"


class View(NamedTuple):
    pointer: Expr
    element: ScalarType
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    layout: str = "nd"

    @property
    def full_shape(self) -> list[Size]:
        return [*[1] * (MAX_RANK - len(self.shape)), *self.shape]

    @property
    def full_strides(self) -> list[Size]:
        return [*[product(self.shape[0], self.strides[0])] * (MAX_RANK - len(self.shape)), *self.strides]

    @property
    def hint(self) -> str:
        sizes = "x".join(str(size) if _is_static(size) else "N" for size in self.shape)
        return f"Gm{type_tag(self.element)}_{sizes}"

    @property
    def _is_scale_matrix(self) -> bool:
        return self.layout in _MX_MULTIPLES and len(self.shape) == 2 and all(map(_is_static, self.shape))

    @property
    def type_text(self) -> str:
        element, layout = spell(self.element), f"pto::Layout::{LAYOUTS[self.layout]}"
        if self._is_scale_matrix:
            pairs = zip(self.shape, _MX_MULTIPLES[self.layout], strict=True)
            sizes = ", ".join(str(-(-size // multiple) * multiple) for size, multiple in pairs if isinstance(size, int))
            parts = [f"{name}<{element}, {sizes}, {layout}>" for name in ("TileShape2D", "BaseShape2D")]
        else:
            parts = [_template("Shape", self.full_shape), _template("Stride", self.full_strides)]
        return f"GlobalTensor<{', '.join([element, *parts, *[layout] * (self.layout != 'nd')])}>"

    @property
    def arguments(self) -> str:
        parts = [self.pointer.text]
        if not self._is_scale_matrix:
            parts += [_initializer(self.full_shape), _initializer(self.full_strides)]
        while parts[-1] == "{}":
            parts.pop()
        return ", ".join(parts)

    def held_by(self, name: str) -> View:
        """The same type, with every run-time part read from a variable."""
        first = MAX_RANK - len(self.shape)

        def read(sizes: Sequence[Size], getter: str) -> tuple[Size, ...]:
            return tuple(
                size if _is_static(size) else Expr(f"int64_t({name}.{getter}({first + axis}))")
                for axis, size in enumerate(sizes)
            )

        shape, strides = read(self.shape, "GetShape"), read(self.strides, "GetStride")
        return self._replace(pointer=Expr(f"{name}.data()"), shape=shape, strides=strides)


def open_view(type_: ViewType, layout: str = "nd") -> View:
    """A null view whose C++ type can hold any view of this IR type. Its strides start out dense."""
    if not 0 < len(type_.shape) <= MAX_RANK:
        raise Unsupported(f"a view has from 1 to {MAX_RANK} dimensions")
    strides = [1]
    for size in reversed(type_.shape[1:]):
        strides.insert(0, strides[0] * (size or 1))
    shape = tuple(Expr("1") if size is None else size for size in type_.shape)
    return View(Expr("nullptr"), type_.element, shape, tuple(map(expression, strides)), layout)
