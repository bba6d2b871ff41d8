"""Between lesson 22's little library, which knows only wgpu, and gpulab."""

import json
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

from gpulab.core.creation import empty
from gpulab.core.tensor import Tensor, checked
from gpulab.errors import ArgumentError
from gpulab.files import read_text
from gpulab.paths import NOTEBOOKS
from gpulab.runtime.device import device
from gpulab.runtime.kernel import Kernel


def share_adapter() -> None:
    """Make wgpu's `request_adapter` give gpulab's adapter, which may first have to be fetched."""
    os.environ["WGPUPY_WGPU_ADAPTER_NAME"] = device()._adapter.handle.summary


def library_cells() -> list[str]:
    """The little library as the course ships it. Its last cell trains a network."""
    cells = json.loads(read_text(NOTEBOOKS / "22_library.ipynb"))["cells"]
    return ["".join(c["source"]) for c in cells if "library" in c["metadata"].get("tags", ())]


class _StandIn:
    """What the little library takes for one of its tensors, over one of gpulab's."""

    def __init__(self, real: Tensor) -> None:
        self.real, self.shape, self.size = real, real.shape, math.prod(real.shape)
        self.inputs, self.backward = (), None


def on_gpulab(library: dict[str, Any], fn: Callable[..., Any], *inputs: Tensor) -> Any:
    """`fn(*inputs)`, with gpulab making the launches, so that its checker and estimate see them.

    `library` holds the little library's names, as a notebook's `globals()` do. `fn` is written for
    that library, and returns a tensor or a list of them. Those that go in and out are gpulab's.
    """
    if "launch" not in library:
        raise ArgumentError("There is no `launch` yet. Run the cells that define the library.")
    stand_ins = [_StandIn(checked("on_gpulab", x)) for x in inputs]
    own, library["launch"] = library["launch"], _launch
    try:
        result = fn(*stand_ins)
    finally:
        library["launch"] = own
    return [x.real for x in result] if isinstance(result, list) else result.real


def _launch(
    source: str, inputs: Sequence[Any], shape: tuple[int, ...], grid: Sequence[int], **fields: Any
) -> _StandIn:
    if not all(isinstance(x, _StandIn) for x in inputs):
        raise ArgumentError("on_gpulab: give it every tensor that the function uses, as an input.")
    tensors = [x.real for x in inputs]
    return _StandIn(Kernel(source)(*tensors, empty(shape), workgroups=tuple(grid), **fields))
