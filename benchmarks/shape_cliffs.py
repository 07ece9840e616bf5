"""No layer may take more than twice the estimated cycles of its next larger neighbour. Needs torch.

Each size of each layer is set in turn to 1, a prime, and one past a tile. The neighbour has 2 for 1, and else the next
multiple of 16. The prime and the tile are drawn from a seed.
"""

import argparse
import random
import sys

from inputs import torch_workloads as layers

PRIMES, TILES = (3, 7, 13, 31, 61, 127, 251, 509), (16, 32, 64, 128, 256, 512)
USUAL_SIZES = {
    layers.linear: (300, 512, 384),
    layers.linear_and_gelu: (300, 512, 384),
    layers.norm_and_linear: (1, 1024, 512),
    layers.layer_norm: (600, 512),
    layers.softmax: (600, 512),
    layers.attention: (4, 200, 320, 64),
    layers.convolution: (2, 64, 64, 28),
}


def neighbours(seed):
    draw = random.Random(seed)
    for make, usual in USUAL_SIZES.items():
        for axis, size in enumerate(usual):
            prime, tile = (
                draw.choice([each for each in sizes if each <= max(16, 2 * size)]) for sizes in (PRIMES, TILES)
            )
            for pair in (1, 2), (prime, prime // 16 * 16 + 16), (tile + 1, tile + 16):
                yield make, *((*usual[:axis], each, *usual[axis + 1 :]) for each in pair)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layers", nargs="*", help="all, unless some are named")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--arch", default="a3")
    given, ratios = parser.parse_args(), []
    for make, *pair in neighbours(given.seed):
        if make.__name__ in given.layers or not given.layers:
            small, large = (make(*sizes).run(arch=given.arch)[0] for sizes in pair)
            ratios.append(small / large)
            print(f"{make.__name__:16}{pair[0]!s:20}{small:7}  {pair[1]!s:20}{large:7}  {ratios[-1]:.2f}", flush=True)
    print(f"the worst of {len(ratios)} takes {max(ratios):.2f} times its neighbour's cycles")
    return max(ratios) > 2


if __name__ == "__main__":
    sys.exit(main())
