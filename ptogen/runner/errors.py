"""Errors in how a kernel is called."""


class ArgumentError(TypeError, ValueError):
    """The call does not fit the kernel: a wrong name, count, dtype, layout or setting. Nothing was run."""
