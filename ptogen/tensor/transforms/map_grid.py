"""Maps any grid onto the cores: as many blocks start as there are cores, and each loops over its share."""

from collections.abc import Sequence

from ptogen.launch_plan import formula, size_product
from ptogen.target import CUBE_CORES
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import Op, Region
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.values import DType, Value
from ptogen.tensor.transforms.dots import suits_cube
from ptogen.tensor.transforms.job import Job


def map_grid(job: Job) -> None:
    has_cube_work = any(map(suits_cube, job.kernel.body.find(ops.Dot)))
    _linearise(job, CUBE_CORES if has_cube_work else 2 * CUBE_CORES)


def flatten_grid(job: Job) -> None:
    """What is left when the pass is off: a block for each program, however many there are."""
    _linearise(job, None)


def _linearise(job: Job, cores: int | None) -> None:
    cores = 1 if job.is_serial else cores
    programs = size_product(job.grid)
    blocks = programs if cores is None else formula("min", programs, cores)
    old_body, job.kernel.body = job.kernel.body, Region()
    b = Builder(job.kernel)
    sizes = []
    for axis, size in zip("xyz", (*job.grid, 1, 1, 1), strict=False):
        sizes.append(b.constant(size, DType.I32) if isinstance(size, int) else b.scalar(f"grid_{axis}", DType.I32))
        job.arguments += [] if isinstance(size, int) else [size]

    def program(number: Value) -> list[Value]:
        return _OneProgram(b, number, sizes).inline(old_body, [])

    if blocks == programs:
        program(b.program_id(0))
    else:
        b.loop(
            b.program_id(0), b.map("muli", b.map("muli", sizes[0], sizes[1]), sizes[2]), b.num_programs(0), [], program
        )
    job.grid = (blocks,)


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
