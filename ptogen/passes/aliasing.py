"""Which pointer parameters of a kernel may overlap. Inserted sync takes the others to be apart."""

from itertools import combinations

from ptogen.analysis.aliases import Aliases, aliased_parameters, is_array
from ptogen.common.diagnostics import error, suggestion
from ptogen.dialects.func import MAY_ALIAS
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.options import Options


def mark_aliases(module: Module, options: Options) -> None:
    """Puts the option on each function. The tensor level has done so for what it lowers."""
    names = {value.name for function in module.functions for value in function.body.arguments if is_array(value)}
    if not any(MAY_ALIAS in function.attrs for function in module.functions):
        for name in sorted(set(options.may_alias) - names):
            raise error(module.location, f"--may-alias: there is no pointer parameter {name}{suggestion(name, names)}")
    for function in module.functions:
        listed = {at for at, value in enumerate(function.body.arguments) if value.name in options.may_alias}
        if listed:
            function.attrs[MAY_ALIAS] = sorted(listed.union(function.attrs.get(MAY_ALIAS, ())))


def written_arrays(function: Operation) -> set[Value]:
    """The pointer parameters through which it may write."""
    ops, arrays = function.walk(), set(filter(is_array, function.body.arguments))
    aliases = Aliases(ops)
    targets = [value for op in ops for value in _written_by(op) if is_array(value)]
    roots = {root for value in targets for root in aliases.roots(value)}
    return arrays if any(root.op and not root.op.name.startswith("pto.declare") for root in roots) else roots & arrays


def _written_by(op: Operation) -> list[Value]:
    if op.name == "func.call" or op.name.startswith("pto.comm."):
        return op.operands
    return [value for _, value, use in op.definition.accesses(op) if use is not Use.READ]


def assumed_apart(function: Operation) -> list[tuple[int, int]]:
    """The positions of each two parameters whose overlap inserted sync does not allow for."""
    written, aliased = written_arrays(function), aliased_parameters(function, is_called=False)
    arrays = [(at, value) for at, value in enumerate(function.body.arguments) if is_array(value)]
    return [(i, j) for (i, a), (j, b) in combinations(arrays, 2) if {a, b} & written and not {a, b} <= aliased]
