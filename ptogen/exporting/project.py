"""The files of an exported project, and writing them."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ptogen.common.errors import ArgumentError
from ptogen.common.files import StrPath, write_atomically
from ptogen.common.resources import DATA_ROOT, INCLUDE_DIR, SIM_DIR, TEMPLATE_DIR
from ptogen.common.templating import render
from ptogen.cxx.source import CoreKind, CppSource, target_flags
from ptogen.exporting.case import Case, run_case
from ptogen.exporting.host import Host, host_of
from ptogen.overwriting import Outputs, digest
from ptogen.runner.dtypes import numpy_dtype
from ptogen.runner.kernel import Blocks, DeviceKernel, Kernel
from ptogen.runner.planned import PlannedKernel
from ptogen.runner.report import Report

_MANIFEST = ".ptogen-export.json"
_FIXED = TEMPLATE_DIR / "export" / "emulator"


def export_kernel(kernel: Kernel, values: Sequence[object], blocks: Blocks, folder: StrPath, **settings: Any) -> Report:
    kernel = kernel.for_arguments(values) if isinstance(kernel, PlannedKernel) else kernel
    if isinstance(kernel, PlannedKernel) and kernel.takes_addresses:
        raise ArgumentError(f"{kernel.name} takes addresses as numbers, which a saved test cannot hold; use `compile`")
    host = host_of(kernel)
    case = run_case(kernel, host, values, blocks, **settings)
    _write(Path(folder), dict(_files(kernel, host, case)), kernel.binary.locator.input.name)
    return case.report


def _files(kernel: Kernel, host: Host, case: Case) -> Iterator[tuple[str, str | bytes]]:
    source = kernel.binary.source
    kinds = {each.kind: [other for other in host.launchers if other.kind == each.kind] for each in host.launchers}
    macros = {core.value: target_flags(source.arch, core) for core in CoreKind}
    dtypes = [each.dtype and numpy_dtype(each.dtype).name for each in kernel.parameters]
    values = {"host": host, "case": case, "kinds": kinds, "arch": source.arch, "macros": macros, "dtypes": dtypes}
    values["is_strided"] = not isinstance(kernel, DeviceKernel)
    for name in "CMakeLists.txt", "README.md", "binding.py", "host/run.h", "host/run.cpp", "host/main.cpp":
        yield name, render(f"export/{os.path.basename(name)}.j2", **values)
    yield "kernels/kernels.cpp", source.macros + source.file.text
    yield from _headers(source, {core for each in host.launchers for core in each.cores})
    for kind, launchers in kinds.items():
        yield f"kernels/launch_{kind}.cpp", render("export/launch.cpp.j2", launchers=launchers, kind=kind)
    for buffer in case.buffers:
        yield f"data/{buffer.name}.in.bin", buffer.before
        if buffer.after is not None:
            yield f"data/{buffer.name}.out.bin", buffer.after
    if host.constants:
        yield "data/constants.bin", host.constants
    yield "emulator/dispatch.cpp", render("export/dispatch.cpp.j2", **values)
    yield "emulator/emulate.cmake", render("export/emulate.cmake.j2", **values)
    for root, tree in (DATA_ROOT, INCLUDE_DIR), (DATA_ROOT, SIM_DIR), (_FIXED, _FIXED):
        files = (path for path in sorted(tree.rglob("*")) if path.is_file())
        yield from ((f"emulator/{path.relative_to(root)}", path.read_bytes()) for path in files)


def _headers(source: CppSource, cores: set[str]) -> Iterator[tuple[str, bytes]]:
    """The user's own, under the names by which the search path gives them."""
    if not source.search_path:
        return
    for header in sorted({os.path.normpath(path) for core in cores for path in source.headers(CoreKind(core))}):
        if source.isa and Path(header).is_relative_to(source.isa / "include"):
            continue
        folders = [each for each in map(os.path.normpath, source.search_path) if Path(header).is_relative_to(each)]
        if not folders:
            raise ArgumentError(f"{header} lies outside the search path; include it through a folder given with -I")
        for name in {os.path.relpath(header, folder) for folder in folders}:
            yield f"kernels/{name}", Path(header).read_bytes()


def _write(folder: Path, files: Mapping[str, str | bytes], input: str) -> None:
    """The manifest tells a second export which files the user has changed since the first."""
    contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    manifest = folder / _MANIFEST
    try:
        earlier = dict(json.loads(manifest.read_text())) if manifest.exists() else {}
    except (ValueError, TypeError):
        raise ArgumentError(f"{manifest} is damaged; export to another folder") from None
    changed = [
        name for name in contents if not (folder / name).is_file() or (folder / name).read_bytes() != contents[name]
    ]
    outputs = Outputs([input])
    for name in changed:
        outputs.claim_derived(folder / name, earlier.get(name, ""))
    for name in changed:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, contents[name])
    for path in folder.rglob("*"):
        name = str(path.relative_to(folder))
        if name not in contents and name in earlier and path.is_file() and digest(path.read_bytes()) == earlier[name]:
            path.unlink()
    write_atomically(manifest, json.dumps({name: digest(content) for name, content in contents.items()}, indent=0))
