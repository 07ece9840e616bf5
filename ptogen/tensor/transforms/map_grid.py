"""Maps any grid onto the cores: as many blocks start as there are cores, and each loops over its share."""

from collections import defaultdict
from collections.abc import Sequence

from ptogen.ir.dataflow import deciders, flows, post_order, users_in
from ptogen.ir.nodes import Value
from ptogen.ir.types import I32
from ptogen.launch_plan import encoded
from ptogen.symbolic.polynomials import extreme, polynomial, product
from ptogen.target import Core, core_count
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.transforms.dots import suits_cube


def map_grid(kernel: Kernel) -> None:
    has_cube_work = any(map(suits_cube, kernel.body.find(ops.Dot)))
    _linearise(kernel, core_count(kernel.arch, Core.CUBE if has_cube_work else Core.VECTOR))


def flatten_grid(kernel: Kernel) -> None:
    """What is left when the pass is off: a block for each program, however many there are."""
    _linearise(kernel, None)


def _linearise(kernel: Kernel, cores: int | None) -> None:
    cores = 1 if kernel.serial else cores
    programs = product(kernel.sizes)
    blocks = programs if cores is None else extreme("min", programs, polynomial(cores))
    b, old_ops = Builder(kernel), kernel.body.ops[:-1]
    del kernel.body.ops[:-1]
    sizes = [
        b.constant(size, I32) if isinstance(size, int) else b.scalar(f"grid_{axis}", I32, size)
        for axis, size in zip("xyz", (*kernel.sizes, 1, 1, 1), strict=False)
    ]

    def program(number: Value) -> list[Value]:
        number.name = "program"
        _OneProgram(b, number, sizes).run(old_ops)
        return []

    if blocks == programs:
        program(b.program_id(0))
    else:
        count = b.as_value(b.index("muli", b.index("muli", sizes[0], sizes[1]), sizes[2]))
        if isinstance(count.op, ops.Map):
            count.name, count.op.nsw = "programs", count.op.function == "muli"
        b.loop(b.program_id(0), count, b.num_programs(0), [], program)
    kernel.set_sizes([blocks])
    if not (kernel.merged or kernel.tiled):
        kernel.programs, kernel.data_dependent = encoded(programs), _is_data_dependent(kernel)


def _is_data_dependent(kernel: Kernel) -> bool:
    loads, users = kernel.body.find(ops.Load), users_in(kernel.body)
    carried = defaultdict[Value, list[Value]](list)
    for flow in (flow for op in kernel.body.walk() for flow in flows(op)):
        for source in flow.sources:
            carried[source.value] += [port.value for port in flow.targets]

    def derived(value: Value | None) -> list[Value]:
        if value is None:
            return [op.result for op in loads]
        return [
            *carried[value],
            *(each for op in users[value] if not isinstance(op, ops.CONTROL) for each in op.results),
        ]

    deciding = {value for op in kernel.body.find(ops.MemoryOp) for value in op.access.values()}
    deciding.update(value for op in kernel.body.walk() if isinstance(op, ops.CONTROL) for value in deciders(op))
    return not deciding.isdisjoint(post_order(None, derived))


class _OneProgram(Rewriter):
    def __init__(self, b: Builder, number: Value, sizes: list[Value]) -> None:
        super().__init__(b)
        self.sizes = sizes
        self.place = []
        for size in (b.convert(size, number.dtype) for size in sizes):
            self.place.append(b.convert(b.map("remsi", number, size), I32))
            number = b.map("divsi", number, size)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.ProgramId):
            return [self.place[op.axis]]
        if isinstance(op, ops.NumPrograms):
            return [self.sizes[op.axis]]
        return self.copy(op)
