"""A launch list as the C++ and Python of a host."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ptogen.emitter.launch_list import launch_list
from ptogen.emitter.names import identifier
from ptogen.exporting.launchers import Launcher, Variable, launcher_of, variable_name, variable_of
from ptogen.runner.kernel import DeviceKernel, Kernel

_ALIGNMENT = 512
_FUNCTIONS = {"//": "floor_div", "%": "floor_mod", "ceildiv": "ceil_div", "min": "least", "max": "most"}


@dataclass(frozen=True)
class Size:
    """What the host function is told beside the arguments: the length of an array's axis, or of the grid's."""

    name: str
    argument: int | None  # by position; None for the grid
    axis: int


@dataclass
class Host:
    name: str
    parameters: list[Variable]
    names: list[str]  # of the parameters, as the input spells them
    launchers: list[Launcher] = field(default_factory=list)
    sizes: list[Size] = field(default_factory=list)
    shapes: list[list[Any] | None] = field(default_factory=list)
    equal: list[tuple[str, str]] = field(default_factory=list)
    disjoint: list[tuple[int, int, bool]] = field(default_factory=list)  # two arrays, and whether they may be one
    scratch: list[str] = field(default_factory=list)
    launches: list[tuple[Launcher, str, list[str]]] = field(default_factory=list)
    constants: bytes = b""
    _offsets: list[int] = field(default_factory=list)

    def add_constant(self, content: bytes) -> None:
        self._offsets.append(len(self.constants))
        self.constants += content + bytes(-len(content) % _ALIGNMENT)

    def fixed_axes(self, position: int) -> list[int | None] | None:
        shape = self.shapes[position]
        return None if shape is None else [size if isinstance(size, int) else None for size in shape]

    def cpp(self, value: Any) -> str:
        """A value of the launch list."""
        match value:
            case {"argument": name, "axis": axis}:
                position = self.names.index(name)
                return self._size(Size(f"{self.parameters[position].name}_size_{axis}", position, axis))
            case {"argument": name}:
                return self.parameters[self.names.index(name)].name
            case {"grid": axis}:
                return self._size(Size(f"grid_{axis}", None, axis))
            case {"scratch": index}:
                return f"scratch[{index}]"
            case {"constant": index}:
                return f"static_cast<char*>(constants) + {self._offsets[index]}"
            case [operator, left, right] if operator in _FUNCTIONS:
                return f"{_FUNCTIONS[operator]}({self.cpp(left)}, {self.cpp(right)})"
            case [operator, left, right]:
                return f"(int64_t({self.cpp(left)}) {operator} {self.cpp(right)})"
        return str(int(value))

    def _size(self, size: Size) -> str:
        self.sizes += [size] * (size not in self.sizes)
        return size.name


def host_of(kernel: Kernel) -> Host:
    name, names = identifier(kernel.name, "kernel"), [each.name for each in kernel.parameters]
    if isinstance(kernel, DeviceKernel):
        launcher = launcher_of(kernel.binary, kernel.signature, 0)
        host = Host(name, launcher.parameters, names, [launcher], shapes=[None] * len(names))
        blocks = "1" if kernel.signature.is_stub else host.cpp({"grid": 0})
        host.launches.append((launcher, blocks, [each.name for each in host.parameters]))
        return host
    assert kernel.program
    host = Host(name, [variable_of(each, variable_name(each.name)) for each in kernel.parameters], names)
    _follow(host, json.loads(launch_list(kernel.program)), kernel)
    return host


def _follow(host: Host, listed: Mapping[str, Sequence[Any]], kernel: Kernel) -> None:
    for encoded in listed["constants"]:
        host.add_constant(base64.b64decode(encoded))
    host.shapes = [each.get("shape") for each in listed["parameters"]]
    for name, shape in zip(host.names, host.shapes, strict=True):
        for axis, size in enumerate(shape or ()):
            if not isinstance(size, int) and size != (own := {"argument": name, "axis": axis}):
                host.equal.append((host.cpp(own), host.cpp(size)))
    host.equal += [(host.cpp(left), host.cpp(right)) for left, right in listed["equal"]]
    for written, other in listed["disjoint"]:
        host.disjoint.append(
            (host.names.index(written), host.names.index(other), [other, written] in listed["in_place"])
        )
    host.scratch = list(map(host.cpp, listed["scratch_bytes"]))
    signatures = {function.name: each for each in kernel.binary.signatures for function in each.functions}
    launchers: dict[str, Launcher] = {}
    for launch in listed["launches"]:
        if (name := launch["kernel"]) not in launchers:
            launchers[name] = launcher_of(kernel.binary, signatures[name], len(launchers))
        arguments = [host.cpp(each) for each in launch["arguments"] if each != "ffts"]
        host.launches.append((launchers[name], host.cpp(launch["blocks"]), arguments))
    host.launchers = list(launchers.values())
