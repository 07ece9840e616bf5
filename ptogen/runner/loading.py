"""From a user's file to launchable kernels."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ptogen.cxx import cache, signature
from ptogen.cxx.signature import Function, Parameter, Signature, Supplier
from ptogen.cxx.source import CPP_SUFFIXES, CoreKind, CppSource
from ptogen.diagnostics import Source, error, suggestion
from ptogen.files import StrPath, read_source
from ptogen.options import Options
from ptogen.program import Kernel as CompiledKernel
from ptogen.program import Program
from ptogen.runner.errors import ArgumentError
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
_SUPPLIERS = {
    "ffts": Supplier.FFTS,
    "block_idx": Supplier.BLOCK_INDEX,
    "block_num": Supplier.BLOCK_COUNT,
    "subblock_idx": Supplier.SUBBLOCK_INDEX,
}


def load_file(
    path: StrPath,
    options: Options,
    kernel: str | None = None,
    cores: str | None = None,
    include_dirs: Iterable[StrPath] = (),
    defines: Iterable[str] = (),
) -> Kernel:
    file = read_source(path)
    if os.fspath(path).endswith(CPP_SUFFIXES):
        folders = tuple(map(Path, include_dirs))
        return load_cpp(
            CppSource(file, options.arch or Arch.A3, Path(path).parent, folders, tuple(defines)), kernel, cores
        )
    if cores or include_dirs or defines:
        raise ArgumentError("cores, include folders and defines apply to C++ input only")
    return load_source(file, options, kernel)


def load_source(file: Source, options: Options, kernel: str | None = None) -> Kernel:
    from ptogen.compiler import compile_source  # C++ input does without the compiler

    return load_program(compile_source(file, options), kernel)


def load_cpp(source: CppSource, kernel: str | None = None, cores: str | None = None) -> Kernel:
    """`kernel` may be a template with its arguments, and `cores` overrules what its code seems to need."""
    signatures = _discovered(source, kernel if kernel and "<" in kernel else None)
    chosen = _choose(signatures, kernel, source.file)
    if cores:
        signatures = [chosen := _on_cores(chosen, cores)]
    return (StubKernel if chosen.is_stub else DeviceKernel)(Binary(source, signatures, source.file), chosen)


def load_program(program: Program, kernel: str | None = None) -> Kernel:
    input = program.module.location.source
    source = CppSource(Source(f"{input.name}.cpp", program.cpp), program.arch)
    binary = Binary(source, [signature_of(each) for each in program.kernels], input, program)
    if program.launches is not None:
        return PlannedKernel(binary, kernel or Path(input.name).stem, program.launches)
    aliases = {alias: each.name for each in program.kernels for alias in each.other_names}
    return DeviceKernel(binary, _choose(binary.signatures, kernel and aliases.get(kernel, kernel), input))


def signature_of(kernel: CompiledKernel) -> Signature:
    parameters = tuple(
        Parameter(each.name, each.element.name, each.is_pointer, _SUPPLIERS.get(each.role, Supplier.CALLER))
        for each in kernel.parameters
    )
    functions = (Function(CoreKind(core), entry.cpp_name, entry.parameters) for core, entry in kernel.entries.items())
    return Signature(kernel.name, parameters, tuple(functions))


def _discovered(source: CppSource, instance: str | None) -> list[Signature]:
    def build(draft: Path) -> None:
        from ptogen.cxx.discovery import discover  # a cached run does without libclang

        draft.write_text(signature.to_json(discover(source, instance)))

    method = Path(signature.__file__).with_name("discovery.py").read_bytes()
    key = cache.key_of(source.key, instance, method)
    return signature.from_json(cache.text_of(cache.obtain(f"{key}.json", build)))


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
        raise ArgumentError(f"{input.name} has several kernels; name one of {', '.join(names)}")
    raise ArgumentError(f"{input.name} has no kernel `{name}`, only {', '.join(names)}{suggestion(name, names)}")


def _on_cores(kernel: Signature, cores: str) -> Signature:
    if cores not in CORES:
        raise ArgumentError(f"cores must be one of {', '.join(CORES)}, not {cores!r}")
    known = {function.core: function for function in kernel.functions}
    functions = (dataclasses.replace(known.get(core, kernel.functions[0]), core=core) for core in CORES[cores])
    return dataclasses.replace(kernel, functions=tuple(functions))
