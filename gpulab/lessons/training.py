"""A loss curve that grows while a model trains."""

import time
from typing import Any, Self

import numpy as np
from IPython.display import display
from matplotlib.figure import Figure

from gpulab.core.creation import to_numpy
from gpulab.core.tensor import Tensor
from gpulab.display.style import Colour, Plot, styled
from gpulab.errors import ArgumentError
from gpulab.ops.checks import whole_number

__all__ = ["LossCurve"]


class LossCurve:
    """Shows the losses so far, redrawn at most every `seconds`. `guess` marks a loss to beat.

        with LossCurve(steps=100) as curve:
            for _ in range(100):
                curve.add(train_one_step())

    Losses stay on the device until a redraw, so that no step has to wait for the GPU.
    """

    def __init__(self, steps: int, guess: float | None = None, seconds: float = 0.5) -> None:
        self._steps = whole_number("LossCurve", "steps", steps, 1)
        self._guess, self._seconds = guess, seconds
        self._losses: list[float] = []
        self._unread: list[Tensor] = []
        self._handle: Any = None
        self._drawn_at = 0.0

    def __enter__(self) -> Self:
        self._handle = display(self.plot(), display_id=True)
        self._drawn_at = time.monotonic()
        return self

    def __exit__(self, *exception: object) -> None:
        self._redraw()

    def add(self, loss: Tensor) -> None:
        """Add one step's loss, a tensor of one element."""
        if not isinstance(loss, Tensor) or loss.size != 1:
            given = f"shape {loss.shape}" if isinstance(loss, Tensor) else type(loss).__name__
            raise ArgumentError(f"LossCurve: a loss is a tensor of one element, not {given}.")
        self._unread.append(loss.detach())
        if time.monotonic() - self._drawn_at >= self._seconds:
            self._redraw()

    @property
    def losses(self) -> list[float]:
        """Every loss so far."""
        if self._unread:
            self._losses += [value.item() for value in to_numpy(*self._unread)]
            self._unread.clear()
        return list(self._losses)

    def plot(self) -> Figure:
        """The curve as it stands."""
        losses = self.losses
        with styled():
            figure = Plot((6.4, 2.5))
            ax = figure.add_axes((0.08, 0.17, 0.9, 0.72))
            ax.plot(np.arange(len(losses)) + 1, losses, color=Colour.BLUE)
            if self._guess is not None:
                ax.axhline(self._guess, color=Colour.GREY, ls="--", lw=1)
                ax.text(self._steps, self._guess, "guessing", ha="right", va="bottom")
            ax.set(xlim=(0, max(self._steps, len(losses))), xlabel="step", ylabel="loss")
            ax.margins(y=0.12)
            ax.set_ylim(bottom=min([0, *filter(np.isfinite, losses)]))
            ax.set_title(_headline(losses))
        return figure

    def _redraw(self) -> None:
        if self._handle is not None:  # There is none outside a notebook.
            self._handle.update(self.plot())
        self._drawn_at = time.monotonic()


def _headline(losses: list[float]) -> str:
    if not losses:
        return "Compiling the kernels…"
    if not (finite := np.isfinite(losses)).all():
        step = finite.argmin()
        return f"The loss became {losses[step]} at step {step + 1}. Try a lower learning rate."
    return f"Step {len(losses)}: loss {losses[-1]:.3f}"
