"""Chooses which tensors exist in memory. Every other one is computed where it is read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from ptogen.symbolic.polynomials import polynomial
from ptogen.tensor.graph.attention import spelled_out
from ptogen.tensor.graph.domains import Domain
from ptogen.tensor.graph.expressions import (
    Attention,
    Expression,
    Padded,
    Piece,
    Position,
    Product,
    Read,
    Rewriter,
    Tensor,
    walk,
)
from ptogen.tensor.graph.formulas import Formulas
from ptogen.tensor.graph.nests import Bundle, Nest, Store, estimate, is_unwieldy, nest_of, unwidened
from ptogen.tensor.graph.routines import Routine, Step

_MOST_STORES = 4
_FURTHEST_JOIN = 16  # kernels back, which keeps the time for a wide graph in proportion to its size


@dataclass
class _Group:
    variables: Domain
    stores: list[Store]
    nest: Nest | Routine
    reads: set[Tensor] = field(default_factory=set)


def fuse(results: Sequence[Tensor]) -> tuple[list[Step], dict[Tensor, Tensor]]:
    """The kernels in launch order, and the intermediates that are written straight into a result."""
    nests, homes = _Fusion(results).run()
    steps: list[Step] = []
    for nest in nests:
        last = steps[-1] if steps else None
        if isinstance(last, Nest) and isinstance(nest, Nest) and _are_independent_copies(last, nest):
            steps[-1] = Bundle((last, nest))  # as the image and the weights of a convolution
        else:
            steps.append(nest)
    return steps, homes


def _are_independent_copies(first: Nest, second: Nest) -> bool:
    return first.is_padding and second.is_padding and set(first.writes()).isdisjoint(second.reads() + second.writes())


def _reads(*expressions: Expression) -> list[Tensor]:
    return list(dict.fromkeys(each.tensor for each in walk(expressions) if isinstance(each, Read)))


def _operands(tensor: Tensor) -> list[Tensor]:
    return (
        tensor.routine.reads() if tensor.routine else _reads(*(part for each in tensor.pieces for part in each.parts))
    )


def _copied(store: Store) -> Tensor | None:
    """The tensor whose elements the store copies, all of them and in their order."""
    value, target = store.value, store.target
    is_copy = isinstance(value, Read) and (value.address, value.tensor.size) == (target.address, target.tensor.size)
    return value.tensor if isinstance(value, Read) and is_copy else None


def _viewed(tensor: Tensor) -> Tensor | None:
    """The tensor that this one only rearranges or widens."""
    value = unwidened(tensor.pieces[0].value) if tensor.is_formula else None
    return value.tensor if isinstance(value, Read) and not value.children else None


class _Fusion:
    def __init__(self, results: Sequence[Tensor]) -> None:
        self.results = results
        self.readers: dict[Tensor, list[Tensor]] = defaultdict(list)
        pending = list(results)
        while pending:
            for operand in _operands(tensor := pending.pop()):
                self.readers[operand].append(tensor)
                pending += [operand] * (len(self.readers[operand]) == 1)
        self.tensors = sorted({*self.readers, *results})
        self.stored = {each for each in self.tensors if not each.is_formula} | set(results)
        self.stored.update(each for tensor in self.tensors if tensor.routine for each in tensor.routine.inputs)
        self.formulas: dict[Tensor, Expression] = {}

    def run(self) -> tuple[list[Nest | Routine], dict[Tensor, Tensor]]:
        for tensor in self.tensors:
            for piece in tensor.pieces:
                # A view is judged with what reads it, which may well undo it.
                if tensor in self.stored or not _viewed(tensor) or is_unwieldy([self._inlined(piece.value)]):
                    self._make_fusable(tensor, piece)
        while True:
            nests, homes = self._grouped()
            repeated = self._repeated_products([each for each in nests if isinstance(each, Nest)])
            if not repeated:
                return nests, homes
            self._store(repeated)

    def _toggle(self, tensors: Collection[Tensor]) -> None:
        """Stores those that were computed where they are read, and the reverse."""
        self.stored.symmetric_difference_update(tensors)
        pending = list(tensors)
        while pending:
            outdated = [each for each in self.readers[pending.pop()] if self.formulas.pop(each, None)]
            pending += (each for each in outdated if each not in self.stored)

    def _inlined(self, expression: Expression) -> Expression:
        missing, pending = set(), _reads(expression)
        while pending:  # not by recursion, since a chain of views may be of any length
            tensor = pending.pop()
            if tensor not in missing and tensor not in self.stored and tensor not in self.formulas:
                missing.add(tensor)
                pending += _reads(tensor.pieces[0].value)
        inline = Rewriter({}, self._inlined_part)
        for tensor in sorted(missing):
            self.formulas[tensor] = inline(tensor.pieces[0].value)
        return inline(expression)

    def _inlined_part(self, part: Expression) -> Expression:
        if not isinstance(part, Read) or part.tensor in self.stored:
            return Formulas(part.location).resimplified(part)
        return part.formula(self.formulas[part.tensor])

    def _store_of(self, tensor: Tensor, piece: Piece) -> Store:
        place = self._inlined(Position(tensor.dtype, tensor.location, indices=piece.indices))
        target = Read(tensor.dtype, tensor.location, tensor, indices=place.indices)
        return Store(target, self._inlined(piece.value), piece.adds)

    def _make_fusable(self, tensor: Tensor, piece: Piece) -> None:
        """Stores as few operands as make this piece a sound kernel."""

        def works(extra: Sequence[Tensor]) -> bool:
            self._toggle(extra)
            store = self._store_of(tensor, piece)
            self._toggle(extra)
            if not any(each.has_loop for each in store.parts):  # without a reduction, only its size can be wrong
                return not is_unwieldy([store.value])
            return nest_of(piece.variables, [store]) is not None

        if works([]):
            return
        direct = [operand for operand in _reads(*piece.parts) if operand not in self.stored]
        computed = [each for each in dict.fromkeys(map(self._computed, direct)) if each not in self.stored]
        for chosen in computed, direct:
            if works(chosen):
                for operand in sorted(chosen, key=lambda each: -estimate(each.size)) if chosen[1:] else ():
                    fewer = [each for each in chosen if each is not operand]
                    chosen = fewer if fewer and works(fewer) else chosen
                break
        self._store(chosen)

    def _store(self, tensors: Collection[Tensor]) -> None:
        self._toggle(tensors)
        for view in sorted(filter(_viewed, tensors)):  # so far it was judged only with what reads it
            self._make_fusable(view, view.pieces[0])

    def _computed(self, tensor: Tensor) -> Tensor:
        while tensor not in self.stored and (source := _viewed(tensor)):
            tensor = source
        return tensor

    def _grouped(self) -> tuple[list[Nest | Routine], dict[Tensor, Tensor]]:
        stores: dict[Tensor, list[Store]] = {}
        homes: dict[Tensor, Tensor] = {}
        routines: dict[Routine, Routine] = {}
        needed = set(self.results)
        for tensor in reversed(self.tensors):
            if tensor in needed:
                stores[tensor] = [self._store_of(tensor, piece) for piece in tensor.pieces]
                needed.update(each for store in stores[tensor] for each in _reads(*store.parts))
                if routine := tensor.routine:
                    inputs = (_copied(self._store_of(each, each.pieces[0])) or each for each in routine.inputs)
                    routines[routine] = replace(routine, inputs=tuple(inputs))
                    needed.update(routines[routine].inputs)
        for result in self.results:
            copied = _copied(*stores[result])
            if copied and copied.source is None and copied not in homes:
                homes[copied] = result
                del stores[result]
        groups: list[_Group] = []
        for tensor in sorted(stores):
            if tensor.routine in routines:
                groups.append(_Group((), [], routines.pop(tensor.routine)))
            for piece, store in zip(tensor.pieces, stores[tensor], strict=True):
                if all(variable.extent.number != 0 for variable in piece.variables):
                    _place(groups, piece.variables, store)
        return [group.nest for group in groups], homes

    def _repeated_products(self, nests: list[Nest]) -> set[Tensor]:
        """For matrix products that more than one kernel would compute, the first tensor with several readers."""

        def origins(expressions: Sequence[Expression]) -> set[object]:
            return {each.origin for each in walk(expressions) if isinstance(each, Product)}

        counts = Counter(origin for nest in nests for origin in origins([store.value for store in nest.stores]))
        repeated = {origin for origin, count in counts.items() if count > 1}
        chosen, seen = set(), set[object]()
        for tensor in self.tensors if repeated else ():
            if len(self.readers[tensor]) > 1 and tensor not in self.stored:
                own = repeated & origins([self._inlined(tensor.pieces[0].value)])
                if own and seen.isdisjoint(own):
                    chosen.add(tensor)
                seen |= own
        return chosen


def _place(groups: list[_Group], variables: Domain, store: Store) -> None:
    """Adds the store to an earlier kernel that has some of the same tensors, or else gives it a new one."""
    reads = set(_reads(*store.parts))
    for group in groups[: -_FURTHEST_JOIN - 1 : -1]:
        written = set(group.nest.writes())
        if written & reads or (store.target.tensor in written and store.target.tensor.overlaps):
            break
        is_related = group.reads & reads or store.target.tensor in written
        if is_related and len(group.stores) < _MOST_STORES and _join(group, variables, store):
            group.reads |= reads
            return
    nest = nest_of(variables, [store]) or nest_of(variables, [store], insist=True)
    if nest and not nest.on_cube and nest.attention:
        plainly = Rewriter({}, lambda each: spelled_out(each) if isinstance(each, Attention) else each)
        nest = nest_of(variables, [store := replace(store, value=plainly(store.value))], insist=True)
    assert nest is not None
    groups.append(_Group(variables, [store], nest, reads))


def _join(group: _Group, variables: Domain, store: Store) -> bool:
    if any(isinstance(each.value, Padded) for each in (store, *group.stores)):
        return False
    pairs = list(zip(variables, group.variables, strict=False))
    if any(own.extent != other.extent for own, other in pairs) or (not pairs and variables != group.variables):
        return False
    renamed = Rewriter({own: polynomial(other) for own, other in pairs})
    target = renamed(store.target)
    assert isinstance(target, Read)
    stores = [*group.stores, Store(target, renamed(store.value), store.adds)]
    joint = group.variables + variables[len(pairs) :]
    nest = nest_of(joint, stores)
    if nest is None or (nest.swept and not any(each.bound for each in nest.expressions)):
        return False
    group.variables, group.stores, group.nest = joint, stores, nest
    return True
