"""`ptogen.emulate`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from ptogen.common.errors import ToolchainError
from ptogen.npu.session import Session
from ptogen.options import Options, options_from_keywords
from ptogen.runner.loading import isa_folder
from ptogen.runner.settings import Settings
from ptogen.target import MEMORY_BYTES, Space

# A real torch_npu must not load itself, and Triton must compile.
_OVERRULED = {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0", "TRITON_INTERPRET": "0"}


@contextmanager
def emulate(*, isa: str | None = None, **keywords: Any) -> Iterator[Session]:
    """Inside, Triton's launches run on the emulator, and PyTorch has a device "npu".

    `keywords` are those of `ptogen.compile`, and the settings of a launch.
    """
    settings = {name: keywords.pop(name) for name in keywords.keys() & Settings.__dataclass_fields__.keys()}
    with open_session(options_from_keywords(**keywords)._replace(isa=isa), settings) as session:
        yield session


@contextmanager
def open_session(options: Options, settings: Mapping[str, Any]) -> Iterator[Session]:
    Settings.from_keywords(settings)  # mistakes show now, not at the first launch
    isa_folder(options.isa)
    for package in "torch", "triton":
        if not find_spec(package):
            raise ToolchainError(f"running a program for a device needs {package}; install it with pip")
    session = Session(options, settings)
    # Kernel libraries size their blocks by this, where CANN is absent.
    capacity = {"ASCEND_UB_CAPACITY_BITS": str(8 * MEMORY_BYTES[session.arch][Space.VEC])}
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, capacity | dict(os.environ) | _OVERRULED))
        Session.open_sessions.append(session)
        stack.callback(Session.open_sessions.remove, session)
        from ptogen.npu import host_tensors, torch_npu

        torch_npu.install()  # first, since Triton for Ascend imports it
        try:
            import_module("triton")
        except ModuleNotFoundError as missing:  # triton-ascend does not declare all that it imports
            raise ToolchainError(f"this Triton needs {missing.name}; install it with pip") from None
        from ptogen.npu import ascend_language, triton_driver

        ascend_language.install()
        stack.enter_context(triton_driver.launches_on_the_emulator())
        if len(Session.open_sessions) == 1:  # a second one would take each move to the NPU for one to the host
            stack.enter_context(host_tensors.HostTensors())
        yield session
