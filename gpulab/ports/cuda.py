"""The CUDA backend: CuPy holds the memory, and compiles kernels with NVRTC."""

import functools
import importlib.metadata
import math
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gpulab.errors import DeviceError, MissingExtraError, OutOfMemoryError, ShaderError
from gpulab.extras import how_to_install
from gpulab.ports.backend import NativeBackend
from gpulab.ports.launch import Launch
from gpulab.ports.rendering import KernelSource
from gpulab.runtime.array import Shape

_CRT_HEADER = "crt/mma.h"


class Cuda(NativeBackend):
    """CuPy's current device."""

    name = "cuda"
    is_software = False

    def __init__(self, cupy: Any) -> None:
        super().__init__()
        self.cupy = cupy
        properties = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
        self.device = properties["name"].decode()
        self.max_threads = properties["maxThreadsPerBlock"]
        self.max_block = tuple(properties["maxThreadsDim"])
        self.max_grid = tuple(properties["maxGridSize"])
        self.max_shared_bytes = properties["sharedMemPerBlock"]

    def upload(self, array: np.ndarray) -> Any:
        return self.cupy.asarray(array)

    def zeros(self, shape: Shape) -> Any:
        return self.cupy.zeros(shape, np.float32)

    def download(self, buffer: Any, shape: Shape, dtype: Any = np.float32) -> np.ndarray:
        return buffer.get()

    def wait(self) -> None:
        self.cupy.cuda.runtime.deviceSynchronize()

    def compile(self, program: KernelSource, entry_point: str) -> Any:
        # Naming the kernel lets NVRTC find it with or without `extern "C"`.
        module = self.cupy.RawModule(
            code=program.text, options=include_options(), name_expressions=[entry_point]
        )
        try:
            return module.get_function(entry_point)
        except self.cupy.cuda.compiler.CompileException as error:
            if f'cannot open source file "{_CRT_HEADER}"' in str(error):
                raise MissingExtraError(
                    f"{program.name} needs CUDA's header {_CRT_HEADER}. Set CUDA_PATH to a CUDA "
                    f"Toolkit, or install one. {how_to_install('cuda')}"
                ) from None
            raise program.compile_error(str(error)) from None

    def launcher(
        self, name: str, kernel: Any, launch: Launch, arguments: tuple[Any, ...]
    ) -> Callable[[], object]:
        # A kernel that uses many registers cannot fill the device's largest block.
        threads = math.prod(launch.block)
        self.check_limit(name, "threads in a block", threads, kernel.max_threads_per_block)
        # This is the size of `extern __shared__` memory, on top of the fixed-size arrays.
        dynamic_bytes = max(0, launch.shared_bytes - kernel.shared_size_bytes)
        return lambda: kernel(launch.grid, launch.block, arguments, shared_mem=dynamic_bytes)

    @contextmanager
    def own_errors(self, what: str) -> Iterator[None]:
        cuda = self.cupy.cuda
        try:
            yield
        except cuda.memory.OutOfMemoryError as error:
            raise OutOfMemoryError(f"{what}: {self.device} is full. {error}") from None
        except (cuda.driver.CUDADriverError, cuda.runtime.CUDARuntimeError) as error:
            raise DeviceError(
                f"{what} failed on {self.device}: {error}. If it touched memory out of bounds, "
                "CUDA will refuse all work until Python is restarted."
            ) from error


@functools.cache
def open_cuda() -> Cuda:
    """The CUDA backend, once it has run a probe."""
    try:
        import cupy
    except ImportError as error:
        raise MissingExtraError(f"The cuda backend needs CuPy. {how_to_install('cuda')}") from error
    try:
        backend = Cuda(cupy)
        backend.probe()
    except (RuntimeError, OSError, ImportError, ShaderError) as error:
        raise DeviceError(
            f"CuPy is installed, but cannot run a kernel: {error}\n"
            "The cuda backend needs an NVIDIA GPU, a driver for CUDA 13 and the `cuda` extra."
        ) from error
    return backend


def include_options() -> tuple[str, ...]:
    """The option that shows NVRTC the `crt` headers, which mma.h includes and CuPy leaves out."""
    for folder in _include_folders():
        if (folder / _CRT_HEADER).is_file():
            return (f"-I{folder}",)
    return ()


def _include_folders() -> Iterator[Path]:
    """Where the headers may be: in NVIDIA's wheel, or else in a toolkit."""
    for wheel in importlib.metadata.distributions(name="nvidia-cuda-crt"):
        for file in wheel.files or []:
            if file.match(_CRT_HEADER):
                yield Path(str(file.locate())).parents[1]
    nvcc = shutil.which("nvcc")
    toolkits = [
        os.environ.get("CUDA_PATH"),
        os.environ.get("CUDA_HOME"),
        nvcc and Path(nvcc).resolve().parents[1],
        "/usr/local/cuda",
    ]
    yield from (Path(toolkit) / "include" for toolkit in toolkits if toolkit)
