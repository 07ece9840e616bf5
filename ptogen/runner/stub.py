"""A host function that launches kernels with `<<<...>>>`."""

import ctypes
import threading
from collections.abc import Sequence

import numpy as np

from ptogen.common.errors import ArgumentError
from ptogen.runner import machine
from ptogen.runner.arguments import Packed, checked_blocks
from ptogen.runner.kernel import Blocks, DeviceKernel, Kernel
from ptogen.runner.report import Record
from ptogen.runner.settings import Settings
from ptogen.runner.staging import staged_copies

# As LaunchQueue in templates/runner/prelude.hpp.
_LAUNCH = np.dtype([("entry", np.uintp), ("blocks", np.uint32), ("number", np.uint32), ("closure", "V1008")])
_CAPACITY = 256
_QUEUE = np.dtype([("count", np.uint64), ("padding", np.uint64), ("launches", _LAUNCH, _CAPACITY)])
_one_stub_at_a_time = threading.Lock()


class StubKernel(DeviceKernel):
    """The stub runs once in each core's build, where it only queues its launches. They then run in order."""

    def run(self, arguments: Sequence[object], blocks: Blocks, settings: Settings) -> list[Record]:
        if blocks is not None:
            raise ArgumentError(f"{self.name} is a launch stub, which sets its own block count; leave out `blocks`")
        packed = self.pack(arguments)
        with staged_copies(packed.slots, packed.regions) as (slots, regions):  # before the stub sees any address
            return self._run_stub(Packed(slots, regions), settings)

    def _run_stub(self, packed: Packed, settings: Settings) -> list[Record]:
        arch, queued = self.binary.source.arch, {}
        for core, entry in self.entries.items():
            queue = np.zeros((), _QUEUE)
            slots = packed.slots + bytes(ctypes.c_void_p(queue.ctypes.data))
            with _one_stub_at_a_time:  # on a simulated core, so that a crash or an endless loop is a finding
                host = machine.run({core: entry}, [slots], None, arch, 1, settings)
            if host["findings"]:
                return [host]
            if queue["count"] > _CAPACITY:
                raise ArgumentError(f"{self.name} makes {queue['count']} launches; the limit is {_CAPACITY}")
            queued[core] = queue["launches"][: int(queue["count"])]
        runs, needed = [], {launch.number: launch.cores for launch in self.signature.launches}
        for launches in zip(*queued.values(), strict=False):
            cores = needed.get(int(launches[0]["number"]), queued)
            entries = {core: int(each["entry"]) for core, each in zip(queued, launches, strict=True) if core in cores}
            closure, count = launches[0]["closure"].tobytes(), checked_blocks(launches[0]["blocks"])
            runs.append(machine.run(entries, [closure], packed.regions, arch, count, settings))
            if runs[-1]["findings"] and not settings.waive:
                break
        return runs

    run_on_devices = Kernel.run_on_devices  # type: ignore[assignment]
