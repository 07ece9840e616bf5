"""Control flow: the `scf` and `cf` dialects."""

from collections.abc import Sequence

from ptogen.dialects.arith import BOOLEAN
from ptogen.dialects.func import VALUES, VALUES_SYNTAX
from ptogen.ir.definition import INTEGER, Attribute, OpDef, Operand, define
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.printer import Printer
from ptogen.ir.types import INDEX
from ptogen.parser.parser import Argument, Parser
from ptogen.parser.syntax import Custom, Format
from ptogen.target import Arch

_CONDITION = Operand("condition", BOOLEAN)
_INITS = Operand("inits", variadic=True)


def _read_results(parser: Parser, op: Operation) -> None:
    for type_ in parser.result_types() if parser.accept("->") else ():
        op.add_result(type_)


def _write_results(printer: Printer, op: Operation) -> str:
    return f" -> ({printer.types(op.results)})" if op.results else ""


def _read_inits(parser: Parser, op: Operation) -> list[Argument]:
    def assignment() -> Argument:
        name = parser.new_name()
        parser.expect("=")
        op.add("inits", parser.value())
        return name, op.operands[-1].type

    return parser.enclosed("(", assignment, ")")


def _write_inits(printer: Printer, op: Operation, arguments: Sequence[Value]) -> str:
    pairs = zip(arguments, op.many("inits"), strict=True)
    return "(" + ", ".join(f"{printer.value(argument)} = {printer.value(init)}" for argument, init in pairs) + ")"


def _read_for(parser: Parser, op: Operation) -> None:
    if parser.accept("unsigned"):
        op.attrs["unsignedCmp"] = True
    counter = parser.new_name()
    for keyword, role in ("=", "lower"), ("to", "upper"), ("step", "step"):
        parser.expect(keyword)
        op.add(role, parser.value())
    carried = _read_inits(parser, op) if parser.accept("iter_args") else []
    _read_results(parser, op)
    parser.region(op, [(counter, parser.type() if parser.accept(":") else INDEX), *carried], "scf.yield")
    op.attrs.update(parser.dictionary())


def _write_for(printer: Printer, op: Operation) -> str:
    counter, *carried = op.body.arguments
    lower, upper, step = map(printer.value, op.operands[:3])
    text = f" {printer.value(counter)} = {lower} to {upper} step {step}"
    if carried:
        text += f" iter_args{_write_inits(printer, op, carried)}{_write_results(printer, op)}"
    if counter.type is not INDEX:
        text += f" : {counter.type}"
    return f"{text} {printer.region(op.regions[0], implicit_end='scf.yield')}{printer.attributes(op)}"


def _read_if(parser: Parser, op: Operation) -> None:
    op.add("condition", parser.value())
    _read_results(parser, op)
    parser.region(op, (), "scf.yield")
    if parser.accept("else"):
        parser.region(op, (), "scf.yield")
    else:
        op.add_region([])
    op.attrs.update(parser.dictionary())


def _write_if(printer: Printer, op: Operation) -> str:
    branches = " else ".join(printer.region(region, implicit_end="scf.yield") for region in op.regions if region)
    return f" {printer.value(op['condition'])}{_write_results(printer, op)} {branches}{printer.attributes(op)}"


def _read_while(parser: Parser, op: Operation) -> None:
    carried = _read_inits(parser, op) if parser.peek() == "(" else []
    parser.expect(":")
    parser.signature_of(op)
    parser.region(op, carried)
    parser.expect("do")
    parser.region(op)
    if parser.accept("attributes"):
        op.attrs.update(parser.dictionary())


def _write_while(printer: Printer, op: Operation) -> str:
    head = f" {_write_inits(printer, op, op.body.arguments)} : ({printer.types(op.operands)})"
    test, body = printer.region(op.regions[0]), printer.region(op.regions[1], entry_arguments=True)
    return f"{head} -> ({printer.types(op.results)}) {test} do {body}{printer.attributes(op, prefix=' attributes ')}"


def _read_execute(parser: Parser, op: Operation) -> None:
    _read_results(parser, op)
    parser.accept("no_inline")
    parser.region(op)
    op.attrs.update(parser.dictionary())


def _write_execute(printer: Printer, op: Operation) -> str:
    return f"{_write_results(printer, op)} {printer.region(op.regions[0])}{printer.attributes(op)}"


def _read_index_switch(parser: Parser, op: Operation) -> None:
    op.add("selector", parser.value())
    op.attrs.update(parser.dictionary())
    _read_results(parser, op)
    op.attrs["cases"] = []
    while parser.accept("case"):
        op.attrs["cases"].append(parser.integer())
        parser.region(op, (), "scf.yield")
    parser.expect("default")
    parser.region(op, (), "scf.yield")
    op.regions = [op.regions[-1], *op.regions[:-1]]  # the generic form has the default first


def _read_target(parser: Parser, op: Operation, role: str) -> None:
    op.successors = [*op.successors, parser.successor()]
    if parser.accept("("):
        for value in parser.typed_values():
            op.add(role, value)
        parser.expect(")")


def _read_conditional_branch(parser: Parser, op: Operation) -> None:
    op.add("condition", parser.value())
    for role in "true_values", "false_values":
        parser.expect(",")
        _read_target(parser, op, role)


def _read_condition(parser: Parser, op: Operation) -> None:
    parser.expect("(")
    condition = parser.value()
    parser.expect(")")
    parser.bind(op, [condition, *parser.typed_values()])


def _write_condition(printer: Printer, op: Operation) -> str:
    return f"({printer.value(op['condition'])}) {printer.typed_values(op.many('values'))}".rstrip()


def branch_targets(op: Operation) -> list[tuple[Block, list[Value]]]:
    """The blocks that a `cf` branch may go to, each with the values of its arguments."""
    roles = ["values"] if op.name == "cf.br" else ["true_values", "false_values"]
    return [(block, op.many(role)) for block, role in zip(op.successors, roles, strict=True)]


def first_source(value: Value) -> Value | None:
    """Of the values that a select, a branch or a loop merges in this one, the first. The op may be malformed."""
    op = value.block.parent if value.block else value.op
    if op is None or op.name not in ("arith.select", "scf.if", "scf.for"):
        return None
    if op.name == "scf.if":
        sources = [each for block in op.regions[0] for last in block.ops[-1:] for each in last.operands]
    else:
        sources = op.many("inits" if op.name == "scf.for" else "true_value")
    targets = op.results if value.op else op.body.arguments[1:]
    first = dict(zip(targets, sources, strict=False)).get(value)
    return first if first and first.type == value.type else None


def _mismatch(what: str, given: Sequence[Value], wanted: Sequence[Value]) -> str | None:
    if [each.type for each in given] == [each.type for each in wanted]:
        return None
    return f"{what} ({Printer.types(given)}), but ({Printer.types(wanted)}) is needed"


def _ends_in(region: Sequence[Block], terminator: str) -> bool:
    return len(region) == 1 and bool(region[0].ops) and region[0].ops[-1].name == terminator


def _check_for(op: Operation, arch: Arch) -> str | None:
    if not _ends_in(op.regions[0], "scf.yield"):
        return "the body must be one block that ends in scf.yield"
    lower, upper, step, *inits = op.operands
    if not lower.type == upper.type == step.type:
        return "the bounds and the step must have one type"
    if step.constant is not None and step.constant <= 0:
        return f"the step must be positive, not {step.constant}"
    return _mismatch("the body takes", op.body.arguments, [lower, *inits]) or _mismatch("it gives", op.results, inits)


def _check_branches(op: Operation, arch: Arch) -> str | None:
    present = op.regions if op.results else [op.regions[0], *filter(None, op.regions[1:])]
    if not all(_ends_in(region, "scf.yield") and not region[0].arguments for region in present):
        return "each branch must be one block that ends in scf.yield, and results need an else branch"
    return None


def _check_cases(op: Operation, arch: Arch) -> str | None:
    cases = op.attrs["cases"]
    if not all(isinstance(case, int) for case in cases) or not len(set(cases)) == len(cases) == len(op.regions) - 1:
        return "each case needs a number of its own, and there must be a default"
    return None if all(op.regions) else "a case cannot be empty"


def _check_while(op: Operation, arch: Arch) -> str | None:
    if not (_ends_in(op.regions[0], "scf.condition") and _ends_in(op.regions[1], "scf.yield")):
        return "the test must end in scf.condition, and the body in scf.yield"
    return (
        _mismatch("the test takes", op.body.arguments, op.operands)
        or _mismatch("the test passes on", op.body.ops[-1].many("values"), op.results)
        or _mismatch("the body takes", op.regions[1][0].arguments, op.results)
    )


def _check_yield(op: Operation, arch: Arch) -> str | None:
    parent = op.parent_op
    if parent is None or not parent.name.startswith("scf."):
        return "must end the body of an scf op"
    return _mismatch("yields", op.operands, parent.operands if parent.name == "scf.while" else parent.results)


def _in_while(op: Operation, arch: Arch) -> str | None:
    return None if op.parent_op and op.parent_op.name == "scf.while" else "must end the test of an scf.while"


def _check_targets(op: Operation, arch: Arch) -> str | None:
    if len(op.successors) != (1 if op.name == "cf.br" else 2):
        return "has the wrong number of targets"
    faults = (_mismatch("passes", values, block.arguments) for block, values in branch_targets(op))
    return next(filter(None, faults), None)


_BOUNDS = [Operand(name, INTEGER) for name in ("lower", "upper", "step")]
_BRANCH_VALUES = [Operand("true_values", variadic=True), Operand("false_values", variadic=True)]
ANY_REGIONS = -1

for _definition in (
    OpDef(
        "scf.for",
        "A counted loop.",
        [*_BOUNDS, _INITS],
        results=None,
        attributes=[Attribute("unsignedCmp", object)],
        regions=1,
        syntax=Custom(_read_for, _write_for),
        rules=[_check_for],
    ),
    OpDef(
        "scf.if",
        "A branch.",
        [_CONDITION],
        results=None,
        regions=2,
        syntax=Custom(_read_if, _write_if),
        rules=[_check_branches],
    ),
    OpDef(
        "scf.while",
        "A loop with a test.",
        [_INITS],
        results=None,
        regions=2,
        syntax=Custom(_read_while, _write_while),
        rules=[_check_while],
    ),
    OpDef(
        "scf.execute_region",
        "Runs its region once.",
        results=None,
        regions=1,
        syntax=Custom(_read_execute, _write_execute),
    ),
    OpDef(
        "scf.index_switch",
        "Runs the case that an index selects.",
        [Operand("selector", INTEGER)],
        results=None,
        attributes=[Attribute("cases", list, required=True)],
        regions=ANY_REGIONS,
        syntax=Custom(_read_index_switch),
        rules=[_check_cases, _check_branches],
    ),
    OpDef(
        "scf.yield", "Ends a body with its values.", VALUES, syntax=VALUES_SYNTAX, terminator=True, rules=[_check_yield]
    ),
    OpDef(
        "scf.condition",
        "Ends the test of a while loop.",
        [_CONDITION, *VALUES],
        syntax=Custom(_read_condition, _write_condition),
        terminator=True,
        rules=[_in_while],
    ),
    OpDef(
        "cf.br",
        "Jumps to a block.",
        VALUES,
        syntax=Custom(lambda parser, op: _read_target(parser, op, "values")),
        terminator=True,
        rules=[_check_targets],
    ),
    OpDef(
        "cf.cond_br",
        "Jumps to one of two blocks.",
        [_CONDITION, *_BRANCH_VALUES],
        syntax=Custom(_read_conditional_branch),
        terminator=True,
        rules=[_check_targets],
    ),
    OpDef(
        "cf.assert",
        "Stops the core unless the condition holds.",
        [_CONDITION],
        attributes=[Attribute("msg", required=True)],
        syntax=Format(" %condition, $msg"),
    ),
):
    define(_definition)
