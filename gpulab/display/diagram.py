"""The boxes, cells, arrows and labels that diagrams are made of."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gpulab.display.style import SERIES, Colour, Plot, literal, styled

_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


class Fill:
    """Colours light enough to write on, each with one meaning in every diagram."""

    INPUT = "#b3ddf5"
    RESULT = "#f7d48a"
    WEIGHT = "#a6ddce"
    IDLE = Colour.PALE


@styled()
def subplots(width: float, height: float, panels: int = 1) -> tuple[Figure, list[Axes]]:
    """A figure of this many inches, and its Axes from left to right."""
    figure = Plot((width, height), layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def canvas(width: float, height: float, panels: int = 1) -> tuple[Figure, list[Axes]]:
    """The same with no frames or numbers."""
    figure, axes = subplots(width, height, panels)
    for ax in axes:
        ax.set_axis_off()
    return figure, axes


def write(ax: Axes, x: float, y: float, text: str, **style: Any) -> None:
    """Small text, centred on a point."""
    if text:
        ax.text(x, y, text, **{"ha": "center", "va": "center", "size": 8.5, **style})


def arrow(ax: Axes, start: tuple, end: tuple, head: str = "->", colour: str = Colour.GREY) -> None:
    style = {"arrowstyle": head, "color": colour, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", end, start, arrowprops=style, size=9)


def box(
    ax: Axes,
    x: float,
    y: float,
    width: float,
    height: float,
    colour: str,
    text: str = "",
    **style: Any,
) -> None:
    """A filled rectangle with text in the middle."""
    ax.add_patch(Rectangle((x, y), width, height, **{"fc": colour, "lw": 0, **style}))
    write(ax, x + width / 2, y + height / 2, text)


def cells(
    ax: Axes,
    places: Any,
    colours: str | Sequence[str],
    labels: Any = (),
    *,
    width: float = 1,
    height: float = 1,
    size: float = 8.5,
    edge: float = 0.8,
) -> None:
    """A box with its top left corner at each of `places`, and white lines between them."""
    corners = np.reshape(places, (-1, 1, 2)) + _SQUARE * (width, height)
    ax.add_collection(PolyCollection(list(corners), fc=colours, ec="white", lw=edge))
    for (x, y), label in zip(places, labels, strict=False):
        write(ax, x + width / 2, y + height / 2, str(label), size=size, in_layout=False)


def grid(rows: int, cols: int, left: float = 0, top: float = 0) -> list[tuple[float, float]]:
    """The places of a matrix's cells, row by row."""
    return [(left + col, top + row) for row in range(rows) for col in range(cols)]


def matrix(ax: Axes, left: float, top: float, colours: np.ndarray, labels: Any = ()) -> None:
    """A cell for each element of `colours`."""
    rows, cols = colours.shape
    edge = 0.8 if max(rows, cols) <= 16 else 0.25
    cells(ax, grid(rows, cols, left, top), colours.ravel().tolist(), np.ravel(labels), edge=edge)


def legend(ax: Axes, key: Mapping[str, str], **place: Any) -> None:
    """A swatch of each colour, beside what it means."""
    handles = [Rectangle((0, 0), 1, 1, fc=colour, label=text) for text, colour in key.items()]
    tight: dict[str, Any] = {
        "handlelength": 0.8,
        "handletextpad": 0.4,
        "columnspacing": 0.8,
        "borderpad": 0,
    }
    ax.legend(handles=handles, fontsize=7.5, borderaxespad=0.3, **tight, **place)


def tint(colour: str | int | np.integer, strength: float = 0.45) -> str:
    """A colour made pale enough to write on. Numbers take the palette's in turn, but for red."""
    pure = to_rgb(colour if isinstance(colour, str) else SERIES[colour % 5])
    red, green, blue = 1 - strength * (1 - np.array(pure))
    return to_hex((red, green, blue))


def set_title(ax: Axes, text: str) -> None:
    """A title in the shared style, for a figure that is drawn outside `styled`."""
    ax.set_title(text, loc="left", size=9)


def bare_ticks(ax: Axes, across: Sequence[int], down: Sequence[int]) -> None:
    """Numbers along the edges, with no frame and no marks."""
    ax.set(xticks=across, yticks=down)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def time_axis(ax: Axes, length: float, y: float) -> None:
    """An arrow to the right, labelled "time"."""
    arrow(ax, (0, y), (length, y))
    write(ax, length, y + 0.15, "time", ha="right", va="top", color=Colour.GREY)


def fit(ax: Axes) -> None:
    """Show all that was drawn, in square cells, with the first row at the top."""
    drawn = ax.dataLim.padded(0.2)
    ax.set(xlim=(drawn.x0, drawn.x1), ylim=(drawn.y1, drawn.y0), aspect="equal")
    ax.set_axis_off()


def outlined(
    ax: Axes, bounds: Sequence[float], colour: str, text: str = "", size: float = 8.5
) -> None:
    """A pale box with a coloured edge. `bounds` are its x, y, width and height."""
    x, y, width, height = bounds
    box(ax, x, y, width, height, "white")  # It hides lines that pass behind.
    box(ax, x, y, width, height, f"{colour}30", ec=colour, lw=1)
    write(ax, x + width / 2, y + height / 2, literal(text), size=size)


def colour_key(ax: Axes, key: Mapping[str, str], below: bool = False) -> None:
    """A legend outside the Axes: to their right, or in a row below them."""
    if below:
        legend(ax, key, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=len(key))
    else:
        legend(ax, key, loc="center left", bbox_to_anchor=(1, 0.5))
