"""What every ported kernel provides, and the checks that come before any launch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError
from gpulab.ports.launch import Launch
from gpulab.ports.rendering import KernelSource
from gpulab.runtime.array import Shape

Options = dict[str, Any]

# The kernels index with 32-bit ints. This leaves room for the threads that run past the end.
MAX_ELEMENTS = 2**30


class Port(ABC):
    """One kernel, in every dialect that it is written in."""

    name: str
    defaults: Mapping[str, Any]

    @abstractmethod
    def program(self, dialect: str, options: Options) -> KernelSource:
        """The kernel's source in `dialect`."""

    @abstractmethod
    def launch(self, shapes: Sequence[Shape], options: Options) -> Launch:
        """The launch for inputs of these shapes. Raises if they do not fit together."""

    def options(self, given: Options) -> Options:
        """`given`, checked and completed with the defaults."""
        if unknown := sorted(given.keys() - self.defaults.keys()):
            raise ArgumentTypeError(
                f"{self.name} has no option {unknown[0]!r}. "
                f"Its options are: {', '.join(self.defaults) or 'none'}."
            )
        return {**self.defaults, **given}

    def check_target(self, target: str, options: Options) -> None:  # noqa: B027 (most run anywhere)
        """Raises if the backend or dialect `target` has no such kernel."""

    def split(self, inputs: Sequence[Any], given: Options) -> tuple[Sequence[Any], Options]:
        """Sorts a call's arguments into inputs and checked options."""
        return inputs, self.options(given)

    def stage(self, arrays: Sequence[np.ndarray], options: Options) -> list[np.ndarray]:
        """The inputs as the kernel reads them."""
        return [np.asarray(array, np.float32, order="C") for array in arrays]

    def plan(self, shapes: Sequence[Shape], options: Options) -> tuple[Launch, Shape]:
        """The launch and the output's shape, once every array is known to be within the limit."""
        if not shapes:
            raise ArgumentTypeError(f"{self.name} was given no inputs.")
        launch = self.launch(shapes, options)
        output_shape = shapes[0] if launch.output_shape is None else launch.output_shape
        for shape in (*shapes, output_shape):
            if math.prod(max(size, 1) for size in shape) > MAX_ELEMENTS:
                raise LimitError(
                    f"{self.name}: an array of shape {shape} is past the limit of "
                    f"{MAX_ELEMENTS:,} elements. Work on it in parts."
                )
        return replace(launch, output_shape=output_shape), output_shape

    def job(self, backend: str, inputs: Sequence[Any], given: Options) -> "Job":
        """Checks one call, and gathers what a backend needs to run it."""
        inputs, options = self.split(inputs, given)
        self.check_target(backend, options)
        arrays = [self._real_array(place, each) for place, each in enumerate(inputs, 1)]
        launch, output_shape = self.plan([array.shape for array in arrays], options)
        return Job(self, options, self.stage(arrays, options), launch, output_shape)

    def expect_inputs(self, shapes: Sequence[Shape], *names: str) -> None:
        """Raises unless there is one shape for each of `names`."""
        if len(shapes) != len(names):
            raise ArgumentTypeError(
                f"{self.name} takes {len(names)} input(s) ({', '.join(names)}), not {len(shapes)}."
            )

    def _real_array(self, place: int, value: Any) -> np.ndarray:
        try:
            array = np.asarray(value)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"{self.name}: input {place} is not an array: {error}") from None
        if array.dtype.kind not in "biuf":
            raise ArgumentTypeError(
                f"{self.name}: input {place} ({type(value).__name__}) holds {array.dtype.name}. "
                "Pass an array of real numbers."
            )
        return array


@dataclass(frozen=True)
class Job:
    """One checked call of a port."""

    port: Port
    options: Options
    inputs: list[np.ndarray]
    launch: Launch
    output_shape: Shape
