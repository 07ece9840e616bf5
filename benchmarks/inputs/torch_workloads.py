"""Layers of PyTorch in f16, each as a function of its sizes."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.nn import functional

import ptogen


class Layer(NamedTuple):
    function: Callable
    shapes: list[tuple[int, ...]]
    multiply_adds: int = 0

    def run(self, **options):
        """The estimated cycles, and the bytes of all inputs and of the result. It checks the values."""
        torch.compiler.reset()
        torch.manual_seed(0)
        inputs = [torch.randn(shape).div(4).half() for shape in self.shapes]
        compiled = torch.compile(
            lambda *arguments: self.function(*arguments),
            backend="ptogen",
            dynamic=False,
            fullgraph=True,
            options={"progress": False, **options},
        )
        with ptogen.record() as reports:
            found = compiled(*inputs)
        wanted = self.function(*(each.float() for each in inputs))
        torch.testing.assert_close(found.float(), wanted, rtol=0.01, atol=0.01 * wanted.abs().max().item())
        return sum(each.cycles for each in reports), sum(each.nbytes for each in (*inputs, found))


def linear(rows, columns, depth):
    return Layer(functional.linear, [(rows, depth), (columns, depth)], rows * columns * depth)


def linear_and_gelu(rows, columns, depth):
    return linear(rows, columns, depth)._replace(function=lambda x, w: functional.gelu(x @ w.T))


def norm_and_linear(rows, columns, depth):
    return linear(rows, columns, depth)._replace(function=lambda x, w: functional.rms_norm(x, [depth]) @ w.T)


def layer_norm(rows, columns):
    return Layer(lambda x, *affine: functional.layer_norm(x, [columns], *affine), [(rows, columns), *[(columns,)] * 2])


def softmax(rows, columns):
    return Layer(lambda x: torch.softmax(x, 1), [(rows, columns)])


def attention(heads, queries, keys, depth):
    shapes = [(1, heads, length, depth) for length in (queries, keys, keys)]
    return Layer(functional.scaled_dot_product_attention, shapes, 2 * heads * queries * keys * depth)


def convolution(batch, channels, filters, side):
    shapes = [(batch, channels, side, side), (filters, channels, 3, 3)]
    return Layer(lambda x, w: functional.conv2d(x, w, padding=1), shapes, batch * filters * side**2 * channels * 9)
