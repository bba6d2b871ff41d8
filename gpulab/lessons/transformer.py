"""Lesson 13: a loss curve that grows while a model trains, and what its kernels cost."""

import time
from typing import Any, Self

import numpy as np
from IPython.display import display
from matplotlib.figure import Figure

from gpulab.core import functions, norms
from gpulab.core.creation import randn, to_numpy
from gpulab.core.custom_function import Function
from gpulab.core.tensor import Tensor
from gpulab.display.style import Colour, Plot, styled
from gpulab.errors import ArgumentError
from gpulab.lessons.shared_sweeps import (
    Problem,
    add_norm_in_parts,
    checked_then_timed,
    device_noise,
)
from gpulab.ops.checks import whole_number
from gpulab.ops.formula import Formula
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.space import Space
from gpulab.perf.sweep import Sweep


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
        if self._handle is not None:  # Outside a notebook there is no display to update.
            self._handle.update(self.plot())
        self._drawn_at = time.monotonic()


def _headline(losses: list[float]) -> str:
    if not losses:
        return "Compiling the kernels…"
    if not (finite := np.isfinite(losses)).all():
        step = finite.argmin()
        return f"The loss became {losses[step]} at step {step + 1}. Try a lower learning rate."
    return f"Step {len(losses)}: loss {losses[-1]:.3f}"


def feed_forward(quick: bool) -> Sweep:
    """The half of a transformer block that follows attention, forward and backward."""
    space: Space = {"matmul": ["coalesced", "tiled", "fastest"], "fused": [False, True]}
    width = benchmark_size(quick, 8, 512, h100_seconds=0.22, power=3)
    tokens = 32 * width
    description = f"Feed-forward layer, {tokens:,} tokens of width {width}"
    return checked_then_timed(_feed_forward, space, 8, width, description)


def _feed_forward(width: int) -> Problem:
    x, residual = (device_noise(32 * width * width, seed).reshape(-1, width) for seed in range(2))
    up, down = (randn(4 * width * width, seed=seed) * width**-0.5 for seed in (2, 3))
    tensors = [x, residual, randn(width, seed=4), up.reshape(width, -1), down.reshape(-1, width)]

    def gradients(tensors: list[Tensor], rung: str | None, fused: bool) -> tuple:
        x, residual, weight, up, down = leaves = [tensor.detach() for tensor in tensors]
        for leaf in leaves:
            leaf.requires_grad = True
        add_norm = norms.add_rms_norm if fused else add_norm_in_parts
        normal, total = add_norm(x, residual, weight)
        hidden = _Product.apply(normal, up, rung)
        hidden = _Swish.apply(hidden) if fused else hidden * functions.sigmoid(hidden)
        (total + _Product.apply(hidden, down, rung)).backward(x.detach())
        return tuple(leaf.grad for leaf in leaves)

    def run(matmul: str, fused: bool) -> tuple:
        return gradients(tensors, None if matmul == "fastest" else matmul, fused)

    return run, lambda: to_numpy(*gradients([x.to("cpu") for x in tensors], None, False))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


_SWISH = Formula("x / (1.0 + exp(-x))", lambda x: x * _sigmoid(x))
_SWISH_BACKWARD = Formula(
    "g * (1.0 + x - x / (1.0 + exp(-x))) / (1.0 + exp(-x))",
    lambda x, g: g * (1 + x - x * _sigmoid(x)) * _sigmoid(x),
)


class _Swish(Function):
    """One launch each way, like the op that a student writes."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        ctx.save_for_backward(*inputs)
        return Tensor(_SWISH("swish", inputs[0]._array))

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Tensor:
        (x,), (grad,) = ctx.saved_tensors, grads
        return Tensor(_SWISH_BACKWARD("swish_backward", x._array, grad._array))


class _Product(Function):
    """x @ weight, on one rung of the ladder in both directions."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        x, weight, ctx.rung = inputs
        ctx.save_for_backward(x, weight)
        return functions.matmul(x, weight, ctx.rung)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor, Tensor, None]:
        (x, weight), (grad,) = ctx.saved_tensors, grads
        grad_x = functions.matmul(grad, weight, ctx.rung, transpose_b=True)
        return grad_x, functions.matmul(x, grad, ctx.rung, transpose_a=True), None
