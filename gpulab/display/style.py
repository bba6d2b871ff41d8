"""The look that gpulab's plots share, and how a figure becomes an image."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import imsave

from gpulab.display.colours import Colour

__all__ = ["Colour", "Plot", "styled", "use_style"]

PIXELS_PER_INCH = 96  # On the page. Images have more, to stay sharp on a dense screen.
_DPI = 144


SERIES = (Colour.BLUE, Colour.ORANGE, Colour.GREEN, Colour.PURPLE, Colour.SKY, Colour.RED)

_STYLE: Any = {
    "axes.edgecolor": Colour.GREY,
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # Otherwise matplotlib searches for a height, which is slow.
    "figure.facecolor": "white",
    "font.size": 8.5,
    "grid.color": Colour.PALE,
    "image.cmap": "viridis",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "xtick.color": Colour.GREY,
    "xtick.labelcolor": Colour.INK,
    "ytick.color": Colour.GREY,
    "ytick.labelcolor": Colour.INK,
}


def use_style() -> None:
    """Make every later matplotlib plot look like gpulab's own."""
    matplotlib.rcParams.update(_STYLE)


@contextmanager
def styled() -> Iterator[None]:
    """The same for the plots made inside `with styled():`, or by a function under `@styled()`."""
    with matplotlib.rc_context(_STYLE):
        yield


class Plot(Figure):
    """A figure that a notebook can display. pyplot does not hold it, so it needs no closing."""

    def draw(self, renderer: Any) -> None:
        with styled():  # Ticks are made while drawing, and take the style then in force.
            super().draw(renderer)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png(self), {"width": page_width(self)}


def png(figure: Figure) -> bytes:
    """The figure as an image, to be shown `page_width(figure)` wide."""
    dpi = figure.dpi
    try:
        return encode(render(figure))
    finally:
        figure.set_dpi(dpi)


def render(figure: Figure) -> FigureCanvasAgg:
    """Draw the figure in pixels, once. savefig would draw it twice."""
    figure.set_dpi(_DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return canvas


def encode(canvas: FigureCanvasAgg) -> bytes:
    image = io.BytesIO()
    imsave(image, canvas.buffer_rgba(), format="png", pil_kwargs={"compress_level": 3})
    return image.getvalue()


def page_width(figure: Figure) -> int:
    return round(figure.get_figwidth() * PIXELS_PER_INCH)


def ink_on(ground: Any) -> str:
    """Black or white, whichever reads better on a colour. Its contrast is 4.5 or more."""
    linear = [((part + 0.055) / 1.055) ** 2.4 for part in to_rgb(ground)]
    luminance = 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
    return "black" if luminance > 0.179 else "white"


def literal(text: str) -> str:
    """Text that matplotlib will not take for a formula."""
    return text.replace("$", r"\$")


def printable(text: str) -> str:
    """A user's text for a plot: never a formula, and escaped where the font has no glyph."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    return literal("".join(c if font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in text))
