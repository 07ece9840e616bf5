"""From a user's file to launchable kernels."""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from ptogen.common.diagnostics import Diagnostic, Source, TracedSource, error, suggestion
from ptogen.common.errors import ArgumentError, SeveralKernelsError
from ptogen.common.files import StrPath, read_source
from ptogen.cxx.discovery import signatures_of
from ptogen.cxx.instances import explicit_instances
from ptogen.cxx.signature import SUPPLIERS, Function, Parameter, Signature, Supplier
from ptogen.cxx.source import CoreKind, CppSource, is_cpp, stated_arch
from ptogen.emitter.program import EmittedKernel, Program
from ptogen.options import Options
from ptogen.runner.aliasing import SyncedKernel
from ptogen.runner.kernel import Binary, DeviceKernel, Kernel
from ptogen.runner.planned import PlannedKernel
from ptogen.runner.stub import StubKernel
from ptogen.target import Arch

CORES = {
    "cube": (CoreKind.CUBE,),
    "vector": (CoreKind.VECTOR,),
    "mixed": (CoreKind.CUBE, CoreKind.VECTOR),
    "unified": (CoreKind.UNIFIED,),
}


def load_file(
    path: StrPath,
    options: Options,
    kernel: str | None = None,
    cores: str | None = None,
    include_dirs: Iterable[StrPath] = (),
    defines: Iterable[str] = (),
    supply: Mapping[str, str] | None = None,
) -> Kernel:
    file = read_source(path)
    if is_cpp(file):
        arch, folders = options.arch or stated_arch(file) or Arch.A3, tuple(map(Path, include_dirs))
        source = CppSource(file, arch, Path(path).parent, folders, tuple(defines), isa_folder(options.isa))
        loaded = load_cpp(source, kernel, cores, supply)
        if options._replace(arch=None, isa=None) != Options():
            remark = "C++ runs as it is written, so compile options other than the generation change nothing"
            loaded.warnings.append(Diagnostic("warning", file.at_line(1), remark))
        return loaded
    if cores or include_dirs or defines or supply:
        raise ArgumentError("cores, include folders, defines and supplied parameters apply to C++ input only")
    return load_source(file, options, kernel)


def load_source(file: Source, options: Options, kernel: str | None = None) -> Kernel:
    if isinstance(file, TracedSource):
        from ptogen.runner.compile_cache import cached_program as compile_source
    else:
        from ptogen.compiler import compile_source  # C++ input does without the compiler

    loaded = load_program(compile_source(file, options), kernel, options.isa, has_inserted_sync=options.sync != "none")
    if isinstance(loaded, PlannedKernel):
        loaded.reload = cache(lambda names: load_source(file, options._replace(may_alias=names), kernel))
    return loaded


def load_cpp(
    source: CppSource, kernel: str | None = None, cores: str | None = None, supply: Mapping[str, str] | None = None
) -> Kernel:
    """`kernel` may be a template with its arguments, and `cores` overrules what its code seems to need."""
    signatures = signatures_of(source, kernel if kernel and "<" in kernel else None)
    instances = [each for each in explicit_instances(source.file.text) if kernel in (None, each.partition("<")[0])]
    if instances and (kernel or not signatures):
        kernel = _choose([Signature(each, (), ()) for each in instances], None, source.file).name
        signatures = signatures_of(source, kernel)
    chosen = _choose(signatures, kernel, source.file)
    if cores:
        signatures = [chosen := _on_cores(chosen, cores)]
    if supply:
        signatures = [chosen := _supplied(chosen, supply)]
    return (StubKernel if chosen.is_stub else DeviceKernel)(Binary(source, signatures, source.file), chosen)


def load_program(
    program: Program, kernel: str | None = None, isa: str | None = None, *, has_inserted_sync: bool = False
) -> Kernel:
    input = program.module.location.source
    source = CppSource(Source(f"{input.name}.cpp", program.cpp), program.arch, isa=isa_folder(isa))
    binary = Binary(source, [signature_of(each) for each in program.kernels], input, program)
    if program.launches is not None:
        return PlannedKernel(binary, _planned_name(program, kernel), program.launches)
    aliases = {alias: each.name for each in program.kernels for alias in each.other_names}
    chosen = _choose(binary.signatures, kernel and aliases.get(kernel, kernel), input)
    return (SyncedKernel if has_inserted_sync else DeviceKernel)(binary, chosen)


def isa_folder(chosen: str | None) -> Path | None:
    """None stands for our own library, which an empty name chooses whatever PTOGEN_ISA says."""
    name = os.environ.get("PTOGEN_ISA") if chosen is None else chosen
    if name and not Path(name, "include/pto/pto-inst.hpp").is_file():
        origin = "PTOGEN_ISA" if chosen is None else "the instruction library"
        raise ArgumentError(f"{origin} must be a folder that holds include/pto/pto-inst.hpp, which {name} is not")
    return Path(name).resolve() if name else None


def signature_of(kernel: EmittedKernel) -> Signature:
    parameters = tuple(
        Parameter(each.name, each.element.name, each.is_pointer, SUPPLIERS.get(each.role, Supplier.CALLER))
        for each in kernel.parameters
    )
    functions = (Function(CoreKind(core), entry.cpp_name, entry.parameters) for core, entry in kernel.entries.items())
    return Signature(kernel.name, parameters, tuple(functions))


def _choose(signatures: Sequence[Signature], name: str | None, input: Source) -> Signature:
    if not signatures:
        raise error(input.at_line(1), "there is no kernel to run in this file")
    names = [each.name for each in signatures]
    if name is None:
        found = [each for each in signatures if not each.is_stub] or list(signatures)
    else:
        found = [each for each in signatures if each.name == name]
        found = found or [
            each for each in signatures if any(f.name == name or f.name.endswith(f"::{name}") for f in each.functions)
        ]
    if len(found) == 1:
        return found[0]
    if name is None or found:
        failure = SeveralKernelsError(f"{input.name} has several kernels; name one of {', '.join(names)}")
        failure.names = tuple(each.name for each in found)
        raise failure
    raise ArgumentError(f"{input.name} has no kernel `{name}`, only {', '.join(names)}{suggestion(name, names)}")


def _on_cores(kernel: Signature, cores: str) -> Signature:
    if cores not in CORES:
        raise ArgumentError(f"cores must be one of {', '.join(CORES)}, not {cores!r}")
    known = {function.core: function for function in kernel.functions}
    functions = (dataclasses.replace(known.get(core, kernel.functions[0]), core=core) for core in CORES[cores])
    launches = (dataclasses.replace(launch, cores=CORES[cores]) for launch in kernel.launches)
    return dataclasses.replace(kernel, functions=tuple(functions), launches=tuple(launches))


def _supplied(kernel: Signature, supply: Mapping[str, str]) -> Signature:
    parameters = {each.name: each for each in kernel.parameters}
    for name, value in supply.items():
        if name not in parameters:
            raise ArgumentError(f"{kernel.name} has no parameter `{name}`, only {', '.join(parameters) or 'none'}")
        if value not in SUPPLIERS:
            raise ArgumentError(f"a launch can supply {', '.join(SUPPLIERS)}, but not {value!r}")
        parameters[name] = dataclasses.replace(parameters[name], supplier=SUPPLIERS[value])
    return dataclasses.replace(kernel, parameters=tuple(parameters[each.name] for each in kernel.parameters))


def _planned_name(program: Program, name: str | None) -> str:
    """A tensor-level input is launched as a whole, so a name only has to be one of its functions."""
    input = program.module.location.source
    names = [each.name for each in program.kernels]
    if name is None:
        return names[0] if len(names) == 1 else Path(input.name).stem
    if name not in names and not re.search(rf'(@"?|sym_name = "){re.escape(name)}(?![\w.$])', input.text):
        raise ArgumentError(f"{input.name} has no function `{name}`")
    return name
