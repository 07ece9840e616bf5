"""Arrays in and out of `.npz` files."""

import zipfile
import zlib
from collections.abc import Mapping

import numpy as np

from ptogen.common.diagnostics import Source, error
from ptogen.common.files import replacing
from ptogen.runner.dtypes import Array


def read_arrays(path: str) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return {name.removesuffix(".npy"): _read_member(archive, name) for name in names}
    except OSError as failure:
        complaint = f"cannot read the file: {failure.strerror or failure}"
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError, RuntimeError) as failure:
        complaint = f"this is not a sound .npz file of plain arrays, as np.savez writes: {failure}"
    raise error(Source(path, "").at_line(1), complaint)


def _read_member(archive: zipfile.ZipFile, name: str) -> Array:
    """In row order and the host's byte order, however it was saved."""
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def write_arrays(path: str, arrays: Mapping[str, Array]) -> None:
    """Unlike np.savez, this takes any name for an array and leaves the file's suffix alone."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            is_foreign = array.dtype.type.__module__ != "numpy"  # bf16 and fp8 go as raw bits
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array.view(f"u{array.itemsize}") if is_foreign else array)
