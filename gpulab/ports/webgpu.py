"""The wgpu backend, which runs the library's own WGSL kernels."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpulab.core import functions
from gpulab.core.creation import tensor
from gpulab.core.tensor import Tensor
from gpulab.ports.backend import Backend
from gpulab.ports.port import Job, Options
from gpulab.runtime.array import Shape
from gpulab.runtime.device import device, sync
from gpulab.runtime.kernel import builtin

_TILED_OPTIONS = ("tile", "padding", "transpose_a", "transpose_b")
_CONV_OPTIONS = ("stride", "padding", "dilation", "groups")


class WebGPU(Backend):
    """The device that `gl.use_device` has chosen."""

    name = "wgpu"

    def __init__(self) -> None:
        self.device, self.is_software = device().name, device().is_software

    def upload(self, array: np.ndarray) -> Tensor:
        return tensor(array)

    def bind(self, job: Job, inputs: Sequence[Tensor]) -> Callable[[], Tensor]:
        name = job.port.name
        if name == "matmul":
            keywords = {"kernel": "tiled", **_only(_TILED_OPTIONS, job.options)}
        elif name == "conv2d":
            keywords = _only(_CONV_OPTIONS, job.options)
        else:
            keywords = _only(["workgroup_size"], job.options)
        return functools.partial(getattr(functions, name), *inputs, **keywords)

    def download(self, buffer: Tensor, shape: Shape, dtype: Any = np.float32) -> np.ndarray:
        return buffer.numpy()

    def wait(self) -> None:
        sync()


def tiled_source(options: Options) -> str:
    """The library's tiled matmul, which is the same algorithm as the native one."""
    return builtin("matmul/3_tiled", scalar="f32", **_only(_TILED_OPTIONS, options)).source


def _only(names: Sequence[str], options: Options) -> Options:
    return {name: options[name] for name in names}
