"""How much may be asked of an adapter: by WebGPU's promise, of its memory, and in one batch."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from gpulab.errors import ArgumentError

MIB = 1 << 20

# What WebGPU promises on every adapter, and so what a modest laptop may have.
BASE_LIMITS = {
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-size-z": 64,
    "max-compute-workgroup-storage-size": 16384,
    "max-compute-workgroups-per-dimension": 65535,
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-buffer-binding-size": 128 * MIB,
    "max-buffer-size": 256 * MIB,
}

# Windows and macOS reset a GPU that one batch keeps busy for seconds. A launch's time is not known
# beforehand, so a batch is limited by the bytes that its launches bind. A naive matmul makes the
# small budget last 0.2 s on a GPU a hundred times slower than an H100. A fast card gets through
# those bytes sooner than the host can submit them, so it needs the large one.
SMALL_BATCH_BYTES, LARGE_BATCH_BYTES = 8 * MIB, 16384 * MIB


def memory_budget(is_software: bool) -> float:
    """The bytes that tensors may hold: `GPULAB_MEMORY_MIB`, or what is safe on this adapter.

    A real GPU reports that it is full. A software adapter crashes, so it gets half of the RAM.
    """
    if setting := os.environ.get("GPULAB_MEMORY_MIB"):
        if not setting.strip().isdecimal():
            raise ArgumentError(f"GPULAB_MEMORY_MIB must be a whole number, not {setting!r}.")
        return int(setting) * MIB
    if not is_software:
        return float("inf")
    ram = psutil.virtual_memory().total
    for container_limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            ram = min(ram, int(Path("/sys/fs/cgroup", container_limit).read_text()))
    return ram / 2
