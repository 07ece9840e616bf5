"""Writes one nest or routine as a kernel, with the launch that runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ptogen.ir.nodes import Value
from ptogen.ir.types import I1, I64, ScalarType
from ptogen.launch_plan import Argument, Given, KernelArgument, Size
from ptogen.symbolic.polynomials import ONE, Polynomial, Variable, polynomial
from ptogen.tensor.block.access import Buffer
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.types import Index
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.nests import Nest, Store
from ptogen.tensor.graph.products import write_products
from ptogen.tensor.graph.routines import Routine
from ptogen.tensor.graph.tiles import Carried, Lane, Scalars, TileBuilder
from ptogen.tensor.schedule import Tiling


def kernel_of(name: str, nest: Nest, tiling: Tiling, homes: Mapping[e.Tensor, KernelArgument]) -> Kernel:
    b = Builder.for_kernel(name, nest.stores[0].target.location)
    tiles = TileBuilder(b, tiling, _buffers(b, nest, homes), _numbers(b, *_sizes_and_parameters(nest)))
    lanes = {variable: (axis, tiling.shape[axis]) for axis, variable in enumerate(nest.lanes) if variable}
    looped = [each for each in nest.swept if each not in lanes or _count(each, lanes[each][1]) != 1]
    spread = [variable for variable in nest.variables if variable not in looped]
    programs = _bind_grid(tiles, spread, lanes, nest.on_cube)
    if nest.on_cube:
        write_products(tiles, nest, lambda: _write(tiles, nest.stores))
    else:
        inner = [store for store in nest.stores if not store.target.variables.isdisjoint(looped)]
        tiles.hoist([part for store in inner for part in store.parts], looped)
        _write(tiles, [store for store in nest.stores if store not in inner])
        tiles.sweep(looped, lanes, [], lambda _: _write(tiles, inner))
    b.kernel.set_sizes([programs])
    b.kernel.tiled = True
    return b.kernel


def kernel_of_routine(name: str, routine: Routine, homes: Mapping[e.Tensor, KernelArgument]) -> Kernel:
    b = Builder.for_kernel(name, routine.location)
    buffers, sizes = _buffers(b, routine, homes), Scalars(b, _numbers(b, routine.sizes, ()))
    tensors = [buffers[each] for each in (*routine.inputs, *routine.outputs)]
    b.kernel.set_sizes([routine.build(b, tensors, list(map(sizes.scalar, routine.sizes)))])
    b.kernel.tiled = True
    return b.kernel


def _write(tiles: TileBuilder, stores: Sequence[Store]) -> Carried:
    b = tiles.b
    if stores and isinstance(stores[0].value, e.Padded):
        return _write_padded(tiles, stores[0])
    for store, value in [(store, tiles.value(store.value)) for store in stores]:
        b.location = store.target.location
        access = tiles.access(store.target)
        value = value if access.axes else b.reshape(value, ())
        if store.adds:
            b.atomic("addf" if value.dtype.is_float else "addi", access, value)
        else:
            b.store(access, value)
    return []


def _write_padded(tiles: TileBuilder, store: Store) -> Carried:
    """A tile that reaches into the padding is filled first. Its inner part is then a plain copy."""
    b, (value, fill) = tiles.b, store.value.operands
    lanes, is_inside = tiles.lanes(store.target.variables), b.constant(1, I1)
    spans: dict[Variable, tuple[Index, Index]] = {}
    for margin in (each for each in store.value.indices if each.low < 0):
        at_first = tiles.scalar(margin)
        variable = next((each for each in lanes if each in margin.variables), None)
        if variable is None:
            is_inside = b.map("andi", is_inside, b.compare("sge", at_first, 0))
            continue
        step, lane = e.stride(margin, variable).constant, lanes[variable]
        low, high = spans.get(variable) or (0, b.index("minsi", lane.live, lane.size))
        steps = b.index("floordivsi", at_first, abs(step))
        if step > 0:
            spans[variable] = b.index("maxsi", low, b.index("subi", 0, steps)), high
        else:
            spans[variable] = low, b.index("minsi", high, b.index("addi", steps, 1))
    is_whole = is_inside
    for variable, (low, high) in spans.items():
        live = b.index("minsi", lanes[variable].live, lanes[variable].size)
        is_whole = b.map("andi", is_whole, b.compare("eq", b.index("subi", high, low), live))

    def write(element: e.Expression, spans: Mapping[Variable, tuple[Index, Index]]) -> Carried:
        with tiles.scope():
            for variable, (low, high) in spans.items():
                first, live = b.index("addi", lanes[variable].first, low), b.index("subi", high, low)
                tiles.bindings[variable] = replace(lanes[variable], first=first, live=live)
            return _write(tiles, [Store(store.target, element)])

    b.branch(is_whole, tuple, lambda: write(fill, {}))
    return b.branch(is_inside, lambda: write(value, spans))


def _count(variable: Variable, size: int) -> Polynomial:
    return variable.extent.ceildiv(size)


def _bind_grid(
    tiles: TileBuilder, variables: Sequence[Variable], lanes: Mapping[Variable, tuple[int, int]], on_cube: bool
) -> Size:
    """Gives each program its tile, and returns how many programs there are."""
    b = tiles.b
    programs = ONE
    rest: Index = b.program_id(0)
    spread = [each for each in variables if _count(each, lanes[each][1] if each in lanes else 1) != 1]
    for variable in reversed(variables):
        axis, size = lanes.get(variable, (None, 1))
        place: Index = 0
        if variable in spread:
            count = b.index("ceildivsi", tiles.scalar(variable.extent), size)
            place = rest if variable is spread[0] else b.index("remsi", rest, count)
            rest = b.index("divsi", rest, count)
            programs *= _count(variable, size)
        if axis is None:
            tiles.bindings[variable] = place
        elif on_cube and (extent := variable.extent.number or 0) > size and extent % size:
            # The cube is slow to load part of a tile. So the last lies at the end, and the one before it stores less.
            start = b.index("muli", place, size)
            first, following = (b.index("minsi", b.index("addi", start, by), extent - size) for by in (0, size))
            live = b.map("select", b.compare("eq", first, start), b.as_value(b.index("subi", following, first)), size)
            tiles.bindings[variable] = Lane(axis, size, first, live, is_inside=True)
        else:
            tiles.bind_lane(variable, axis, size, b.index("muli", place, size))
    return programs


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
