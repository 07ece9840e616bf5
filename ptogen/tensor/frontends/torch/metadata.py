"""What tracing recorded about a node of an ATen graph: its result's layout, its line and its module."""

import linecache
import os
import re
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sympy
import torch
from torch.fx import Node

from ptogen.common.diagnostics import NOWHERE, Location, Source

Size = Any  # an int, or a SymPy expression in the graph's symbols
Shape = tuple[Size, ...]
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

_FRAME = re.compile(r'File "(.+)", line (\d+)')
_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
_OUR_FOLDER = str(Path(__file__).parents[3]) + os.sep
_PATH_NOISE = re.compile(r"^[LG](\[.*?\])+|\._modules|\['|'\]")


def plain(value: Any) -> Any:
    """A traced number as a Python number or a SymPy expression, which can be compared without adding a guard."""
    value = value.node.expr if isinstance(value, SYMBOLIC) else value
    if isinstance(value, sympy.Basic) and not value.free_symbols:
        return int(value) if value.is_integer else float(value) if value.is_number else bool(value)
    return value


class Layout(NamedTuple):
    shape: Shape
    strides: Shape
    dtype: torch.dtype
    order: tuple[int, ...]  # the axes from the outermost in memory to the innermost

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "Layout":
        steps = [(step.node.hint or 1 << 40) if isinstance(step, SYMBOLIC) else step for step in tensor.stride()]
        order = tuple(sorted(range(tensor.ndim), key=lambda axis: -steps[axis]))
        return cls(tuple(map(plain, tensor.shape)), tuple(map(plain, tensor.stride())), tensor.dtype, order)

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape

    @property
    def span(self) -> Size:
        """The elements from the first to the last."""
        return span_of(self.shape, self.strides)


def span_of(shape: Sequence[Size], strides: Sequence[Size]) -> Size:
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))


def python_line(path: str, line: int) -> Location:
    return Source(path, "".join(linecache.getlines(path)) or "\n" * line).at_line(line)


def users_frame(stack: Sequence[tuple[str, int]]) -> tuple[str, int] | None:
    """The innermost file and line outside torch, else the innermost of all."""
    frames = [frame for frame in reversed(stack) if not frame[0].startswith(_OUR_FOLDER)]
    return min(frames, key=lambda frame: frame[0].startswith(_TORCH_FOLDER), default=None)


def frame_of(node: Node) -> tuple[str, int] | None:
    """A backward op has its forward op's."""
    return users_frame([(path, int(line)) for path, line in _FRAME.findall(node.meta.get("stack_trace") or "")])


def location_of(node: Node) -> Location:
    """Where tracing kept no line, that of the call that is being compiled."""
    calls = (each for each in traceback.extract_stack() if not each.filename.endswith("functools.py"))
    frame = frame_of(node) or users_frame([(each.filename, each.lineno or 1) for each in calls])
    return python_line(*frame) if frame else NOWHERE


def module_of(node: Node) -> str:
    """As `named_modules` spells it."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {"": ("",)}
    path = _PATH_NOISE.sub(lambda noise: "." if noise[0] == "['" else "", list(stack.values())[-1][0])
    return path.lstrip(".")


def op_name(node: Node) -> str:
    """As in "aten.sum", of the op that the model called if the node is a part of its decomposition."""
    op = node.meta.get("original_aten", node.target)
    return str(getattr(op, "overloadpacket", getattr(op, "__name__", op)))
