"""Running a formula on every element: broadcasting, type promotion and the launch.

The formulas themselves are in elementwise.py, and the kernel is shaders/elementwise/map.wgsl.
"""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.ops import strides
from gpulab.ops.base import on_cpu
from gpulab.ops.checks import broadcast_shapes
from gpulab.ops.limits import WORKGROUP_SIZE, bindable, grid, halves
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.dtypes import float_type
from gpulab.runtime.kernel import Kernel, builtin
from gpulab.wgsl.scalars import FLOAT32, INT32, UINT32, WGSL_NAMES

Operand = Array | float
# All that the choice of kernel depends on: each operand's shape and type. A number has no shape.
Signature = tuple[tuple[Shape | None, np.dtype], ...]

_FLOAT32_MAX = float(np.finfo(FLOAT32).max)


class Formula:
    """One expression, in WGSL and in NumPy. The NumPy function's parameters name its operands.

    `helpers` is the file in shaders/elementwise/ that defines what the WGSL calls. An `exact`
    formula keeps integers as integers, and `on_integers` is its WGSL for them if that differs.
    """

    def __init__(
        self,
        wgsl: str,
        numpy: Callable[..., Any],
        helpers: str | None = None,
        *,
        exact: bool = False,
        on_integers: str | None = None,
    ) -> None:
        self.wgsl, self.numpy, self.helpers = wgsl, numpy, helpers
        self.exact, self.on_integers = exact, on_integers or wgsl
        self.operands = tuple(inspect.signature(numpy).parameters)

    def __call__(
        self,
        name: str,
        *operands: Operand,
        dtype: np.dtype | None = None,
        out: Array | None = None,
        workgroup_size: int = WORKGROUP_SIZE,
    ) -> Array:
        """Apply the formula to arrays and numbers.

        The result has their promoted type unless `dtype` says otherwise. Or it goes into `out`,
        whose shape they then broadcast to.
        """
        signature = tuple(map(_shape_and_type, operands))
        shape, promoted, compute = _result(name, signature, self.exact)
        arrays, numbers = {}, {}
        for position, x in enumerate(operands):
            if isinstance(x, Array):
                arrays[f"{self.operands[position]}_data"], device = x, x.device
            else:
                numbers[self.operands[position]] = _fit(name, x, compute)
        is_new = out is None
        if out is None:
            out = Array.empty(shape, promoted if dtype is None else dtype, device)

        if out.device is None:
            values = [numbers.get(key, x) for key, x in zip(self.operands, operands, strict=True)]
            on_cpu(lambda *xs: self.numpy(*(np.asarray(x, compute) for x in xs)), values, out)
        elif out.size > bindable(out.device, FLOAT32):  # An operand may be wider than the result.
            for part, pieces in _in_halves(out, operands):
                self(name, *pieces, out=part, workgroup_size=workgroup_size)
        elif out.size:
            kernel, sizes = _kernel(self, name, signature, out.shape, out.dtype, workgroup_size)
            workgroups = grid(out, sizes["count"], workgroup_size)
            if is_new:  # Then a call's checks, a fifth of a small op's time, could find nothing.
                arrays["out"], program = out, kernel.compile(out.device)
                kernel._issue(program, arrays, sizes | numbers, (*workgroups, 1))
            else:
                kernel(**arrays, out=out, **sizes, **numbers, workgroups=workgroups)
        return out


def _shape_and_type(x: Operand) -> tuple[Shape | None, np.dtype]:
    if isinstance(x, Array):
        return x.shape, x.dtype
    if isinstance(x, float):
        return None, FLOAT32
    return None, INT32 if x < 0 else UINT32


@lru_cache(maxsize=4096)
def _result(name: str, signature: Signature, exact: bool) -> tuple[Shape, np.dtype, np.dtype]:
    """The result's shape and type, and the type that it is computed in.

    As in PyTorch, a float wins over an integer, and a Python number never widens a tensor.
    """
    shape = broadcast_shapes(name, *(shape for shape, _ in signature if shape))
    dtypes = [dtype for _, dtype in signature]
    if exact and all(dtype.kind != "f" for dtype in dtypes):
        whole = INT32 if INT32 in dtypes else UINT32
        return shape, whole, whole
    of_tensors = [dtype for shape, dtype in signature if shape is not None]
    return shape, float_type(*of_tensors), FLOAT32


class _Input(NamedTuple):
    """An operand as the template sees it. map.wgsl explains the kinds."""

    name: str
    kind: str
    type: str


@lru_cache(maxsize=4096)
def _kernel(
    formula: Formula, name: str, signature: Signature, shape: Shape, dtype: np.dtype, threads: int
) -> tuple[Kernel, dict[str, int]]:
    """The kernel for a result of this shape and type, and the sizes for its uniform."""
    all_steps = [strides.broadcast(x_shape or (), shape) for x_shape, _ in signature]
    merged, *all_steps = strides.merge_axes(shape, *all_steps)
    lanes = 4 if merged[-1] % 4 == 0 else 1
    sizes = (*merged[:-1], merged[-1] // lanes)

    inputs, uniforms = [], {"count": math.prod(sizes)}
    for key, (x_shape, x_type), steps in zip(formula.operands, signature, all_steps, strict=True):
        if x_shape is None:
            kind, steps = "number", ()
        elif math.prod(x_shape) == math.prod(shape):
            kind, steps = "dense", ()
        elif steps[-1]:  # It is read `lanes` at a time, so its steps count those.
            kind, steps = "repeated", (*(step // lanes for step in steps[:-1]), 1)
        else:
            kind = "constant"  # Along the last axis.
        inputs.append(_Input(key, kind, WGSL_NAMES[x_type]))
        uniforms |= {f"{key}_stride{axis}": step for axis, step in enumerate(steps)}
    # Only an operand that is broadcast needs a thread to know its place along each axis.
    rank = len(sizes) if any(x.kind in ("repeated", "constant") for x in inputs) else 0
    uniforms |= {f"size{axis}": sizes[axis] for axis in range(rank)}

    _, _, compute = _result(name, signature, formula.exact)
    expression = formula.wgsl if compute == FLOAT32 else formula.on_integers
    has_calls = "(" in expression  # Plain arithmetic shows best with no helpers above it.
    helpers = ["common/floats.wgsl"] if compute == FLOAT32 and has_calls else []
    if formula.helpers:
        helpers.append(f"elementwise/{formula.helpers}.wgsl")
    kernel = builtin(
        "elementwise/map",
        f"elementwise/{name}",
        expression=expression,
        helpers=tuple(helpers),
        operands=tuple(inputs),
        compute=WGSL_NAMES[compute],
        scalar=WGSL_NAMES[dtype],
        rank=rank,
        lanes=lanes,
        workgroup_size=threads,
    )
    return kernel, uniforms


def _fit(name: str, number: Any, dtype: np.dtype) -> float:
    """A Python number as the kernel can take it."""
    if dtype == FLOAT32:
        return math.copysign(math.inf, number) if abs(number) > _FLOAT32_MAX else number
    if not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
        raise ArgumentError(f"{name}: {number} does not fit {dtype}. Write it as a float.")
    return number


def _in_halves(out: Array, operands: Sequence[Operand]) -> Iterator[tuple[Array, list[Operand]]]:
    """Work too large for one binding, cut along the first axis that is longer than 1."""
    while out.shape[0] == 1:
        out = out.view(out.shape[1:])

    def piece(x: Operand, start: int, stop: int) -> Operand:
        if not isinstance(x, Array):
            return x
        x = x.view(x.shape[-out.ndim :])
        is_repeated = x.ndim < out.ndim or x.shape[0] == 1
        return x if is_repeated else x.rows(start, stop)

    for start, stop in halves(out.shape[0]):
        yield out.rows(start, stop), [piece(x, start, stop) for x in operands]
