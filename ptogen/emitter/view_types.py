"""A view as C++ sees it: a pointer and five sizes and strides, each part of the type where it is known."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ptogen.dialects.pto.views import LAYOUTS, MAX_RANK
from ptogen.emitter.expressions import Expr, Size, expression, product, text_of
from ptogen.emitter.spelling import Unsupported, spell, type_tag
from ptogen.ir.types import ScalarType, ViewType

_MX_MULTIPLES = {"mx_a_zz": (16, 2), "mx_b_nn": (2, 16)}


def _template(name: str, sizes: Sequence[Size]) -> str:
    return f"pto::{name}<{', '.join(str(size) if _is_static(size) else 'DYNAMIC' for size in sizes)}>"


def _is_static(size: Size) -> bool:
    return isinstance(size, int) and 0 <= size < 1 << 31


def _initializer(sizes: Sequence[Size]) -> str:
    return "{}" if all(map(_is_static, sizes)) else "{" + ", ".join(text_of(size) for size in sizes) + "}"


def padded(shape: Sequence[Size], strides: Sequence[Size]) -> tuple[list[Size], list[Size]]:
    """With the five dimensions that C++ gives every view."""
    missing = MAX_RANK - len(shape)
    return [*[1] * missing, *shape], [*[product(shape[0], strides[0])] * missing, *strides]


class Spelling(NamedTuple):
    hint: str  # for the name of an alias
    type_text: str
    arguments: str  # of the constructor, after the pointer


@lru_cache(maxsize=4096)
def _spelling(element: ScalarType, shape: tuple[Size, ...], strides: tuple[Size, ...], layout: str) -> Spelling:
    element_text, layout_text = spell(element), f"pto::Layout::{LAYOUTS[layout]}"
    if layout in _MX_MULTIPLES and len(shape) == 2 and all(map(_is_static, shape)):
        pairs = zip(shape, _MX_MULTIPLES[layout], strict=True)
        sizes = ", ".join(str(-(-size // multiple) * multiple) for size, multiple in pairs if isinstance(size, int))
        parts = [f"{name}<{element_text}, {sizes}, {layout_text}>" for name in ("TileShape2D", "BaseShape2D")]
        arguments = []
    else:
        full_shape, full_strides = padded(shape, strides)
        parts = [_template("Shape", full_shape), _template("Stride", full_strides)]
        arguments = [_initializer(full_shape), _initializer(full_strides)]
    while arguments and arguments[-1] == "{}":
        arguments.pop()
    *sizes_text, pitch = (str(size) if _is_static(size) else "N" for size in (*shape, strides[-2:][0]))
    hint = [f"Gm{type_tag(element)}", "x".join(sizes_text)]
    if layout != "nd":
        hint.append(layout.title().replace("_", ""))
    elif len(shape) > 1 and shape[-2] != 1 and pitch != sizes_text[-1]:
        hint.append(f"Pitch{pitch}")
    return Spelling(
        "_".join(hint),
        f"GlobalTensor<{', '.join([element_text, *parts, *[layout_text] * (layout != 'nd')])}>",
        "".join(f", {each}" for each in arguments),
    )


class View(NamedTuple):
    pointer: Expr
    element: ScalarType
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    layout: str = "nd"

    @property
    def spelling(self) -> Spelling:
        return _spelling(self.element, self.shape, self.strides, self.layout)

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
