"""Lifts the functions of nested modules into the outermost one, and settles the generation."""

from ptogen.common.diagnostics import note
from ptogen.ir.attributes import Symbol
from ptogen.ir.nodes import Module, Operation
from ptogen.options import Options
from ptogen.target import ARCH_SPELLINGS, Arch

_A5_DEVICES = ("Ascend950", "Ascend910_95")


def choose_arch(module: Module, options: Options) -> Arch:
    """The option wins over the module's own `pto.target_arch`."""
    if options.arch:
        return options.arch
    scopes: list[Operation] = [module]
    named: dict[Arch, Operation] = {}
    for scope in scopes:
        scopes += [op for block in scope.blocks for op in block.ops] if scope.name == module.name else []
        if (spelling := scope.attrs.get("pto.target_arch")) is not None:
            if not isinstance(spelling, str) or spelling.lower() not in ARCH_SPELLINGS:
                raise scope.error(f"pto.target_arch must be one of {', '.join(ARCH_SPELLINGS)}")
            named.setdefault(ARCH_SPELLINGS[spelling.lower()], scope)
        elif str(scope.attrs.get("pto.device-spec")).startswith(_A5_DEVICES):
            named.setdefault(Arch.A5, scope)
    if len(named) > 1:
        (first, earlier), (second, later) = named.items()
        raise later.error(
            f"this is for {second.title}, but one C++ file is for one generation; split the input, or give --pto-arch",
            note(earlier.location, f"this is for {first.title}"),
        )
    return next(iter(named), Arch.A3)


def _rename(scope: Operation, function: Operation, name: str) -> None:
    old, function.attrs["sym_name"] = function.attrs["sym_name"], name
    for op in scope.find({"func.call"}):
        if op.attrs.get("callee") == old:
            op.attrs["callee"] = Symbol(name)


def _collect(scope: Operation, functions: dict[str, Operation]) -> None:
    if scope.attrs.get("pto.backend", "emitc") != "emitc":
        raise scope.error("only the C++ back end (emitc) is supported, not VPTO or object code")
    for op in (op for block in scope.blocks for op in block.ops):
        if "pto.kernel_kind" in scope.attrs:
            op.attrs.setdefault("pto.kernel_kind", scope.attrs["pto.kernel_kind"])
        if op.name == "builtin.module":
            _collect(op, functions)
            continue
        name = op.attrs.get("sym_name")
        if op.name != "func.func" or not isinstance(name, str) or len(op.regions) != 1:
            raise op.error("a module holds only named functions and other modules")
        earlier = functions.get(name)
        if earlier is not None and earlier.parent is not op.parent:
            if not op.regions[0]:
                continue
            if earlier.regions[0]:  # modules have their own names, and C++ has one space for all
                while name in functions:
                    name += f"_{op.attrs.get('pto.kernel_kind', 'again')}"
                _rename(scope, op, name)
        elif earlier is not None:
            raise op.error(f"@{name} is defined twice", note(earlier.location, "the first definition"))
        functions[name] = op


def flatten(module: Module, options: Options) -> None:
    functions: dict[str, Operation] = {}
    _collect(module, functions)
    module.body.set_ops(functions.values())
    module.attrs["pto.target_arch"] = str(module.arch)
