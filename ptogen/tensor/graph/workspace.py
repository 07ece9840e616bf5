"""Gives each intermediate a scratch buffer, reusing those whose last reader has finished."""

from collections.abc import Mapping, Sequence

from ptogen.launch_plan import KernelArgument, LaunchPlan, Scratch, as_size
from ptogen.symbolic.polynomials import Polynomial, extreme
from ptogen.tensor.graph.expressions import Tensor
from ptogen.tensor.graph.nests import estimate
from ptogen.tensor.graph.routines import Step


def assign_homes(
    nests: Sequence[Step], results: Mapping[Tensor, Tensor], plan: LaunchPlan
) -> dict[Tensor, KernelArgument]:
    """Where each tensor that a kernel touches lies. `results` are the intermediates that lie in a result."""
    last_use = {tensor: number for number, nest in enumerate(nests) for tensor in (*nest.writes(), *nest.reads())}
    homes: dict[Tensor, KernelArgument] = {}
    sizes: list[Polynomial] = []
    busy_until: list[int] = []
    for number, nest in enumerate(nests):
        for tensor in (*nest.writes(), *nest.reads()):
            source = results.get(tensor, tensor).source
            if source is not None:
                homes[tensor] = source
            elif tensor not in homes:
                size = tensor.size * tensor.dtype.bytes
                free = [(abs(estimate(sizes[i] - size)), i) for i, end in enumerate(busy_until) if end < number]
                if free:
                    _, slot = min(free)
                    sizes[slot], busy_until[slot] = extreme("max", sizes[slot], size), last_use[tensor]
                else:
                    slot = len(sizes)
                    sizes.append(size)
                    busy_until.append(last_use[tensor])
                homes[tensor] = Scratch(slot)
    plan.scratch_bytes = list(map(as_size, sizes))
    return homes
