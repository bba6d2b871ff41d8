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

from jupyter_core.paths import jupyter_path
from wgpu.backends import wgpu_native

from gpulab.commands.self_test import TRIALS, failure
from gpulab.drivers import lavapipe
from gpulab.drivers.adapters import Adapter, list_adapters
from gpulab.drivers.advice import install_advice, unreached_gpu
from gpulab.errors import DeviceError
from gpulab.paths import cache_dir
from gpulab.perf.clock import tick_seconds
from gpulab.perf.sizing import device_speed
from gpulab.runtime.device import Device, device

PACKAGES = ["gpulab", "wgpu", "numpy", "jupyterlab", "ipywidgets"]
SETTINGS = ("GPULAB_", "VK_", "WGPU_")  # How the variables that matter here begin.
MODULE_OF_EXTRA = {"cuda": "cupy", "opencl": "pyopencl", "gpt2": "tokenizers"}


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
        advice = unreached_gpu() or ""
        _section("No device", [str(error), "" if advice in str(error) else advice])
        return 1
    _section("In use", [repr(current)])
    _section("Warning", [str(warning.message) for warning in caught])
    warned = " ".join(str(warning.message) for warning in caught)
    _section("Advice", (advice for advice in _advice(current) if advice not in warned))
    if not _self_test(current):
        print("Self-test FAILED. Update the driver, or try another GPULAB_DEVICE.")
        print("If you report this, include everything above.")
        return 1
    _section("Measured", _measurements(current))
    print("Self-test passed: every result agrees with NumPy.")
    return 0


def _self_test(current: Device) -> bool:
    """Print each trial's name before it runs, so that a crash or a hang shows its cause."""
    print("Self-test")
    passed = True
    for name, trial in TRIALS.items():
        print(f"  {name:<28}", end="", flush=True)
        if trial.feature and trial.feature not in current.features:
            print(f"not run: no {trial.feature}")
        elif reason := failure(trial):
            print(f"FAILED: {reason}")
            passed = False
        else:
            print("ok")
    print()
    return passed


def _measurements(current: Device) -> list[str]:
    tick = tick_seconds(current)
    clock = f"timestamps, {tick * 1e9:.3g} ns a tick" if tick else "none, so the host's is used"
    return [f"{'Speed':<23}{device_speed():.2g} of an H100's", f"{'GPU clock':<23}{clock}"]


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
        "wgpu-native": wgpu_native.__version__,
        "Optional extras": ", ".join(extras) or "none",
        "Cache": str(cache_dir()),
    } | {name: value for name, value in os.environ.items() if name.startswith(SETTINGS)}


def _summary(adapter: Adapter) -> str:
    info = adapter.handle.info
    facts = ["software" if adapter.is_software else info["adapter_type"]]
    facts += [f"ID {info['vendor_id']:04x}:{info['device_id']:04x}", adapter.driver]
    facts += ["cuts long loops short"] if adapter.cuts_loops_short else []
    return f"{adapter}: {', '.join(filter(None, facts))}"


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
