"""Why a kernel that compiles may still not be run."""


class ArgumentError(TypeError, ValueError):
    """The call does not fit the kernel: a wrong name, count, dtype, layout or setting."""


class SeveralKernelsError(ArgumentError):
    """A file has several kernels, and none was chosen."""

    names: tuple[str, ...] = ()


class ToolchainError(RuntimeError):
    """The host's tools cannot build or load a kernel, through no fault of the kernel."""


class OverwriteError(ArgumentError):
    """An output would replace a file that must be kept."""
