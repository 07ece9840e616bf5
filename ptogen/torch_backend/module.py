"""`ptogen.load` of a `torch.nn.Module`: the whole module as one program, with its weights among the arguments."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.fx import Node

from ptogen.common.errors import ArgumentError
from ptogen.options import Options
from ptogen.runner.kernel import Blocks, Kernel
from ptogen.runner.report import Report
from ptogen.runner.traced import TracedKernel
from ptogen.tensor.frontends.torch.export import Exported, export, is_array
from ptogen.tensor.frontends.torch.importer import refusal
from ptogen.torch_backend.config import Config
from ptogen.torch_backend.executable import CompiledSegment, Executable, Frame
from ptogen.torch_backend.guards import Snapshot


class TorchKernel(TracedKernel):
    """Takes the inputs of `forward`, then an array for each result. A launch reads the weights anew."""

    def __init__(self, traced: Any, options: Options) -> None:
        super().__init__(traced, options)
        self._name = type(traced).__name__
        self._variants: dict[object, tuple[Snapshot, Exported, list[Node], CompiledSegment]] = {}

    def check(self, *arguments: object, blocks: Blocks = None, **keywords: Any) -> Report:
        segment, values = self._bound(arguments)
        return segment.check(values, keywords | {"blocks": blocks})

    def bind(self, *arguments: object, blocks: Blocks = None, **keywords: Any) -> tuple[Kernel, list[object], Blocks]:
        segment, values = self._bound(arguments)
        assert segment.kernel is not None
        return segment.kernel, values, blocks

    def _bound(self, arguments: Sequence[Any]) -> tuple[CompiledSegment, list[object]]:
        exported, constants, segment = self._variant(arguments)
        self.latest, count = segment.kernel, exported.input_count
        inputs = [_own_copy(each) for each in arguments[:count] if is_array(each)]
        frame = Frame(exported.graph, [*exported.weights, *inputs])
        for node in constants:
            frame.run(node)
        outputs = dict(zip(exported.graph.graph.output_node().args[0], arguments[count:], strict=True))
        arrays = [_as_real(outputs[node]) for node, layout in segment.function.results if not layout.is_empty]
        return segment, [*segment.inputs(frame), *arrays]

    def _variant(self, arguments: Sequence[Any]) -> tuple[Exported, list[Node], CompiledSegment]:
        key = tuple((tuple(each.shape), str(each.dtype)) if is_array(each) else repr(each) for each in arguments)
        state = [self.traced, torch.get_default_dtype(), torch.is_autocast_enabled("cpu")]
        state += [each for each in arguments if not is_array(each)]
        if key not in self._variants or self._variants[key][0] != Snapshot(*state):
            exported = export(self.traced, arguments)
            constants, segment = self._compiled(exported)
            self._variants[key] = Snapshot(*state), exported, constants, segment
        return self._variants[key][1:]

    def _compiled(self, exported: Exported) -> tuple[list[Node], CompiledSegment]:
        symbol = re.sub(r"\W", "_", self._name, flags=re.ASCII).lower() + "_graph"
        executable = Executable(exported.graph, Config(self._options), symbol)
        segments = [step for step in executable.steps if isinstance(step, CompiledSegment)]
        on_host = [step for step in executable.steps if isinstance(step, Node)]
        for node in on_host:
            if node not in executable.constants:
                raise refusal(node, "it hands a value to Python, which only torch.compile can do")
        if not segments or segments[0].kernel is None:
            raise ArgumentError(f"{self._name} returns no elements, so there is nothing to launch")
        return on_host, segments[0]


def _own_copy(array: Any) -> torch.Tensor:
    """Contiguous, and apart from the results, which may be given the same memory."""
    if torch.is_tensor(array):
        return array.detach().clone(memory_format=torch.contiguous_format)
    data = torch.from_numpy(np.array(array, order="C").reshape(-1).view(np.uint8))
    return data.view(getattr(torch, array.dtype.name)).reshape(array.shape)


def _as_real(array: Any) -> Any:
    if torch.is_tensor(array) and array.is_complex():
        return torch.view_as_real(array)
    if isinstance(array, np.ndarray) and array.dtype.kind == "c":
        return array[..., None].view(array.real.dtype)
    return array
