"""The shape of a launch, and the checks on the whole numbers that describe one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError
from gpulab.runtime.array import Shape

INT_MAX = 2**31 - 1


def whole_number(what: str, value: Any, low: int, high: int = INT_MAX) -> int:
    """`value` as an int from `low` to `high`, or an error that starts with `what`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ArgumentTypeError(f"{what} must be a whole number, not {value!r}.")
    if not low <= int(value) <= high:
        raise LimitError(f"{what} must be from {low} to {high:,}, not {value}.")
    return int(value)


def whole_numbers(what: str, value: Any, low: int, high: int = INT_MAX) -> Shape:
    """One whole number, or a tuple or list of them, as a tuple."""
    values = value if isinstance(value, tuple | list) else [value]
    return tuple(whole_number(what, each, low, high) for each in values)


@dataclass(init=False)
class Launch:
    """How one problem is laid out on the device. Sizes are a number or up to three, as x, y, z.

    Attributes:
        block: threads in one block, which is WGSL's workgroup size.
        grid: blocks in the launch. OpenCL's global size is `block` times `grid`.
        shared_bytes: all the shared memory that one block uses.
        output_shape: the result's shape. None stands for the first input's.
        scalars: values for the kernel's scalar parameters, by name.
    """

    block: Shape
    grid: Shape
    shared_bytes: int
    output_shape: Shape | None
    scalars: dict[str, float]

    def __init__(
        self,
        block: int | Sequence[int],
        grid: int | Sequence[int],
        shared_bytes: int = 0,
        output_shape: int | Sequence[int] | None = None,
        scalars: Mapping[str, float] | None = None,
    ) -> None:
        self.block = _three_axes("Launch: block", block, low=1)
        self.grid = _three_axes("Launch: grid", grid, low=0)
        self.shared_bytes = whole_number("Launch: shared_bytes", shared_bytes, 0)
        self.output_shape = (
            None if output_shape is None else whole_numbers("Launch: output_shape", output_shape, 0)
        )
        if not isinstance(scalars, Mapping | None):
            raise ArgumentTypeError(f"Launch: scalars must be a dict by name, not {scalars!r}.")
        self.scalars = dict(scalars or {})


def _three_axes(what: str, value: Any, low: int) -> Shape:
    sizes = whole_numbers(what, value, low)
    if not 1 <= len(sizes) <= 3:
        raise ArgumentError(f"{what} must have one to three sizes, not {value!r}.")
    return (*sizes, 1, 1)[:3]
