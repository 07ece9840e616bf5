"""Which op and module of a model each launch of a segment stands for."""

import zlib

from torch.fx import Node

from ptogen.runner.kernel import Kernel
from ptogen.tensor.frontends.torch.importer import Function
from ptogen.tensor.frontends.torch.metadata import frame_of, module_of, op_name
from ptogen.tensor.frontends.torch.partition import is_anchor, is_view
from ptogen.torch_backend.summary import Work


def work_of(function: Function, kernel: Kernel) -> list[Work]:
    """`kernel` may have been compiled for an equal function, whose lines mean the same."""
    program = kernel.program
    assert program is not None and program.launches is not None
    works = []
    for launch in program.launches.launches:
        node = _principal([node for line in sorted(launch.lines) if (node := function.node_at(line))] or function.nodes)
        path, line = frame_of(node) or ("an unknown line", 0)
        # The digest tells kernels for other shapes apart.
        name = f"{op_name(node)} #{zlib.crc32(f'{launch.kernel} {function.key}'.encode()) & 0xFFFF:04x}"
        works.append(Work(name, op_name(node), module_of(node), f"{path}:{line}" if line else path))
    return works


def _principal(nodes: list[Node]) -> Node:
    """The anchor that the kernel computes, or else its last op."""
    return max(reversed(nodes), key=lambda node: (is_anchor(node), not is_view(node)))
