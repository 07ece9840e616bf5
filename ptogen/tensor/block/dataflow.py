"""Who reads which value, how values pass through loops and branches, and what is dead."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ptogen.tensor.block import ops
from ptogen.tensor.block.ops import Op, Region
from ptogen.tensor.block.values import Buffer, Value


class Port(NamedTuple):
    """One place in a list of operands, results, arguments or yields. `region` is None for the op's own lists."""

    region: Region | None
    values: list[Value]
    position: int

    @property
    def value(self) -> Value:
        return self.values[self.position]


class Flow(NamedTuple):
    """One variable of a loop or branch: what is put in at any of `sources` comes out at `targets`."""

    sources: list[Port]
    targets: list[Port]


def flows(op: Op) -> list[Flow]:
    def results(at: int) -> Port:
        return Port(None, op.results, at)

    def yields(region: Region, at: int) -> Port:
        return Port(region, region.yields, at)

    def arguments(region: Region, at: int) -> Port:
        return Port(region, region.arguments, at)

    positions = range(len(op.results))
    if isinstance(op, ops.If):
        return [Flow([yields(region, at) for region in op.regions], [results(at)]) for at in positions]
    if isinstance(op, ops.For):
        [body] = op.regions
        return [
            Flow([Port(None, op.operands, 3 + at), yields(body, at)], [arguments(body, 1 + at), results(at)])
            for at in positions
        ]
    if isinstance(op, ops.While):
        test, body = op.regions
        entering = [
            Flow([Port(None, op.operands, at), yields(body, at)], [arguments(test, at)])
            for at in range(len(op.operands))
        ]
        return entering + [Flow([yields(test, 1 + at)], [arguments(body, at), results(at)]) for at in positions]
    return []


def remove_flows(unwanted: list[Flow]) -> None:
    ports = [port for flow in unwanted for port in (*flow.sources, *flow.targets)]
    for port in sorted(ports, key=lambda port: -port.position):
        del port.values[port.position]


def deciders(op: Op) -> list[Value]:
    """The scalars that decide whether, and how often, the regions of a loop or branch run."""
    return op.regions[0].yields[:1] if isinstance(op, ops.While) else op.operands[:3]


def nested(op: Op) -> Iterator[Op]:
    """The op and every op inside it."""
    yield op
    for region in op.regions:
        yield from region.walk()


def reads(op: Op) -> list[Value]:
    """The values from outside that the op or anything inside it reads."""
    if not op.regions:
        return op.inputs()
    read: dict[Value, None] = {}
    defined: set[Value] = set()
    for inner in nested(op):
        read.update(dict.fromkeys(inner.inputs()))
        defined.update(inner.results)
        for region in inner.regions:
            read.update(dict.fromkeys(region.yields))
            defined.update(region.arguments)
    return [value for value in read if value not in defined]


class Use(NamedTuple):
    """`op` reads the value in `region`; or, with no op, `region` yields it."""

    region: Region
    op: Op | None


def uses_in(body: Region) -> dict[Value, list[Use]]:
    uses: dict[Value, list[Use]] = defaultdict(list)

    def visit(region: Region) -> None:
        for op in region.ops:
            for value in op.inputs():
                uses[value].append(Use(region, op))
            for inner in op.regions:
                visit(inner)
        for value in region.yields:
            uses[value].append(Use(region, None))

    visit(body)
    return uses


def written_buffers(body: Region) -> set[Buffer]:
    return {op.access.buffer.parameter for op in body.find(ops.MemoryOp) if op.has_effect}


def remove_dead(body: Region, is_needed: Callable[[Op], bool] = lambda op: op.has_effect) -> None:
    """Keeps only the needed ops, what the region yields, and whatever those depend on."""
    parents: dict[Op, Op] = {}
    carriers: dict[Value, tuple[Op, Flow]] = {}
    pending: list[Op | Value] = [*body.yields]
    for op in body.walk():
        if is_needed(op):
            pending.append(op)
        if op.regions:
            parents.update((inner, op) for region in op.regions for inner in region.ops)
            carriers.update((port.value, (op, flow)) for flow in flows(op) for port in flow.targets)
    live: set[Op | Value] = set()
    while pending:
        item = pending.pop()
        if item in live:
            continue
        live.add(item)
        if isinstance(item, Op):
            pending += deciders(item) if isinstance(item, ops.CONTROL) else item.inputs()
            pending += item.regions[0].yields if isinstance(item, ops.Reduce | ops.Scan) else ()
            pending += [parents[item]] if item in parents else ()
        elif item in carriers:
            op, flow = carriers[item]
            pending += (op, *(port.value for port in flow.sources))
        elif item.op:
            pending.append(item.op)
    _sweep(body, live)


def _sweep(region: Region, live: set[Op | Value]) -> None:
    region.ops = [op for op in region.ops if op in live]
    for op in region.ops:
        if op.regions:
            remove_flows([flow for flow in flows(op) if not any(port.value in live for port in flow.targets)])
            for inner in op.regions:
                _sweep(inner, live)
