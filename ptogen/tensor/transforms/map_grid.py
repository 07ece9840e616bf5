"""Maps any grid onto the cores: as many blocks start as there are cores, and each loops over its share."""

from collections.abc import Sequence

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
        count = b.map("muli", b.map("muli", sizes[0], sizes[1]), sizes[2])
        b.loop(b.program_id(0), count, b.num_programs(0), [], program)
    kernel.set_sizes([blocks])
    if not (kernel.serial or kernel.merged):
        kernel.programs = encoded(programs)


class _OneProgram(Rewriter):
    def __init__(self, b: Builder, number: Value, sizes: list[Value]) -> None:
        super().__init__(b)
        self.sizes = sizes
        self.place = []
        for size in sizes:
            self.place.append(b.map("remsi", number, size))
            number = b.map("divsi", number, size)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.ProgramId):
            return [self.place[op.axis]]
        if isinstance(op, ops.NumPrograms):
            return [self.sizes[op.axis]]
        return self.copy(op)
