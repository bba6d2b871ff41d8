"""The same kernels in CUDA, OpenCL and Metal.

ports.source("matmul", "cuda", tile=16)
ports.run("matmul", a, b, backend="opencl", tile=16)

Start at api.py. A `Port` checks a call and renders its source, and a `Backend` runs it.
"""

from gpulab.ports.api import backends, bench, kernels, launch_config, register, run, source
from gpulab.ports.launch import Launch
from gpulab.ports.measure import Measurement

__all__ = [
    "Launch",
    "Measurement",
    "backends",
    "bench",
    "kernels",
    "launch_config",
    "register",
    "run",
    "source",
]
