"""Whole-tensor graphs: each tensor is a formula for one element, which is fused, tiled and written as kernels."""
