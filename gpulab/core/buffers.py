"""A tensor as a kernel's buffer: the warnings for what is legal there, but seldom meant."""

from typing import Any

from gpulab.caller import warn
from gpulab.core.lost_writes import warn_if_lost
from gpulab.runtime.array import Array
from gpulab.wgsl.interface import Binding
from gpulab.wgsl.records import misreading


def as_buffer(tensor: Any, kernel: str, buffer: Binding) -> Array:
    """The tensor's array. The built-in ops pass plain arrays, and so never come here."""
    array: Array = tensor._array
    if buffer.writable:
        warn_if_lost(array, f"{kernel}, through {buffer.name},")
    if problem := misreading(buffer, array.shape, array.dtype):
        warn(f"{kernel} will misread {buffer.name}: {problem}")
    return array
