"""Gathering rows by a list of indices, which stays on the GPU in both directions."""

import math
from typing import Any

import numpy as np

from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import check_range
from gpulab.ops.elementwise import full
from gpulab.ops.limits import WORKGROUP_SIZE, grid, row_ranges
from gpulab.ops.planned import planned
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.kernel import Kernel, builtin
from gpulab.runtime.transfer import snapshot, upload
from gpulab.wgsl.scalars import FLOAT32, INT32, UINT32, WGSL_NAMES

_WAYS = 16  # Runs that one pass of the sort merges. More would mean fewer launches, but more work.
_SHORTEST_CHUNK = 32


class Gather(Op):
    """The rows that `indices` name. Repeated indices add their gradients.

    `axis` is the one that the user indexed, for the error if an index is out of range.
    """

    name = "gather"

    def __init__(self, indices: Array | np.ndarray, axis: int) -> None:
        self.indices, self.axis = indices, axis

    def forward(self, table: Array) -> Array:
        indices, self.table_shape = self.indices, table.shape
        check_index(indices, table.shape[0], self.axis)
        if isinstance(indices, np.ndarray):
            indices = upload(indices.astype(INT32), table.device)
        elif self.needs_grad:
            indices = snapshot(indices)  # A loop may load its next batch before backward.
        self.save(indices)
        return gather(table, indices)

    def backward(self, grad: Array) -> Array:
        (indices,) = self.saved
        return scatter_add(grad, indices, self.table_shape)


def check_index(indices: Array | np.ndarray, size: int, axis: int) -> None:
    """Raise unless each index names one of `size` places, from the front or from the end."""
    complaint = f"Index {{}} is out of range for axis {axis} of size {size}."
    check_range(indices, range(-size, size), complaint)


@planned
def gather(table: Array, indices: Array) -> Array:
    """`table[indices]`."""
    out = table.new(indices.shape + table.shape[1:])
    if table.device is None:
        on_cpu(lambda values, rows: values[rows], [table, indices], out)
    elif out.size:
        lanes = 4 if math.prod(table.shape[1:]) % 4 == 0 else 1
        kernel = _kernel("gather", indices, scalar=WGSL_NAMES[table.dtype], lanes=lanes)
        parts = _parts(table, lanes)
        for first, outputs in row_ranges("gather", out.view((indices.size, *table.shape[1:]))):
            wanted, count = indices.view(outputs.shape[:1], first), outputs.size // lanes
            for part, sizes in parts:
                kernel(part, wanted, outputs, **sizes, count=count, workgroups=grid(out, count))
    return out


def scatter_add_numpy(rows: np.ndarray, indices: np.ndarray, shape: Shape) -> np.ndarray:
    sums = np.zeros(shape, np.float32)
    np.add.at(sums, indices, rows)
    return sums


@planned
def scatter_add(rows: Array, indices: Array, shape: Shape) -> Array:
    """A table of zeros, with each of the rows added where its index says."""
    table = full(shape, 0, rows.dtype, rows.device)
    if rows.device is None:
        on_cpu(scatter_add_numpy, [rows, indices, shape], table)
    elif rows.size:
        order, places = positions_by_row(indices, shape[0]), indices.size
        # No thread then adds up many more values than a chunk holds.
        chunk = max(_SHORTEST_CHUNK, 2 * math.isqrt(places))
        carries = rows.new(((places - 1) // chunk, rows.size // places), FLOAT32)
        carry, add = (
            _kernel(shader, indices, scalar=WGSL_NAMES[rows.dtype])
            for shader in ("carry", "scatter_add")
        )
        inputs, runs = (rows, indices, order, carries), {"places": places, "chunk": chunk}
        parts = _parts(table)
        carry(
            *inputs, **runs, **parts[0][1], count=carries.size, workgroups=grid(rows, carries.size)
        )
        for part, sizes in parts:
            add(*inputs, part, **runs, **sizes, count=rows.size, workgroups=grid(rows, rows.size))
    return table


def positions_by_row(indices: Array, table_rows: int) -> Array:
    """The positions in `indices`, sorted by the row that each names."""
    kernel, count = _kernel("sort", indices, ways=_WAYS), indices.size
    order, merged = indices.new(dtype=UINT32), indices.new(dtype=UINT32)
    sizes, run_length = {"count": count, "table_rows": table_rows}, 1
    while run_length == 1 or run_length < count:
        kernel(
            indices, order, merged, **sizes, run_length=run_length, workgroups=grid(order, count)
        )
        order, merged, run_length = merged, order, run_length * _WAYS
    return order


def _parts(table: Array, lanes: int = 1) -> list[tuple[Array, dict[str, int]]]:
    """The table in parts that each fit one binding, with the uniforms that describe each."""
    sizes = {"width": math.prod(table.shape[1:]) // lanes, "table_rows": table.shape[0]}
    return [
        (part, sizes | {"part_start": start, "part_rows": part.shape[0]})
        for start, part in row_ranges("gather", table)
    ]


def _kernel(shader: str, indices: Array, **config: Any) -> Kernel:
    index = WGSL_NAMES[indices.dtype]
    return builtin(f"index/{shader}", index=index, workgroup_size=WORKGROUP_SIZE, **config)
