"""What every differentiable op is, built-in or custom."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpulab.errors import (
    AutogradError,
)
from gpulab.runtime.array import Array
from gpulab.runtime.transfer import write
from gpulab.wgsl.scalars import FLOAT16, FLOAT32


class Op:
    """One call of a differentiable function.

    `forward` maps arrays to an array or a tuple of them. `backward` gets a gradient for each
    output, None for one that went unused, and returns one for each input, or None where
    `needs_grad` is False. It never changes the gradients that it is given. It need not undo
    broadcasting or promotion: autograd gives each gradient its input's shape and type.
    """

    name: str
    forward: Callable[..., Any]  # Each op has its own parameters for these two.
    backward: Callable[..., Any]

    needs_grad: tuple[bool, ...] = ()
    may_share_gradients = False  # Whether anything else may hold on to what `backward` returns.
    saved: tuple[Any, ...] = ()
    _versions: Sequence[tuple[Array, int]] | None = ()  # None once released.

    def save(self, *values: Any) -> None:
        """Keep values for `backward`, and note the version that each array has now."""
        self.saved = values
        self._versions = [(x, x.storage.version) for x in values if isinstance(x, Array)]

    def check_saved(self) -> None:
        """Raise unless what `save` kept is still there, and unchanged."""
        if self._versions is None:
            raise AutogradError(
                f"Cannot run backward through {self.name} a second time: the first backward freed "
                "its saved tensors. Run the forward pass again, or pass retain_graph=True."
            )
        for array, version in self._versions:
            if array.storage.version != version:
                raise AutogradError(
                    f"A tensor of shape {array.shape} that {self.name} saved for backward was "
                    "changed in place afterwards, so the gradient would be wrong. Change it after "
                    "backward(), or change a clone()."
                )

    def release(self) -> None:
        """Let go of what was saved."""
        self.saved, self._versions = (), None


def on_cpu(definition: Callable[..., Any], inputs: Sequence[Any], *outputs: Array) -> None:
    """Fill `outputs` from an op's NumPy definition. Like the kernels, it computes in float32."""
    arguments = [_widened(x.host_view()) if isinstance(x, Array) else x for x in inputs]
    with np.errstate(all="ignore"):  # Kernels give NaN and infinity without a word.
        results = definition(*arguments)
        results = results if len(outputs) > 1 else [results]
        for output, result in zip(outputs, results, strict=True):
            write(output, np.broadcast_to(result, output.shape))


def _widened(values: np.ndarray) -> np.ndarray:
    return values.astype(FLOAT32) if values.dtype == FLOAT16 else values
