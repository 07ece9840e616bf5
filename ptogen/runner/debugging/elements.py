"""Names elements as the kernel's author would, and reads their values from probed bytes."""

from typing import Any

import numpy as np

from ptogen.runner.debugging.journal import JournalAccess, Use
from ptogen.runner.dtypes import Array
from ptogen.runner.findings import tile_name
from ptogen.runner.sites import Site


def subscript(indices: tuple[Array, ...]) -> str:
    """The smallest box around some elements, as in [3, 0:64]."""
    bounds = ((int(np.min(axis)), int(np.max(axis))) for axis in indices)
    return f"[{', '.join(str(low) if low == high else f'{low}:{high + 1}' for low, high in bounds)}]"


def shown(value: Any) -> str:
    """With the fewest digits that tell it from its neighbours."""
    return str(value).removesuffix(".0")


def operand_name(access: JournalAccess, site: Site | None) -> str:
    if access.region:
        return access.region.name
    start = access.tile[0]
    name = tile_name(site, access.memory_name, start, is_read=access["use"] == Use.READ)
    return name or f"{access.memory_name}@{start}"


def element_names(access: JournalAccess, site: Site | None, addresses: Array) -> str:
    """As in x[3, 0:64] or %sum[0, 5]."""
    name = operand_name(access, site)
    if access.region:
        array = access.region.owner
        size = access.shape.size if array.itemsize == 1 and access.shape.dtype is not None else array.itemsize
        flat = (addresses - access.origin) // size
        is_shaped = array.flags.c_contiguous and array.ndim and size == array.itemsize
        return name + subscript(np.unravel_index(flat, array.shape) if is_shaped else (flat,))
    start, tile = access.tile
    elements = tile.elements_at(addresses - start)
    if access["tile"] < 0 or (elements < 0).any():
        return f"bytes {addresses.min()} to {addresses.max() + 1} of {access.memory_name}"
    return name + subscript(np.divmod(elements, tile.cols))


def element_type(access: JournalAccess, site: Site | None) -> np.dtype[Any] | None:
    """A scalar access says nothing of its type, so its array's or its tile's is taken."""
    if access.shape.dtype is not None:
        return access.shape.dtype
    if access.region:
        return access.region.owner.dtype
    from ptogen.ir.types import TileType
    from ptogen.runner.dtypes import numpy_dtype

    types = [each.type for each in site.operation.operands] if site and site.operation else []
    names = {each.element.name for each in types if isinstance(each, TileType)}
    return numpy_dtype(names.pop()) if len(names) == 1 else None


def decoded(memory: Array, bit_offsets: Array, bits: int, dtype: np.dtype[Any] | None) -> Array:
    """Elements of a type that is unknown, or narrower than a byte, come as unsigned integers."""
    if bits < 8:
        return np.asarray(memory[bit_offsets >> 3] >> (bit_offsets & 7) & (1 << bits) - 1, np.uint8)
    gathered = memory[(bit_offsets >> 3)[..., None] + np.arange(bits // 8)]
    if dtype is None or 8 * dtype.itemsize != bits:
        dtype = np.dtype(f"u{bits // 8}")
    return np.asarray(gathered.view(dtype)[..., 0])
