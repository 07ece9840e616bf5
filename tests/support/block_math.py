"""Arguments for each `math` function, and the tolerance that docs/tensor-level.md gives it."""

import numpy as np

from ptogen.tensor.block import functions
from support.block_programs import Sample

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, np.inf, -np.inf, np.nan]
# The largest magnitude of an argument.
RANGES = {
    **dict.fromkeys(functions.FLOAT_UNARY | {"atan2", "copysign"}, 1e30),
    **dict.fromkeys(["exp", "expm1", "sinh", "cosh"], 80),
    **dict.fromkeys(["sin", "cos", "tan"], 3e38),
    "exp2": 100,
    "erfc": 8,
    "powf": 8,
    "remf": 3e38,
}
# Relative and absolute.
TOLERANCES = {
    **dict.fromkeys(RANGES, (2e-6, 0.0)),
    **dict.fromkeys(["exp2", "erfc", "powf"], (2e-5, 0.0)),
    **dict.fromkeys(["sin", "cos"], (0.0, 5e-7)),
    "tan": (1e-4, 5e-7),
    "remf": (0.0, 0.0),
}


def _arguments(largest, random, smallest):
    magnitudes = np.concatenate([np.geomspace(smallest, largest, 240), random.uniform(0, 4, 263)])
    return np.concatenate([SPECIAL, magnitudes * random.choice([-1, 1], len(magnitudes))]).astype(np.float32)


def math_sample(names, kernel="math"):
    b, random = Sample(kernel), np.random.default_rng(0)
    for name in names:
        arity = functions.ARITY[name]
        arguments = [
            _arguments(RANGES[name], random, 1e-44 if name == "remf" else 1e-20 if arity == 1 else 1e-2)
            for _ in range(arity)
        ]
        if name == "remf":
            random.shuffle(arguments[1])
        elif arity == 2:
            arguments[1] = np.where(random.random(512) < 0.2, arguments[1].round(), arguments[1])
            arguments[1][: len(SPECIAL)] = [2, 3, 0, -1, 0, 1, 2, 3, 1]
        b.output(b.map(name, *map(b.given, arguments)))
    return b
