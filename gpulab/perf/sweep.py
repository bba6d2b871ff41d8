"""`sweep`: check and time every configuration of a function, and keep the results."""

import datetime
import json
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from gpulab.display.style import Plot, styled
from gpulab.display.tables import html_table, text_table
from gpulab.display.units import format_time
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.files import read_text, write_whole
from gpulab.paths import NOTEBOOKS
from gpulab.perf.compare import Tolerance
from gpulab.perf.plots import Chart, Panel, draw_note, draw_panel
from gpulab.perf.shaders import is_outdated, short_hash
from gpulab.perf.space import (
    Config,
    Restrictions,
    Space,
    allowed,
    checked_space,
    describe,
    label,
    plain,
    plain_values,
    position,
)
from gpulab.perf.timing import HOST, Timing, describe_device, require_seconds
from gpulab.perf.trial import STATUSES, Amount, Row, Trials, progress_bar
from gpulab.runtime.device import Device

__all__ = ["Row", "Sweep", "load_sweep", "sweep"]

FORMAT_VERSION = 1
RECORDED = NOTEBOOKS / "recorded"


@dataclass(repr=False)
class Sweep:
    """A row for each configuration of `space`, and where and when they were measured."""

    space: Space
    rows: list[Row]
    description: str = ""
    device: str = HOST
    backend: str = ""
    driver: str = ""
    is_software: bool = False
    date: str = ""
    is_recorded: bool = False  # Loaded from a file, rather than measured in this process.

    @property
    def best(self) -> Row | None:
        """The fastest row that is ok, or None if there is none."""
        timed = [(row.timing.median, at) for at, row in enumerate(self.rows) if row.timing]
        return self.rows[min(timed)[1]] if timed else None

    @property
    def shader_hash(self) -> str:
        """A hash of the templates of all the shaders launched, with the files they include."""
        return short_hash(" ".join(sorted({d for row in self.rows for _, d in row.shaders})))

    @property
    def provenance(self) -> str:
        """Such as "Recorded on NVIDIA H100, 2026-12-25"."""
        name = self.device.partition(" (LLVM")[0]  # A title has no room for llvmpipe's version.
        device = describe_device(name, self.is_software)
        return f"Recorded on {device}, {self.date}" if self.is_recorded else f"Live on {device}"

    def add(self, row: Row, device: Device | None) -> None:
        """Append a row that has just been measured on `device`."""
        self.rows.append(row)
        self.date = datetime.date.today().isoformat()
        if device is not None:
            self.device, self.backend, self.driver = device.name, device.backend, device.driver
            self.is_software = device.is_software

    def changed_shaders(self, live: "Sweep | None" = None) -> list[str]:
        """The shaders that differ today: in gpulab's files, or in what `live` launched."""
        then = {shader for row in self.rows for shader in row.shaders}
        changed = {shader[0] for shader in then if is_outdated(shader)}
        if live is not None:
            by_config = {describe(row.config): set(row.shaders) for row in self.rows}
            for row in live.rows:
                old, new = by_config.get(describe(row.config)) or then, set(row.shaders)
                changed |= {name for name, _ in old - new} & {name for name, _ in new - then}
        return sorted(changed)

    def save(self, path: str | Path) -> None:
        """Write the sweep as JSON, for `load_sweep`."""
        head = {key: getattr(self, key) for key in _HEADER}
        record = {"version": FORMAT_VERSION, **head, "shader_hash": self.shader_hash}
        panel = self.panel()
        record["space"] = panel.space
        rows = ",\n".join(f"  {json.dumps(asdict(row))}" for row in panel.rows)
        fields = "".join(f' "{key}": {json.dumps(value)},\n' for key, value in record.items())
        write_whole(path, f'{{\n{fields} "rows": [\n{rows}\n ]\n}}\n')

    def plot(
        self,
        recorded: "Recorded" = None,
        *,
        over: str | Sequence[str] = (),
        kind: str | None = None,
        metric: str = "time",
        units: Mapping[str, str] | None = None,
    ) -> Figure:
        """Draw the timings: a line for one parameter, a heat map for two, a ranking for more.

        Args:
            recorded: a recording's name, a file or a `Sweep`, to show in a second panel.
            over: the parameters to plot. Each point then shows the best of the others.
            kind: "lines", "bars", "heatmap" or "ranking".
            metric: "time", or the rate of "flops" or "bytes" if the sweep was given those.
            units: for the axes, such as `{"n": "elements"}`.
        """
        chart = Chart.checked(self.space, over, kind, metric, units)
        recording = find_recording(recorded)
        with styled():
            figure = Plot((5.2 if recording is None else 8.8, 3.1), layout="constrained")
            axes = figure.subplots(1, 1 if recording is None else 2, squeeze=False)[0]
            draw_panel(axes[0], self.panel(), chart).ring()
            if isinstance(recording, Sweep):
                draw_panel(axes[1], recording.panel(self), chart).ring()
            elif recording is not None:
                draw_note(axes[1], recording)
        return figure

    def panel(self, live: "Sweep | None" = None) -> Panel:
        """The sweep in plain values, with its heading. A recording is compared with `live`."""
        space = {name: plain_values(values) for name, values in self.space.items()}
        rows = [replace(row, config=self._plain(row.config, space)) for row in self.rows]
        is_stale = self.is_recorded and self.changed_shaders(live)
        warning = "The shader has changed since then." if is_stale else ""
        return Panel(space, rows, self.provenance, self.description, warning, self.is_recorded)

    def _plain(self, config: Config, space: Space) -> Config:
        return {n: space[n][position(self.space[n], value) or 0] for n, value in config.items()}

    def _table(self) -> list[list[str]]:
        table, best = [[*self.space, "time", ""]], self.best
        for row in self.rows:
            time = format_time(row.timing.median) if row.timing else row.status
            notes = [row.rate, "best" if row is best else "", row.message.partition("\n")[0]]
            table.append([*map(label, row.config.values()), time, "  ".join(filter(None, notes))])
        return table

    def _caption(self) -> str:
        return ". ".join(filter(None, [self.description, self.provenance, self.panel().warning]))

    def __repr__(self) -> str:
        return text_table(self._caption(), self._table())

    def _repr_html_(self) -> str:
        return html_table(self._caption(), self._table())


Recorded = Sweep | str | Path | None


def sweep(
    fn: Callable[..., Any],
    space: Mapping[str, Iterable[Any]],
    reference: Any = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    restrictions: Restrictions = None,
    seconds: float = 0.1,
    flops: Amount = None,
    bytes: Amount = None,
    description: str = "",
    progress: bool = True,
) -> Sweep:
    """Call `fn(**config)` for every combination of the values in `space`: check it, then time it.

    Args:
        reference: what `fn` must return, within `rtol` and `atol`. Several outputs are a tuple.
        restrictions: a function, or a list of them. Where one is false, no row is made.
        seconds: about how long each configuration is timed for.
        flops, bytes: the work in one call, so that rates can be shown.
        description: a few words on the problem, such as "4096×4096×4096".

    A restriction is a function of any of the parameters, by name, and `reference`, `flops` and
    `bytes` may be too. Tensors that held values before the sweep hold the same ones after it.

    >>> sweep(lambda tile: matmul(a, b, kernel="tiled", tile=tile), {"tile": [8, 16]}, want).best
    """
    lists = checked_space("sweep", fn, space)
    require_seconds("sweep", seconds)
    trials = Trials(fn, lists, reference, Tolerance(rtol, atol), flops, bytes)
    result = Sweep(lists, [], str(description))
    with progress_bar(allowed("sweep", lists, restrictions), "sweep", progress) as bar:
        for config in bar:
            outcome = trials.run(config, seconds)
            result.add(outcome.row, outcome.device)
    return result


def load_sweep(path: str | Path) -> Sweep:
    """The sweep that `Sweep.save` wrote to a file, or the course's recording of that name."""
    file = _locate(path)
    text = read_text(file)
    try:
        record = json.loads(text)
        if (version := record["version"]) == FORMAT_VERSION:
            space = {name: list(plain(values)) for name, values in record["space"].items()}
            rows = [_parse_row(row, space) for row in record["rows"]]
            head = {key: kind(record[key]) for key, kind in _HEADER.items()}
            return Sweep(space, rows, **head, is_recorded=True)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ArgumentError(f"{file} is not a saved sweep, or is damaged: {problem}.") from None
    raise ArgumentError(
        f"{file} has format version {version!r}, and this gpulab reads {FORMAT_VERSION}. "
        "Upgrade gpulab, or run the sweep again."
    )


def find_recording(recorded: Recorded) -> Sweep | str | None:
    """The sweep that `recorded=` stands for, or a note on why there is none to show."""
    if recorded is None or isinstance(recorded, Sweep):
        return recorded and replace(recorded, is_recorded=True)
    if not _locate(recorded).exists():
        return f"There is no recording called {Path(recorded).name}."
    try:
        return load_sweep(recorded)
    except ArgumentError as error:
        return f"The recording cannot be shown. {error}"


_HEADER: dict[str, Any] = {
    "description": str,
    "device": str,
    "backend": str,
    "driver": str,
    "is_software": bool,
    "date": str,
}


def _locate(path: str | Path) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"A saved sweep is a name or a path, not {path!r}.")
    file = Path(path)
    is_name = isinstance(path, str) and file.name == path and not file.suffix
    return RECORDED / f"{path}.json" if is_name and not file.is_file() else file


def _parse_row(record: dict[str, Any], space: Space) -> Row:
    config = {name: plain(record["config"][name]) for name in space}
    timing = record["timing"] and Timing(**record["timing"])
    if record["status"] not in STATUSES or any(config[n] not in space[n] for n in space):
        raise ValueError(f"the row for {describe(config)} has an unknown status or value")
    if timing and not 0 < timing.low <= timing.median <= timing.high < math.inf:
        raise ValueError(f"the row for {describe(config)} has an impossible time")
    flops, bytes = (record[key] and float(record[key]) for key in ("flops", "bytes"))
    shaders = tuple((str(name), str(digest)) for name, digest in record["shaders"])
    return Row(config, record["status"], timing, str(record["message"]), flops, bytes, shaders)
