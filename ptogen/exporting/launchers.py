"""The functions that start each kernel, with parameter types that plain C++ knows."""

import re
from dataclasses import dataclass

from ptogen.common.errors import ArgumentError
from ptogen.cxx.signature import Parameter, Signature, Supplier
from ptogen.cxx.source import CoreKind
from ptogen.emitter.host import launch_stubs
from ptogen.emitter.names import identifier
from ptogen.emitter.spelling import spell
from ptogen.ir.types import scalar_type
from ptogen.runner.dtypes import is_float, numpy_dtype
from ptogen.runner.kernel import Binary

# Whatever else the generated host code calls by name.
_TAKEN = {"blocks", "stream", "workspace", "constants", "ffts", "ffts_length", "scratch"}


@dataclass(frozen=True)
class Variable:
    name: str
    host_type: str
    device_type: str

    @property
    def is_array(self) -> bool:
        return self.host_type == "void*"

    @property
    def is_bits(self) -> bool:
        """A small float crosses to the device's compiler as its bits."""
        return not self.is_array and self.host_type != self.device_type


@dataclass(frozen=True)
class Launcher:
    """`form` says what it calls: ptogen's stub, the file's own launcher, a `__global__` kernel, or plain functions."""

    name: str
    signature: Signature
    parameters: list[Variable]  # the caller's
    arguments: list[Variable]  # for each of the signature's parameters
    form: str
    stub: str = ""

    @property
    def cores(self) -> list[str]:
        return sorted(function.core.value for function in self.signature.functions)

    @property
    def kind(self) -> str:
        """The device's compiler builds a whole file for one kind of launch."""
        return "mixed" if len(self.cores) > 1 else self.cores[0]

    @property
    def stub_name(self) -> str:
        return str(re.findall(r'extern "C" void (\w+)\(uint32_t blocks', self.stub)[-1])

    @property
    def passed(self) -> list[Variable]:
        """What the host gives a launch; the cores supply the rest."""
        return [each for each in self.arguments if not each.name.endswith("()")]


def variable_name(name: str) -> str:
    spelled = identifier(name, "argument")
    return f"{spelled}_argument" if spelled in _TAKEN or spelled.startswith("grid_") else spelled


def variable_of(parameter: Parameter, name: str) -> Variable:
    element = spell(scalar_type(parameter.dtype)) if parameter.dtype else "uint8_t"
    if parameter.is_array:
        return Variable(name, "void*", f"{element}*")
    if parameter.dtype is None:
        raise ArgumentError(f"`{parameter.name}` is a struct passed by value; export a launcher that fills it in")
    size = numpy_dtype(parameter.dtype).itemsize
    return Variable(name, f"uint{8 * size}_t" if is_float(parameter.dtype) and size < 4 else element, element)


def launcher_of(binary: Binary, signature: Signature, number: int) -> Launcher:
    if any(function.core is CoreKind.UNIFIED for function in signature.functions):
        raise ArgumentError(f"no core of a device runs both kinds of work in {signature.name}; guard each by its macro")
    given = [each for each in signature.parameters if each.supplier is Supplier.CALLER]
    names = [variable_name(each.name) for each in given]
    names = [name if names.count(name) == 1 else f"{name}_{position}" for position, name in enumerate(names)]
    parameters = list(map(variable_of, given, names))
    remaining, arguments = iter(parameters), []
    for each in signature.parameters:
        if each.supplier is not Supplier.CALLER:
            arguments.append(
                variable_of(each, "ffts" if each.supplier is Supplier.FFTS else f"{each.supplier.value}()")
            )
        else:
            variable = next(remaining)
            arguments.append(variable_of(each, "stream") if signature.is_stub and each.name == "stream" else variable)
    name = f"start_{number}_{identifier(signature.name, 'kernel')}"
    if binary.program is None:
        form = "own launcher" if signature.is_stub else "global" if signature.is_global else "functions"
        if form == "global" and any(each.name.endswith("()") for each in arguments):
            raise ArgumentError(f"a launch on a device cannot supply block ids to the __global__ {signature.name}")
        return Launcher(name, signature, parameters, arguments, form)
    kernels = tuple(each for each in binary.program.kernels if each.name == signature.name)
    return Launcher(
        name, signature, parameters, arguments, "stub", launch_stubs(binary.program._replace(kernels=kernels))
    )
