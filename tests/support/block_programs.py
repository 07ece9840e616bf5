"""Small block programs for tests, and the three ways to run one: as it is, after the passes, and on the emulator."""

import math

import numpy as np

from ptogen.common.diagnostics import NOWHERE
from ptogen.emitter.file import emit
from ptogen.ir.printer import print_ir
from ptogen.ir.types import I32
from ptogen.launch_plan import LaunchPlan
from ptogen.options import Options
from ptogen.passes.manager import run_passes
from ptogen.passes.pipeline import PIPELINE
from ptogen.target import Arch
from ptogen.tensor import pipeline
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.interpreter import interpret
from ptogen.tensor.block.kernel import block_program, kernels_of
from ptogen.tensor.block.numpy_functions import NUMPY_TYPES
from support.importing import imported

DTYPES = {np.dtype(numpy_type): dtype for dtype, numpy_type in NUMPY_TYPES.items()}


def dense(buffer, shape, offset=0):
    return Access(buffer, offset, tuple(Axis(size, math.prod(shape[at + 1 :])) for at, size in enumerate(shape)))


class Sample(Builder):
    """A kernel that is built together with its arguments."""

    def __init__(self, name="sample", grid=(1,)):
        super().__init__(Builder.for_kernel(name, NOWHERE).kernel)
        self.grid = grid
        self.arguments = {}

    def array(self, contents):
        name = f"{self.kernel.sym_name}_{len(self.arguments)}"
        self.arguments[name] = np.ascontiguousarray(contents)
        return self.buffer(name, DTYPES[contents.dtype])

    def number(self, number, dtype=I32):
        """A scalar that is known only at run time."""
        name = f"{self.kernel.sym_name}_{len(self.arguments)}"
        self.arguments[name] = number
        return self.scalar(name, dtype)

    def given(self, contents):
        return self.load(dense(self.array(contents), contents.shape))

    def output(self, value):
        """Each program of the first grid axis stores into its own part of a new array."""
        buffer = self.array(np.zeros((self.grid[0], *value.shape), NUMPY_TYPES[value.dtype]))
        self.store(dense(buffer, value.shape, self.index("muli", self.program_id(0), value.size)), value)


def program_of(samples, arch=Arch.A3):
    kernels = [sample.kernel.clone({}) for sample in samples]
    for kernel, sample in zip(kernels, samples, strict=True):
        kernel.set_sizes(sample.grid)
    program = block_program(kernels, LaunchPlan([each for kernel in kernels for each in kernel.host_parameters()]))
    program.arch = arch
    return program


def _outcome(samples, run):
    arguments = {
        name: np.copy(each) if isinstance(each, np.ndarray) else each
        for sample in samples
        for name, each in sample.arguments.items()
    }
    run(*arguments.values())
    return {name: each for name, each in arguments.items() if isinstance(each, np.ndarray)}


def interpreted(samples, program=None):
    return _outcome(samples, lambda *arguments: interpret(program or program_of(samples), *arguments))


def after_passes(sample, last="share", limit=65536, off=("split-vector",), arch=Arch.A3):
    """The program when the pass `last` has run. The interpreter has one vector core, hence the default for `off`."""
    program, passes = program_of([sample], arch), pipeline.SCHEDULED_PASSES
    kernels_of(program)[0].block_limit = limit
    count = [each.name for each in passes].index(last) + 1
    run_passes(program, Options(disabled_passes=frozenset(off)), passes[:count])
    return program


def checked_text(sample, last, **choices):
    """The IR after a pass, once it has been read back and the interpreter has found that it computes the same."""
    text = print_ir(after_passes(sample, last, **choices))
    assert_same(interpreted([sample], imported(text)), interpreted([sample]))
    return text


def compiled(samples, arch, off=(), **choices):
    options = Options(arch=arch, sync="flags", disabled_passes=frozenset(off), **choices)
    module, plan = pipeline.lower_program(program_of(samples, arch), options)
    run_passes(module, options, PIPELINE)
    return emit(module, options)._replace(launches=plan)


def emulated(samples, arch, off=(), **choices):
    """The arrays after a launch that has neither findings nor warnings."""
    from ptogen.runner.loading import load_program

    def launch(*arguments):
        report = load_program(compiled(samples, arch, off, **choices)).launch(*arguments)
        assert not report.warnings, "\n".join(map(str, report.warnings))

    return _outcome(samples, launch)


def assert_same(actual, expected, rtol=0.0, atol=0.0):
    for name, array in expected.items():
        if DTYPES[array.dtype].is_float:
            np.testing.assert_allclose(actual[name].astype(float), array.astype(float), rtol, atol, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], array, name)
