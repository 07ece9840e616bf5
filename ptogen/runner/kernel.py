"""A built kernel, ready to launch."""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from ptogen.common.diagnostics import Diagnostic, Source
from ptogen.common.errors import ArgumentError
from ptogen.common.waivers import unwaived, waivers_in
from ptogen.cxx.signature import Parameter, Signature, Supplier
from ptogen.cxx.source import CoreKind, CppSource
from ptogen.cxx.unset_locals import with_guarded_locals
from ptogen.emitter.program import Program
from ptogen.runner import debugger, machine
from ptogen.runner.arguments import Packed, checked_array, checked_blocks, pack, region_of
from ptogen.runner.build import Image, build_images
from ptogen.runner.printing import print_held_output
from ptogen.runner.recording import recorded
from ptogen.runner.regions import HostRange
from ptogen.runner.report import KernelError, Record, Report
from ptogen.runner.settings import VALUE_SETTINGS, Settings
from ptogen.runner.sites import Locator

Blocks = int | Sequence[int] | None
_RESERVED = Settings.__dataclass_fields__.keys() - VALUE_SETTINGS


class Binary:
    """One C++ text with the signatures of its kernels. It is built for a kind of core when a kernel needs that."""

    def __init__(
        self, source: CppSource, signatures: Sequence[Signature], input: Source, program: Program | None = None
    ) -> None:
        self.source = source
        self.signatures = tuple(signatures)
        self.program = program
        self.locator = Locator(source, input, program.origins if program else None)
        self.warnings = unwaived(program.warnings, input) if program else []
        self.waivers = waivers_in(input)
        self.on_other_libraries: dict[Path | None, Binary] = {}
        self._images: dict[CoreKind, Image] = {}

    def entries(self, signature: Signature) -> dict[CoreKind, int]:
        cores = [function.core for function in signature.functions]
        if missing := [core for core in cores if core not in self._images]:
            self._images |= build_images(self._to_build(missing), self.signatures, missing)
        return {core: self._images[core].entry(self.signatures.index(signature)) for core in cores}

    def _to_build(self, cores: list[CoreKind]) -> CppSource:
        source = self.source if self.program else with_guarded_locals(self.source, cores)
        if not debugger.is_attached():
            return source
        places = debugger.users_lines(self.source, self.locator.origins)
        self.locator.renamed_lines = {place: line for line, place in places.items()}
        return debugger.for_debugging(source, places)


class Launchable(abc.ABC):
    """What `ptogen.load` returns."""

    def launch(self, *arguments: object, blocks: Blocks = None, **settings: Any) -> Report:
        """Run on the arrays in place. Raises KernelError on findings; `settings` are those of `Settings`."""
        return _passed(self.check(*arguments, blocks=blocks, **settings))

    @abc.abstractmethod
    def check(self, *arguments: object, blocks: Blocks = None, **settings: Any) -> Report:
        """Like `launch`, but findings are only returned."""


class Kernel(Launchable):
    """A kernel from a file. `parameters` are those that a caller gives."""

    name: str
    parameters: tuple[Parameter, ...]

    def __init__(self, binary: Binary) -> None:
        self.binary = binary

    @property
    def cpp(self) -> str:
        return self.binary.source.file.text

    @property
    def program(self) -> Program | None:
        """What the compiler made of the input; None for C++ input."""
        return self.binary.program

    @property
    def warnings(self) -> list[Diagnostic]:
        """The compiler's."""
        return self.binary.warnings

    def check(self, *arguments: object, blocks: Blocks = None, **settings: Any) -> Report:
        rest = (each.name for each in self.parameters[len(arguments) :])
        named = takewhile(lambda name: name in settings and name not in _RESERVED, rest)
        arguments += tuple(settings.pop(name) for name in named)
        if not settings.keys() <= Settings.__dataclass_fields__.keys():
            self._refuse_misplaced(settings, len(arguments))
        chosen = self._settings(settings)
        if chosen.compare_isa:
            from ptogen.runner.library_comparison import compare_libraries

            return compare_libraries(self, arguments, blocks, chosen)
        return self._report(lambda: self.run(arguments, blocks, chosen), arguments, chosen)

    def _report(self, launch: Callable[[], list[Record]], arguments: Sequence[object], settings: Settings) -> Report:
        locator = self.binary.locator
        if settings.asks_about_values:
            from ptogen.runner.debugging.session import debugged

            report = debugged(launch, self._bound(arguments), locator, settings)
        else:
            report = Report(launch(), locator, settings)
        print_held_output(report.runs, locator)
        return recorded(report)

    def _bound(self, arguments: Sequence[object]) -> list[tuple[Parameter, object]]:
        return list(zip(self.parameters, arguments, strict=False))  # the launch refuses a wrong count

    def _settings(self, keywords: Mapping[str, Any]) -> Settings:
        chosen = Settings.from_keywords(keywords)
        if debugger.is_attached():  # a pause is no endless loop, and blocks should stop in their order
            chosen = replace(chosen, time_limit=0, threads=1)
        return replace(chosen, waive=(*chosen.waive, *self.binary.waivers)) if self.binary.waivers else chosen

    def _refuse_misplaced(self, keywords: Mapping[str, Any], given: int) -> None:
        for position, each in enumerate(self.parameters):
            if each.name in keywords and each.name not in Settings.__dataclass_fields__:
                if position < given:
                    raise ArgumentError(f"argument `{each}` of {self.name} is given twice")
                raise ArgumentError(f"argument `{self.parameters[given]}` of {self.name} is missing")

    def launch_on_devices(
        self,
        arguments: Sequence[Sequence[object]],
        *,
        blocks: int = 1,
        windows: Mapping[str, object] | None = None,
        **settings: Any,
    ) -> Report:
        """Run on as many devices as there are argument lists. `windows` are arrays reached by address alone."""
        chosen = self._settings(settings)
        if chosen.compare_isa:
            raise ArgumentError("compare_isa is for a launch on one device")
        first = arguments[0] if arguments else ()  # `expect` and `why` name the arrays of device 0
        return _passed(
            self._report(lambda: self.run_on_devices(arguments, blocks, windows or {}, chosen), first, chosen)
        )

    @abc.abstractmethod
    def run(self, arguments: Sequence[object], blocks: Blocks, settings: Settings) -> list[Record]:
        """The emulator's report for each launch made."""

    def run_on_devices(
        self, arguments: Sequence[Sequence[object]], blocks: int, windows: Mapping[str, object], settings: Settings
    ) -> list[Record]:
        raise ArgumentError(f"{self.name} makes launches of its own, so it runs on one device only")

    def __repr__(self) -> str:
        return f"<Kernel {self.name}({', '.join(map(str, self.parameters))})>"


class DeviceKernel(Kernel):
    """A function for each kind of core that has work."""

    def __init__(self, binary: Binary, signature: Signature) -> None:
        super().__init__(binary)
        self.name, self.signature = signature.name, signature
        self.parameters = tuple(each for each in signature.parameters if each.supplier is Supplier.CALLER)
        self.entries = binary.entries(signature)

    def run(self, arguments: Sequence[object], blocks: Blocks, settings: Settings) -> list[Record]:
        return self.run_on_devices([arguments], 1 if blocks is None else blocks, {}, settings)

    def run_on_devices(
        self, arguments: Sequence[Sequence[object]], blocks: Blocks, windows: Mapping[str, object], settings: Settings
    ) -> list[Record]:
        devices = [self.pack(values) for values in arguments]
        regions = devices[0].regions if len(devices) == 1 else _regions_of_all(devices)
        for name, window in windows.items():
            regions.append(region_of(checked_array(self.name, Parameter(name, None, True), window), name))
        slots, arch = [device.slots for device in devices], self.binary.source.arch
        return [machine.run(self.entries, slots, regions, arch, checked_blocks(blocks), settings)]

    def pack(self, values: Sequence[object]) -> Packed:
        return pack(self.name, self._parameters_for(values), values)

    def _bound(self, arguments: Sequence[object]) -> list[tuple[Parameter, object]]:
        given = (each for each in self._parameters_for(arguments) if each.supplier is Supplier.CALLER)
        return list(zip(given, arguments, strict=False))

    def _parameters_for(self, values: Sequence[object]) -> Sequence[Parameter]:
        parameters = self.signature.parameters
        if len(values) != len(self.parameters) and self.program is None:
            # Hand-written hosts pass the FFTS address, and their argument lists should carry over.
            as_written = [replace(each, supplier=Supplier.CALLER) for each in parameters]
            parameters = tuple(as_written) if len(values) == len(as_written) else parameters
        return parameters


def _regions_of_all(devices: Sequence[Packed]) -> list[HostRange]:
    regions: dict[tuple[int, int], HostRange] = {}
    for number, device in enumerate(devices):
        for region in device.regions:
            regions.setdefault((region.address, region.size), replace(region, name=f"{region.name} of device {number}"))
    return list(regions.values())


def _passed(report: Report) -> Report:
    if not report.ok:
        raise KernelError(report)
    return report
