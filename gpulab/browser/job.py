"""A function's commands as plain data. page/types.d.ts describes the form that the page gets."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpulab.browser.verdict import Expected
from gpulab.wgsl.interface import Interface
from gpulab.wgsl.template import Source

FORMAT_VERSION = 1

_LONGEST_INLINE = 1024  # Bytes. A pattern this short travels inside the job.
_PROBE_BYTES, _MOST_PROBES = 256, 8


class Blob(NamedTuple):
    """Bytes that are named after their contents, so that a page needs them only once."""

    name: str
    data: bytes

    @classmethod
    def of(cls, data: bytes) -> "Blob":
        return cls(hashlib.sha256(data).hexdigest()[:24], data)


class Shader(NamedTuple):
    """What Python remembers of one of a job's kernels."""

    name: str
    source: Source
    interface: Interface


@dataclass
class Job:
    """One call of a function. `shaders` goes with `kernels`, and `expected` with `outputs`."""

    buffers: list[dict[str, Any]] = field(default_factory=list)
    kernels: list[dict[str, Any]] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    outputs: list[dict[str, Any]] = field(default_factory=list)
    blobs: dict[str, bytes] = field(default_factory=dict)
    shaders: list[Shader] = field(default_factory=list)
    expected: list[Expected] = field(default_factory=list)
    fingerprints: set[tuple[str, str]] = field(default_factory=set)

    def add(self, blob: Blob) -> str:
        self.blobs[blob.name] = blob.data
        return blob.name

    def pattern(self, blob: Blob) -> list[int] | str:
        """How a buffer names the bytes that repeat to fill it."""
        if len(blob.data) <= _LONGEST_INLINE:
            return np.frombuffer(blob.data, np.uint32).tolist()
        return self.add(blob)

    def does_the_same_as(self, other: "Job") -> bool:
        return all(
            vars(self)[part] == vars(other)[part] for part in ("buffers", "kernels", "steps")
        )

    def message(self, seconds: float) -> dict[str, Any]:
        """The job for a page that is to time it for about `seconds`."""
        parts = {name: vars(self)[name] for name in ("kernels", "buffers", "steps", "outputs")}
        return {
            "version": FORMAT_VERSION,
            "seconds": float(seconds),
            **parts,
            "blobs": [*self.blobs],
        }


def repeating_part(values: np.ndarray) -> Blob:
    """Whole words which, repeated, begin with these values. The page makes the rest from them."""
    data = np.ascontiguousarray(values).tobytes()
    start, period = data[:_PROBE_BYTES], 0
    for _ in range(_MOST_PROBES):
        if (period := data.find(start, period + 1)) < 0:
            break
        if period % 4 == 0 and data.startswith(memoryview(data)[period:]):
            return Blob.of(data[:period])
    return Blob.of(data + bytes(-len(data) % 4))
