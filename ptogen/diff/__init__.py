"""Compares kernels by what their C++ does.

Each function is run on symbols, which leaves a tree of steps without variables, aliases or helper calls. Two kernels
are equal when their trees are.
"""
