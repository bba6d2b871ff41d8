"""The part of a traced launch that `plot_access` shows, and the drawing of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from gpulab.checker import traffic
from gpulab.checker.batch import WARP, Batch, Lanes
from gpulab.checker.findings import place
from gpulab.checker.record import Access, LaunchRecord, Variable
from gpulab.display.style import Plot, ink_on
from gpulab.errors import ArgumentError, OutOfRangeError
from gpulab.rounding import round_up

_THREAD_COLOURS = colormaps["viridis"]
_UNTOUCHED, _BY_OTHERS = (1.0, 1.0, 1.0, 1.0), (0.86, 0.86, 0.86, 1.0)
_LEGEND = (
    "A dot or a + marks a cell of several threads, coloured as the lowest.\n"
    "Grey: touched by other threads, or at other times. White: never."
)
_FIGURE_INCHES, _PANEL_INCHES = 11.0, 2.4
_MAX_SIDE = 64  # A variable with more rows or columns is cropped to what the workgroup touches.


def require_index(name: str, index: int | None, count: int) -> None:
    if index is not None and not (isinstance(index, int | np.integer) and 0 <= index < count):
        choices = f"choose from 0 to {count - 1}" if count else "there are none to choose from"
        raise OutOfRangeError(f"There is no {name} {index!r} to draw: {choices}.")


def _is_flat(shape: tuple[int, ...]) -> bool:
    return math.prod(shape[:-1]) == 1


def row_width(variable: Variable) -> int:
    """The cells in one row. A flat array is folded so that each column of floats is one bank."""
    shape = variable.shape
    return min(math.prod(shape), WARP) if _is_flat(shape) else shape[-1]


def part_of(access: Access, keep: np.ndarray) -> Access:
    """The share of an access that falls to the invocations marked in `keep`."""
    fields = ("group", "local", "phase", "element")
    return replace(access, **{name: getattr(access, name)[keep] for name in fields})


@dataclass
class AccessView:
    """A launch, and the part of it to draw."""

    record: LaunchRecord
    columns: Mapping[str, int]
    workgroup: int = 0
    warp: int | None = None
    thread: int | None = None
    phase: int | None = None
    step: int | None = None

    def __post_init__(self) -> None:
        grid = self.record.grid
        if self.warp is not None and self.thread is not None:
            raise ArgumentError("Draw either a warp or a thread, not both.")
        for name, width in self.columns.items():
            if name not in self.record.variables or not isinstance(width, int) or width < 1:
                raise ArgumentError(
                    f"columns={{{name!r}: {width!r}}} must give a width from 1 up for one of "
                    f"{', '.join(self.record.variables)}."
                )
        require_index("workgroup", self.workgroup, grid.groups)
        require_index("warp", self.warp, math.ceil(grid.group_size / WARP))
        require_index("thread", self.thread, grid.group_size)
        parts = (part_of(access, access.group == self.workgroup) for access in self.record.accesses)
        self.of_workgroup = [part for part in parts if len(part.local)]
        self.phases = 1 + max((int(part.phase[0]) for part in self.of_workgroup), default=0)
        require_index("phase", self.phase, self.phases)
        parts = (
            part_of(part, np.isin(part.local, self.threads))
            for part in self.of_workgroup
            if self.phase is None or self.phase == part.phase[0]
        )
        self.steps = [part for part in parts if len(part.local)]
        require_index("step", self.step, len(self.steps))

    @property
    def threads(self) -> range:
        everyone = range(self.record.grid.group_size)
        if self.thread is not None:
            return everyone[self.thread : self.thread + 1]
        return everyone if self.warp is None else everyone[self.warp * WARP :][:WARP]

    def draw(self) -> Plot:
        """A panel for the loads of each variable, and one for its stores."""
        variables = self.record.variables
        used = dict.fromkeys((access.variable, access.is_store) for access in self.record.accesses)
        panels = sorted(used, key=lambda panel: (variables[panel[0]].space == "storage", panel[0]))
        windows = [self._window(name) for name, _ in panels]
        across = 2 if len(panels) <= 4 else 4
        pitch = _FIGURE_INCHES / across
        # Placed by hand, in inches: automatic layout would take longer than all the rest.
        cells = [
            min((pitch - 0.6) / max(len(columns), 8), _PANEL_INCHES / len(rows))
            for rows, columns in windows
        ]
        heights = [len(rows) * cell for (rows, _), cell in zip(windows, cells, strict=True)]
        bands = [max(*heights[n : n + across], 0.3) + 0.65 for n in range(0, len(panels), across)]
        figure = Plot((_FIGURE_INCHES, sum(bands) + 1.5))

        def add_axes(left: float, top: float, width: float, height: float) -> Axes:
            box = np.array([[left, figure.get_figheight() - top - height], [width, height]])
            return figure.add_axes(tuple((box / figure.get_size_inches()).flat))

        scale = Normalize(self.threads[0] - 0.5, self.threads[-1] + 0.5)
        for n, (panel, window, cell) in enumerate(zip(panels, windows, cells, strict=True)):
            left, top = 0.5 + pitch * (n % across), 1.1 + sum(bands[: n // across])
            axes = add_axes(left, top, max(len(window[1]) * cell, 0.3), max(heights[n], 0.2))
            self._draw_panel(axes, *panel, window, scale, 72 * cell)
        key = add_axes(0.5, sum(bands) + 0.9, _FIGURE_INCHES / 2 - 0.6, 0.12)
        ticks = MaxNLocator(8, integer=True, steps=[1, 2, 4, 8], min_n_ticks=1)
        colours = ScalarMappable(scale, _THREAD_COLOURS)
        figure.colorbar(colours, key, orientation="horizontal", ticks=ticks)
        key.set_xlabel("thread (local_invocation_index)", size=9)
        key.tick_params(labelsize=8)
        key.text(1.13, 1, _LEGEND, va="top", size=9, transform=key.transAxes)
        top = 1 - 0.1 / figure.get_figheight()
        figure.suptitle(self._title(), y=top, size=11, parse_math=False)
        return figure

    def _width(self, name: str) -> int:
        return self.columns.get(name, row_width(self.record.variables[name]))

    def _window(self, name: str) -> tuple[range, range]:
        """The rows and the columns of a variable that are drawn."""
        width = self._width(name)
        height = math.ceil(math.prod(self.record.variables[name].shape) / width)
        elements, _ = _touches([part for part in self.of_workgroup if part.variable == name])

        def crop(size: int, touched: np.ndarray) -> range:
            if size <= _MAX_SIDE or not len(touched):
                return range(min(size, _MAX_SIDE))
            return range(touched.min(), touched.max() + 1)

        return crop(height, elements // width), crop(width, elements % width)

    def _draw_panel(
        self,
        axes: Axes,
        name: str,
        is_store: bool,
        window: tuple[range, range],
        scale: Normalize,
        cell_points: float,
    ) -> None:
        rows, columns = window
        width, variable = self._width(name), self.record.variables[name]

        def cells(accesses: list[Access]) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
            here = [one for one in accesses if (one.variable, one.is_store) == (name, is_store)]
            elements, threads = _touches(here)
            row, column = elements // width - rows[0], elements % width - columns[0]
            inside = (row >= 0) & (row < len(rows)) & (column >= 0) & (column < len(columns))
            return (row[inside], column[inside]), threads[inside]

        image = np.full((len(rows), len(columns), 4), _UNTOUCHED, np.float32)
        image[cells(self.record.accesses)[0]] = _BY_OTHERS
        chosen, threads = cells(self.steps if self.step is None else [self.steps[self.step]])
        lowest, highest = np.full(image.shape[:2], self.threads.stop), np.full(image.shape[:2], -1)
        np.minimum.at(lowest, chosen, threads)
        np.maximum.at(highest, chosen, threads)
        image[highest >= 0] = _THREAD_COLOURS(scale(lowest[highest >= 0]))

        left, top = columns[0] - 0.5, rows[0] - 0.5
        extent = (left, left + len(columns), top + len(rows), top)
        axes.imshow(image, extent=extent, interpolation="nearest", aspect="auto")
        if cell_points > 3:
            _mark_cells(axes, window, lowest, highest, scale, cell_points)
        kind = "stores" if is_store else "loads"
        axes.set_title(f"{name} ({variable.space}): {kind}", size=10, y=1, loc="left")
        axes.tick_params(labelsize=8, length=2)
        for set_ticks, shown in ((axes.set_xticks, columns), (axes.set_yticks, rows)):
            set_ticks(shown[:: 2 ** math.ceil(math.log2(max(len(shown) / 4, 1)))])
        if _is_flat(variable.shape):
            axes.yaxis.set_major_formatter(lambda row, _: f"[{row * width:.0f}]")

    def _title(self) -> str:
        grid = self.record.grid
        who = "every thread" if self.warp is None else f"warp {self.warp}"
        who = who if self.thread is None else f"thread {self.thread}"
        title = f"{self.record.name}: {who} of workgroup {self.workgroup} (of {grid.groups:,})"
        if self.phase is not None and self.phases > 1:
            title += f", after barrier {self.phase}" if self.phase else ", before the first barrier"
        if self.step is None:
            return title
        access = self.steps[self.step]
        does = f"{'store to' if access.is_store else 'load from'} {access.variable}"
        code = access.origin.text.strip()[:90]
        in_storage = self.record.variables[access.variable].space == "storage"
        price = f"{'sectors' if in_storage else 'bank conflicts'} = {cost(self.record, access)}"
        return f"{title}\n{place(access.origin)}:  {code}\nThis {does} costs: {price}"


def cost(record: LaunchRecord, access: Access) -> int:
    """The sectors of one workgroup's access to storage, or else its bank conflicts."""
    variable = record.variables[access.variable]
    batch = Batch(record.grid, access.group, 0, 1, WARP)
    lanes = Lanes(np.isin(batch.local, access.local))
    offsets = access.element * variable.itemsize
    if variable.space == "storage":
        return traffic.sectors(batch, lanes, offsets)
    scalars = round_up(access.width, 2) if access.width > 1 else 1  # A vec3 is padded to four.
    return traffic.bank_conflicts(batch, lanes, offsets, scalars * variable.itemsize)


def _touches(accesses: list[Access]) -> tuple[np.ndarray, np.ndarray]:
    """Every element that `accesses` touch, and beside each the thread that does."""
    pairs = [
        np.array([access.element + component, access.local])
        for access in accesses
        for component in range(access.width)
    ]
    elements, threads = np.concatenate([np.empty((2, 0), int), *pairs], axis=1)
    return elements, threads


def _mark_cells(
    axes: Axes,
    window: tuple[range, range],
    lowest: np.ndarray,
    highest: np.ndarray,
    scale: Normalize,
    cell_points: float,
) -> None:
    """Rule the cells, and write in each its thread, or if there is no room a dot for several."""
    rows, columns = window
    style: dict[str, Any] = {"color": "0.7", "linewidth": 0.3}
    axes.hlines(np.array(rows) + 0.5, columns[0] - 0.5, columns[-1] + 0.5, **style)
    axes.vlines(np.array(columns) + 0.5, rows[0] - 0.5, rows[-1] + 0.5, **style)
    touched = np.argwhere(highest >= 0)
    longest = len(str(lowest[highest >= 0].max(initial=0))) + (highest > lowest).any()
    size = min(1.35 * cell_points / longest, 0.8 * cell_points, 9)
    if size < 5.5 or len(touched) > 128:
        row, column = np.nonzero(highest > lowest)
        axes.scatter(column + columns[0], row + rows[0], (cell_points / 4) ** 2, "white", lw=0)
        return
    for row, column in touched:
        thread = lowest[row, column]
        label = f"{thread}+" if highest[row, column] > thread else str(thread)
        colour = ink_on(_THREAD_COLOURS(scale(thread)))
        position = (column + columns[0], row + rows[0])
        axes.text(*position, label, ha="center", va="center", size=size, c=colour)
