"""The lessons' explorers at sizes that suit the GPU behind the page, for `explore`'s `larger`.

Each function takes the lesson's own way to launch its kernel, so a reader's edits are timed too.
The inputs are noise, which the page makes for itself, and most references are NumPy's.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from gpulab.browser.problems import Larger, Problem, noise
from gpulab.core.creation import tensor
from gpulab.perf.sizing import fitting_size

Launch = Callable[..., Any]

# 16 MiB of floats are past a laptop's caches, and the server can still afford the reference.
_SIDES = (256, 1024, 2048)


def _sized(
    make: Callable[[int], Problem], sizes: Sequence[int], h100_seconds: float, power: float = 1
) -> Larger:
    return lambda speed: make(
        fitting_size(sizes, h100_seconds=h100_seconds, power=power, speed=speed)
    )


def fractal(paint: Launch) -> Larger:
    """Lesson 0, with `paint(workgroup_size, rows)`."""

    def make(rows: int) -> Problem:
        # No two GPUs agree at the fractal's edge, so the check is only that all is painted.
        blank = np.zeros((rows, rows * 4 // 3), np.float32)
        size = f"{blank.shape[1]}×{rows} pixels"
        return Problem(partial(paint, rows=rows), blank, atol=1e30, description=size)

    return _sized(make, [240, 768, 1536], 0.002, 2)


def spotlight(light: Launch) -> Larger:
    """Lesson 1, with `light(image, width, height)`."""

    def make(side: int) -> Problem:
        image, squares = noise((side, side)), (np.arange(side, dtype=np.float32) / side - 0.5) ** 2
        lit = image.numpy() / (1 + 6 * (squares + squares[:, None]))
        return Problem(partial(light, image), lit, description=f"{side}×{side} pixels")

    return _sized(make, _SIDES, 0.003, 2)


def decay(run: Launch) -> Larger:
    """Lesson 3, with `run(x, steps)`."""

    def make(side: int) -> Problem:
        x = noise(side * side)
        return Problem(
            partial(run, x),
            lambda steps: 1 + (x.numpy() - 1) * 0.99**steps,
            flops=lambda steps: 2 * steps * x.size,
            bytes=8 * x.size,
            description=f"{x.size:,} floats",
        )

    return _sized(make, _SIDES, 0.0001, 2)


def unzip(run: Launch) -> Larger:
    """Lesson 4, with `run(x, stride)`."""

    def make(size: int) -> Problem:
        x = noise(size)
        return Problem(
            partial(run, x),
            lambda stride: x.numpy().reshape(-1, stride).T.ravel(),
            bytes=8 * size,
            description=f"{size:,} floats",
        )

    return _sized(make, [3 * 2**17, 3 * 2**21], 0.00015)


def transpose(run: Launch) -> Larger:
    """Lesson 4, with `run(x, tile, padding)`."""

    def make(side: int) -> Problem:
        x = noise((side, side))
        return Problem(partial(run, x), x.numpy().T, bytes=8 * x.size, description=f"{side}×{side}")

    return _sized(make, _SIDES, 0.00015, 2)


def stencil(brightest: Launch) -> Larger:
    """Lesson 5, with `brightest(x, tile=, halo=, ...)`."""

    def make(side: int) -> Problem:
        x = noise((side, side))

        def reference(halo: int) -> np.ndarray:
            padded, shifts = np.pad(x.numpy(), halo, mode="edge"), range(2 * halo + 1)
            down = reduce(np.maximum, (padded[at : at + side] for at in shifts))
            return reduce(np.maximum, (down[:, at : at + side] for at in shifts))

        return Problem(partial(brightest, x), reference, description=f"{side}×{side} pixels")

    return _sized(make, _SIDES, 0.0005, 2)


def total(run: Launch) -> Larger:
    """Lesson 6, with `run(x, workgroup_size, items)`."""

    def make(size: int) -> Problem:
        values = np.abs(noise(size).numpy())
        exact, work = values.sum(dtype=np.float64), values.nbytes
        return Problem(
            partial(run, tensor(values)), exact, bytes=work, description=f"{size:,} floats"
        )

    return _sized(make, [250_003, 16_000_001], 0.0003)


def product(multiply: Launch, h100_seconds: float = 0.11) -> Larger:
    """Lessons 7 and 8, with `multiply(a, b, ...)`, whose slowest takes that long at 2048³."""

    def make(side: int) -> Problem:
        a, b = noise((side, side), seed=1), noise((side, side), seed=2)
        return Problem(
            partial(multiply, a, b),
            a.numpy() @ b.numpy(),
            flops=2 * side**3,
            description=f"{side}×{side}×{side}",
        )

    return _sized(make, [128, 256, 512, 1024, 2048], h100_seconds, 3)


def norm(add_norm: Launch) -> Larger:
    """Lesson 10, with `add_norm(width, ..., inputs)`."""

    def make(size: int) -> Problem:
        xs, residuals, weights = noise(size, seed=1), noise(size, seed=2), noise(1 << 14, seed=3)

        def inputs(width: int, _: int = size) -> tuple:
            return xs.reshape(-1, width), residuals.reshape(-1, width), weights[:width]

        def reference(width: int) -> tuple:
            x, residual, weight = (part.numpy() for part in inputs(width))
            sums = x + residual
            return sums / np.sqrt((sums * sums).mean(-1, keepdims=True) + 1e-6) * weight, sums

        return Problem(partial(add_norm, inputs=inputs), reference, description=f"{size:,} numbers")

    return _sized(make, [1 << 18, 1 << 22], 0.00005)


def attention(attend: Launch) -> Larger:
    """Lesson 11, with `attend(length, ..., sequences)`."""

    def make(tokens: int) -> Problem:
        qkv = [tensor(noise((tokens, 16), seed=seed).numpy() / 2) for seed in range(3)]

        def sequences(length: int, _: int = tokens) -> list:
            return [part.reshape(-1, length, 16) for part in qkv]

        def reference(length: int) -> np.ndarray:
            q, k, v = (part.numpy() for part in sequences(length))
            shares = np.exp(q @ k.swapaxes(1, 2))
            return shares @ v / shares.sum(-1, keepdims=True)

        run = partial(attend, sequences=sequences)
        return Problem(run, reference, description=f"{tokens:,} tokens")

    return _sized(make, [2048, 8192], 0.0003)


def batch(gradients: Launch, batch_of: Callable[[int], Any]) -> Larger:
    """Lesson 13, with `gradients(matmul, fused, sentences)`. The server finds the reference."""

    def make(count: int) -> Problem:
        run = partial(gradients, sentences=batch_of(count))
        return Problem(
            run, lambda: run("fastest", True), rtol=1e-3, description=f"{count:,} sentences"
        )

    return _sized(make, [64, 1024], 0.001)
