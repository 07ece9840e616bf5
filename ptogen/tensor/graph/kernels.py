"""Writes one nest or routine as a kernel, with the launch that runs it."""

from collections.abc import Mapping, Sequence

from ptogen.ir.nodes import Value
from ptogen.ir.types import I64, ScalarType
from ptogen.launch_plan import Argument, Given, KernelArgument
from ptogen.symbolic.polynomials import Polynomial, polynomial
from ptogen.target import Arch
from ptogen.tensor.block.access import Buffer
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.grid import Programs
from ptogen.tensor.graph.nests import Nest
from ptogen.tensor.graph.online_softmax import OnlineSoftmax
from ptogen.tensor.graph.products import write_products
from ptogen.tensor.graph.routines import Routine
from ptogen.tensor.graph.stores import write_stores
from ptogen.tensor.graph.tiles import Scalars, TileBuilder
from ptogen.tensor.schedule import Tiling


def kernel_of(name: str, nest: Nest, tiling: Tiling, homes: Mapping[e.Tensor, KernelArgument], arch: Arch) -> Kernel:
    b = Builder.for_kernel(name, nest.stores[0].target.location)
    tiles = TileBuilder(b, tiling, _buffers(b, nest, homes), _numbers(b, *_sizes_and_parameters(nest)))
    programs, attention = Programs(tiles, nest), nest.attention
    b.kernel.set_sizes([programs.count])
    if attention:
        OnlineSoftmax(tiles, nest, attention, programs).write(arch)
    elif nest.on_cube:
        programs.bind(b.program_id(0))
        write_products(tiles, nest)
    else:
        programs.bind(b.program_id(0))
        inner = [store for store in nest.stores if not store.target.variables.isdisjoint(programs.looped)]
        tiles.hoist([part for store in inner for part in store.parts], programs.looped)
        write_stores(tiles, [store for store in nest.stores if store not in inner])
        tiles.sweep(programs.looped, programs.lanes, [], lambda _: write_stores(tiles, inner))
    b.kernel.tiled = True
    return b.kernel


def kernel_of_routine(name: str, routine: Routine, homes: Mapping[e.Tensor, KernelArgument]) -> Kernel:
    b = Builder.for_kernel(name, routine.location)
    buffers, sizes = _buffers(b, routine, homes), Scalars(b, _numbers(b, routine.sizes, ()))
    tensors = [buffers[each] for each in (*routine.inputs, *routine.outputs)]
    b.kernel.set_sizes([routine.build(b, tensors, list(map(sizes.scalar, routine.sizes)))])
    b.kernel.tiled = True
    return b.kernel


def _buffers(b: Builder, nest: Nest | Routine, homes: Mapping[e.Tensor, KernelArgument]) -> dict[e.Tensor, Buffer]:
    own = {tensor: homes[tensor] for tensor in sorted({*nest.reads(), *nest.writes()})}
    return {
        tensor: b.buffer(home.name if isinstance(home, Argument) else tensor.name, tensor.dtype, home)
        for tensor, home in own.items()
    }


def _sizes_and_parameters(nest: Nest) -> tuple[list[Polynomial], list[e.Parameter]]:
    expressions = list(e.walk(part for store in nest.stores for part in (store.target, store.value)))
    sizes = [variable.extent for variable in nest.variables]
    for each in expressions:
        sizes += [each.address] if isinstance(each, e.Read) else each.indices
        sizes += [variable.extent for variable in each.bound]
    return sizes, [each for each in expressions if isinstance(each, e.Parameter)]


def _numbers(b: Builder, sizes: Sequence[Polynomial], parameters: Sequence[e.Parameter]) -> dict[str, Value]:
    """Declares the run-time sizes and the caller's numbers that the kernel needs."""
    atoms = sorted({atom for each in sizes for atom in each.atoms() if isinstance(atom, Given)})
    given: dict[str, tuple[ScalarType, KernelArgument]] = {atom.key: (I64, polynomial(atom)) for atom in atoms}
    given |= {each.name: (each.dtype, Argument(each.name)) for each in parameters}
    return {key: b.scalar(key.replace(".shape[", "_size").rstrip("]"), *given[key]) for key in given}
