"""Runs the segments of a torch graph on the NumPy interpreter, which needs no build."""

from types import SimpleNamespace

import numpy as np

from ptogen.runner.dtypes import as_array, numpy_dtype
from ptogen.tensor.block.interpreter import interpret
from ptogen.tensor.block.kernel import plan_of
from ptogen.torch_backend import executable
from support.importing import imported


def _check(segment, arguments, settings):
    arrays = (as_array(each) for each in arguments)
    values = [
        given if array is None else np.asarray(array).view(numpy_dtype(parameter.dtype))
        for given, array, parameter in zip(arguments, arrays, plan_of(segment.kernel).parameters, strict=True)
    ]
    interpret(segment.kernel, *values)
    return SimpleNamespace(ok=True)


def use_interpreter(patch):
    """`patch` is a `setattr`, such as monkeypatch's."""
    patch(executable, "build", lambda functions, *_: [imported(each.source().text) for each in functions])
    patch(executable.CompiledSegment, "check", _check)
