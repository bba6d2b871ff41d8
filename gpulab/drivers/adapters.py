"""Find the machine's adapters, choose one, and get a software one where there is none."""

import functools
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import wgpu

from gpulab.drivers import lavapipe
from gpulab.drivers.advice import install_advice, unreached_nvidia
from gpulab.drivers.budgets import LARGE_BATCH_BYTES, MIB, SMALL_BATCH_BYTES
from gpulab.drivers.probes import turns_made
from gpulab.errors import ArgumentTypeError, DeviceError

# Lower is better, and whatever is not listed counts as 2.
_TYPE_RANK = {"DiscreteGPU": 0, "IntegratedGPU": 1, "CPU": 3}
_BACKEND_RANK = {"Metal": 0, "Vulkan": 0, "D3D12": 1}

_search_lock = threading.Lock()


class OpenError(DeviceError):
    """An adapter is listed, but its driver refuses to open it."""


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
        try:
            return self.is_software and turns_made(self.handle, 100_000) != 100_000
        except (RuntimeError, wgpu.GPUError):
            return False  # It cannot be opened, which `open` reports.

    @property
    def batch_bytes(self) -> int:
        """The bytes that the launches of one batch may bind, until its speed has been measured."""
        is_card = self.handle.info["adapter_type"] == "DiscreteGPU"
        return LARGE_BATCH_BYTES if is_card else SMALL_BATCH_BYTES

    def open(self, features: Iterable[str], limits: dict[str, Any]) -> wgpu.GPUDevice:
        """A wgpu device with these features and limits."""
        names: list[Any] = sorted(features)
        try:
            return self.handle.request_device_sync(required_features=names, required_limits=limits)
        except (RuntimeError, wgpu.GPUError) as error:
            raise OpenError(f"{self} cannot be opened: {str(error).strip()}") from error

    def facts(self, features: Iterable[str], limits: dict[str, int]) -> dict[str, str]:
        """The table that shows a device which has these features and limits."""
        return {
            "Device": self.name,
            "Kind": "software adapter: runs on the CPU" if self.is_software else "GPU",
            "Backend": self.backend,
            "Driver": self.driver or "not reported",
            "Features": ", ".join(sorted(features)) or "none",
            "Threads per workgroup": f"{limits['max-compute-invocations-per-workgroup']:,}",
            "Workgroup memory": f"{limits['max-compute-workgroup-storage-size']:,} bytes",
            "Largest binding": f"{limits['max-storage-buffer-binding-size'] / MIB:,.0f} MiB",
        }


def list_adapters() -> list[Adapter]:
    """Every adapter that can compute, best first, and the same objects on every call.

    On Linux with no sound adapter, the first call downloads a software one.
    """
    with _search_lock:
        adapters, _ = _search()
    return list(adapters)


def choose_adapter(
    wanted: str | None, try_to_open: Callable[[Adapter], object] = lambda adapter: None
) -> Adapter:
    """The best adapter with `wanted` in its name or backend, in any letter case, that opens.

    None stands for `GPULAB_DEVICE`, or for any adapter if that is not set.
    """
    if not isinstance(wanted, str | None):
        raise ArgumentTypeError(
            f"A device is chosen by part of its name or backend, as in 'nvidia', not by {wanted!r}."
        )
    adapters = list_adapters()
    if not adapters:
        way_out = unreached_nvidia() or _way_to_a_sound_adapter()
        raise DeviceError(f"No GPU or software adapter was found.\n{way_out}")
    part = os.environ.get("GPULAB_DEVICE", "") if wanted is None else wanted
    matching = [adapter for adapter in adapters if part.strip().lower() in str(adapter).lower()]
    if not matching:
        asked = f"GPULAB_DEVICE={part!r}" if wanted is None else repr(part)
        listing = "".join(f"\n  {adapter}" for adapter in adapters)
        raise DeviceError(f"No adapter matches {asked}. Give part of one of these:{listing}")
    chosen = _first_that_opens(matching, try_to_open)
    if not part and adapters[0].is_software and (advice := unreached_nvidia()):
        warnings.warn(f"Kernels will run on the CPU. {advice}", RuntimeWarning, stacklevel=2)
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


def _first_that_opens(adapters: list[Adapter], try_to_open: Callable[[Adapter], object]) -> Adapter:
    failures: list[str] = []
    for adapter in adapters:
        try:
            try_to_open(adapter)
        except OpenError as error:
            failures.append(str(error))
            continue
        if failures:
            where = ", which runs on the CPU" if adapter.is_software else ""
            message = "\n".join([*failures, f"Taking the next adapter: {adapter}{where}."])
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return adapter
    raise DeviceError("\n".join([*failures, install_advice()]))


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
