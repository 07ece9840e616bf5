"""Runs programs that were written for a device: `torch_npu`, tensors on "npu", and Triton's own launch."""
