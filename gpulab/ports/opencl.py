"""The OpenCL backend, through pyopencl."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from gpulab.errors import DeviceError, Error, LimitError, MissingExtraError, OutOfMemoryError
from gpulab.extras import how_to_install
from gpulab.ports.backend import NativeBackend
from gpulab.ports.launch import INT_MAX, Launch
from gpulab.ports.rendering import KernelSource
from gpulab.ports.translator.entry import SUBGROUP_NOTE
from gpulab.runtime.array import Shape


class OpenCL(NativeBackend):
    """One OpenCL device, with a queue that runs commands in order."""

    name = "opencl"
    max_grid = (INT_MAX, INT_MAX, INT_MAX)

    def __init__(self, cl: Any, device: Any) -> None:
        super().__init__()
        self._cl = cl
        self._device = device
        self._context = cl.Context([device])
        self._queue = cl.CommandQueue(self._context)
        self.device = device.name.strip()
        self.is_software = bool(device.type & cl.device_type.CPU)
        self.max_threads = device.max_work_group_size
        self.max_block = tuple(device.max_work_item_sizes)
        self.max_shared_bytes = device.local_mem_size

    def upload(self, array: np.ndarray) -> Any:
        # OpenCL has no empty buffers.
        size = max(array.nbytes, array.itemsize)
        buffer = self._cl.Buffer(self._context, self._cl.mem_flags.READ_WRITE, size)
        if array.size:
            self._cl.enqueue_copy(self._queue, buffer, array)
        return buffer

    def zeros(self, shape: Shape) -> Any:
        return self.upload(np.zeros(shape, np.float32))

    def download(self, buffer: Any, shape: Shape, dtype: Any = np.float32) -> np.ndarray:
        array = np.empty(shape, dtype)
        if array.size:
            self._cl.enqueue_copy(self._queue, array, buffer)
        return array

    def wait(self) -> None:
        self._queue.finish()

    def compile(self, program: KernelSource, entry_point: str, options: str = "") -> Any:
        try:
            built = self._cl.Program(self._context, program.text).build(options)
        except self._cl.Error as error:
            raise program.compile_error(str(error)) from None
        return self._cl.Kernel(built, entry_point)

    def compile_translation(self, program: KernelSource, entry_point: str) -> Any:
        # With its optimiser on, PoCL 3.1 gets some kernels that have barriers wrong. With it off,
        # it takes minutes to compile the many conditional barriers that stand in for subgroups.
        is_pocl = self._device.platform.name == "Portable Computing Language"
        is_at_risk = is_pocl and "barrier(" in program.text
        is_optimised = not is_at_risk or SUBGROUP_NOTE in program.text
        return self.compile(program, entry_point, "-w" if is_optimised else "-w -cl-opt-disable")

    def shared_argument(self, size: int) -> Any:
        return self._cl.LocalMemory(size) if size else None

    def launcher(
        self, name: str, kernel: Any, launch: Launch, arguments: tuple[Any, ...]
    ) -> Callable[[], object]:
        kernel.set_args(*arguments)
        used = kernel.get_work_group_info(
            self._cl.kernel_work_group_info.LOCAL_MEM_SIZE, self._device
        )
        self.check_limit(name, "bytes of shared memory", used, self.max_shared_bytes)
        # OpenCL sizes a launch in threads, where CUDA and WGSL count blocks.
        threads = tuple(size * count for size, count in zip(launch.block, launch.grid, strict=True))
        return lambda: kernel(self._queue, threads, launch.block, *arguments)

    @contextmanager
    def own_errors(self, what: str) -> Iterator[None]:
        status = self._cl.status_code
        try:
            yield
        except self._cl.Error as error:
            failure = f"{what} failed on {self.device}: {error}."
            if error.code in (status.MEM_OBJECT_ALLOCATION_FAILURE, status.INVALID_BUFFER_SIZE):
                raise OutOfMemoryError(f"{failure} Use smaller arrays.") from None
            if error.code == status.INVALID_WORK_GROUP_SIZE:
                raise LimitError(f"{failure} Use a smaller tile or block.") from None
            raise DeviceError(failure) from error


@functools.cache
def open_opencl() -> OpenCL:
    """The first device that runs a probe, GPUs first. GPULAB_OPENCL_DEVICE picks one by name."""
    try:
        import pyopencl as cl
    except ImportError as error:
        raise MissingExtraError(
            f"The opencl backend needs pyopencl. {how_to_install('opencl')}"
        ) from error

    wanted = os.environ.get("GPULAB_OPENCL_DEVICE", "")
    refusals = []
    for device in sorted(_listed_devices(cl), key=lambda each: not each.type & cl.device_type.GPU):
        if wanted.lower() not in f"{device.platform.name} {device.name}".lower():
            refusals.append(f"\n{device.name}: does not match GPULAB_OPENCL_DEVICE={wanted}")
            continue
        try:
            backend = OpenCL(cl, device)
            backend.probe()
        except (cl.Error, Error) as error:
            refusals.append(f"\n{device.name}: {error}")
        else:
            return backend
    raise DeviceError(
        "The `opencl` extra is installed, but no OpenCL device works. Install your GPU's OpenCL "
        "driver, or PoCL for the CPU (Debian's pocl-opencl-icd, conda-forge's pocl-cpu)."
        + "".join(refusals)
    )


def _listed_devices(cl: Any) -> Iterator[Any]:
    # OpenCL reports an empty list, of platforms or of devices, as an error.
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                yield from platform.get_devices()
