"""The functions of `gpulab.ports`."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from gpulab.errors import ArgumentError, ArgumentTypeError, DeviceError, MissingExtraError
from gpulab.ports import hosts
from gpulab.ports.backend import Backend
from gpulab.ports.builtin import BUILTIN
from gpulab.ports.cuda import open_cuda
from gpulab.ports.custom import CustomPort
from gpulab.ports.launch import Launch, whole_numbers
from gpulab.ports.measure import Measurement, measure
from gpulab.ports.opencl import open_opencl
from gpulab.ports.port import Port
from gpulab.ports.rendering import DIALECTS
from gpulab.ports.translated import KernelCall, translation_of
from gpulab.ports.webgpu import WebGPU, tiled_source
from gpulab.runtime.kernel import Kernel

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


def source(name: Kernel | str, dialect: str, /, **options: Any) -> str:
    """A `gl.Kernel`, or the kernel of that name, in "cuda", "opencl" or "metal". It needs no extra.

    A Kernel's `options` are those of its `with_config`.
    """
    dialect = "wgsl" if dialect == "wgpu" else dialect  # Accept the backend's name too.
    _require_among("dialect", dialect, [*DIALECTS, "wgsl"])
    if isinstance(name, Kernel):
        if name._source.is_hidden:
            return name._source.shown_text.strip() + "\n"
        kernel = name.with_config(**options) if options else name
        return kernel.source if dialect == "wgsl" else translation_of(kernel, dialect).source.text
    port = _find(name)
    options = port.options(options)
    port.check_target(dialect, options)
    if dialect == "wgsl" and name == "matmul":
        return tiled_source(options)
    return port.program(dialect, options).text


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


def run(name: Kernel | str, /, *inputs: Any, backend: str = "wgpu", **options: Any) -> Any:
    """Runs a kernel on NumPy arrays, which it leaves as they were, and returns new ones.

    A `gl.Kernel` is called as it would be on tensors. A kernel with a name gives one float32 array.
    """
    _require_backend(name, backend)
    if isinstance(name, Kernel):
        return KernelCall.of(name, inputs, options).run(OPENERS[backend]())
    job = _find(name).job(backend, inputs, options)
    return OPENERS[backend]().run(job)


def bench(
    name: Kernel | str, /, *inputs: Any, backend: str = "wgpu", **options: Any
) -> Measurement:
    """Runs a kernel as `run` does, and times the upload, the kernel and the download apart."""
    _require_backend(name, backend)
    if isinstance(name, Kernel):
        return KernelCall.of(name, inputs, options).measure(OPENERS[backend]())
    job = _find(name).job(backend, inputs, options)
    return measure(OPENERS[backend](), job)


def standalone(kernel: Kernel, /, *inputs: Any, **named: Any) -> str:
    """The text of a .cu file for nvcc, whose `main` makes this call and prints the outputs."""
    _require_shown("standalone", kernel)
    return hosts.program(KernelCall.of(kernel, inputs, named).launched())


def pytorch(kernel: Kernel, /) -> str:
    """The text of a Python module, whose one function launches `kernel` on PyTorch's tensors."""
    _require_shown("pytorch", kernel)
    outputs = {buffer.name for buffer in kernel.compile().interface.buffers if buffer.writable}
    return hosts.pytorch_function(translation_of(kernel, "cuda"), outputs)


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
    if isinstance(name, str) and "@compute" in name:
        raise ArgumentTypeError("This is WGSL text. Make a kernel of it with gl.Kernel(text).")
    _require_among("kernel", name, _ports)
    return _ports[name]


def _require_shown(function: str, kernel: Kernel) -> None:
    if not isinstance(kernel, Kernel):
        raise ArgumentTypeError(f"{function} takes a gl.Kernel, not {type(kernel).__name__}.")
    if kernel._source.is_hidden:
        raise ArgumentError(
            f"The course's solution stands in for your {kernel.name}, so it is not written out. "
            "Solve the exercise first."
        )


def _require_backend(name: Kernel | str, backend: str) -> None:
    if backend == "metal":
        raise ArgumentError(
            f"{name}: Metal is given as source only, by ports.source(kernel, 'metal'). "
            "On a Mac, backend='wgpu' runs through Metal."
        )
    _require_among("backend", backend, OPENERS)


def _require_among(kind: str, name: Any, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        raise ArgumentError(f"There is no {kind} {name!r}. Choose from: {', '.join(known)}.")
