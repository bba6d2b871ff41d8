"""All that the library ever asks of a GPU, as plain data. stream.py says where these go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulab.runtime.array import Array
from gpulab.runtime.encoder import Grid
from gpulab.runtime.pipeline import Program
from gpulab.wgsl.template import Source


@dataclass(slots=True)
class Dispatch:
    """Launch a kernel. Its arguments have been checked, and are keyed by their WGSL names."""

    name: str
    source: Source
    program: Program
    constants: dict[str, float]
    arrays: dict[str, Array]
    uniforms: dict[str, bytes]
    workgroups: Grid
    choice: tuple[str, dict[str, Any]] | None = None  # See `Kernel.choice`.


@dataclass(slots=True)
class Copy:
    """Copy an array to another of the same size and type, in a different storage."""

    source: Array
    target: Array


@dataclass(slots=True)
class Fill:
    """Set every element of an array that is the whole of its storage."""

    value: float
    target: Array


@dataclass(slots=True)
class Upload:
    """Copy values to an array that is the whole of its storage. The caller may then reuse them."""

    values: np.ndarray
    target: Array


@dataclass(slots=True)
class Download:
    """Copy arrays on one device to the host. Whoever carries this out sets `results`."""

    sources: Sequence[Array]
    results: Sequence[np.ndarray] = ()


@dataclass(slots=True)
class CheckRange:
    """Raise unless every index is in `allowed`, since a kernel cannot raise.

    `complaint` is the error's message, with {} for the first index that is not.
    """

    indices: Array
    allowed: range
    complaint: str


Command = Dispatch | Copy | Fill | Upload | Download | CheckRange
