"""A window that slides over an image: what convolution and pooling have in common."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Shape

Pair = tuple[int, int]  # Height, then width.


class Windows(NamedTuple):
    image: Pair
    output: Pair
    window: Pair
    stride: Pair
    border: Pair
    dilation: Pair

    def indices(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each pixel of each window, shaped (*output, *window).

        They count from the image's corner, so those in the padding are negative or too large.
        """

        def along(axis: int) -> np.ndarray:
            starts = np.arange(self.output[axis]) * self.stride[axis] - self.border[axis]
            return starts[:, None] + np.arange(self.window[axis]) * self.dilation[axis]

        rows, columns = along(0), along(1)
        return rows[:, None, :, None], columns[None, :, None, :]

    def inside(self, margin: Pair = (0, 0)) -> np.ndarray:
        """Which of those lie in the image, or within `margin` of it."""
        rows, columns = (
            (at >= -extra) & (at < size + extra)
            for at, size, extra in zip(self.indices(), self.image, margin, strict=True)
        )
        return rows & columns

    def gather(self, x: np.ndarray, padding: float = 0) -> np.ndarray:
        """Every window of images (..., height, width), as (..., *output, *window)."""
        return np.where(self.inside(), x[..., *self._clipped()], padding)

    def scatter(self, patches: np.ndarray) -> np.ndarray:
        """The reverse of `gather`: adds each window's values to the pixels that it covers."""
        x = np.zeros(patches.shape[:-4] + self.image, patches.dtype)
        pixels: Any = (..., *self._clipped())
        np.add.at(x, pixels, np.where(self.inside(), patches, 0))
        return x

    def _clipped(self) -> list[Any]:
        return [at.clip(0, size - 1) for at, size in zip(self.indices(), self.image, strict=True)]


@lru_cache(maxsize=1024)
def slide(
    name: str,
    shape: Shape,
    window: Pair,
    stride: Pair,
    border: Pair,
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
) -> Windows:
    """The windows over images. With `ceil_mode`, the last may hang over the padding's edge."""
    if len(shape) not in (3, 4) or 0 in shape[-2:]:
        raise ArgumentError(
            f"{name} takes images as (batch, channels, height, width), not {shape}."
        )
    image, output = (shape[-2], shape[-1]), []
    for axis in (0, 1):
        reach = (window[axis] - 1) * dilation[axis] + 1
        room = image[axis] + 2 * border[axis] - reach
        moves = ceil_div(room, stride[axis]) if ceil_mode else room // stride[axis]
        if ceil_mode and moves * stride[axis] >= image[axis] + border[axis]:
            moves -= 1  # The last window would start past the image.
        output.append(moves + 1)
    if min(output) < 1:
        raise ArgumentError(
            f"{name}: a window of {window} at dilation {dilation} does not fit an image of {image} "
            f"with padding {border}."
        )
    return Windows(image, (output[0], output[1]), window, stride, border, dilation)
