"""`gpulab doctor`: what this machine has, whether it works, and what to do if it does not."""

import argparse
import importlib.metadata
import importlib.util
import os
import platform
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import wgpu
from jupyter_core.paths import jupyter_path

from gpulab.core.creation import tensor
from gpulab.core.functions import matmul
from gpulab.drivers import lavapipe
from gpulab.drivers.adapters import Adapter, install_advice, list_adapters
from gpulab.errors import DeviceError, Error
from gpulab.paths import cache_dir
from gpulab.runtime.device import Device, device

PACKAGES = ["gpulab", "wgpu", "numpy", "jupyterlab", "ipywidgets"]
MODULE_OF_EXTRA = {"cuda": "cupy", "opencl": "pyopencl", "gpt2": "safetensors"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The doctor takes no arguments."""
    parser.epilog = "Set GPULAB_DEVICE to part of an adapter's name to test that one."


def run(args: argparse.Namespace) -> int:
    """Print the report. The status is 1 if there is no device, or it fails the self-test."""
    _section("Installation", (f"{label:<23}{value}" for label, value in _installation().items()))
    _section("Adapters, best first", [_summary(adapter) for adapter in list_adapters()] or ["none"])
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RuntimeWarning)
            current = device()
    except DeviceError as error:
        _section("No device", [str(error), unreached_gpu() or ""])
        return 1
    _section("In use", [repr(current)])
    _section("Warning", [str(warning.message) for warning in caught])
    _section("Advice", _advice(current))
    if failure := _self_test(current):
        _section("Self-test FAILED", [failure, "Update the driver, or try another GPULAB_DEVICE."])
        return 1
    print("Self-test passed: matrix products and sums agree with NumPy.")
    return 0


def unreached_gpu(dev: Path = Path("/dev")) -> str | None:
    """Advice for when Linux has a GPU's device file but wgpu has no adapter for it."""
    if (dev / "nvidiactl").exists():
        return (
            "There is an NVIDIA GPU, but its Vulkan driver was not found. Install the driver's "
            "graphics part, not only its compute part, and the Vulkan loader. In a container, "
            "set NVIDIA_DRIVER_CAPABILITIES=all."
        )
    for node in dev.glob("dri/renderD*"):
        if not os.access(node, os.R_OK | os.W_OK):
            return f"You may not use {node}. Run `sudo usermod -aG render $USER` and log in again."
        return f"There is a GPU at {node}, but no Vulkan driver for it. {install_advice()}"
    return None


def _section(title: str, paragraphs: Iterable[str]) -> None:
    if body := "\n".join(paragraphs).strip():
        # Flushed, so that a driver that crashes the process leaves the report so far.
        print(f"{title}\n{textwrap.indent(body, '  ')}\n", flush=True)


def _installation() -> dict[str, str]:
    versions = [
        f"{name} {package.version}"
        for name in PACKAGES
        for package in importlib.metadata.distributions(name=name)
    ]
    extras = [name for name, module in MODULE_OF_EXTRA.items() if importlib.util.find_spec(module)]
    return {
        "System": platform.platform(),
        "Python": f"{platform.python_version()} at {sys.executable}",
        "Packages": ", ".join(versions),
        "Optional extras": ", ".join(extras) or "none",
        "Cache": str(cache_dir()),
    } | {name: value for name, value in os.environ.items() if name.startswith(("GPULAB_", "VK_"))}


def _summary(adapter: Adapter) -> str:
    kind = "software" if adapter.is_software else "GPU"
    return f"{adapter}: {kind}" + (", cuts long loops short" if adapter.cuts_loops_short else "")


def _advice(current: Device) -> Iterator[str]:
    if current.is_software:
        yield "This adapter runs on the CPU, so its timings say little about a GPU's."
        if lavapipe.is_installed():
            yield f"gpulab keeps a software driver in {lavapipe.folder()}. It is safe to delete."
        if list_adapters()[0].is_software and (advice := unreached_gpu()):
            yield advice
    elif current.backend == "OpenGL":
        yield f"OpenGL has fewer features than Vulkan. {install_advice()}"
    if not any(Path(folder).exists() for folder in jupyter_path("labextensions", "gpulab-wgsl")):
        yield "WGSL cells will not be highlighted. Install gpulab where JupyterLab is installed."


def _self_test(current: Device) -> str | None:
    """What went wrong, if anything. Small whole numbers make every result exact."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(-3, 4, (67, 129)), rng.integers(-3, 4, (129, 45))
    for dtype in ["float32", "float16"] if "shader-f16" in current.features else ["float32"]:
        try:
            product = matmul(tensor(a, dtype), tensor(b, dtype))
            values, sums = product.numpy(), product.astype("float32").sum(axis=1).numpy()
        except (Error, wgpu.GPUError) as error:
            return str(error)
        if not (np.array_equal(values, a @ b) and np.array_equal(sums, (a @ b).sum(axis=1))):
            return f"A {dtype} matrix product, or the sum of its rows, differs from NumPy's."
    return None
