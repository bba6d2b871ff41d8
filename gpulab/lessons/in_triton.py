"""Lesson 15's two Triton kernels: their listings, and their times beside gpulab's and PyTorch's."""

import runpy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from IPython.display import HTML

from gpulab.core import functions
from gpulab.core.creation import tensor
from gpulab.errors import MissingExtraError
from gpulab.lessons.ports import framed, matrices, timed_row
from gpulab.paths import SHADERS
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.sweep import Sweep
from gpulab.ports.backend import Backend
from gpulab.ports.cuda import open_cuda
from gpulab.ports.measure import Measurement, measure_stages
from gpulab.ports.webgpu import WebGPU
from gpulab.runtime.device import device
from gpulab.wgsl.template import shipped

_FILE = "ports/triton_{}.py"
_OPS: dict[str, Callable[..., Any]] = {"softmax": functions.softmax, "matmul": functions.matmul}


def show_triton(name: str) -> HTML:
    """Display the "softmax" or the "matmul" in Triton."""
    text = shipped(_FILE.format(name))
    return framed(text[text.index("@triton.jit") :], "python")


def triton(quick: bool) -> Sweep:
    """Each op in gpulab's WGSL, in the lesson's Triton and in PyTorch, checked against NumPy."""
    side, cuda = benchmark_size(quick, 256, 4096, h100_seconds=0.0033, power=3), open_cuda()
    try:
        import torch

        listings = {op: runpy.run_path(str(SHADERS / _FILE.format(op)))[op] for op in _OPS}
    except ImportError as error:
        raise MissingExtraError("This sweep needs PyTorch and Triton.") from error
    a, b = matrices(side)
    wanted = {"softmax": np.exp(a) / np.exp(a).sum(axis=1, keepdims=True), "matmul": a @ b}
    theirs: dict[str, Any] = {"softmax": partial(torch.softmax, dim=1), "matmul": torch.matmul}
    space = {"op": list(_OPS), "written in": ["WGSL", "Triton", "PyTorch"]}
    result = Sweep(space, [], f"{side}×{side}, float32")
    for op, inputs in (("softmax", [a]), ("matmul", [a, b])):
        on_cuda = [torch.from_numpy(x).cuda() for x in inputs]
        for language, backend, call, files in [
            ("WGSL", WebGPU(), partial(_OPS[op], *map(tensor, inputs)), []),
            ("Triton", cuda, partial(listings[op], *on_cuda), [_FILE.format(op)]),
            ("PyTorch", cuda, partial(theirs[op], *on_cuda), []),
        ]:
            config = {"op": op, "written in": language}
            result.add(timed_row(config, _measure(backend, call), wanted[op], files), device())
    return result


def _measure(backend: Backend, call: Callable[[], Any]) -> Measurement:
    def download() -> np.ndarray:
        return (call() if isinstance(backend, WebGPU) else call().cpu()).numpy()

    return measure_stages(backend, call, [], download)
