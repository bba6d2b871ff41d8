"""The functions of `gpulab.ports`."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, DeviceError, MissingExtraError
from gpulab.ports.backend import Backend
from gpulab.ports.builtin import BUILTIN
from gpulab.ports.cuda import open_cuda
from gpulab.ports.custom import CustomPort
from gpulab.ports.launch import Launch, whole_numbers
from gpulab.ports.measure import Measurement, measure
from gpulab.ports.opencl import open_opencl
from gpulab.ports.port import Job, Port
from gpulab.ports.rendering import DIALECTS
from gpulab.ports.webgpu import WebGPU, wgsl_source

OPENERS: dict[str, Callable[[], Backend]] = {
    "wgpu": WebGPU,
    "opencl": open_opencl,
    "cuda": open_cuda,
}
_ports: dict[str, Port] = dict(BUILTIN)


def backends() -> list[str]:
    """Those of "wgpu", "opencl" and "cuda" that can run a kernel on this machine.

    To learn why one is missing, pass it to `run` and read the error.
    """
    working = []
    for name, open_backend in OPENERS.items():
        try:
            open_backend()
        except (DeviceError, MissingExtraError):
            continue
        working.append(name)
    return working


def kernels() -> list[str]:
    """The name of every kernel, built in or registered."""
    return list(_ports)


def source(name: str, dialect: str, /, **options: Any) -> str:
    """The text of a kernel in "cuda", "opencl" or "metal", or of matmul in "wgsl".

    It needs no extra and no device.
    """
    port = _find(name)
    dialect = "wgsl" if dialect == "wgpu" else dialect  # Accept the backend's name too.
    _require_among("dialect", dialect, [*DIALECTS, "wgsl"])
    options = port.options(options)
    port.check_target(dialect, options)
    return wgsl_source(name, options) if dialect == "wgsl" else port.program(dialect, options).text


def launch_config(name: str, /, *shapes: Any, **options: Any) -> Launch:
    """The block, grid and shared bytes of a kernel, given its inputs or just their shapes.

    `launch_config("matmul", (100, 30), (30, 50), tile=16).grid` is (4, 7, 1).
    """
    port = _find(name)
    inputs, options = port.split(shapes, options)
    sizes = [
        whole_numbers(f"{name}: each size in a shape", getattr(each, "shape", each), 0)
        for each in inputs
    ]
    launch, _ = port.plan(sizes, options)
    return launch


def run(name: str, /, *inputs: Any, backend: str = "wgpu", **options: Any) -> np.ndarray:
    """Runs a kernel on NumPy arrays, and returns its float32 result as a new one."""
    job = _job(name, inputs, backend, options)
    return OPENERS[backend]().run(job)


def bench(name: str, /, *inputs: Any, backend: str = "wgpu", **options: Any) -> Measurement:
    """Runs a kernel as `run` does, and times the upload, the kernel and the download apart."""
    job = _job(name, inputs, backend, options)
    return measure(OPENERS[backend](), job)


def register(
    name: str, source: str | Mapping[str, str], launch: Callable[..., Launch], **defaults: Any
) -> None:
    """Adds a kernel of your own, or replaces the one that you registered under `name`.

    Args:
        name: what `run`, `bench`, `source` and `launch_config` will call it.
        source: text by dialect, such as {"cuda": ...}, or one template for every dialect. The
            kernel takes a float pointer for each input, then one for the output, and any scalars.
        launch: takes each input's shape, then the options that it names, and returns a `Launch`.
        defaults: the kernel's options. They fill the template, and scalars of the same name.
            A scalar called `n` holds the output's element count unless it is given a value.
    """
    if not isinstance(name, str):
        raise ArgumentTypeError(f"register: name must be text, not {name!r}.")
    if name in BUILTIN:
        raise ArgumentError(f"register: {name!r} is a built-in kernel. Try 'my_{name}'.")
    _ports[name] = CustomPort(name, source, launch, defaults)


def _find(name: str) -> Port:
    _require_among("kernel", name, _ports)
    return _ports[name]


def _job(name: str, inputs: tuple[Any, ...], backend: str, options: dict[str, Any]) -> Job:
    port = _find(name)
    if backend == "metal":
        raise ArgumentError(
            f"{name}: Metal is given as source only, by ports.source({name!r}, 'metal'). "
            "On a Mac, backend='wgpu' runs through Metal."
        )
    _require_among("backend", backend, OPENERS)
    return port.job(backend, inputs, options)


def _require_among(kind: str, name: Any, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        raise ArgumentError(f"There is no {kind} {name!r}. Choose from: {', '.join(known)}.")
