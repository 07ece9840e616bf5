"""Estimated cycles of layers from PyTorch, over the floor that memory or the cube sets. Needs torch."""

from inputs import torch_workloads as layers

from ptogen.target import Arch, costs

CUBE_MULTIPLY_ADDS = 16**3  # in one cycle
WORKLOADS = [
    (layers.linear, (2048, 4096, 1024)),
    (layers.linear_and_gelu, (2048, 4096, 1024)),
    (layers.norm_and_linear, (1, 8192, 2048)),
    (layers.layer_norm, (4096, 1024)),
    (layers.softmax, (4096, 1024)),
    (layers.attention, (4, 2048, 2048, 128)),
    (layers.convolution, (4, 128, 128, 28)),
]


def over_the_floor(layer, arch):
    cost, (cycles, size) = costs(arch), layer.run(arch=arch.value)
    floor = max(size / cost["memory_bandwidth"], layer.multiply_adds / cost["cube_cores"] / CUBE_MULTIPLY_ADDS)
    return f"{arch.value}: {cycles:7} cycles, {cycles / floor:4.2f} times the floor"


def main():
    for make, sizes in WORKLOADS:
        print(f"{make.__name__:16}{sizes!s:22}", *(over_the_floor(make(*sizes), arch) for arch in Arch), sep="  ")


if __name__ == "__main__":
    main()
