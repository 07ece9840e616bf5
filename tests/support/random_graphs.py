"""Random Linalg graphs with ragged and dynamic shapes, each with its inputs and NumPy's answer."""

import math
import random
from typing import NamedTuple

import numpy as np

SIZES = (1, 2, 3, 5, 7, 12, 17, 33, 40, 67)
UNARY = {"math.tanh": np.tanh, "math.absf": np.abs, "arith.negf": np.negative}
BINARY = {"arith.addf": np.add, "arith.subf": np.subtract, "arith.mulf": np.multiply, "arith.maximumf": np.maximum}
REDUCTIONS = {"arith.addf": (np.sum, "0.0"), "arith.maximumf": (np.max, "0xFF800000")}


class Node(NamedTuple):
    name: str
    array: np.ndarray
    dynamic: tuple  # a truth for each axis
    element: str = "f32"

    @property
    def type(self):
        sizes = ["?" if is_open else str(size) for size, is_open in zip(self.array.shape, self.dynamic, strict=True)]
        return f"tensor<{'x'.join([*sizes, self.element])}>"

    def __str__(self):
        return f"{self.name} : {self.type}"


class RandomGraph:
    def __init__(self, seed, steps=6):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.lines, self.parameters, self.inputs = [], [], []
        shape = self.random.choices(SIZES, k=self.random.randint(1, 3))
        self.nodes = [self.parameter(shape, [self.random.random() < 0.3 for _ in shape])]
        moves = [self.unary, self.binary, self.binary, self.centred, self.reduced, self.transposed, self.sliced]
        moves += [self.joined, self.collapsed, self.expanded, self.product, self.product, self.gathered, self.padded]
        while len(self.nodes) <= steps:
            source = self.nodes[-1] if self.random.random() < 0.8 else self.random.choice(self.nodes)
            node = self.random.choice(moves)(source) if source.array.ndim else self.unary(source)
            if node and node.array.size < 100_000:
                self.nodes.append(node)
        self.results = [self.nodes[-1], *self.random.sample(self.nodes[:-1], self.random.randint(0, 1))]

    @property
    def text(self):
        names, types = (", ".join(getattr(node, part) for node in self.results) for part in ("name", "type"))
        head = f"func.func @graph({', '.join(map(str, self.parameters))}) -> ({types}) {{"
        return "\n".join([head, *self.lines, f"return {names} : {types}", "}"])

    def check(self, run):
        """`run` takes the inputs and then an array for each result."""
        outputs = [np.full(node.array.shape, np.nan, np.float32) for node in self.results]
        run(*self.inputs, *outputs)
        scale = max(1, *(np.abs(node.array).max() for node in self.nodes))
        for output, node in zip(outputs, self.results, strict=True):
            np.testing.assert_allclose(output, node.array, rtol=1e-4, atol=1e-4 * scale, err_msg=self.text)

    def parameter(self, shape, dynamic, array=None, element="f32"):
        array = self.numbers.standard_normal(shape).astype(np.float32) if array is None else array
        self.inputs.append(array)
        exact = array.astype(np.float64) if element == "f32" else array
        self.parameters.append(Node(f"%arg{len(self.parameters)}", exact, tuple(dynamic), element))
        return self.parameters[-1]

    def line(self, text):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def node(self, array, dynamic, text):
        """`text` has RESULT where the result's type goes."""
        node = Node("", np.asarray(array), tuple(dynamic))
        return node._replace(name=self.line(text.replace("RESULT", node.type)))

    def size(self, node, axis):
        return self.line(f"tensor.dim {node.name}, {self.line(f'arith.constant {axis} : index')} : {node.type}")

    def empty(self, axes, fill=None):
        """A tensor with the sizes of these (node, axis) pairs."""
        sizes = ", ".join(self.size(node, axis) for node, axis in axes if node.dynamic[axis])
        shape, dynamic = [node.array.shape[axis] for node, axis in axes], [node.dynamic[axis] for node, axis in axes]
        empty = self.node(np.zeros(shape), dynamic, f"tensor.empty({sizes}) : RESULT")
        if fill is None:
            return empty
        number = self.line(f"arith.constant {fill} : f32")
        return self.node(empty.array, dynamic, f"linalg.fill ins({number} : f32) outs({empty}) -> RESULT")

    def generic(self, array, operands, target, body):
        """`operands` are pairs of a node and its loops."""
        loops = ", ".join(f"d{axis}" for axis in range(array.ndim))
        picks = [", ".join(f"d{axis}" for axis in axes) for _, axes in operands] + [loops]
        maps = ", ".join(f"affine_map<({loops}) -> ({pick})>" for pick in picks)
        kinds = ", ".join(['"parallel"'] * array.ndim)
        names, types = (", ".join(getattr(node, part) for node, _ in operands) for part in ("name", "type"))
        elements = "".join(f"%x{number}: {node.element}, " for number, (node, _) in enumerate(operands))
        text = f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} ins({names} : {types})"
        text += f" outs({target}) {{\n^bb0({elements}%out: f32):\n{body}\nlinalg.yield %y : f32\n}} -> RESULT"
        return self.node(array, target.dynamic, text)

    def combined(self, x, other, axes):
        name, function = self.random.choice(list(BINARY.items()))
        every = range(x.array.ndim)
        stretched = np.expand_dims(other.array, [axis for axis in every if axis not in axes])
        target = self.empty([(x, axis) for axis in every])
        return self.generic(
            function(x.array, stretched), [(x, every), (other, axes)], target, f"%y = {name} %x0, %x1 : f32"
        )

    def some_axes(self, x, least):
        return sorted(self.random.sample(range(x.array.ndim), self.random.randint(least, x.array.ndim)))

    def unary(self, x):
        name, function = self.random.choice(list(UNARY.items()))
        return self.node(function(x.array), x.dynamic, f"{name} {x}")

    def binary(self, x):
        twins = [node for node in self.nodes if node.array.shape == x.array.shape and node is not x]
        if twins:
            return self.combined(x, self.random.choice(twins), range(x.array.ndim))
        axes = self.some_axes(x, 0)
        return self.combined(
            x, self.parameter([x.array.shape[axis] for axis in axes], [x.dynamic[axis] for axis in axes]), axes
        )

    def reduced(self, x, axes=None):
        axes = axes or self.some_axes(x, 1)
        name, (function, identity) = self.random.choice(list(REDUCTIONS.items()))
        target = self.empty([(x, axis) for axis in range(x.array.ndim) if axis not in axes], identity)
        text = f"linalg.reduce {{{name}}} ins({x}) outs({target}) dimensions = {axes}"
        return self.node(function(x.array, tuple(axes)), target.dynamic, text)

    def centred(self, x):
        axes = self.some_axes(x, 1)
        return self.combined(x, self.reduced(x, axes), [axis for axis in range(x.array.ndim) if axis not in axes])

    def transposed(self, x):
        order = self.random.sample(range(x.array.ndim), x.array.ndim)
        target = self.empty([(x, axis) for axis in order])
        text = f"linalg.transpose ins({x}) outs({target}) permutation = {order}"
        return self.node(x.array.transpose(order), target.dynamic, text)

    def sliced(self, x):
        cuts, sizes = [], []
        for axis, length in enumerate(x.array.shape):
            start = self.random.randrange(min(length, 4))
            cuts.append(slice(start, None, self.random.choice([1, 1, 2, 3])))
            count = f"affine.apply affine_map<()[n] -> ((n - {start}) ceildiv {cuts[-1].step})>()"
            sizes.append(
                self.line(f"{count}[{self.size(x, axis)}]") if x.dynamic[axis] else str(len(range(length)[cuts[-1]]))
            )
        lists = f"{[cut.start for cut in cuts]} [{', '.join(sizes)}] {[cut.step for cut in cuts]}"
        return self.node(x.array[tuple(cuts)], x.dynamic, f"tensor.extract_slice {x.name}{lists} : {x.type} to RESULT")

    def joined(self, x):
        axis, other = self.random.randrange(x.array.ndim), self.unary(x)
        text = f"tensor.concat dim({axis}) {other.name}, {x.name} : ({x.type}, {x.type}) -> RESULT"
        return self.node(np.concatenate([other.array, x.array], axis), x.dynamic, text)

    def padded(self, x):
        lows, highs = ([self.random.randrange(3) for _ in x.dynamic] for _ in range(2))
        indices = ", ".join(f"%i{axis}: index" for axis in range(x.array.ndim))
        body = f"^bb0({indices}):\ntensor.yield {self.line('arith.constant 0.5 : f32')} : f32"
        text = f"tensor.pad {x.name} low{lows} high{highs} {{\n{body}\n}} : {x.type} to RESULT"
        return self.node(np.pad(x.array, list(zip(lows, highs, strict=True)), constant_values=0.5), x.dynamic, text)

    def collapsed(self, x):
        if x.array.ndim < 2:
            return None
        at = self.random.randrange(x.array.ndim - 1)
        groups = [[axis] for axis in range(at)] + [[at, at + 1]] + [[axis] for axis in range(at + 2, x.array.ndim)]
        shape = [math.prod(x.array.shape[axis] for axis in group) for group in groups]
        dynamic = [any(x.dynamic[axis] for axis in group) for group in groups]
        return self.node(
            x.array.reshape(shape), dynamic, f"tensor.collapse_shape {x.name} {groups} : {x.type} into RESULT"
        )

    def expanded(self, x):
        at, shape = self.random.randrange(x.array.ndim), list(x.array.shape)
        if x.array.ndim > 3:
            return None
        inner = self.random.choice([each for each in range(1, shape[at] + 1) if shape[at] % each == 0])
        sizes = [self.size(x, axis) if is_open else str(shape[axis]) for axis, is_open in enumerate(x.dynamic)]
        outer = f"affine.apply affine_map<(n) -> (n floordiv {inner})>({sizes[at]})"
        sizes[at : at + 1] = self.line(outer) if x.dynamic[at] else str(shape[at] // inner), str(inner)
        groups = [[axis] for axis in range(at)] + [[at, at + 1]] + [[axis] for axis in range(at + 2, len(sizes))]
        shape[at : at + 1] = -1, inner
        text = f"tensor.expand_shape {x.name} {groups} output_shape [{', '.join(sizes)}] : {x.type} into RESULT"
        return self.node(x.array.reshape(shape), [*x.dynamic[: at + 1], False, *x.dynamic[at + 1 :]], text)

    def product(self, x):
        if x.array.ndim not in (2, 3):
            return None
        *batch, _, depth = x.array.shape
        dynamic = [*x.dynamic[:-2], x.dynamic[-1], self.random.random() < 0.2]
        other = self.parameter([*batch, depth, self.random.choice(SIZES)], dynamic)
        target = self.empty([*((x, axis) for axis in range(x.array.ndim - 1)), (other, x.array.ndim - 1)], "0.0")
        text = f"linalg.{'batch_' * len(batch)}matmul ins({x.name}, {other.name} : {x.type}, {other.type})"
        return self.node(x.array @ other.array, target.dynamic, f"{text} outs({target}) -> RESULT")

    def gathered(self, x):
        at, count = self.random.randrange(x.array.ndim), self.random.choice(SIZES)
        picks = self.parameter([count], [False], self.numbers.integers(0, x.array.shape[at], count, np.int32), "i32")
        target = self.empty([(picks, 0) if axis == at else (x, axis) for axis in range(x.array.ndim)])
        body = [f"%i{axis} = linalg.index {axis} : index" for axis in range(x.array.ndim)]
        body[at] = f"%i{at} = arith.index_cast %x0 : i32 to index"
        body.append(
            f"%y = tensor.extract {x.name}[{', '.join(f'%i{axis}' for axis in range(x.array.ndim))}] : {x.type}"
        )
        return self.generic(np.take(x.array, picks.array, at), [(picks, [at])], target, "\n".join(body))
