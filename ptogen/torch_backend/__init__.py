"""`torch.compile(model, backend="ptogen")`. Torch finds `backend` through the package's entry point."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any


def backend(
    graph: Any, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None, mode: str | None = None
) -> Callable[..., Any]:
    from torch._dynamo.backends.common import aot_autograd

    from ptogen.tensor.frontends.torch.decompositions import decompositions
    from ptogen.torch_backend.config import Config
    from ptogen.torch_backend.executable import Executable
    from ptogen.torch_backend.graph_breaks import with_host_op_checked

    config = Config.from_options(options or {}, mode)
    trace = aot_autograd(
        fw_compiler=lambda aten_graph, _: Executable(aten_graph, config),
        decompositions=decompositions(config.host_ops),
    )
    return with_host_op_checked(trace(graph, example_inputs), graph, config)
