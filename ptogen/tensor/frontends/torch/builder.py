"""Writes a function in Linalg on tensors. A tensor is given by a Python function from a position to its element."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy
import torch

from ptogen.tensor.frontends.torch.metadata import Shape, Size
from ptogen.tensor.frontends.torch.scalars import DTYPES, Scalar, element_types, literal

Position = list[Scalar]


class Line(NamedTuple):
    """`owner` is the builder's when the line was written. A line that opens a region takes no `loc(...)`."""

    text: str
    owner: int | None
    ends_op: bool = True


@dataclass(frozen=True, eq=False)
class Tensor:
    b: LinalgBuilder
    name: str
    shape: Shape
    dtype: torch.dtype

    @property
    def type(self) -> str:
        sizes = [str(size) if isinstance(size, int) else "?" for size in self.shape]
        return f"tensor<{'x'.join([*sizes, element_types(self.dtype)[0]])}>"

    @property
    def rank(self) -> int:
        return len(self.shape)

    def __getitem__(self, at: Sequence[Any]) -> Scalar:
        """Broadcasts as torch does: leading positions may be spare, and an axis of length 1 ignores its own."""
        own = zip(at[len(at) - self.rank :], self.shape, strict=True)
        names = ", ".join(self.b.scalar(0 if size == 1 else index, "index").name for index, size in own)
        return Scalar.widened(self.b, self.b.value(f"tensor.extract {self.name}[{names}] : {self.type}"), self.dtype)


def identity(function: str, type_: str) -> float:
    if function in ("add", "mul"):
        return int(function == "mul")
    if type_ == "i1":
        return function == "min"
    if type_ == "f32":
        return -math.inf if function == "max" else math.inf
    limits = torch.iinfo(DTYPES[type_])
    return int(limits.min if function == "max" else limits.max)


class LinalgBuilder:
    """`numbers` are the expressions in the graph's symbols that the caller passes, after the arrays."""

    def __init__(self) -> None:
        self.owner: int | None = None
        self.numbers: list[sympy.Expr] = []
        self._arrays: list[Tensor] = []
        self._number_parameters: list[str] = []
        self._preamble: list[Line] = []
        self._lines: list[Line] = []
        self._invariants: dict[tuple[str, str], Scalar] = {}
        self._serials = itertools.count()

    def function(self, name: str, results: Sequence[Tensor]) -> list[Line]:
        parameters = [*(f"{each.name}: {each.type}" for each in self._arrays), *self._number_parameters]
        types = _types(results)
        head = Line(f"func.func @{name}({', '.join(parameters)}) -> ({types}) {{", None, ends_op=False)
        tail = [Line(f"return {_names(results)} : {types}", None), Line("}", None)]
        return [head, *self._preamble, *self._lines, *tail]

    def array(self, length: Size, dtype: torch.dtype) -> Tensor:
        self._arrays.append(Tensor(self, f"%arg{len(self._arrays)}", (length,), dtype))
        return self._arrays[-1]

    # Lines

    def _name(self) -> str:
        return f"%{next(self._serials)}"

    def _write(self, text: str, ends_op: bool = True) -> None:
        self._lines.append(Line(text, self.owner, ends_op))

    def value(self, text: str) -> str:
        name = self._name()
        self._write(f"{name} = {text}")
        return name

    @contextmanager
    def _writing(self, lines: list[Line]) -> Iterator[list[Line]]:
        outer, self._lines = self._lines, lines
        yield lines
        self._lines = outer

    def _with_region(self, head: str, arguments: Sequence[str], body: list[Line], tail: str) -> None:
        self._write(f"{head} {{", ends_op=False)
        self._write(f"^bb0({', '.join(arguments)}):", ends_op=False)
        self._lines += [line._replace(text=f"  {line.text}") for line in body]
        self._write(f"}} {tail}")

    # Scalars

    def scalar(self, value: Any, type_: str) -> Scalar:
        """A number, a size or another scalar, in this type."""
        if isinstance(value, Scalar):
            return value.cast(type_)
        key = (repr(value), type_)
        if key not in self._invariants:
            with self._writing(self._preamble):
                if isinstance(value, sympy.Basic):
                    self._invariants[key] = self._symbolic(value).cast(type_)
                else:
                    self._invariants[key] = Scalar(self, self.value(f"arith.constant {literal(value, type_)}"), type_)
        return self._invariants[key]

    def _symbolic(self, size: sympy.Basic) -> Scalar:
        """A product of numbers that the caller works out, since positions divide evenly only by products."""
        if size.is_Integer:
            return self.scalar(int(size), "index")
        if size.is_integer and size.is_Add:
            size = sympy.factor(size)
        if size.is_integer and size.is_Pow and size.exp.is_Integer and size.exp > 0:
            return math.prod([self._symbolic(size.base)] * int(size.exp))  # type: ignore[return-value]
        if size.is_Mul and all(factor.is_integer for factor in size.args):
            return math.prod(map(self._symbolic, size.args))  # type: ignore[return-value]
        key = (repr(size), "given")
        if key not in self._invariants:
            given = Scalar(self, f"%n{len(self.numbers)}", "index" if size.is_integer else "f32")
            self.numbers.append(size)
            self._number_parameters.append(f"{given.name}: {given.type}")
            self._invariants[key] = given.maximum(0) if size.is_integer and size.is_nonnegative else given
        return self._invariants[key]

    def require(self, condition: Scalar, message: str) -> None:
        """Inside `generate`: stops the kernel where the condition fails."""
        self._write(f'cf.assert {condition.name}, "{message}"')

    # Tensors

    def _tensor(self, shape: Sequence[Size], dtype: torch.dtype) -> Tensor:
        return Tensor(self, self._name(), tuple(shape), dtype)

    def _list(self, sizes: Sequence[Size]) -> str:
        return ", ".join(str(size) if isinstance(size, int) else self.scalar(size, "index").name for size in sizes)

    def empty(self, shape: Sequence[Size], dtype: torch.dtype) -> Tensor:
        """It reads as zeros."""
        result, sizes = self._tensor(shape, dtype), [size for size in shape if not isinstance(size, int)]
        self._write(f"{result.name} = tensor.empty({self._list(sizes)}) : {result.type}")
        return result

    def full(self, shape: Sequence[Size], number: Any, dtype: torch.dtype) -> Tensor:
        return self.generate(shape, lambda _: self.scalar(number, element_types(dtype)[1]), dtype)

    def _position(self, loops: range) -> Position:
        return [Scalar(self, self.value(f"linalg.index {loop} : index"), "index") for loop in loops]

    def _generic(
        self, outputs: Sequence[Tensor], states: Sequence[str], bound: Sequence[Size], body: list[Line]
    ) -> list[Tensor]:
        rank = outputs[0].rank
        loops = [f"d{loop}" for loop in range(rank + len(bound))]
        window = [self.empty(bound, torch.bool)] if bound else []  # only its shape counts, as in Linalg's pooling
        picks = [loops[rank:]] * len(window) + [loops[:rank]] * len(outputs)
        maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(pick)})>" for pick in picks)
        kinds = ", ".join(['"parallel"'] * rank + ['"reduction"'] * len(bound))
        results = [self._tensor(each.shape, each.dtype) for each in outputs]
        head = f"{_names(results)} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
        names = [*(self._name() for _ in window), *states]
        arguments = _declared(names, [each.dtype for each in (*window, *outputs)])
        operands = f"{_clause('ins', window) if window else ''}{_clause('outs', outputs)}"
        self._with_region(head + operands, arguments, body, f"-> ({_types(results)})")
        return results

    def _yield(self, terminator: str, values: Sequence[Scalar], dtypes: Sequence[torch.dtype]) -> None:
        names = [value.stored(dtype) for value, dtype in zip(values, dtypes, strict=True)]
        self._write(f"{terminator} {', '.join(names)} : {', '.join(element_types(each)[0] for each in dtypes)}")

    def generate(
        self, shape: Sequence[Size], element: Callable[[Position], Scalar], dtype: torch.dtype | None = None
    ) -> Tensor:
        """Without a `dtype`, it has that of the element."""
        with self._writing([]) as body:
            value = element(self._position(range(len(shape))))
            dtype = dtype or value.dtype
            self._yield("linalg.yield", [value], [dtype])
        return self._generic([self.empty(shape, dtype)], [self._name()], (), body)[0]

    def fold(
        self, firsts: Sequence[Tensor], bound: Sequence[Size], step: Callable[..., Sequence[Scalar]]
    ) -> list[Tensor]:
        """Repeats `step(position, bound position, *states)`, which gives the next states."""
        rank, dtypes, names = firsts[0].rank, [each.dtype for each in firsts], [self._name() for _ in firsts]
        with self._writing([]) as body:
            at = self._position(range(rank + len(bound)))
            states = [Scalar.widened(self, name, dtype) for name, dtype in zip(names, dtypes, strict=True)]
            self._yield("linalg.yield", step(at[:rank], at[rank:], *states), dtypes)
        return self._generic(firsts, names, bound, body)

    def reduce(
        self, function: str, shape: Sequence[Size], bound: Sequence[Size], term: Callable[[Position, Position], Scalar]
    ) -> Tensor:
        """Joins the terms at all bound positions by "add", "mul", "max" or "min", in the terms' wide type."""
        state = self._name()
        with self._writing([]) as body:
            at = self._position(range(len(shape) + len(bound)))
            value = term(at[: len(shape)], at[len(shape) :])
            total = Scalar(self, state, value.type).binary(function, value) if bound else value
            self._yield("linalg.yield", [total], [DTYPES[value.type]])
        first = self.full(shape, identity(function, value.type), DTYPES[value.type])
        return first if 0 in bound else self._generic([first], [state], bound, body)[0]

    def insert(self, part: Tensor, whole: Tensor, offsets: Sequence[Size], steps: Sequence[Size]) -> Tensor:
        if 0 in part.shape:
            return whole
        result = self._tensor(whole.shape, whole.dtype)
        lists = " ".join(f"[{self._list(each)}]" for each in (offsets, part.shape, steps))
        types = f"{part.type} into {whole.type}"
        self._write(f"{result.name} = tensor.insert_slice {part.name} into {whole.name}{lists} : {types}")
        return result

    def concatenate(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        result = self._tensor(shape, parts[0].dtype)
        self._write(f"{result.name} = tensor.concat dim({axis}) {_names(parts)} : ({_types(parts)}) -> {result.type}")
        return result

    def _combining(
        self, head: str, dtypes: Sequence[torch.dtype], function: Callable[..., Scalar], results: Sequence[Tensor]
    ) -> None:
        """An op of `tm_tensor`, whose region is a function of elements."""
        names = [self._name() for _ in dtypes]
        with self._writing([]) as body:
            value = function(*(Scalar(self, name, element_types(dtypes[0])[0]) for name in names[:2]))
            self._write(f"tm_tensor.yield {value.name} : {value.type}")
        head = f"{_names(results)} = tm_tensor.{head}"
        self._with_region(head, _declared(names, dtypes), body, f"-> {_types(results)}")

    def scan(self, source: Tensor, axis: int, function: Callable[[Scalar, Scalar], Scalar]) -> Tensor:
        """Inclusive. `source` has a wide type."""
        shapes = (source.shape, source.shape[:axis] + source.shape[axis + 1 :])
        outputs = _clause("outs", [self.empty(shape, source.dtype) for shape in shapes])
        results = [self._tensor(shape, source.dtype) for shape in shapes]
        head = f"scan dimension({axis}) inclusive(true){_clause('ins', [source])}{outputs}"
        self._combining(head, [source.dtype] * 2, function, results)
        return results[0]

    def sort(self, keys: Tensor, axis: int, descending: bool, keep: int | None = None) -> list[Tensor]:
        """The keys, which have a wide type, in stable order, and where each came from; or only the first `keep`."""
        operands = [keys, self.generate(keys.shape, lambda at: at[axis], torch.int32)]
        shape = [*keys.shape[:axis], keep or keys.shape[axis], *keys.shape[axis + 1 :]]
        results = [self._tensor(shape, each.dtype) for each in operands]
        head, dtypes = f"sort dimension({axis}){_clause('outs', operands)}", [keys.dtype] * 2 + [torch.int32] * 2
        self._combining(head, dtypes, lambda x, y: x >= y if descending else x <= y, results)
        return results

    def scatter(self, whole: Tensor, rows: Tensor, updates: Tensor, adds: bool) -> Tensor:
        """Row `rows[k, 0]` of `whole` gets row k of `updates`. To add, both need a wide type."""
        result, operands = self._tensor(whole.shape, whole.dtype), _clause("ins", [updates, rows])
        head = f"scatter {{dimension_map = array<i64: 0>}} unique_indices(false){operands}{_clause('outs', [whole])}"
        self._combining(head, [whole.dtype] * 2, lambda new, old: new + old if adds else new, [result])
        return result

    def bitcast(self, source: Tensor, dtype: torch.dtype) -> Tensor:
        def element(at: Position) -> Scalar:
            bits, types = source[at].stored(source.dtype), [element_types(each)[0] for each in (source.dtype, dtype)]
            return Scalar.widened(self, self.value(f"arith.bitcast {bits} : {' to '.join(types)}"), dtype)

        return self.generate(source.shape, element, dtype)


def _names(tensors: Sequence[Tensor]) -> str:
    return ", ".join(each.name for each in tensors)


def _types(tensors: Sequence[Tensor]) -> str:
    return ", ".join(each.type for each in tensors)


def _clause(word: str, tensors: Sequence[Tensor]) -> str:
    return f" {word}({_names(tensors)} : {_types(tensors)})"


def _declared(names: Sequence[str], dtypes: Sequence[torch.dtype]) -> list[str]:
    return [f"{name}: {element_types(dtype)[0]}" for name, dtype in zip(names, dtypes, strict=True)]
