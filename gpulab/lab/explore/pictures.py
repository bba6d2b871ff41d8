"""Pictures of a kernel's output, and of where it differs from the reference."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator

from gpulab.display.style import Colour

_MOST_PIXELS = 160  # An image with a longer side is shrunk.
_MOST_POINTS = 600


def draw_result(ax: Axes, values: np.ndarray) -> None:
    """A vector as a line, three or four channels as a colour image, and the rest as a matrix."""
    ax.set_title(f"Result, {'×'.join(map(str, values.shape))}", size=8.5)
    values = np.squeeze(values)
    if _is_colour(values):
        top = 255 if values.dtype.kind != "f" or np.nanmax(values, initial=0) > 2 else 1
        ax.imshow(np.clip(np.nan_to_num(_thinned(values) / top), 0, 1), extent=_extent(values))
        _label(ax, "column", "row")
    elif values.ndim == 1:
        step = math.ceil(values.size / _MOST_POINTS)
        ax.plot(
            np.arange(0, values.size, step), values[::step], ".-" if values.size < 65 else "-", lw=1
        )
        _label(ax, "element", "value")
    else:
        values = values.reshape(-1, values.shape[-1])
        shown = _thinned(values).astype(np.float64)
        finite = shown[np.isfinite(shown)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        if low < 0 < high:
            _image(ax, shown, values, "RdBu", min(low, -high), max(-low, high))
        else:
            _image(ax, shown, values, "viridis", low, high)


def draw_error(ax: Axes, errors: np.ndarray, failing: np.ndarray) -> None:
    """Each element's error, with the `failing` ones in red. Shrinking never hides the worst."""
    title = f"{failing.sum():,} wrong, in red" if failing.any() else "Error, all in tolerance"
    ax.set_title(title, size=8.5, color=Colour.RED if failing.any() else Colour.INK)
    errors, failing = np.squeeze(errors), np.squeeze(failing)
    if _is_colour(errors):
        errors, failing = errors.max(axis=2), failing.max(axis=2)
    if errors.ndim == 1:
        worst, bad = (_block_maxima(x, 0, _MOST_POINTS) for x in (errors, failing))
        at = np.arange(worst.size) * math.ceil(errors.size / _MOST_POINTS)
        ax.plot(at, worst, color=Colour.GREY, lw=1)
        ax.vlines(at[bad], 0, 1, Colour.RED, transform=ax.get_xaxis_transform())
        ax.set_ylim(0, 1.1 * worst.max() or 1)
        _label(ax, "element", "absolute error")
        return
    errors = np.where(failing, 0, errors)  # Failures would swamp the grey scale.
    errors, failing = (x.reshape(-1, x.shape[-1]) for x in (errors, failing))
    worst, bad = (_block_maxima(_block_maxima(x, 0), 1) for x in (errors, failing))
    _image(ax, worst, errors, "Greys", 0, worst.max() or 1)
    if bad.any():
        red = ListedColormap(["none", Colour.RED])
        ax.imshow(
            bad,
            red,
            vmin=0,
            extent=_extent(errors),
            aspect=ax.get_aspect(),
            interpolation="nearest",
        )


def absolute_errors(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """0 where either is NaN or infinite: there an element passes or fails, but not by an amount."""
    with np.errstate(all="ignore"):
        errors = np.abs(got.astype(np.float64) - want)
    return np.where(np.isfinite(errors), errors, 0)


def _is_colour(values: np.ndarray) -> bool:
    return values.ndim == 3 and values.shape[2] in (3, 4) and min(values.shape[:2]) > 4


def _thinned(values: np.ndarray) -> np.ndarray:
    down, across = (math.ceil(size / (2 * _MOST_PIXELS)) for size in values.shape[:2])
    return values[::down, ::across]


def _block_maxima(values: np.ndarray, axis: int, most: int = _MOST_PIXELS) -> np.ndarray:
    size = values.shape[axis]
    return np.maximum.reduceat(values, np.arange(0, size, math.ceil(size / most)), axis)


def _extent(values: np.ndarray) -> tuple[float, float, float, float]:
    return -0.5, values.shape[1] - 0.5, values.shape[0] - 0.5, -0.5


def _image(
    ax: Axes, shown: np.ndarray, whole: np.ndarray, colours: str, low: float, high: float
) -> None:
    is_square = max(whole.shape) <= 2 * min(whole.shape)
    image = ax.imshow(
        shown,
        colormaps[colours].with_extremes(bad=Colour.PURPLE),
        vmin=low,
        vmax=high,
        extent=_extent(whole),
        aspect="equal" if is_square else "auto",
        interpolation="nearest",
    )
    bar = ax.figure.colorbar(image, ax.inset_axes((1.04, 0, 0.05, 1)), ticks=MaxNLocator(3))
    bar.formatter = FuncFormatter(_short)
    bar.ax.tick_params(labelsize=7.5, length=2, pad=1)
    bar.ax.spines[:].set_visible(False)
    _label(ax, "column", "row")


def _short(value: float, position: float) -> str:
    """A tick's label, narrow enough for the panel's fixed margins."""
    return f"{value:.3g}".replace("e-0", "e-").replace("e+0", "e")


def _label(ax: Axes, x: str, y: str) -> None:
    ax.set(xlabel=x, ylabel=y)
    ax.xaxis.set_label_coords(0.5, -0.11)
    ax.yaxis.set_label_coords(-0.2 if y == "row" else -0.26, 0.5)
    ax.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    ax.yaxis.set_major_locator(MaxNLocator(3, integer=y == "row"))
    if y != "row":
        ax.yaxis.set_major_formatter(_short)
    ax.tick_params(labelsize=7.5, length=2, pad=1)
