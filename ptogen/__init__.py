"""A compiler and checking emulator for Ascend NPU kernels."""

__version__ = "0.1.0"
