"""Refusing a kernel that asks for more than its device has."""

import math

from gpulab.drivers.budgets import BASE_LIMITS
from gpulab.drivers.probes import Slot, kernel_starts
from gpulab.errors import LimitError
from gpulab.runtime.device import Device
from gpulab.runtime.encoder import UNIFORM_BYTES
from gpulab.wgsl.interface import Interface


def check_limits(device: Device, interface: Interface) -> None:
    """wgpu checks few of these, and a launch past one can hang the GPU."""
    size = interface.workgroup_size
    if min(size) < 1:
        raise LimitError(f"A workgroup size of {size} has no threads: each side must be 1 or more.")

    def require(needed: int, what: str, limit: str, advice: str, at_most: float = math.inf) -> None:
        if needed > (allowed := min(device.limits[limit], at_most)):
            raise LimitError(
                f"This kernel needs {needed} {what}, but the limit on {device.name} is {allowed}. "
                + advice
            )

    threads = f"threads per workgroup ({'×'.join(map(str, size))})"
    shrink = "Use a smaller workgroup."
    require(math.prod(size), threads, "max-compute-invocations-per-workgroup", shrink)
    for axis, side in zip("xyz", size, strict=True):
        require(side, f"threads along {axis}", f"max-compute-workgroup-size-{axis}", shrink)
    require(
        interface.workgroup_bytes,
        "bytes of workgroup memory",
        "max-compute-workgroup-storage-size",
        "Use smaller tiles.",
    )
    require(
        sum(buffer.used for buffer in interface.buffers),
        "storage buffers",
        "max-storage-buffers-per-shader-stage",
        "Join some, or split the kernel.",
    )
    require(
        sum(uniform.type.size for uniform in interface.uniforms),
        "bytes of uniforms",
        "max-uniform-buffer-binding-size",
        "Use a storage buffer.",
        at_most=UNIFORM_BYTES,
    )


def check_metal_limit(device: Device, code: str, interface: Interface) -> None:
    """Metal has a limit on threads for each kernel, which only a trial launch can find."""
    threads = math.prod(interface.workgroup_size)
    safe = BASE_LIMITS["max-compute-invocations-per-workgroup"]
    if device.backend != "Metal" or threads <= safe:
        return
    kinds = [(b, "storage" if b.writable else "read-only-storage") for b in interface.buffers]
    kinds += [(uniform, "uniform") for uniform in interface.uniforms]
    slots = [Slot(b.group, b.number, kind, b.type.size) for b, kind in kinds if b.used]
    trial = device.gpu, code, interface.entry_point, interface.constants, slots
    if not device.call(lambda: kernel_starts(*trial)):
        raise LimitError(
            f"{device.name} cannot run this kernel with {threads} threads per workgroup: Metal "
            f"allows fewer threads the more registers each needs. Try {safe} or fewer."
        )
