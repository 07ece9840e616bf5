"""The large run of the random-kernel property: `python benchmarks/sync_random_kernels.py [KERNELS [FIRST_BATCH]]`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.sync_property import BATCH, LAUNCHES, faults_in_batch


def main(kernels=5000, first_batch=0):
    total = faulty = 0
    for batch in range(first_batch, first_batch - -kernels // BATCH):
        size = min(BATCH, kernels - total)
        faults = faults_in_batch(batch, size)
        total, faulty = total + size, faulty + len({fault.split(":")[0] for fault in faults})
        print(*faults[:3], f"batch {batch}: {total} kernels so far, {faulty} with a fault", sep="\n", flush=True)
    print(f"{total} kernels, each at {len(LAUNCHES)} sets of trip counts: {faulty} with a fault")
    return bool(faulty)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
