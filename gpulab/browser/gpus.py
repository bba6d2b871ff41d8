"""The GPU behind a page, and making a local device pose as it while kernels are chosen."""

import re
import threading
from collections.abc import Callable, Mapping
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

from gpulab.drivers.budgets import BASE_LIMITS
from gpulab.runtime.device import Device

T = TypeVar("T")

_ALIGNMENT = {"min-storage-buffer-offset-alignment": 256}  # The page asks for no finer one.


@dataclass(frozen=True)
class PageGpu:
    """What a page has said of its adapter, with limits and features named as wgpu names them."""

    name: str
    limits: frozenset[tuple[str, int]]
    features: frozenset[str] = frozenset()
    is_software: bool = False
    backend: str = "WebGPU"

    @classmethod
    def told(cls, facts: Mapping[str, Any]) -> "PageGpu":
        """From `facts` in page/gpu.js."""
        limits = facts["limits"].items()
        return cls(
            f"{facts['name']} (this browser)",
            frozenset((re.sub("([A-Z])", r"-\1", key).lower(), int(n)) for key, n in limits),
            frozenset(name.replace("subgroups", "subgroup") for name in facts["features"]),
            bool(facts["isSoftware"]),
            "Metal" if facts["vendor"] == "apple" else "WebGPU",  # See `ops.limits.most_threads`.
        )

    @classmethod
    def like(cls, device: Device) -> "PageGpu":
        """A real GPU that allows all that `device` does."""
        return cls(device.name, frozenset(device.limits.items()), device.features)


ANY_GPU = PageGpu("every browser", frozenset(BASE_LIMITS.items()))

_pose: ContextVar[PageGpu | None] = ContextVar("pose", default=None)
_posing = threading.RLock()


def posing_as(gpu: PageGpu, device: Device, fn: Callable[[], T]) -> T:
    """Call `fn`, to which `device` seems to be `gpu`. Other threads see the device as it is.

    A function's tensors already belong to the local device, and ops ask a tensor's device what
    it allows. So that very object has to give the other answers.
    """
    device.queue  # noqa: B018 (It opens with its true features.)
    context = copy_context()
    context.run(_pose.set, gpu)
    with _posing:
        before = type(device)
        try:
            device.__class__ = _Posing  # For now only, since its attributes are slower to read.
            return context.run(fn)
        finally:
            device.__class__ = before


def _posed(name: str, change: Callable[[Any, PageGpu], Any]) -> Any:
    def get(device: Device) -> Any:
        own, gpu = vars(device)[name], _pose.get()
        return own if gpu is None else change(own, gpu)

    return property(get)


class _Posing(Device):
    name = _posed("name", lambda own, gpu: gpu.name)
    backend = _posed("backend", lambda own, gpu: gpu.backend)
    is_software = _posed("is_software", lambda own, gpu: gpu.is_software)
    limits = _posed("limits", lambda own, gpu: own | dict(gpu.limits) | _ALIGNMENT)
    # The local compiler reads each kernel first, so it must know a feature too.
    features = _posed("features", lambda own, gpu: own & gpu.features)

    def __hash__(self) -> int:
        """Caches of what suits a device must keep the pose's answers apart from its own."""
        return object.__hash__(self) ^ (hash(gpu) if (gpu := _pose.get()) else 0)
