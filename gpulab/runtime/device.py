"""Devices: an adapter with its queue and its memory, and which one is current."""

import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import wgpu

from gpulab.display import html
from gpulab.drivers.adapters import Adapter, choose_adapter, list_adapters
from gpulab.drivers.budgets import BASE_LIMITS, memory_budget
from gpulab.errors import ArgumentError, DeviceError, FeatureError
from gpulab.runtime.memory import MemoryInfo, Pool
from gpulab.runtime.queue import Queue
from gpulab.runtime.worker import Worker

T = TypeVar("T")

# Asked for by name: some adapters advertise features that they then refuse.
_FEATURES = frozenset({"shader-f16", "subgroup", "timestamp-query"})


class _Open(NamedTuple):
    gpu: wgpu.GPUDevice
    queue: Queue
    pool: Pool


class Device:
    """An adapter, opened on first use. Any thread may use it."""

    def __init__(self, adapter: Adapter, baseline: bool = False) -> None:
        self.name, self.backend, self.driver = adapter.name, adapter.backend, adapter.driver
        self.label = f"{self.name} ({self.backend}{', baseline=True' if baseline else ''})"
        self.is_software = adapter.is_software
        self.limits = dict(adapter.limits)
        self.features = adapter.features & _FEATURES
        if baseline:
            self.limits |= {key: min(n, self.limits[key]) for key, n in BASE_LIMITS.items()}
            self.features &= {"timestamp-query"}
        # For each storage of uploaded integers: its version then, its lowest and its highest.
        self.known_bounds: WeakKeyDictionary[Any, tuple[int, int, int]] = WeakKeyDictionary()
        self._adapter = adapter
        # A copy, so that lowering `limits` tightens gpulab's checks but not the driver's.
        self._limits_to_request: dict[str, Any] = dict(self.limits)
        self._worker = Worker()
        self._open: _Open | None = None
        self._is_lost = False

    @property
    def gpu(self) -> wgpu.GPUDevice:
        """The wgpu device underneath."""
        return self._opened().gpu

    @property
    def queue(self) -> Queue:
        """The work that is waiting to be sent."""
        return self._opened().queue

    @property
    def pool(self) -> Pool:
        """Buffers for tensors."""
        return self._opened().pool

    def call(self, job: Callable[[], T]) -> T:
        """Run a job that calls wgpu, on the thread where Ctrl-C cannot cut it short."""
        self._require_usable()
        try:
            return self._worker.call(job)
        except wgpu.GPUError as error:
            if "is lost" in str(error):
                self._is_lost = True
                _device_for.cache_clear()
                self._require_usable()
            raise

    def require(self, feature: str, purpose: str) -> None:
        """Raise unless the device has `feature`."""
        if feature not in self.features:
            raise FeatureError(
                f"{purpose} needs the feature {feature!r}, which {self.name} ({self.backend}) "
                "lacks. gl.devices() lists the other adapters."
            )

    def _opened(self) -> _Open:
        if self._open is None or self._is_lost or _is_forked:
            return self.call(self._open_once)  # Which refuses a device that cannot be used.
        return self._open

    def _open_once(self) -> _Open:
        if self._open is None:  # Two threads may have asked at once.
            gpu = self._adapter.open(self.features, self._limits_to_request)
            queue = Queue(gpu, self.call, self._adapter.batch_bytes)
            largest, budget = gpu.limits["max-buffer-size"], memory_budget(self.is_software)
            self._open = _Open(
                gpu, queue, Pool(self._buffer, largest, budget, queue.release_buffers)
            )
        return self._open

    def _buffer(self, size: int) -> wgpu.GPUBuffer:
        gpu = self.gpu
        return self.call(lambda: gpu.create_buffer(size=size, usage="STORAGE|COPY_SRC|COPY_DST"))

    def _require_usable(self) -> None:
        if self._is_lost:
            raise DeviceError(
                f"{self.name} was lost, and its tensors with it. A kernel that runs too long does "
                "that, and gl.check finds endless loops. Call gl.use_device() to go on with a "
                "fresh device, or restart Python."
            )
        if _is_forked:
            raise DeviceError(
                "A forked process cannot use the GPU. Start workers with "
                'multiprocessing.get_context("spawn"), or give them device="cpu" tensors.'
            )

    def __repr__(self) -> str:
        facts = self._adapter.facts(self.features, self.limits)
        return "\n".join(f"{label:<23}{value}" for label, value in facts.items())

    def _repr_html_(self) -> str:
        facts = self._adapter.facts(self.features, self.limits)
        return html.table([html.bold(label), value] for label, value in facts.items())


_current: Device | None = None
_choosing = threading.RLock()
_is_forked = False


def _after_fork() -> None:
    """A driver's threads do not survive a fork, so the child would wait for them for ever."""
    global _is_forked
    _is_forked = _device_for.cache_info().currsize > 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@cache
def _device_for(adapter: Adapter, baseline: bool) -> Device:
    return Device(adapter, baseline)


def device() -> Device:
    """The device that new tensors go to: the best adapter, or the one `GPULAB_DEVICE` names."""
    if _current is not None:
        return _current
    with _choosing:
        return _current or use_device()


def current_device() -> Device | None:
    """The current device if one has been chosen yet. Asking does not choose one."""
    return _current


def devices() -> list[Device]:
    """Every adapter on this machine, best first."""
    with _choosing:
        return [_device_for(adapter, False) for adapter in list_adapters()]


def use_device(name: str | Device | None = None, *, baseline: bool = False) -> Device:
    """Send new tensors to the adapter whose name or backend contains `name`.

    Live tensors stay where they are. `baseline=True` holds the device to WebGPU's base limits,
    without float16 or subgroups, to show how code fares on a modest laptop.
    """
    global _current
    with _choosing:
        if isinstance(name, Device):
            _current = _device_for(name._adapter, True) if baseline else name
        else:
            adapter = choose_adapter(name, lambda adapter: _device_for(adapter, baseline).gpu)
            _current = _device_for(adapter, baseline)
        return _current


def resolve_device(name: str | Device) -> Device | None:
    """The device that "gpu" stands for, or None for "cpu"."""
    if isinstance(name, Device):
        return name
    if name not in ("gpu", "cpu"):
        raise ArgumentError(
            f'device must be "gpu" or "cpu", not {name!r}. gl.use_device() chooses which GPU.'
        )
    return device() if name == "gpu" else None


def sync() -> None:
    """Wait until the current device has finished everything launched so far."""
    device().queue.wait()


def memory_info(*, reset_peak: bool = False) -> MemoryInfo:
    """The current device's `.allocated`, `.peak` and `.pooled` bytes."""
    return device().pool.info(reset_peak)


def release_memory() -> None:
    """Give the current device's pooled buffers back to the driver, for other programs to use."""
    device().pool.release()
