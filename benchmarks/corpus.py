"""The public model kernels, which several benchmarks read."""

import csv
import re
from pathlib import Path
from typing import Any

from ptogen.common.diagnostics import Source
from ptogen.common.files import read_source

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"
# The corpus leaves out ptoas's helpers, and says what each does.
HELPERS = (
    "ptoas_auto_sync_tail(mode)=pipe_barrier(PIPE_ALL)",
    "PTOAS__GLOBAL_TENSOR_DATA(tensor)=(tensor).data()",
    "PTOAS__DCCI_SINGLE_CACHE_LINE(pointer)=dcci(pointer, cache_line_t::SINGLE_CACHE_LINE)",
)
Row = dict[str, Any]


def manifest_rows() -> list[Row]:
    if not CORPUS.is_dir():
        raise SystemExit("this benchmark needs the public corpus in ../shared/corpus")
    with (CORPUS / "manifest.tsv").open() as manifest:
        return list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))


def model_rows() -> list[Row]:
    return [row for row in manifest_rows() if row["group"] == "model"]


def ptoas_output(path: Path) -> Source:
    """ptoas's C++ for an input, with one fault mended so that the rest can be compared.

    It prints a clamp at the end of a sum without parentheses, as in `a + b < 0 ? 0 : b`, which loses `a`.
    """
    source = read_source(path.with_suffix(".ptoas.cpp"))
    return Source(source.name, re.sub(r"(?<= \+ )(v\d+ < v\d+ \? v\d+ : v\d+)", r"(\1)", source.text))
