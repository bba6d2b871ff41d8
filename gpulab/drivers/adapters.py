"""Find the machine's adapters, choose one, and get a software one where there is none."""

import contextlib
import functools
import os
import platform
import sys
import threading
import warnings
from dataclasses import dataclass, field

import numpy as np
import wgpu

from gpulab.drivers import lavapipe
from gpulab.errors import ArgumentTypeError, DeviceError
from gpulab.paths import SHADERS

# Lower is better, and whatever is not listed counts as 2.
_TYPE_RANK = {"DiscreteGPU": 0, "IntegratedGPU": 1, "CPU": 3}
_BACKEND_RANK = {"Metal": 0, "Vulkan": 0, "D3D12": 1}

# By the ID or ID_LIKE of /etc/os-release.
_INSTALL_COMMANDS = {
    "debian": "sudo apt install mesa-vulkan-drivers libvulkan1",
    "fedora": "sudo dnf install mesa-vulkan-drivers vulkan-loader",
    "arch": "sudo pacman -S vulkan-swrast vulkan-icd-loader",
    "suse": "sudo zypper install libvulkan_lvp libvulkan1",
}

_search_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Adapter:
    """A GPU, or a program that stands in for one, as reached through one graphics API."""

    name: str
    backend: str
    driver: str
    is_software: bool
    limits: dict[str, int] = field(repr=False)
    features: frozenset[str] = field(repr=False)
    handle: wgpu.GPUAdapter = field(repr=False)

    def __str__(self) -> str:
        return f"{self.name} on {self.backend}"

    @functools.cached_property
    def cuts_loops_short(self) -> bool:
        """Whether long loops end early with no error, as in older Mesa. Found by running one."""
        return self.is_software and _turns_made(self.handle, 100_000) != 100_000


def list_adapters() -> list[Adapter]:
    """Every adapter that can compute, best first, and the same objects on every call.

    On Linux with no sound adapter, the first call downloads a software one.
    """
    with _search_lock:
        adapters, _ = _search()
    return list(adapters)


def choose_adapter(wanted: str | None) -> Adapter:
    """The best adapter with `wanted` in its name or backend, in any letter case.

    None stands for `GPULAB_DEVICE`, or for any adapter if that is not set.
    """
    if not isinstance(wanted, str | None):
        raise ArgumentTypeError(
            f"A device is chosen by part of its name or backend, as in 'nvidia', not by {wanted!r}."
        )
    adapters = list_adapters()
    if not adapters:
        raise DeviceError(f"No GPU or software adapter was found.\n{_way_to_a_sound_adapter()}")
    part = os.environ.get("GPULAB_DEVICE", "") if wanted is None else wanted
    chosen = next((a for a in adapters if part.strip().lower() in str(a).lower()), None)
    if chosen is None:
        asked = f"GPULAB_DEVICE={part!r}" if wanted is None else repr(part)
        listing = "".join(f"\n  {adapter}" for adapter in adapters)
        raise DeviceError(f"No adapter matches {asked}. Give part of one of these:{listing}")
    if chosen.cuts_loops_short:
        best = adapters[0]
        way_out = _way_to_a_sound_adapter() if best.cuts_loops_short else f"Prefer {best}."
        warnings.warn(
            f"{chosen} ends a thread's loops after 65,535 turns in all, so long loops give "
            f"wrong results with no error. Mesa 22.3 does this, and 26.2 does not.\n{way_out}",
            RuntimeWarning,
            stacklevel=2,
        )
    return chosen


def install_advice() -> str:
    """How to get a driver on this operating system."""
    if sys.platform == "darwin":
        return "Metal is part of macOS: update it with `softwareupdate --install --all`."
    if sys.platform == "win32":
        return (
            "Install the graphics driver from your GPU's maker, "
            "or from Windows Update: `start ms-settings:windowsupdate`."
        )
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        for family in [release["ID"], *release.get("ID_LIKE", "").split()]:
            if family in _INSTALL_COMMANDS:
                return f"To install a Vulkan driver, run `{_INSTALL_COMMANDS[family]}`."
    return "Install the Vulkan loader and Mesa's Vulkan drivers with your package manager."


def _way_to_a_sound_adapter() -> str:
    _, obstacle = _search()
    return f"{obstacle}\n{install_advice()}".lstrip()


@functools.cache
def _search() -> tuple[list[Adapter], str]:
    """The adapters, and what kept the software driver from being among them, if anything."""
    if not lavapipe.is_installed():
        adapters = _enumerate()
        if sys.platform != "linux" or any(not a.cuts_loops_short for a in adapters):
            return adapters, ""
    try:
        lavapipe.install()
        with lavapipe.offered():
            _forget_wgpu_instance()
            return _enumerate(), ""
    except DeviceError as error:
        return _enumerate(), str(error)


def _forget_wgpu_instance() -> None:
    """Make wgpu look for drivers again. It has no public way to, and otherwise looks only once."""
    if helpers := sys.modules.get("wgpu.backends.wgpu_native._helpers"):
        vars(helpers)["_the_instance"] = None


def _enumerate() -> list[Adapter]:
    adapters = [
        Adapter(
            name=handle.info["device"],
            backend=handle.info["backend_type"],
            driver=handle.info["description"],
            is_software=handle.info["adapter_type"] == "CPU",
            limits=dict(handle.limits),
            features=frozenset(handle.features),
            handle=handle,
        )
        for handle in sorted(wgpu.gpu.enumerate_adapters_sync(), key=_rank)
        # OpenGL before 4.3, common in virtual machines, has no compute shaders.
        if handle.limits["max-compute-workgroups-per-dimension"] > 0
    ]
    # Stopping at the first sound adapter spares the others their test.
    best = next((adapter for adapter in adapters if not adapter.cuts_loops_short), None)
    return sorted(adapters, key=lambda adapter: adapter is not best)


def _rank(handle: wgpu.GPUAdapter) -> tuple[int, int]:
    info = handle.info
    return _TYPE_RANK.get(info["adapter_type"], 2), _BACKEND_RANK.get(info["backend_type"], 2)


def _turns_made(handle: wgpu.GPUAdapter, wanted: int) -> int:
    """Run a loop of `wanted` turns, in plain wgpu, and return how many it made."""
    device = handle.request_device_sync()
    module = device.create_shader_module(code=(SHADERS / "probe" / "long_loop.wgsl").read_text())
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
    turns = device.create_buffer_with_data(
        data=np.array([wanted, 0], np.uint32), usage="STORAGE|COPY_SRC"
    )
    bindings = device.create_bind_group(
        layout=pipeline.get_bind_group_layout(0), entries=[{"binding": 0, "resource": turns}]
    )
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, bindings)
    compute.dispatch_workgroups(1)
    compute.end()
    device.queue.submit([encoder.finish()])
    return int(np.frombuffer(device.queue.read_buffer(turns), np.uint32)[1])
