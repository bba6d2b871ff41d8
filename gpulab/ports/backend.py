"""What a backend does, and the part of it that CUDA and OpenCL have in common."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from gpulab.errors import DeviceError, LimitError
from gpulab.ports.launch import Launch
from gpulab.ports.port import Job
from gpulab.ports.rendering import KernelSource, translated
from gpulab.ports.signature import Signature
from gpulab.runtime.array import Shape
from gpulab.wgsl.template import shipped

COMPILED_KERNELS_KEPT = 256


class Backend(ABC):
    """One device, reached through one API. A buffer is whatever that API keeps an array in."""

    name: str
    device: str
    is_software: bool

    @abstractmethod
    def upload(self, array: np.ndarray) -> Any:
        """Copies a contiguous array into a new buffer."""

    @abstractmethod
    def bind(self, job: Job, inputs: Sequence[Any]) -> Callable[[], Any]:
        """A function that queues the job on these buffers, and returns the output's buffer."""

    @abstractmethod
    def download(self, buffer: Any, shape: Shape, dtype: Any = np.float32) -> np.ndarray:
        """Waits for the queue, and copies a buffer into a new array."""

    @abstractmethod
    def wait(self) -> None:
        """Returns once the device has done everything that was queued."""

    def own_errors(self, what: str) -> AbstractContextManager[None]:
        """A context that turns the API's exceptions into gpulab's, about the kernel `what`."""
        return nullcontext()

    def run(self, job: Job) -> np.ndarray:
        """Uploads the inputs, launches once and downloads the result."""
        with self.own_errors(job.port.name):
            step = self.bind(job, [self.upload(array) for array in job.inputs])
            return self.download(step(), job.output_shape)


class NativeBackend(Backend):
    """A backend that compiles C source when it is first run. Its name is also its dialect's."""

    max_threads: int
    max_block: Shape
    max_grid: Shape
    max_shared_bytes: int

    def __init__(self) -> None:
        # The cache's key is the source's text, so an edited kernel never gets a stale binary.
        self.compiled = functools.lru_cache(COMPILED_KERNELS_KEPT)(self._compile_with_signature)
        self.compiled_entry = functools.lru_cache(COMPILED_KERNELS_KEPT)(self.compile_translation)

    @abstractmethod
    def compile(self, program: KernelSource, entry_point: str) -> Any:
        """The API's kernel object. Raises ShaderError if the source does not compile."""

    def compile_translation(self, program: KernelSource, entry_point: str) -> Any:
        """As `compile`, for the translation of any `Kernel`."""
        return self.compile(program, entry_point)

    @abstractmethod
    def zeros(self, shape: Shape) -> Any:
        """A new float32 buffer of zeros."""

    @abstractmethod
    def launcher(
        self, name: str, kernel: Any, launch: Launch, arguments: tuple[Any, ...]
    ) -> Callable[[], object]:
        """A function that queues one launch."""

    def shared_argument(self, size: int) -> Any:
        """The argument for a parameter that points to shared memory, where the API has those."""
        return None

    def bind(self, job: Job, inputs: Sequence[Any]) -> Callable[[], Any]:
        program = job.port.program(self.name, job.options)
        scalars = {"n": math.prod(job.output_shape), **job.options, **job.launch.scalars}
        return self._bind(program, job.launch, inputs, job.output_shape, scalars)

    def probe(self) -> None:
        """Compiles and runs a tiny kernel, since a device can be listed and still not work."""
        program = translated("the probe kernel", shipped("ports/probe.wgsl"), self.name, {})
        with self.own_errors(program.name):
            tens = self.upload(np.array([10, 20], np.float32))
            step = self._bind(program, Launch(block=2, grid=1), [tens], (2,), {})
            result = self.download(step(), (2,)).tolist()
        if result != [10, 21]:
            raise DeviceError(f"The probe kernel gave {result} on {self.device}, not [10, 21].")

    def check_limit(self, name: str, what: str, needed: int, limit: int) -> None:
        """Raises if a launch needs more of something than the device has."""
        if needed > limit:
            raise LimitError(
                f"{name} needs {needed:,} {what}, and {self.device} allows {limit:,} through "
                f"{self.name}. Choose other sizes for the tile, the block or the problem."
            )

    def _compile_with_signature(self, program: KernelSource) -> tuple[Any, Signature]:
        signature = Signature(program)
        return self.compile(program, signature.entry_point), signature

    def _bind(
        self,
        program: KernelSource,
        launch: Launch,
        inputs: Sequence[Any],
        output_shape: Shape,
        scalars: dict[str, Any],
    ) -> Callable[[], Any]:
        self.check_limits(program.name, launch)
        kernel, signature = self.compiled(program)
        # The output starts as zeros. Reused memory might still hold an earlier, right result.
        output = self.zeros(output_shape)
        shared = self.shared_argument(launch.shared_bytes)
        arguments = signature.arguments([*inputs, output], scalars, shared)
        if 0 in launch.grid:
            return lambda: output
        queue_launch = self.launcher(program.name, kernel, launch, arguments)

        def step() -> Any:
            queue_launch()
            return output

        return step

    def check_limits(self, name: str, launch: Launch) -> None:
        """Raises if the device cannot take a launch of this shape."""
        needs = [
            ("threads in a block", math.prod(launch.block), self.max_threads),
            ("bytes of shared memory", launch.shared_bytes, self.max_shared_bytes),
        ]
        for i, axis in enumerate("xyz"):
            needs.append((f"threads along a block's {axis}", launch.block[i], self.max_block[i]))
            needs.append((f"blocks along the grid's {axis}", launch.grid[i], self.max_grid[i]))
        for what, needed, limit in needs:
            self.check_limit(name, what, needed, limit)
