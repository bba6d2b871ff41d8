"""Keys and values as users write them in `x[key] = values`, made ready for ops/index.py."""

from typing import Any

import numpy as np

from gpulab.core.masks import is_mask
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.ops.base import Op
from gpulab.ops.checks import broadcast_shapes
from gpulab.ops.index import ops_for, slice_for
from gpulab.runtime.arguments import array_of
from gpulab.runtime.array import Array, common_device
from gpulab.runtime.dtypes import PACKED, host_array
from gpulab.runtime.transfer import upload


def reading(x: Array, key: Any) -> list[Op]:
    """The ops that give `x[key]`."""
    way_out = "gl.where(mask, x, 0) keeps the shape, and x.numpy()[mask.numpy() != 0] selects."
    return ops_for(_items(x, key, way_out), x.shape)


def assign(x: Array, key: Any, values: Any) -> None:
    """`x[key] = values`, for a tensor, an array or a number, broadcast and converted."""
    target = slice_for(_items(x, key, "Write x.copy_(gl.where(mask, values, x))."), x.shape)
    source = array_of(values)
    if source is None or source.dtype == PACKED:  # `host_array` refuses records, and says why.
        source = upload(host_array(values, x.dtype), x.device)
    common_device("assignment", [x, source])
    while source.ndim > len(target.shape) and source.shape[0] == 1:
        source = source.view(source.shape[1:])
    if broadcast_shapes("assignment", source.shape, target.shape) != target.shape:
        raise ArgumentError(f"Values of shape {source.shape} do not fit shape {target.shape}.")
    target.assign(x, source)


def _items(x: Array, key: Any, way_out: str) -> tuple:
    """Each tensor of the key as its array, and each list as NumPy's. The rest stay as they are."""
    items = []
    for given in key if isinstance(key, tuple) else (key,):
        try:
            item = np.asarray(given) if isinstance(given, list) else array_of(given) or given
        except ValueError:
            raise ArgumentError("These indices are ragged: give each row as many.") from None
        if is_mask(given) or _is_list_of_masks(given) or getattr(item, "dtype", None) == np.bool_:
            raise ArgumentTypeError(f"Indices must be whole numbers, not a mask of bool. {way_out}")
        if isinstance(item, Array):
            common_device("indexing", [x, item])
        items.append(item)
    return tuple(items)


def _is_list_of_masks(item: Any) -> bool:
    return isinstance(item, list) and any(map(is_mask, item))
