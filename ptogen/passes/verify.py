"""Holds each op to its declaration, and reports every fault that it finds in one run."""

from collections.abc import Hashable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from ptogen.common.diagnostics import CompileError, Diagnostic, suggestion
from ptogen.dialects.constraints import Constraint
from ptogen.dialects.control import ANY_REGIONS
from ptogen.dialects.pto.scalars import LOCAL_ARRAY, STRUCT
from ptogen.dialects.pto.tiles import layout_fault
from ptogen.ir.attributes import spell_attribute
from ptogen.ir.definition import Advice, Rule
from ptogen.ir.nodes import Module, Operation, type_of
from ptogen.ir.types import FunctionType, Type
from ptogen.options import Options
from ptogen.passes.kernels import is_entry
from ptogen.target import Arch

MAX_ERRORS = 20
_DIALECTS = ("pto.", "arith.", "scf.", "func.", "cf.", "math.", "builtin.unrealized")
_FREE_ATTRIBUTES = ("func.func", "scf.for", "scf.if", "scf.while", "scf.execute_region")  # front ends leave notes here
_PASSING_ON = {"func.return", "func.call", "scf.yield", "scf.condition", "scf.for", "scf.while", "arith.select"}
_MOST_REMEMBERED = 8192
_value_rules: dict[Hashable, Sequence[Rule]] = {}  # what is left to check, by the signature of ops that passed


def _operand_fault(op: Operation) -> str | None:
    definition, roles = op.definition, op.roles
    declared = definition.operand
    for role, value in zip(roles, op.operands, strict=True):
        kind = declared[role].kind
        if not kind.accepts(value.type):
            return f"{role} must be {kind.description}, but {value} is {value.type}"
    for operand in definition.operands:
        if not operand.variadic:
            count = roles.count(operand.name)
            if count > 1 or not (count or operand.optional):
                return f"needs one {operand.name} operand, not {count}"
    if definition.results is None:
        return None
    if len(op.results) != len(definition.results):
        return f"has {len(definition.results)} results, not {len(op.results)}"
    for kind, result in zip(definition.results, op.results, strict=True):
        if not kind.accepts(result.type):
            return f"the result must be {kind.description}, not {result.type}"
    return None


def _attribute_fault(module: Module, op: Operation) -> str | None:
    declared = op.definition.attributes
    for name, value in op.attrs.items():
        attribute = declared.get(name)
        if attribute is None:
            # A name with a dot belongs to some dialect, and MLIR lets any tool drop it.
            if "." not in name and op.name not in _FREE_ATTRIBUTES:
                fault, hint = f"has no attribute '{name}'", suggestion(name, declared)
                if hint or "split" in declared or "dir_mask" in declared:
                    return fault + hint
                module.warn(op, f"{op.name}: {fault}, so it has no effect")  # ptoas passes over these too
        elif attribute.choices is not None and not (isinstance(value, str) and value in attribute.choices):
            return f"{name} must be one of {', '.join(attribute.choices)}, not {spell_attribute(value)[:60]}"
        elif not isinstance(value, attribute.python_type):
            return f"{name} cannot be {spell_attribute(value)[:60]}"
    for attribute in declared.values():
        if attribute.required and attribute.name not in op.attrs:
            return f"needs the attribute '{attribute.name}'"
    return None


def _structure_fault(op: Operation) -> str | None:
    definition = op.definition
    if not op.name.startswith(_DIALECTS):
        return "cannot stand in a PTO kernel"
    if len(op.regions) != definition.regions and definition.regions != ANY_REGIONS:
        return f"has {definition.regions} regions, not {len(op.regions)}"
    if op.successors and not op.name.startswith("cf."):
        return "cannot branch to a block"
    if definition.terminator and op.parent and op.parent.ops[-1] is not op:
        return "must be the last op of its block"
    if op.name in ("func.func", "scf.execute_region"):
        if op.name == "func.func" and not isinstance(op.parent_op, Module):
            return "cannot stand inside another function"
        if not all(block.ops and block.ops[-1].definition.terminator for block in op.blocks):
            return f"the body must end in {'return' if op.name == 'func.func' else 'scf.yield'}"
    return None


def _is_local(type_: Type) -> bool:
    return STRUCT.accepts(type_) or LOCAL_ARRAY.accepts(type_)


def _call_faults(module: Module) -> Iterator[tuple[Operation, str]]:
    functions = {function.attrs["sym_name"]: function for function in module.body.ops}
    calls: dict[Operation, list[Operation]] = {}
    for op in module.find(_PASSING_ON):
        if any(map(_is_local, map(type_of, op.operands))):
            yield op, "a struct or local array stays in the scope that declares it; pass its scalars instead"
        if op.name != "func.call":
            continue
        name = op.attrs["callee"]
        given = FunctionType(tuple(each.type for each in op.operands), tuple(each.type for each in op.results))
        if name not in functions:
            yield op, f"there is no function @{name}{suggestion(name, functions)}"
        elif functions[name].attrs["function_type"] != given:
            yield op, f"@{name} has type {functions[name].attrs['function_type']}"
        else:
            calls.setdefault(list(op.ancestors())[-2], []).append(functions[name])
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as cycle:
        yield cycle.args[1][0], "calls itself, and a core has no stack for recursion"


def _function_faults(module: Module) -> Iterator[tuple[Operation, str]]:
    for function in module.body.ops:
        signature: FunctionType = function.attrs["function_type"]
        if is_entry(function) and (signature.results or not function.regions[0]):
            yield function, "an entry function needs a body and returns nothing; give results through pointers"
        if len(signature.results) > 1:
            yield function, "a function returns at most one value"
        if any(map(_is_local, signature.inputs + signature.results)):
            yield function, "a struct or local array cannot be passed or returned; pass its scalars instead"
        if "pto.tileop.helper" in function.attrs:
            yield function, "tile-op helpers belong to the VPTO back end, which is not supported"


def _warn_of_tile_parameters(module: Module) -> None:
    for function in module.body.ops:
        for argument in function.body.arguments if function.regions[0] else ():
            if fault := layout_fault(argument):
                module.warn(function, f"func.func: for {argument}, {fault}")


def _signature(op: Operation, arch: Arch) -> Hashable:
    attributes = repr(op.attrs) if op.attrs else ""
    return op.definition, arch, len(op.regions), attributes, *op.roles, *map(type_of, op.operands + op.results)


def _rule_fault(module: Module, op: Operation, signature: Hashable) -> str | None:
    """The first op of a signature meets all rules. Once it passes, its like meet only those that read values."""
    arch, known, is_clean = module.arch, _value_rules.get(signature), True
    rules = op.definition.rules if known is None else known
    for rule in rules:
        if fault := rule(op, arch):
            if not isinstance(fault, Advice):
                return fault
            module.warn(op, f"{op.name}: {fault}")
            is_clean = False
    if known is None and is_clean:
        _value_rules[signature] = [
            rule for rule in rules if not isinstance(rule, Constraint) or rule.reads_values(op, arch)
        ]
    return None


def verify(module: Module, options: Options) -> None:
    if len(_value_rules) > _MOST_REMEMBERED:
        _value_rules.clear()
    faults: list[tuple[Operation, str]] = []
    well_formed: set[Hashable] = set()
    unchecked = []
    for op in module.walk():
        signature = _signature(op, module.arch)
        known = _value_rules.get(signature)
        if known is None and signature not in well_formed:
            fault = _structure_fault(op) or _operand_fault(op) or _attribute_fault(module, op)
        elif op.regions or op.successors or op.definition.terminator:
            fault = _structure_fault(op) or _attribute_fault(module, op)
        else:
            fault = _attribute_fault(module, op) if op.attrs else None
        if fault:
            faults.append((op, fault))
        elif known is None or known:
            well_formed.add(signature)
            unchecked.append((op, signature))
    # Rules look at the ops around their own, so they run only when all have the right form.
    faults = faults or [(op, fault) for op, signature in unchecked if (fault := _rule_fault(module, op, signature))]
    faults = faults or [*_function_faults(module), *_call_faults(module)]
    if faults:
        errors = [Diagnostic("error", op.location, f"{op.name}: {fault}") for op, fault in faults[:MAX_ERRORS]]
        if len(faults) > MAX_ERRORS:
            errors.append(Diagnostic("note", faults[MAX_ERRORS][0].location, f"{len(faults) - MAX_ERRORS} more errors"))
        raise CompileError(errors)
    _warn_of_tile_parameters(module)
