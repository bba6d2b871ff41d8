"""Launching a rung of the matmul ladder, on operands of shape (count, rows, columns).

A count of 1 serves the whole batch. `ta` and `tb` say that A or B is stored transposed.
"""

from copy import copy
from functools import lru_cache
from typing import Any

from gpulab.ops import ladder, tiles
from gpulab.ops.copy import concatenate, narrow
from gpulab.ops.elementwise import add
from gpulab.ops.ladder import Problem, Rung
from gpulab.ops.limits import bindable, halves
from gpulab.ops.planned import planned
from gpulab.ops.reduce import reduce_middle
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.device import Device
from gpulab.runtime.kernel import Kernel, builtin
from gpulab.wgsl.scalars import FLOAT32, WGSL_NAMES

_LARGE = 1 << 27  # Multiply-adds that repay compiling a kernel for one shape.


def sides(shape: Shape, is_transposed: bool) -> tuple[int, int]:
    """The rows and the columns of an operand, as the product reads it."""
    rows, columns = shape[-2:]
    return (columns, rows) if is_transposed else (rows, columns)


@lru_cache(maxsize=4096)
def _problem(a: Shape, b: Shape, ta: bool, tb: bool, scalar: str) -> Problem:
    (m, k), (_, n) = sides(a, ta), sides(b, tb)
    return Problem(max(a[0], b[0]), m, n, k, ta, tb, scalar)


def multiply(a: Array, b: Array, ta: bool, tb: bool, named: Rung | None) -> Array:
    """The products, on the `named` rung or else in the fastest way."""
    problem = _problem(a.shape, b.shape, ta, tb, WGSL_NAMES[a.dtype])
    return _multiply(a, b, problem, named or ladder.tuned(a.gpu, problem), named)


@planned
def _multiply(a: Array, b: Array, problem: Problem, rung: Rung | None, named: Rung | None) -> Array:
    device, (batch, m, n, k) = a.gpu, problem[:4]
    # A rung that someone chose, or timed, runs just as it is. Only the default takes short cuts.
    is_default = rung is None
    rung, length, slices = tiles.choose(device, problem) if rung is None else (rung, k, 1)
    if dimension := _too_large(device, a, b, problem, rung):
        return _multiply_in_halves(a, b, problem, dimension, named)
    if is_default and batch == 1 and 1 in (m, n):
        return _with_vector(a, b, problem)

    kernel, uniforms = _kernel(problem, rung, length, a.shape[0] > 1, b.shape[0] > 1)
    if named:
        kernel = copy(kernel)  # The one in the cache serves other problems too.
        kernel.choice = ladder.choice(problem, rung)
    out = a.new((batch * slices, m, n), a.dtype if slices == 1 else FLOAT32)
    across, down = ceil_div(n, rung.columns), ceil_div(m, rung.rows)
    workgroups = (down, across) if rung.name == "naive" else (across, down)
    kernel(a, b, out, **uniforms, workgroups=(*workgroups, batch * slices))
    if slices == 1:
        return out
    return reduce_middle("sum", out.view((batch, slices, m * n)), a.dtype).view((batch, m, n))


def _with_vector(a: Array, b: Array, problem: Problem) -> Array:
    """With a vector there is nothing to reuse, and so no use for tiles: it is a weighted sum."""
    if problem.m == 1:
        vector, matrix, k_is_last = a, b, problem.transpose_b
    else:
        vector, matrix, k_is_last = b, a, not problem.transpose_a
    others = matrix.size // problem.k
    folded = (others, problem.k, 1) if k_is_last else (1, problem.k, others)
    sums = reduce_middle("sum", matrix.view(folded), a.dtype, weights=vector)
    return sums.view((1, problem.m, problem.n))


@lru_cache(maxsize=1024)
def _kernel(
    problem: Problem, rung: Rung, length: int, many_a: bool, many_b: bool
) -> tuple[Kernel, dict[str, int]]:
    """The rung's shader for this problem, and its uniforms."""
    batch, m, n, k, ta, tb, scalar = problem
    config: dict[str, Any] = dict(
        rung.template_values, scalar=scalar, transpose_a=ta, transpose_b=tb
    )
    extents = {"m": m, "n": n, "k": k}
    strides = {"a_stride": m * k if many_a else 0, "b_stride": k * n if many_b else 0}
    if not rung.is_vectorized:
        return builtin(rung.shader, **config), extents | strides

    slices = ceil_div(k, length)
    # In the order of the shader's Params.
    uniforms = extents | {"slices": slices, "slice_length": length} | strides
    exact = m % rung.rows == n % rung.columns == k % rung.depth == 0
    is_fixed = exact and batch * m * n * k >= _LARGE  # Its sizes are then constants in the source.
    kernel = builtin(
        rung.shader,
        **config,
        result=scalar if slices == 1 else "f32",
        exact=exact,
        sizes=tuple(uniforms.values()) if is_fixed else None,
        # Which matrices can be accessed as vec4s: rows along m or n, a multiple of 4 long.
        wide_a=ta and m % 4 == 0,
        wide_b=not tb and n % 4 == 0,
        wide_c=n % 4 == 0,
    )
    return kernel, {} if is_fixed else uniforms


def _too_large(device: Device, a: Array, b: Array, problem: Problem, rung: Rung) -> str | None:
    """The dimension to cut if an operand is past one binding, or the grid past its limit.

    An operand is cut between its rows if it has several, since those parts are views.
    """
    room, most = bindable(device, a.dtype), device.limits["max-compute-workgroups-per-dimension"]
    batch, m, n, k, ta, tb, _ = problem
    if batch > 1 and (batch > most or max(a.size, b.size, batch * m * n) > room):
        return "batch"
    if a.size > room:
        return "k" if m == 1 or (ta and k > 1) else "m"
    if b.size > room:
        return "n" if k == 1 or (tb and n > 1) else "k"
    if m > most * rung.rows or (m > 1 and m * n > room):
        return "m"
    return "n" if n > min(most * rung.columns, room) else None


def _multiply_in_halves(a: Array, b: Array, problem: Problem, cut: str, rung: Rung | None) -> Array:
    size, ta, tb = getattr(problem, cut), problem.transpose_a, problem.transpose_b
    a_axes = ("batch", "k", "m") if ta else ("batch", "m", "k")
    b_axes = ("batch", "n", "k") if tb else ("batch", "k", "n")

    def part(x: Array, axes: tuple[str, ...], start: int, stop: int) -> Array:
        is_cut = cut in axes and x.shape[axes.index(cut)] == size
        return narrow(x, axes.index(cut), start, stop) if is_cut else x

    first, second = (
        multiply(part(a, a_axes, *span), part(b, b_axes, *span), ta, tb, rung)
        for span in halves(size)
    )
    if cut == "k":
        return add(first, second)
    return concatenate([first, second], axis=("batch", "m", "n").index(cut))
