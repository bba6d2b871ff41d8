"""Diagrams for the first lessons: how threads are laid out, and which memory they touch.

A `plot_` function returns a figure. A `draw_` function draws on what `explore` gives it.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_hex, to_rgb
from matplotlib.figure import Figure

from gpulab.checker.batch import WARP
from gpulab.checker.traffic import BANKS, SECTOR_FLOATS
from gpulab.display.diagram import arrow, canvas, cells, grid, subplots, write
from gpulab.display.style import SERIES, Colour, Plot, styled
from gpulab.display.units import format_time, time_unit
from gpulab.perf.timing import Timing, describe_device

_BLUE, _ORANGE = 0, 1  # Places in the palette, for `_tint`.


def plot_loop_and_launch(n: int = 8) -> Figure:
    """One worker that visits `n` elements in turn, beside `n` threads that take one each."""
    figure, (loop, launch) = canvas(7.2, 2.1, panels=2)
    names = [f"i={i}" for i in range(n)]
    cells(loop, [(i, i) for i in range(n)], _tint(_BLUE), names)
    cells(launch, grid(1, n), [_tint(i) for i in range(n)], names)
    _title(loop, "A loop: one worker, one element after another")
    _title(launch, "A kernel: a thread for each element")
    for ax in (loop, launch):
        arrow(ax, (-0.3, 0), (-0.3, n))
        write(ax, -0.65, n / 2, "time", rotation=90)
        ax.set(xlim=(-0.9, n + 0.1), ylim=(n + 0.2, -0.2))
    return figure


def draw_fractal(ax: Axes, result: np.ndarray) -> None:
    """Counts of steps as colours. Points that never flew away are black."""
    ax.imshow(np.sqrt(np.where(result < result.max(), result, 0)), cmap="magma")
    ax.set_title(f"{result.size:,} pixels, a thread for each")
    ax.set_axis_off()


def draw_warps(ax: Axes, workgroup_size: int) -> None:
    """The first warps of a launch, with a colour for each workgroup and idle lanes left grey."""
    warps, each = 12, math.ceil(workgroup_size / WARP)
    places = [(lane, warp) for warp in range(warps) for lane in range(WARP)]
    colours = [
        _tint(warp // each, 0.9) if warp % each * WARP + lane < workgroup_size else Colour.PALE
        for lane, warp in places
    ]
    cells(ax, np.subtract(places, 0.5), colours)
    ax.set_title(
        f"Warps, coloured by workgroup: {workgroup_size / (each * WARP):.0%} of lanes work"
    )
    ax.set(xlim=(-0.5, WARP - 0.5), ylim=(warps - 0.5, -0.5), xlabel="lane", ylabel="warp")
    _ticks(ax, [0, 8, 16, 24, 31], range(0, warps, 4))


def plot_ids(n: int, workgroup_size: int) -> Figure:
    """Each thread's three ids, above the element that it takes. Spare threads find none."""
    groups = math.ceil(n / workgroup_size)
    ids = np.arange(groups * workgroup_size)
    figure, (ax,) = canvas(7.2, 1.9)
    colours = [_tint(i // workgroup_size) for i in ids]
    starts = [(group * workgroup_size, 0) for group in range(groups)]
    cells(ax, starts, colours[::workgroup_size], range(groups), width=workgroup_size)
    cells(ax, grid(1, ids.size, top=1), colours, ids % workgroup_size)
    cells(ax, grid(1, ids.size, top=2), colours, ids)
    cells(ax, grid(1, n, top=3.8), Colour.PALE, [f"x[{i}]" for i in range(n)])
    for i in ids:
        arrow(ax, (i + 0.5, 3.05), (i + 0.5, 3.75), colour=Colour.GREY if i < n else Colour.RED)
    for i in ids[n:]:
        write(ax, i + 0.5, 4.3, "?", color=Colour.RED, weight="bold", size=11)
    names = ["workgroup_id", "local_invocation_id", "global_invocation_id", "memory"]
    for y, name in zip((0.5, 1.5, 2.5, 4.3), names, strict=True):
        write(ax, -0.2, y, name, ha="right")
    ax.set(xlim=(0, ids.size), ylim=(4.9, -0.1))
    return figure


def plot_row_major(rows: int, cols: int) -> Figure:
    """A matrix, and the flat buffer that holds it."""
    figure, (ax,) = canvas(7.6, 1.9)
    flat = range(rows * cols)
    colours, left = [_tint(i // cols) for i in flat], cols + 1.6
    cells(ax, grid(rows, cols), colours, flat)
    cells(ax, grid(1, len(flat), left, rows / 2 - 0.5), colours, flat)
    for row in range(rows):
        write(ax, -0.15, row + 0.5, f"row {row}", ha="right")
        write(ax, left + (row + 0.5) * cols, rows / 2 - 0.85, f"row {row}")
    for col in range(cols):
        write(ax, col + 0.5, -0.35, f"col {col}", size=7.5)
    arrow(ax, (cols + 0.3, rows / 2), (left - 0.3, rows / 2))
    write(ax, left + len(flat) / 2, rows / 2 + 1.1, f"i = row * {cols} + col", family="monospace")
    ax.set(xlim=(0, left + len(flat)), ylim=(rows, -0.7), aspect="equal")
    return figure


def landscape(rows: int, cols: int) -> np.ndarray:
    """A grey image of a sun over hills, at any size, with values from 0 to 1."""
    down, across = np.ogrid[0 : 1 : rows * 1j, 0 : 1 : cols * 1j]
    from_sun = np.hypot((across - 0.62) * cols / rows, down - 0.33)
    image = np.where(from_sun < 0.13, 1, 0.55 + 0.3 * down + 0.25 * np.exp(-5 * from_sun))
    for hill, shade in enumerate((0.55, 0.4, 0.25)):
        waves = np.sin((7 - hill) * across + 2.5 * hill + 3) + 0.3 * np.sin(19 * across + hill)
        image = np.where(down > 0.52 + 0.16 * hill + 0.07 * waves, shade, image)
    return image.astype(np.float32)


def plot_images(**images: Any) -> Figure:
    """Grey or colour images side by side, each under its keyword."""
    figure, axes = canvas(3.2 * len(images), 2.4, panels=len(images))
    for ax, (name, image) in zip(axes, images.items(), strict=True):
        draw_image(ax, np.asarray(image))
        _title(ax, f"{name}, of shape {image.shape}")
    return figure


def draw_image(ax: Axes, result: np.ndarray) -> None:
    """A grey or colour image with values from 0 to 1."""
    ax.imshow(result.clip(0, 1), cmap="gray", vmin=0, vmax=1)
    ax.set_title(f"The result, of shape {result.shape}")
    ax.set_axis_off()


def draw_workgroups(ax: Axes, shape: tuple[int, int], width: int, height: int) -> None:
    """The workgroups that cover a landscape of this `shape`, with spare threads in orange."""
    rows, cols = shape
    down, across = math.ceil(rows / height), math.ceil(cols / width)
    bottom, right = down * height, across * width
    cells(ax, [(0, 0)], _tint(_ORANGE, 0.7), width=right, height=bottom)
    ax.imshow(landscape(rows, cols), "gray", vmin=0, vmax=1, extent=(0, cols, rows, 0), zorder=2)
    lines: Any = {"color": Colour.BLUE, "lw": 0.3 if width * height < 16 else 1, "zorder": 3}
    ax.hlines(np.arange(down + 1) * height, 0, right, clip_on=False, **lines)
    ax.vlines(np.arange(across + 1) * width, 0, bottom, clip_on=False, **lines)
    spare = 1 - rows * cols / (bottom * right)
    ax.set_title(f"{across * down:,} workgroups; {spare:.0%} of threads spare (orange)")
    ax.set(xlim=(0, max(right, 64)), ylim=(max(bottom, 32), 0))
    ax.set(xlabel="id.x, the column", ylabel="id.y, the row")
    _ticks(ax, range(0, 65, 16), range(0, 33, 16))


def plot_broadcast(rows: int = 3, cols: int = 5, row: int = 1, col: int = 3) -> Figure:
    """The sum of a column and a row, and the cells that one thread touches."""
    figure, (ax,) = canvas(7.2, 1.7)
    own = {"a": lambda r, c: (r, 0), "b": lambda r, c: (0, c), "y": lambda r, c: (r, c)}
    captions = ["a[row]", "b[col]", "y[row * cols + col]"]
    for at, (name, stored) in enumerate(own.items()):
        left, places = at * (cols + 1.4), list(np.ndindex(rows, cols))
        strengths = [
            0.8 if cell == stored(row, col) else 0.35 if cell == stored(*cell) else 0.08
            for cell in places
        ]
        indices = {
            "a": [r for r, _ in places],
            "b": [c for _, c in places],
            "y": range(len(places)),
        }
        colours = [_tint(at, strength) for strength in strengths]
        cells(ax, grid(rows, cols, left), colours, indices[name])
        write(ax, left + cols / 2, -0.45, captions[at], family="monospace")
    for at, sign in enumerate("+=", 1):
        write(ax, at * (cols + 1.4) - 0.7, rows / 2, sign, size=14)
    ax.set(xlim=(0, 3 * cols + 2.8), ylim=(rows, -0.9), aspect="equal")
    return figure


def plot_owners(strips: Mapping[str, Sequence[int]]) -> Figure:
    """Under each title, the thread that takes each element. Every thread's first is darker."""
    figure, (ax,) = canvas(7.2, 0.75 * len(strips))
    for at, (title, owners) in enumerate(strips.items()):
        threads = list(owners)
        colours = [_tint(t, 0.8 if threads.index(t) == i else 0.25) for i, t in enumerate(threads)]
        _strip(ax, at, title, colours, threads)
    return figure


def plot_selections(size: int, selections: Mapping[str, Any]) -> Figure:
    """Under each title, a buffer of `size` cells with the selected ones numbered in their order."""
    figure, (ax,) = canvas(7.2, 0.6 * len(selections))
    for at, (title, selected) in enumerate(selections.items()):
        order = {int(cell): turn for turn, cell in enumerate(np.ravel(selected))}
        is_run = bool(np.all(np.diff(list(order)) == 1))
        colour = _tint(_BLUE if is_run else _ORANGE)
        colours = [colour if cell in order else Colour.PALE for cell in range(size)]
        verdict = "one unbroken run, so a view" if is_run else "not one run in order, so a copy"
        labels = [order.get(cell, "") for cell in range(size)]
        _strip(ax, at, f"{title}: {verdict}", colours, labels)
    return figure


def plot_two_memories() -> Figure:
    """The host and the device, each with a wide road to its own memory and a narrow one between."""
    figure, (ax,) = canvas(7.2, 2.0)
    sides = [
        (0, _BLUE, "The host: a CPU, running Python", "its memory: NumPy arrays", 0.5, "fast"),
        (7, _ORANGE, "The device: a GPU, running kernels", "its memory: tensors", 2.6, "very fast"),
    ]
    for left, colour, processor, memory, road, speed in sides:
        cells(ax, [(left, 0), (left, 2)], _tint(colour), [processor, memory], width=4)
        cells(ax, [(left + 2 - road / 2, 1)], _tint(colour, 0.2), [speed], width=road)
    arrow(ax, (4.1, 2.3), (6.9, 2.3))
    arrow(ax, (6.9, 2.7), (4.1, 2.7))
    write(ax, 5.5, 2.05, "gl.tensor(array)", family="monospace")
    write(ax, 5.5, 2.95, "x.numpy()", family="monospace")
    write(ax, 5.5, 1.6, "slow")
    ax.set(xlim=(0, 11), ylim=(3.2, -0.1))
    return figure


def plot_waiting() -> Figure:
    """Three launches with a wait after each, and with one wait after all."""
    starts = (0, 5.5, 11)
    each = [(t + dt, *span) for t in starts for dt, *span in [(0, 1.5, "launch"), (1.5, 4, "wait")]]
    once = [(0, 1.5, "launch"), (1.5, 1.5, "launch"), (3, 1.5, "launch"), (4.5, 5, "wait")]
    return _timelines(
        {
            "Asking for each result in turn": (each, [(t + 2.5, 2, "kernel") for t in starts]),
            "Asking for them all at the end": (once, [(t, 2, "kernel") for t in (2.5, 4.5, 6.5)]),
        }
    )


def plot_stopwatches() -> Figure:
    """A stopwatch that stops when the launch returns, and one that waits for the kernel."""
    launch, kernel = (0, 1.5, "launch"), (2.5, 12, "kernel")
    return _timelines(
        {
            "Without gl.sync()": ([launch], [kernel]),
            "With gl.sync()": ([launch, (1.5, 14, "wait")], [kernel]),
        },
        stopwatch=True,
    )


def draw_pipeline(figure: Figure, cache: str) -> None:
    """The steps from source to launch. A "warm" cache skips the two slow ones."""
    figure.set_figheight(1.15)
    ax, is_warm = figure.subplots(), cache == "warm"
    steps = ["WGSL source", "validate it", "compile it", "pipeline", "launch"]
    slow = Colour.PALE if is_warm else _tint(_ORANGE, 0.8)
    colours = [_tint(_BLUE), slow, slow, _tint(_BLUE), _tint(_BLUE)]
    cells(ax, [(1.4 * at, 0) for at in range(len(steps))], colours, steps)
    for at in [3] if is_warm else range(4):
        arrow(ax, (1.4 * at + 1.03, 0.5), (1.4 * at + 1.37, 0.5))
    if is_warm:
        ax.plot([0.5, 0.5, 4.7], [1, 1.5, 1.5], color=Colour.GREY, lw=1)
        arrow(ax, (4.7, 1.5), (4.7, 1))
    news = "a hit: this source has been seen before" if is_warm else "a miss: do it all"
    write(ax, 2.6, 1.85 if is_warm else 1.4, news)
    ax.set(xlim=(-0.1, 6.7), ylim=(2.1, -0.1))
    ax.set_axis_off()


def plot_fusion(steps: Sequence[str]) -> Figure:
    """The trips to memory that these steps make as a kernel each, and as one kernel."""
    figure, axes = canvas(7.6, 1.8, panels=2)
    for ax, kernels in zip(axes, (steps, [", ".join(steps)]), strict=True):
        width = len(steps) / len(kernels)
        lefts = np.arange(len(kernels)) * width
        cells(ax, [(x + 0.05, 0) for x in lefts], _tint(_BLUE), kernels, width=width - 0.1)
        cells(ax, [(0.05, 2)], _tint(_ORANGE), ["memory"], width=len(steps) - 0.1)
        for left in lefts:
            arrow(ax, (left + 0.25, 1.95), (left + 0.25, 1.05))
            arrow(ax, (left + width - 0.25, 1.05), (left + width - 0.25, 1.95))
        name = "A kernel for each step" if len(kernels) > 1 else "One fused kernel"
        _title(ax, f"{name}: {2 * len(kernels)} trips")
        ax.set(xlim=(0, len(steps) + 0.1), ylim=(3, -0.1))
    return figure


@styled()
def plot_times(timings: Mapping[str, Timing]) -> Figure:
    """A bar for each of `bench`'s timings."""
    figure, (ax,) = subplots(6.4, 0.8 + 0.3 * len(timings))
    _time_bars(ax, {name: timing.median for name, timing in timings.items()}, Colour.BLUE)
    first = next(iter(timings.values()))
    figure.suptitle(f"On {describe_device(first.device, first.is_software)}", size=9)
    return figure


def draw_limits(ax: Axes, memory: float, arithmetic: float) -> None:
    """The seconds that a kernel's bytes need and that its FLOPs need. The longer is the limit."""
    colours = [Colour.BLUE, _tint(_BLUE, 0.25)]
    is_memory = memory > arithmetic
    _time_bars(ax, {"bytes": memory, "FLOPs": arithmetic}, colours if is_memory else colours[::-1])
    ax.set_title(f"The least time for each: {'memory' if is_memory else 'compute'}-bound")


def draw_sectors(figure: Figure, indices: np.ndarray) -> None:
    """The floats that one warp asks for, in the first thousand or so of a buffer."""
    figure.set_figheight(2.0)
    ax, rows, cols = figure.subplots(), 8, 16 * SECTOR_FLOATS
    _draw_fetched(ax, indices, rows, cols, "One warp's load")
    ax.set(xlabel=f"the buffer, {cols} floats to a line", ylabel="index")
    ax.set_yticks(range(0, rows, 2), map(str, range(0, rows * cols, 2 * cols)))


def plot_sectors(patterns: Mapping[str, np.ndarray]) -> Figure:
    """Under each title, the floats that a warp asks for, along one line of memory."""
    cols = (
        max(indices.max() for indices in patterns.values()) // SECTOR_FLOATS + 1
    ) * SECTOR_FLOATS
    with styled():
        figure = Plot((8.0, 0.58 * len(patterns)), layout="constrained")
        for at, (title, indices) in enumerate(patterns.items(), 1):
            _draw_fetched(figure.add_subplot(len(patterns), 1, at), indices, 1, cols, title)
    return figure


def plot_tile_turn(side: int = 4) -> Figure:
    """A square on its way from x through a tile to y, coloured by its rows in x."""
    figure, (ax,) = canvas(7.6, 2.5)
    square = np.arange(side * side).reshape(side, side)
    tile, y = 2 * side + 4, 3 * side + 8  # Their left edges.
    for left, name in ((0, "x"), (y, "y")):
        cells(ax, grid(2 * side, 2 * side, left), Colour.PALE)
        write(ax, left + side, -0.6, f"{name}, in global memory")
    write(ax, tile + side / 2, side / 2 - 0.6, "tile, in workgroup memory")
    for left, top, values in ((side, 0, square), (tile, side / 2, square), (y, side, square.T)):
        colours = [_tint(value // side) for value in values.flat]
        cells(ax, grid(side, side, left, top), colours, values.ravel(), size=7)
    arrow(ax, (2 * side + 0.3, side * 0.7), (tile - 0.3, side))
    arrow(ax, (tile + side + 0.3, side), (y - 0.3, side * 1.3))
    write(ax, 2 * side + 2, side * 1.4, "load a row,\nput it in\na row")
    write(ax, y - 2, side * 1.7, "take a column,\nstore it as\na row")
    ax.set(xlim=(0, y + 2 * side), ylim=(2 * side, -1.2), aspect="equal")
    return figure


def draw_banks(ax: Axes, tile: int, padding: int) -> None:
    """Where a padded tile lies in the banks, and the cells that the first warp reads from it."""
    length = tile + padding
    memory = np.zeros(max(math.ceil(tile * length / BANKS), 8) * BANKS)
    memory[: tile * length].reshape(tile, length)[:, :tile] = 1
    memory[_column_reads(tile, padding)] = 2
    _memory_map(ax, memory.reshape(-1, BANKS), _tint(_BLUE, 0.25), 1)
    ax.set_title("The tile in memory, and what one warp reads (dark)")
    ax.set(xlabel="bank", ylabel="line of 32 floats")
    _ticks(ax, [0, 8, 16, 24, 31], range(0, memory.size // BANKS, 8))


def draw_queues(ax: Axes, tile: int, padding: int) -> None:
    """How many of that warp's lanes wait at each bank."""
    queues = np.bincount(_column_reads(tile, padding) % BANKS, minlength=BANKS)
    ax.bar(range(BANKS), queues, color=Colour.BLUE if queues.max() == 1 else Colour.RED)
    ax.set_title(f"The longest queue sets the passes: {queues.max()}")
    ax.set(xlim=(-1, BANKS), ylim=(0, WARP), xlabel="bank", ylabel="lanes waiting")
    ax.set(xticks=[0, 8, 16, 24, 31], yticks=[1, 8, 16, 24, 32])


def _time_bars(ax: Axes, seconds: Mapping[str, float], colours: str | Sequence[str]) -> None:
    size, unit = time_unit(max(seconds.values()))
    bars = ax.barh(list(seconds), [value / size for value in seconds.values()], 0.6, color=colours)
    ax.bar_label(bars, [format_time(value) for value in seconds.values()], padding=3)
    ax.set_xlabel(f"time ({unit})")
    ax.margins(x=0.18)
    ax.invert_yaxis()


def _draw_fetched(ax: Axes, indices: np.ndarray, rows: int, cols: int, title: str) -> None:
    """The wanted floats in blue, and the rest of their sectors in orange."""
    sectors = np.unique(indices // SECTOR_FLOATS)
    memory = np.zeros((rows * cols // SECTOR_FLOATS, SECTOR_FLOATS))
    memory[sectors] = 1
    memory.flat[indices] = 2
    _memory_map(ax, memory.reshape(rows, cols), _tint(_ORANGE, 0.6), SECTOR_FLOATS)
    ax.vlines(np.arange(cols) - 0.5, -0.5, rows - 0.5, "white", lw=0.3)
    used = np.unique(indices).size / (sectors.size * SECTOR_FLOATS)
    ax.set_title(f"{title}: {sectors.size} sectors, {used:.0%} of their floats wanted")
    _ticks(ax, [], [])


def _column_reads(tile: int, padding: int) -> np.ndarray:
    """The flat index of `tile[t.x][t.y]` for each lane of the first warp."""
    y, x = np.divmod(np.arange(min(WARP, tile * tile)), tile)
    return x * (tile + padding) + y


def _memory_map(ax: Axes, kinds: np.ndarray, middle: str, cell_width: int) -> None:
    """Kinds 0, 1 and 2 in grey, `middle` and blue, ruled into cells."""
    rows, cols = kinds.shape
    colours = ListedColormap([Colour.PALE, middle, Colour.BLUE])
    ax.imshow(kinds, colours, vmin=0, vmax=2, aspect="auto", interpolation="nearest")
    ax.hlines(np.arange(rows) - 0.5, -0.5, cols - 0.5, "white", lw=1.2 if rows < 20 else 0.4)
    columns = np.arange(0, cols, cell_width) - 0.5
    ax.vlines(columns, -0.5, rows - 0.5, "white", lw=3 if cell_width > 1 else 0.4)


def _timelines(stories: Mapping[str, tuple[Any, Any]], stopwatch: bool = False) -> Figure:
    """Under each title, the host's spans above the device's: each a start, a length, a label."""
    figure, (ax,) = canvas(7.6, 1.25 * len(stories))
    colours = {"launch": _tint(_BLUE), "wait": Colour.PALE, "kernel": _tint(_ORANGE)}
    for at, (title, (host, device)) in enumerate(stories.items()):
        top = 3.6 * at
        write(ax, 0, top - 0.5, title, ha="left")
        for y, name, spans in ((top, "host", host), (top + 1, "device", device)):
            write(ax, -0.2, y + 0.5, name, ha="right")
            for start, length, label in spans:
                cells(ax, [(start, y)], colours[label], [label], width=length)
        if stopwatch:
            end = host[-1][0] + host[-1][1]
            ax.vlines(end, top - 0.1, top + 2.1, Colour.RED)
            write(ax, end + 0.15, top + 0.5, "the watch stops", ha="left", color=Colour.RED)
    bottom = 3.6 * len(stories) - 1.1
    arrow(ax, (0, bottom), (17.4, bottom))
    write(ax, 17.6, bottom, "time", ha="left")
    ax.set(xlim=(0, 18.6), ylim=(bottom + 0.4, -1))
    return figure


def _strip(ax: Axes, at: int, title: str, colours: Sequence[str], labels: Sequence[Any]) -> None:
    """The `at`th buffer from the top, under its title."""
    write(ax, 0, 2.2 * at - 0.45, title, ha="left")
    cells(ax, grid(1, len(colours), top=2.2 * at), colours, labels)
    ax.set(xlim=(0, len(colours)), ylim=(2.2 * at + 1.1, -0.9))


def _tint(number: int | np.integer, strength: float = 0.45) -> str:
    """The palette's colours in turn, pale enough to write on. Red is kept for faults."""
    red, green, blue = 1 - strength * (1 - np.array(to_rgb(SERIES[number % 5])))
    return to_hex((red, green, blue))


def _title(ax: Axes, text: str) -> None:
    ax.set_title(text, loc="left", size=9)


def _ticks(ax: Axes, across: Sequence[int], down: Sequence[int]) -> None:
    """Numbers along the edges, with no frame and no marks."""
    ax.set(xticks=across, yticks=down)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
