"""Names the cause of a race that comes from passing overlapping arrays to a kernel whose sync took them apart."""

from collections.abc import Mapping, Sequence

from ptogen.runner.arguments import region_of
from ptogen.runner.dtypes import as_array
from ptogen.runner.kernel import Blocks, DeviceKernel
from ptogen.runner.report import Record
from ptogen.runner.settings import Settings


class SyncedKernel(DeviceKernel):
    """Its C++ is what goes to a device, so it is not compiled again for a launch."""

    def run_on_devices(
        self, arguments: Sequence[Sequence[object]], blocks: Blocks, windows: Mapping[str, object], settings: Settings
    ) -> list[Record]:
        runs = super().run_on_devices(arguments, blocks, windows, settings)
        races = [each for run in runs for each in run["findings"] if _is_within_a_core(each)]
        for first, second in self._broken_assumptions(arguments[0]) if races else ():
            for race in races:
                if any(party.get("array") in (first, second) for party in race["parties"]):
                    race["message"] += f"; `{first}` and `{second}` overlap, and the inserted sync takes them apart"
                    race["cure"] = f"compile with --may-alias {first},{second}"
        return runs

    def _broken_assumptions(self, values: Sequence[object]) -> list[tuple[str, str]]:
        from ptogen.passes.aliasing import assumed_apart

        assert self.program
        arrays = {each.name: as_array(value) for each, value in zip(self.parameters, values, strict=True)}
        spans = {name: region_of(array, name) for name, array in arrays.items() if array is not None}
        (kernel,) = (each for each in self.program.kernels if each.name == self.name)
        pairs = {
            (kernel.parameters[entry.parameters[left]].name, kernel.parameters[entry.parameters[right]].name)
            for entry in kernel.entries.values()
            for left, right in assumed_apart(entry.function)
        }
        known = ((spans[left], spans[right]) for left, right in sorted(pairs) if {left, right} <= spans.keys())
        return [(a.name, b.name) for a, b in known if a.address < b.address + b.size and b.address < a.address + a.size]


def _is_within_a_core(finding: Record) -> bool:
    cores = {(party.get("block"), party.get("core")) for party in finding["parties"]}
    return finding["kind"] == "race" and len(cores) == 1
