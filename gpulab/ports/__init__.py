"""Any kernel in CUDA, OpenCL and Metal.

ports.source(kernel, "cuda")
ports.run(kernel, x, y, n=8, threads=8, backend="opencl")
ports.run("matmul", a, b, backend="opencl", tile=16)

Start at api.py. translator/ writes the source, and a `Backend` runs it. A `Kernel` gets there by
translated.py, and a kernel that has a name by its `Port`.
"""

from gpulab.ports.api import (
    backends,
    bench,
    kernels,
    launch_config,
    pytorch,
    register,
    run,
    source,
    standalone,
)
from gpulab.ports.launch import Launch
from gpulab.ports.measure import Measurement

__all__ = [
    "Launch",
    "Measurement",
    "backends",
    "bench",
    "kernels",
    "launch_config",
    "pytorch",
    "register",
    "run",
    "source",
    "standalone",
]
