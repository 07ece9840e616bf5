"""A tensor-level program's launch plan as JSON, for a host program to follow."""

import base64
import json
from typing import Any

from ptogen import launch_plan
from ptogen.analysis.calls import Calls
from ptogen.common.diagnostics import error
from ptogen.emitter.host import stated_ub_bytes
from ptogen.emitter.program import Program
from ptogen.launch_plan import ConstantData, KernelArgument


def launch_list(program: Program) -> str:
    plan = program.launches
    if plan is None:
        raise error(program.module.location, "only Triton and tensor-level input has a launch list, and this is PTO")
    functions = {kernel.name: next(iter(kernel.entries.values())).cpp_name for kernel in program.kernels}
    cores = {kernel.name: sorted(kernel.entries) for kernel in program.kernels}
    takes_ffts = {kernel.name: [each.role == "ffts" for each in kernel.parameters] for kernel in program.kernels}
    calls = Calls(program.module)
    ub_bytes = {kernel.name: stated_ub_bytes(kernel, calls) for kernel in program.kernels}
    constants: dict[bytes, int] = {}

    def encoded(value: KernelArgument) -> Any:
        if isinstance(value, ConstantData):
            return {"constant": constants.setdefault(value.data, len(constants))}
        return launch_plan.encoded(value)

    launches = []
    for launch in plan.launches:
        given = iter(launch.arguments)
        arguments = ["ffts" if is_ffts else encoded(next(given)) for is_ffts in takes_ffts[launch.kernel]]
        launch_entry: dict[str, Any] = {"kernel": functions[launch.kernel], "cores": cores[launch.kernel]}
        launch_entry |= {"ub_bytes": ub_bytes[launch.kernel]} if ub_bytes[launch.kernel] else {}
        launches.append(
            launch_entry
            | {"blocks": encoded(launch.grid[0]), "arguments": arguments, "i32_offsets": launch.i32_offsets}
        )
    description = {
        "parameters": [each.encoded() for each in plan.parameters],
        "equal": [[encoded(rule.left), encoded(rule.right)] for rule in plan.requirements],
        "disjoint": plan.disjoint(),
        "in_place": plan.in_place,
        "scratch_bytes": list(map(encoded, plan.scratch_bytes)),
        "launches": launches,
        "constants": [base64.b64encode(data).decode() for data in constants],
    }
    return json.dumps(description, indent=1) + "\n"
