"""A sweep's plot in `explore`. Drawing is slow, so where it can, only the ring is drawn again."""

from typing import Any, NamedTuple

from gpulab.display.style import Plot, encode, page_width, render, styled
from gpulab.lab.explore.view import Image
from gpulab.perf.plots import Chart, Marker, draw_note, draw_panel
from gpulab.perf.space import Config
from gpulab.perf.sweep import Sweep

_SIZE = (3.9, 2.25)
_BACKGROUNDS_KEPT = 6
_LEFT_MARGIN = 0.14  # Room for the longest numbers that later timings may bring.


class _Background(NamedTuple):
    marker: Marker
    canvas: Any
    pixels: Any


class TimingPlot:
    """Shows `sweep`, which is the `live` one, a recording, or a note on why there is none.

    A recording that lacks a parameter is taken to hold it at its `usual` value.
    """

    def __init__(
        self, sweep: Sweep | str, live: Sweep, chart: Chart, usual: Config | None = None
    ) -> None:
        self._usual = usual or {}
        self._sweep, self._live, self._chart = sweep, live, chart
        self._state: tuple = ()
        self._backgrounds: list[_Background] = []
        self._positions: dict[int, Any] = {}  # Where the axes go, by their title's line count.
        self._note: Image | None = None

    def image(self, current: Config) -> Image:
        """The plot, with a ring around the `current` setting."""
        if isinstance(self._sweep, str):
            self._note = self._note or _note(self._sweep)
            return self._note
        marker, canvas, pixels = self._background(self._sweep, current)
        canvas.restore_region(pixels)
        if self._holds(self._sweep, current) and (ring := marker.ring(current)):
            marker.ax.draw_artist(ring)
            ring.remove()
        return Image(encode(canvas), page_width(canvas.figure))

    def _holds(self, sweep: Sweep, current: Config) -> bool:
        if sweep is self._live:
            return True
        for name, value in current.items():
            if name not in sweep.space and value != self._usual.get(name, value):
                return False
        shared = [(name, value) for name, value in current.items() if name in sweep.space]
        return any(all(row.config[n] == value for n, value in shared) for row in sweep.panel().rows)

    def _background(self, sweep: Sweep, current: Config) -> _Background:
        state = list(sweep.rows), sweep.is_recorded and sweep.changed_shaders(self._live)
        if state != self._state:
            self._state, self._backgrounds = state, []
        for background in self._backgrounds:
            if background.marker.held.items() <= current.items():
                return background
        with styled():
            figure = Plot(_SIZE)
            ax = figure.add_subplot()
            marker = draw_panel(ax, sweep.panel(self._live), self._chart, current)
            self._lay_out(figure, marker)
            canvas = render(figure)
        background = _Background(marker, canvas, canvas.copy_from_bbox(figure.bbox))
        self._backgrounds = [background, *self._backgrounds[: _BACKGROUNDS_KEPT - 1]]
        return background

    def _lay_out(self, figure: Plot, marker: Marker) -> None:
        """Finding the margins costs as much as drawing, so they are found once."""
        ax = marker.ax
        if len(figure.axes) > 1 or marker.drawing.kind == "ranking":
            figure.set_layout_engine("constrained")
            return
        lines = ax.get_title("left").count("\n")
        if lines not in self._positions:
            figure.tight_layout(pad=0.4)
            self._positions[lines] = ax.get_position()
            self._positions[lines].x0 = max(self._positions[lines].x0, _LEFT_MARGIN)
        ax.set_position(self._positions[lines])


def _note(text: str) -> Image:
    with styled():
        figure = Plot(_SIZE)
        draw_note(figure.add_subplot(), text)
        return Image.of(figure)
