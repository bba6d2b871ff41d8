"""A sweep's timings on one Axes: as lines, bars, a heat map or a ranking."""

import math
import numbers
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from gpulab.display.style import SERIES, Colour, ink_on, literal
from gpulab.display.units import rate_unit, three_digits, time_unit
from gpulab.errors import ArgumentError
from gpulab.perf.space import Config, Space, describe, label
from gpulab.perf.trial import Row

KINDS = ("lines", "bars", "heatmap", "ranking")
METRICS = ("time", "flops", "bytes")

_UNITS = {"workgroup_size": "threads", "wg": "threads"} | dict.fromkeys(
    ("tile", "thread_tile", "depth", "padding", "stride"), "elements"
)
_MOST_RANKED = 12
_MOST_LABELLED_CELLS = 80
_MOST_TICKS = 12
_LOG_RATIO = 30  # Values that span more than this get a logarithmic axis.
_CHARACTERS_PER_INCH = 13
_ABOVE: dict[str, Any] = {  # How a point's value is written above it, covering its error bar.
    "xytext": (0, 8),
    "textcoords": "offset points",
    "ha": "center",
    "size": 8,
    "bbox": {"fc": "white", "ec": "none", "pad": 0, "alpha": 0.8},
}
_LEGEND_MARK = 5  # The width of a legend's marker and its gaps, in characters.


@dataclass(frozen=True)
class Chart:
    """How to draw timings. The fields are the arguments of `Sweep.plot`."""

    over: Sequence[str]
    kind: str | None
    metric: str
    units: Mapping[str, str]

    @classmethod
    def checked(cls, space: Space, over: Any, kind: Any, metric: Any, units: Any) -> "Chart":
        over, units = [over] if isinstance(over, str) else list(over), dict(units or {})
        if kind not in (None, *KINDS):
            raise ArgumentError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
        if metric not in METRICS:
            raise ArgumentError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}.")
        if unknown := [name for name in (*over, *units) if name not in space]:
            raise ArgumentError(f"There is no parameter {unknown[0]!r}, only {', '.join(space)}.")
        return cls(over, kind, metric, units)

    def axis_label(self, name: str) -> str:
        unit = self.units.get(name, _UNITS.get(name))
        return literal(f"{name} ({unit})" if unit else name)


@dataclass
class Panel:
    """Rows whose configurations hold plain values, and the words that go above them."""

    space: Space
    rows: list[Row]
    title: str
    subtitle: str = ""
    warning: str = ""
    is_recorded: bool = False
    is_estimated: bool = False


class Marker(NamedTuple):
    """Rings a configuration on a plot. `held` are the parameters' values that the plot is for."""

    ax: Axes
    drawing: "_Drawing"
    held: Config

    def ring(self, config: Config | None = None) -> Artist | None:
        """Add the ring, by default to the best. None if the plot has no place for it."""
        drawing = self.drawing
        best = next(iter(drawing.points.ranked()), None)
        key = tuple(config.get(name) for name in drawing.names) if config else best
        if key not in drawing.places:
            return None
        x, y = drawing.places[key]
        if drawing.kind == "heatmap":
            box = Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, ec=Colour.INK, lw=2)
            halo = [withStroke(linewidth=4.5, foreground="white")]
            box.set(zorder=3, clip_on=False, path_effects=halo)
            return self.ax.add_artist(box)
        ring = Line2D([x], [y], marker="o", ms=10, mfc="none", mec=Colour.INK, mew=1.4)
        return self.ax.add_artist(ring)


def draw_panel(ax: Axes, panel: Panel, chart: Chart, current: Config | None = None) -> Marker:
    """Draw the timings. A parameter with no axis is held at its `current` value, if it has one."""
    varying = [name for name, values in panel.space.items() if len(values) > 1] or [*panel.space]
    names = [name for name in chart.over if name in panel.space] or varying
    kind = chart.kind or _default_kind(panel.space, names)
    names = names if kind == "ranking" else names[:2]
    if kind == "heatmap" and len(names) == 1:
        kind = "bars"

    hidden = [name for name in varying if name not in names]
    held = {n: current[n] for n in hidden if current and current.get(n, ...) in panel.space[n]}
    free = [name for name in hidden if name not in held]
    rows = [row for row in panel.rows if held.items() <= row.config.items()]
    drawing = _Drawing(panel, chart, kind, names, _Points(rows, names, chart.metric), {})
    {"heatmap": _heat_map, "ranking": _ranking}.get(kind, _series)(ax, drawing)
    notes = [panel.subtitle, describe(held), f"best {' and '.join(free)}" if free else ""]
    _heading(ax, panel, "; ".join(filter(None, notes)))
    return Marker(
        ax, drawing, {name: current[name] for name in hidden if current and name in current}
    )


def draw_note(ax: Axes, text: str) -> None:
    """Words in place of a plot."""
    ax.set_axis_off()
    wrapped = literal(textwrap.fill(text, _line_length(ax) - 8))
    ax.text(0.45, 0.5, wrapped, ha="center", va="center", color=Colour.GREY, transform=ax.transAxes)


def _default_kind(space: Space, names: list[str]) -> str:
    if len(names) > 1:
        return "heatmap" if len(names) == 2 else "ranking"
    return series_kind(space[names[0]])


def series_kind(values: list[Any]) -> str:
    """A line joins sizes, but nothing lies between two names."""
    is_size = all(isinstance(v, numbers.Real | tuple) and not isinstance(v, bool) for v in values)
    return "lines" if is_size else "bars"


class _Points:
    """The best row at each combination of the plotted parameters, and its value in a handy unit."""

    def __init__(self, rows: list[Row], names: list[str], metric: str) -> None:
        timed = [row for row in rows if row.timing]
        self.is_rate = metric != "time" and all(getattr(row, metric) for row in timed)
        self.rows: dict[tuple, Row] = {}
        self.values: dict[tuple, float] = {}
        for row in rows:
            key = tuple(row.config[name] for name in names)
            self.rows.setdefault(key, row)
            if row.timing:
                value = row.timing.median
                value = getattr(row, metric) / value if self.is_rate else value
                known = self.values.get(key)
                if known is None or (value > known) == self.is_rate:
                    self.rows[key], self.values[key] = row, value
        typical = float(np.median(list(self.values.values()))) if self.values else 1e-3
        if self.is_rate:
            size, unit = rate_unit(typical, "FLOP" if metric == "flops" else "B")
            self.label = f"{'arithmetic' if metric == 'flops' else 'bandwidth'} ({unit})"
        else:
            size, unit = time_unit(typical)
            self.label = f"time ({unit})"
        self.values = {key: value / size for key, value in self.values.items()}

    def ranked(self) -> list[tuple]:
        return sorted(self.values, key=self.values.__getitem__, reverse=self.is_rate)

    def quartiles(self, key: tuple) -> np.ndarray:
        """The two quartiles, in the value's unit."""
        timing, value = self.rows[key].timing, self.values[key]
        assert timing is not None
        ratios = np.array([timing.low, timing.high]) / timing.median
        return value / ratios if self.is_rate else value * ratios


@dataclass
class _Drawing:
    panel: Panel
    chart: Chart
    kind: str
    names: list[str]
    points: _Points
    places: dict[tuple, tuple[float, float]]  # Where each point was drawn.

    @property
    def colour(self) -> str:
        if self.panel.is_estimated:
            return Colour.PURPLE
        return Colour.ORANGE if self.panel.is_recorded else Colour.BLUE


def _series(ax: Axes, drawing: _Drawing) -> None:
    """Along the first parameter, with a line or a set of bars for each value of the second."""
    space, names = drawing.panel.space, drawing.names
    xs = space[names[0]]
    groups = [(value,) for value in space[names[1]]] if len(names) > 1 else [()]
    marks = [_one_series(ax, drawing, xs, groups, number) for number in range(len(groups))]
    _value_axis(ax, drawing.points, headroom=1.25 if len(groups) == 1 else 1.45)
    ax.set_xlim(-0.6, len(xs) - 0.4)
    _ticks(ax, "x", drawing, names[0])
    if len(groups) > 1:
        _legend(ax, marks, names[1], space[names[1]])


def _one_series(
    ax: Axes, drawing: _Drawing, xs: list[Any], groups: list[tuple], number: int
) -> Any:
    """Draw the points of one of the groups, and return what stands for it in a legend."""
    points, group, is_bars = drawing.points, groups[number], drawing.kind == "bars"
    colour = SERIES[number % len(SERIES)] if group else drawing.colour
    width = 0.8 / len(groups)
    shift = (number - (len(groups) - 1) / 2) * width  # Bars stand side by side.
    has_room = len(xs) <= 8 and (not group or (is_bars and len(xs) * len(groups) <= 10))

    across, heights = [], []
    for at, key in enumerate((x, *group) for x in xs):
        if key in points.values:
            x, y = drawing.places[key] = at + shift if is_bars else at, points.values[key]
            across.append(x)
            heights.append(y)
            low, high = points.quartiles(key)
            ax.vlines(x, low, high, Colour.INK if is_bars else colour, lw=1, alpha=0.6)
            if has_room:
                ax.annotate(three_digits(y), (x, y), **_ABOVE)
        elif key in points.rows:
            status: dict[str, Any] = _status_style(points.rows[key]) | {
                "va": "bottom",
                "rotation": 90,
            }
            ax.text(at + shift / 2, 0.03, **status, ha="center", transform=ax.get_xaxis_transform())
    if is_bars:
        ax.bar(across, heights, width * 0.92, color=colour)
        return Rectangle((0, 0), 1, 1, color=colour)
    return ax.plot(across, heights, marker="osD^vP"[number % 6], ms=4.5, color=colour)[0]


def _value_axis(ax: Axes, points: _Points, headroom: float) -> None:
    low, high = min(points.values.values(), default=1), max(points.values.values(), default=1)
    if high > _LOG_RATIO * low:
        ax.set(yscale="log", ylim=(low / 2, high * (high / low) ** 0.25))
        ax.set_ylabel(f"{points.label}, log scale")
        ax.yaxis.set_major_locator(LogLocator(numticks=6))
        ax.yaxis.set_minor_locator(NullLocator())
    else:
        ax.set(ylim=(0, high * headroom), ylabel=points.label)
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
    ax.grid(axis="y")


def _legend(ax: Axes, marks: list[Any], name: str, values: list[Any]) -> None:
    """As many to a line as fit. Where three would not, only the first names the parameter."""

    def fits(texts: list[str], columns: int) -> bool:
        longest = sorted(map(len, texts))[-columns:]
        return sum(longest) + _LEGEND_MARK * columns <= _line_length(ax) + _LEGEND_MARK

    texts, columns = [f"{name}={label(value)}" for value in values], min(len(values), 3)
    if not fits(texts, columns):
        texts[1:] = map(label, values[1:])
    while columns > 1 and not fits(texts, columns):
        columns -= 1
    place: Any = {"loc": "upper right", "borderaxespad": 0, "columnspacing": 1}
    ax.legend(marks, map(literal, texts), ncols=columns, **place)


def _status_style(row: Row) -> dict[str, Any]:
    colour = Colour.GREY if row.status in ("illegal", "ok") else Colour.RED
    return {"s": row.status, "color": colour, "size": 7.5}


def _heat_map(ax: Axes, drawing: _Drawing) -> None:
    """The first parameter across and the second upwards. Brighter is faster."""
    points = drawing.points
    xs, ys = (drawing.panel.space[name] for name in drawing.names)
    grid = np.array([[points.values.get((x, y), np.nan) for x in xs] for y in ys])
    values = list(points.values.values()) or [1.0]
    # The colours span at least a factor of 1.5, or noise would look like a result.
    low, high = min(values), max(values)
    norm = (
        LogNorm(min(low, high / 1.5), high)
        if points.is_rate
        else LogNorm(low, max(high, low * 1.5))
    )
    colours = colormaps["viridis" if points.is_rate else "viridis_r"].with_extremes(bad=Colour.PALE)
    edges = np.arange(len(xs) + 1) - 0.5, np.arange(len(ys) + 1) - 0.5
    mesh = ax.pcolormesh(*edges, grid, cmap=colours, norm=norm, edgecolors="white", lw=1)
    is_labelled = grid.size <= _MOST_LABELLED_CELLS
    for key, row in points.rows.items():
        x, y = xs.index(key[0]), ys.index(key[1])
        drawing.places[key], text = (x, y), _status_style(row)
        if key in points.values:
            ground = colours(norm(points.values[key]))
            text |= {"s": three_digits(grid[y, x]), "color": ink_on(ground)}
        if is_labelled:
            ax.text(x, y, **text, ha="center", va="center")
    if is_labelled:
        side: Any = {"rotation": 270, "va": "center", "transform": ax.transAxes}
        ax.text(1.01, 0.5, points.label, **side)
    else:
        ax.figure.colorbar(mesh, ax=ax, label=points.label, format="%g")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    _ticks(ax, "x", drawing, drawing.names[0])
    _ticks(ax, "y", drawing, drawing.names[1])


def _ranking(ax: Axes, drawing: _Drawing) -> None:
    """The fastest configurations from the top down, and the slowest to compare with."""
    points = drawing.points
    ranked = points.ranked()
    keys = ranked[: _MOST_RANKED - 1] + ranked[_MOST_RANKED - 1 :][-1:]
    values = [points.values[key] for key in keys]
    bars = ax.barh(range(len(keys)), values, color=drawing.colour)
    drawing.places.update({key: (values[at], at) for at, key in enumerate(keys)})
    ax.bar_label(bars, [three_digits(value) for value in values], padding=8, size=7.5)
    names = [f"{', '.join(map(label, key))}  (#{ranked.index(key) + 1})" for key in keys]
    ax.set_yticks(range(len(keys)), map(literal, names), size=7.5)
    failed = len(points.rows) - len(ranked)
    ax.set_xlabel(f"{points.label}; {failed} not ok, not shown" if failed else points.label)
    ax.set_ylabel(literal(textwrap.fill(", ".join(drawing.names), 32)))
    ax.margins(x=0.15, y=0.02)
    ax.invert_yaxis()


def _ticks(ax: Axes, which: str, drawing: _Drawing, name: str) -> None:
    axis = ax.xaxis if which == "x" else ax.yaxis
    values = drawing.panel.space[name]
    places = range(0, len(values), math.ceil(len(values) / _MOST_TICKS))
    texts = [textwrap.shorten(label(values[at]), 24, placeholder="…") for at in places]
    is_crowded = which == "x" and (max(map(len, texts)) + 1) * len(texts) > _line_length(ax)
    slant: Any = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(places, map(literal, texts), **slant)
    axis.set_label_text(drawing.chart.axis_label(name))


def _heading(ax: Axes, panel: Panel, subtitle: str) -> None:
    """The title is never cut short, since it says whose timings these are."""
    length = _line_length(ax) + 14
    lines = [*textwrap.wrap(panel.title, length), *textwrap.wrap(subtitle, length)]
    ax.set_title(literal("\n".join(lines)), size=8.5, y=1, pad=16 if panel.warning else 6)
    if panel.warning:
        offset: Any = {"xytext": (0, 5), "textcoords": "offset points", "xycoords": "axes fraction"}
        ax.annotate(panel.warning, (0, 1), **offset, color=Colour.RED, size=8, weight="bold")


def _line_length(ax: Axes) -> int:
    return max(int(ax.bbox.width / ax.figure.dpi * _CHARACTERS_PER_INCH), 20)
