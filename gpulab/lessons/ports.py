"""Lesson 15: kernels in four dialects, side by side and timed."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import ipywidgets
import numpy as np
from IPython.display import HTML
from markupsafe import Markup
from matplotlib.figure import Figure

from gpulab.benchmarks import ports as ports_benchmark
from gpulab.core.creation import tensor
from gpulab.display.diagram import arrow, box, canvas, cells, grid, write
from gpulab.display.html import FRAME, join, notice, tag
from gpulab.display.listing import Line, listing
from gpulab.display.still import Still
from gpulab.display.style import Colour
from gpulab.errors import LimitError
from gpulab.lab.explore.page import STYLE
from gpulab.lab.explore.timing_plot import TimingPlot
from gpulab.lessons.linked import dialect_buttons, linked_html
from gpulab.perf.plots import Chart
from gpulab.perf.shaders import Shader, digest
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.space import Config
from gpulab.perf.stopwatch import FEWEST_SAMPLES
from gpulab.perf.sweep import Recorded, Sweep, find_recording, sweep
from gpulab.perf.timing import Timing
from gpulab.perf.trial import Row
from gpulab.ports.api import backends, bench, launch_config, run
from gpulab.ports.measure import Measurement
from gpulab.runtime.device import device
from gpulab.runtime.kernel import Kernel, builtin
from gpulab.wgsl.template import shipped

TILES = (4, 8, 16, 32)
_TILED = "matmul/3_tiled.wgsl"
_PORTED = "ports/matmul.wgsl"
_FASTEST = "wgpu fastest"


def tiled_matmul(tile: int) -> Kernel:
    """The WGSL of which the built-in "matmul" is a translation."""
    plain = {"padding": 0, "transpose_a": False, "transpose_b": False}
    return builtin(_PORTED.removesuffix(".wgsl"), tile=tile, **plain)


def time_kernel(kernel: Kernel, /, *inputs: Any, **named: Any) -> None:
    """Time one call of a kernel on each backend that works here, once they all agree."""
    want = run(kernel, *inputs, **named)
    print("ms         upload    kernel  download")
    for backend in backends():
        t = bench(kernel, *inputs, backend=backend, **named)
        pairs = zip(t.result, want, strict=True) if isinstance(want, tuple) else [(t.result, want)]
        if not all(_is_close(*pair) for pair in pairs):
            print(f"{backend:7}  disagrees with wgpu. Does gl.check find anything?")
            continue
        times = "".join(f"{seconds * 1e3:10.3f}" for seconds in (t.upload, t.median, t.download))
        print(f"{backend:7}{times}  on {t.device}")


def _is_close(got: np.ndarray, want: np.ndarray) -> bool:
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    largest = np.abs(want[np.isfinite(want)]).max(initial=0)
    return np.allclose(got, want, rtol=0, atol=1e-3 * largest, equal_nan=True)


def show_code(text: str, start: str = "", stop: str | None = None, language: str = "cuda") -> HTML:
    """Display code, from the line that holds `start` to the one before `stop`."""
    first = text.rfind("\n", 0, text.index(start)) + 1
    last = len(text) if stop is None else text.rfind("\n", 0, text.index(stop, first))
    return framed(textwrap.dedent(text[first:last]), language)


def framed(code: str, language: str) -> HTML:
    """Display code, highlighted as Pygments' `language`."""
    lines = [Line("", line) for line in code.strip("\n").splitlines()]
    return HTML(str(tag("div", listing(lines, language=language), style=f"border:{FRAME}")))


class SideBySide(Still, ipywidgets.VBox):
    """The tiled matmul in two dialects, below its `timings` over tile and backend.

    `controls` are the slider "tile" and the buttons "left" and "right".
    """

    def __init__(self, timings: Sweep, recorded: Recorded = None) -> None:
        tiles, style = timings.space["tile"], {"description_width": "initial"}
        self.controls = {
            "tile": ipywidgets.SelectionSlider(
                options=tiles, index=len(tiles) // 2, description="tile", style=style
            )
        }
        for side, dialect in (("left", "wgsl"), ("right", "cuda")):
            self.controls[side] = dialect_buttons(side, dialect)
        chart = Chart(["tile", "backend"], "lines", "flops", {})
        sweeps = {"timing": timings, "recorded": find_recording(recorded)}
        self._plots = {name: TimingPlot(s, timings, chart) for name, s in sweeps.items() if s}
        self._timings, self._page = timings, ipywidgets.HTML()
        tools = ipywidgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        tools.add_class("gpulab-controls")
        sheet = ipywidgets.HTML(STYLE, layout={"display": "none"})
        super().__init__([tools, self._page, sheet], layout={"max_width": "1000px"})
        for control in self.controls.values():
            control.observe(self._update, "value")
        self._update()

    @property
    def html(self) -> str:
        """What is on display below the controls."""
        return str(self._page.value)

    def _update(self, change: Any = None) -> None:
        tile, left, right = (control.value for control in self.controls.values())
        setting = {"tile": tile, "backend": "wgpu"}
        images = tag("div", (plot.image(setting).html(name) for name, plot in self._plots.items()))
        self._page.value = join(
            self._launch(tile), images, linked_html(tiled_matmul(tile), left, right, height=270)
        )
        self._keep_still()

    def _launch(self, tile: int) -> Markup:
        launch = launch_config("matmul", (1024, 1024), (1024, 1024), tile=tile)
        text = Markup(
            "In every dialect, a 1024 × 1024 result takes <b>{0} × {1} workgroups</b> of "
            "<b>{2} × {2} threads</b>, each with <b>{3:,} bytes</b> of workgroup memory."
        ).format(*launch.grid[:2], tile, launch.shared_bytes)
        failures = (row for row in self._timings.rows if row.config["tile"] == tile and row.message)
        return join(notice(Colour.BLUE, text), (notice(Colour.GREY, repr(row)) for row in failures))

    def static(self) -> HTML:
        """What is on display, as HTML that needs no kernel."""
        return HTML(self.html)

    def __repr__(self) -> str:
        return f"SideBySide({', '.join(str(each.value) for each in self.controls.values())})"


def plot_routes() -> Figure:
    """How each dialect reaches a GPU, and whose."""
    routes = [
        ("WGSL", "wgpu, to Vulkan, Metal or DirectX 12", "nearly any GPU", Colour.BLUE),
        ("CUDA", "NVIDIA's compiler", "NVIDIA's GPUs", Colour.GREEN),
        ("OpenCL", "the maker's OpenCL driver", "many GPUs, and CPUs", Colour.PURPLE),
        ("Metal", "Apple's compiler", "Apple's devices", Colour.ORANGE),
    ]
    figure, (ax,) = canvas(8.0, 2.3)
    spans = [(0, 3), (4.5, 8.5), (14.5, 5.4)]
    for (x, width), title in zip(spans, ["You write", "Compiled by", "Runs on"], strict=True):
        write(ax, x + width / 2, 4.4, title, color=Colour.GREY)
    for row, (*texts, colour) in enumerate(routes):
        y = 3 - row
        for (x, width), text in zip(spans, texts, strict=True):
            box(ax, x, y + 0.1, width, 0.8, colour, text, alpha=0.22)
            if x:
                arrow(ax, (x - 1.3, y + 0.5), (x - 0.2, y + 0.5))
    ax.set(xlim=(0, 20), ylim=(0, 5))
    return figure


def plot_fragments() -> Figure:
    """One multiply-add in each thread of a warp, beside one product of fragments."""
    figure, (ax,) = canvas(8.6, 2.3)
    write(ax, 0, 25.5, "Ordinary arithmetic: sum += a * b", ha="left", weight="bold")
    write(ax, 0, 1, "32 threads, a number each: 32 multiply-adds", ha="left")
    write(ax, 50, 25.5, "Tensor cores: mma_sync(sums, a, b, sums)", ha="left", weight="bold")
    write(
        ax, 50, 1, "32 threads, three fragments between them: 16³ = 4,096 multiply-adds", ha="left"
    )
    operands = [
        ("sum", "float32", Colour.GREEN, "+="),
        ("a", "float16", Colour.BLUE, "@"),
        ("b", "float16", Colour.ORANGE, ""),
    ]
    for at, (name, dtype, colour, sign) in enumerate(operands):
        x, y, tint = 50 + 22 * at, 17 - 5 * at, f"{colour}99"
        cells(ax, grid(1, 32, 6, y), tint, edge=0.5)
        write(ax, 5, y + 0.5, name, ha="right")
        cells(ax, grid(16, 16, x, 6.5), tint, edge=0.5)
        write(ax, x + 8, 4.5, f"16 × 16 {dtype}", color=Colour.GREY)
        write(ax, x + 19, 14.5, sign, size=11)
    ax.set(xlim=(0, 112), ylim=(0, 28), aspect="equal")
    return figure


def time_dialects(a: np.ndarray, b: np.ndarray, tiles: Sequence[int] = TILES) -> Sweep:
    """Check and time the tiled product at each tile size, on each backend that works here."""
    (m, k), n = a.shape, b.shape[1]
    names, want = backends(), a @ b
    arrays = [x.astype(np.float32) for x in (a, b, np.zeros((m, n)))]
    sizes = {"m": m, "n": n, "k": k, "threads": (n, m)}
    result = Sweep({"tile": list(tiles), "backend": list(names)}, [], f"{m}×{n}×{k}, kernel only")
    for tile in tiles:
        for backend in names:
            config = {"tile": tile, "backend": backend}
            try:
                measured = bench(tiled_matmul(tile), *arrays, **sizes, backend=backend)
                row = timed_row(config, measured, want, [_PORTED], 2.0 * m * n * k)
            except LimitError as error:
                row = Row(config, "illegal", message=str(error))
            result.add(row, device())
    return result


def dialects(quick: bool) -> Sweep:
    """One tiled algorithm in each dialect."""
    side = benchmark_size(quick, 32, 2048, h100_seconds=0.019, power=3)
    return time_dialects(*matrices(side), TILES[1:3] if quick else TILES)


def tensor_cores(quick: bool) -> Sweep:
    """What `gpulab bench ports` measures, and the library's best kernel, slowest first."""
    records = ports_benchmark.run(quick)
    size = records[0]["size"]
    a, b = matrices(size)
    left, right, flops = tensor(a), tensor(b), 2.0 * size**3
    result = sweep(
        lambda kernel: left @ right,
        {"kernel": [_FASTEST]},
        a @ b,
        flops=flops,
        description=f"{size}×{size}×{size}, kernel only",
        progress=False,
    )
    # A backend on the CPU is given a smaller problem, which would not compare.
    for record in (record for record in records if record["size"] == size):
        name, backend, seconds = record["kernel"], record["backend"], record["seconds"]
        config = {"kernel": f"{backend} {name}" if name == "tiled" else name}
        used = _used(_TILED if backend == "wgpu" else _PORTED) if name == "tiled" else ()
        timing = seconds and _single(seconds, record["device"], result.is_software)
        result.rows.append(Row(config, record["status"], timing, "", flops, None, used))
    result.rows.sort(key=lambda row: -(row.timing.median if row.timing else math.inf))
    result.space["kernel"] = [row.config["kernel"] for row in result.rows]
    return result


def matrices(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The same two random square matrices every time."""
    a, b = np.random.default_rng(0).standard_normal((2, size, size), np.float32)
    return a, b


def timed_row(
    config: Config,
    measured: Measurement,
    want: np.ndarray,
    files: Sequence[str],
    flops: float | None = None,
) -> Row:
    """A sweep's row for a kernel from these `files`. A wrong result gets no time."""
    if ports_benchmark.row("tiled", measured, want)["status"] != "ok":
        return Row(config, "wrong", message="The result differs from NumPy's.")
    times = measured.median, measured.low, measured.high
    timing = Timing(*times, "wall", measured.device, measured.is_software, FEWEST_SAMPLES, 1, 0.0)
    return Row(config, "ok", timing, flops=flops, shaders=_used(*files))


def _single(seconds: float, name: str, is_software: bool) -> Timing:
    """A time that comes without its quartiles."""
    return Timing(seconds, seconds, seconds, "wall", name, is_software, 1, 1, 0.0)


def _used(*paths: str) -> tuple[Shader, ...]:
    return tuple((path, digest(shipped(path))) for path in paths)
