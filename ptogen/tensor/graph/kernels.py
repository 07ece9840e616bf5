"""Writes one nest or routine as a kernel, with the launch that runs it."""

from collections.abc import Mapping, Sequence
from functools import partial

from ptogen.ir.nodes import Value
from ptogen.ir.types import I1, I64, ScalarType
from ptogen.launch_plan import Argument, Given, KernelArgument
from ptogen.symbolic.polynomials import ZERO, Polynomial, polynomial
from ptogen.target import Arch
from ptogen.tensor.block.access import Buffer
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.types import Index
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.grid import Programs
from ptogen.tensor.graph.nests import Bundle, Nest
from ptogen.tensor.graph.online_softmax import OnlineSoftmax
from ptogen.tensor.graph.products import write_products
from ptogen.tensor.graph.routines import Routine
from ptogen.tensor.graph.stores import write_stores
from ptogen.tensor.graph.tiles import Carried, Scalars, TileBuilder
from ptogen.tensor.schedule import Tiling


def kernel_of(
    name: str, tiled: Sequence[tuple[Nest, Tiling]], homes: Mapping[e.Tensor, KernelArgument], arch: Arch
) -> Kernel:
    """Of one nest, or of those in a bundle."""
    bundle = Bundle(tuple(nest for nest, _ in tiled))
    b = Builder.for_kernel(name, bundle.nests[0].stores[0].target.location)
    buffers, numbers, count = _buffers(b, bundle, homes), _numbers(b, *_sizes_and_parameters(bundle)), ZERO
    for nest, tiling in tiled:
        tiles = TileBuilder(b, tiling, buffers, numbers)
        programs = Programs(tiles, nest)
        if attention := nest.attention:
            count = OnlineSoftmax(tiles, nest, attention, programs).write(arch)
            continue
        number, is_own = b.index("subi", b.program_id(0), tiles.scalar(count)), b.constant(1, I1)
        if len(tiled) > 1:
            is_own = b.map("andi", b.compare("sge", number, 0), b.compare("slt", number, tiles.scalar(programs.count)))
        b.branch(is_own, partial(_write_program, tiles, nest, programs, number))
        count += programs.count
    b.kernel.set_sizes([count])
    b.kernel.tiled = True
    return b.kernel


def _write_program(tiles: TileBuilder, nest: Nest, programs: Programs, number: Index) -> Carried:
    programs.bind(number)
    if nest.on_cube:
        write_products(tiles, nest)
        return []
    inner = [store for store in nest.stores if not store.target.variables.isdisjoint(programs.looped)]
    tiles.hoist([part for store in inner for part in store.parts], programs.looped)
    write_stores(tiles, [store for store in nest.stores if store not in inner])
    return tiles.sweep(programs.looped, programs.lanes, [], lambda _: write_stores(tiles, inner))


def kernel_of_routine(name: str, routine: Routine, homes: Mapping[e.Tensor, KernelArgument]) -> Kernel:
    b = Builder.for_kernel(name, routine.location)
    buffers, sizes = _buffers(b, routine, homes), Scalars(b, _numbers(b, routine.sizes, ()))
    tensors = [buffers[each] for each in (*routine.inputs, *routine.outputs)]
    b.kernel.set_sizes([routine.build(b, tensors, list(map(sizes.scalar, routine.sizes)))])
    b.kernel.tiled = True
    return b.kernel


def _buffers(b: Builder, nest: Bundle | Routine, homes: Mapping[e.Tensor, KernelArgument]) -> dict[e.Tensor, Buffer]:
    own = {tensor: homes[tensor] for tensor in sorted({*nest.reads(), *nest.writes()})}
    return {
        tensor: b.buffer(home.name if isinstance(home, Argument) else tensor.name, tensor.dtype, home)
        for tensor, home in own.items()
    }


def _sizes_and_parameters(bundle: Bundle) -> tuple[list[Polynomial], list[e.Parameter]]:
    expressions = list(
        e.walk(part for nest in bundle.nests for store in nest.stores for part in (store.target, store.value))
    )
    sizes = [variable.extent for nest in bundle.nests for variable in nest.variables]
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
