"""Who reads which value, how values pass through loops and branches, and what is dead.

It serves any dialect whose `for`, `while` and `if` are laid out as those of `scf`.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple, TypeVar

from ptogen.ir.nodes import Block, Operation, Value

Node = TypeVar("Node")


def post_order(root: Node, children: Callable[[Node], Iterable[Node]], done: Container[Node] = ()) -> Iterator[Node]:
    """Each node that is not `done` once, after its children. It does not recurse, so a chain may be of any length."""
    seen, pending = {root}, [] if root in done else [(root, iter(children(root)))]
    while pending:
        for child in pending[-1][1]:
            if child not in seen and child not in done:
                seen.add(child)
                pending.append((child, iter(children(child))))
                break
        else:
            yield pending.pop()[0]


class Port(NamedTuple):
    """One place in a list of operands, results or block arguments. `block` is None for the op's own lists."""

    block: Block | None
    values: list[Value]
    position: int
    roles: list[str] | None = None  # of operands

    @property
    def value(self) -> Value:
        return self.values[self.position]


class Flow(NamedTuple):
    """One variable of a loop or branch: what is put in at any of `sources` comes out at `targets`."""

    sources: list[Port]
    targets: list[Port]


def _control(op: Operation) -> str:
    kind = op.name.partition(".")[2]
    return kind if kind in ("for", "while", "if") else ""


def flows(op: Operation) -> list[Flow]:
    if not op.regions or not (kind := _control(op)):
        return []

    def operand(at: int) -> Port:
        return Port(None, op.operands, at, op.roles)

    def result(at: int) -> Port:
        return Port(None, op.results, at)

    def yielded(block: Block, at: int) -> Port:
        return Port(block, block.yields, at, block.ops[-1].roles)

    def argument(block: Block, at: int) -> Port:
        return Port(block, block.arguments, at)

    positions, body = range(len(op.results)), op.blocks[-1]
    if kind == "if":
        return [Flow([yielded(arm, at) for arm in op.blocks], [result(at)]) for at in positions]
    if kind == "for":
        return [Flow([operand(3 + at), yielded(body, at)], [argument(body, 1 + at), result(at)]) for at in positions]
    entering = [Flow([operand(at), yielded(body, at)], [argument(op.body, at)]) for at in range(len(op.operands))]
    return entering + [Flow([yielded(op.body, 1 + at)], [argument(body, at), result(at)]) for at in positions]


def remove_flows(unwanted: list[Flow]) -> None:
    ports = [port for flow in unwanted for port in (*flow.sources, *flow.targets)]
    for port in sorted(ports, key=lambda port: -port.position):
        del port.values[port.position]
        if port.roles:
            del port.roles[port.position]


def deciders(op: Operation) -> list[Value]:
    """The scalars that decide whether, and how often, the regions of a loop or branch run."""
    return op.body.yields[:1] if _control(op) == "while" else op.operands[:3]


def nested(op: Operation) -> list[Operation]:
    """The op and every op inside it."""
    return [op, *op.walk()] if op.regions else [op]


def reads(op: Operation) -> list[Value]:
    """The values from outside that the op or anything inside it reads."""
    if not op.regions:
        return op.operands
    inside = nested(op)
    defined = {value for inner in inside for value in inner.results}
    defined.update(value for inner in inside if inner.regions for block in inner.blocks for value in block.arguments)
    return list(dict.fromkeys(value for inner in inside for value in inner.operands if value not in defined))


def users_in(body: Block) -> dict[Value, list[Operation]]:
    """An op that reads a value twice is listed twice."""
    users: dict[Value, list[Operation]] = defaultdict(list)
    for op in body.walk():
        for value in op.operands:
            users[value].append(op)
    return users


def has_effect(op: Operation) -> bool:
    """Of its own, whatever its regions hold."""
    return not (op.definition.pure or op.definition.terminator or _control(op))


def remove_dead(body: Block, is_needed: Callable[[Operation], bool] = has_effect) -> None:
    """Dead code elimination: keeps the needed ops, what the block yields, and whatever those depend on."""
    carriers: dict[Value, tuple[Operation, Flow]] = {}
    pending: list[Operation | Value] = [*body.yields]
    for op in body.walk():
        if is_needed(op):
            pending.append(op)
        if op.regions:
            carriers.update((port.value, (op, flow)) for flow in flows(op) for port in flow.targets)
    live: set[Operation | Value] = set()
    while pending:
        item = pending.pop()
        if item in live:
            continue
        live.add(item)
        if isinstance(item, Operation):
            if not item.regions:
                pending += item.operands
            elif _control(item):
                pending += deciders(item)
            else:
                pending += [*item.operands, *(value for block in item.blocks for value in block.yields)]
            if item.parent is not body and (parent := item.parent_op):
                pending.append(parent)
        elif item in carriers:
            op, flow = carriers[item]
            pending += (op, *(port.value for port in flow.sources))
        elif item.op:
            pending.append(item.op)
    _sweep(body, live)


def _sweep(block: Block, live: set[Operation | Value]) -> None:
    block.ops = [op for op in block.ops if op in live or op.definition.terminator]
    for op in block.ops:
        if op.regions:
            remove_flows([flow for flow in flows(op) if not any(port.value in live for port in flow.targets)])
            for inner in op.blocks:
                _sweep(inner, live)
