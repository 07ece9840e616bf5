"""Estimated cycles with each optional pass of the tensor level on and off, and how flash attention uses the cores.

Every launch is checked against NumPy. Needs Triton.
"""

from inputs.triton_workloads import (
    attention_workload,
    descriptor_workload,
    matmul_workload,
    softmax_workload,
    swish_workload,
)

from ptogen import CompileError

ATTENTION = ("flash attention, 3 heads of 1024x64", attention_workload)
TRIALS = [
    ("split-blocks", "swish, blocks of 65536", lambda: swish_workload(block=65536)),
    ("map-grid", "softmax, 960 rows of 2000", softmax_workload),
    ("multi-buffer", "swish, blocks of 4096", swish_workload),
    ("multi-buffer", "matmul, 768x1024x1024", lambda: matmul_workload((768, 1024, 1024), (128, 128, 64))),
    ("merge-programs", "matmul in blocks of 64x64x32", lambda: matmul_workload((768, 1024, 512), (64, 64, 32))),
    ("drop-bounds", "matmul with descriptors", descriptor_workload),
    ("drop-wraps", "matmul, 700x500x512", lambda: matmul_workload((700, 500, 512), (128, 128, 64))),
    ("split-vector", "matmul with swish", lambda: matmul_workload((1536, 1024, 128), (128, 128, 64), True)),
    ("split-vector", *ATTENTION),
    ("pipeline-cores", *ATTENTION),
    ("skip-masks", *ATTENTION),
]


def on_and_off(workload, arch, name):
    on = workload.run(arch=arch).cycles
    try:
        off = workload.run(arch=arch, disabled_passes=[name]).cycles
    except CompileError:
        return f"{on:7} on, does not fit off"
    return f"{on:7} on, {off:7} off ({off / on:4.2f}x)"


def describe_attention(arch):
    workload = attention_workload()
    report = workload.run(arch=arch, profile=True)
    busiest = {core: max(pipe["share"] for pipe in report.pipes if pipe["core"] == core) for core in ("cube", "vector")}
    written = sum(site["gm_written"] for site in report.sites) - workload.expected.size * 2
    print(
        f"flash attention on {arch}: the busiest pipes work {busiest['cube']:.0%} (cube) and {busiest['vector']:.0%} "
        f"(vector) of the time, so at least {max(0, sum(busiest.values()) - 1):.0%} together; "
        f"{written} bytes besides the result go to global memory"
    )


def main():
    for name, title, make in TRIALS:
        workload = make()
        print(f"{name:15}{title:37}", *(f"{arch}: {on_and_off(workload, arch, name):36}" for arch in ("a3", "a5")))
    for arch in "a3", "a5":
        describe_attention(arch)


if __name__ == "__main__":
    main()
