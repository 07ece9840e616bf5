"""The list of the vendor's public inputs."""

import csv


def manifest(shared, **wanted):
    """The rows whose columns have the wanted values."""
    with (shared / "corpus" / "manifest.tsv").open(newline="") as file:
        rows = [
            row for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE) if wanted.items() <= row.items()
        ]
    assert rows
    return rows
