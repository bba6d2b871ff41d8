"""The suite's chart: each case beside its peers, and its place under the roofline."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.display.style import SERIES, Colour, Plot, styled
from gpulab.display.units import rate_unit
from gpulab.perf.roofline import Roofline

Rows = Sequence[dict[str, Any]]


def draw(rows: Rows, roof: Roofline) -> Figure:
    """A chart of the rows that `gpulab bench` saves."""
    height = 1 + 0.19 * len(rows)
    with styled():
        figure = Plot((9, height + 3.2), layout="constrained")
        rows_of_chart = figure.add_gridspec(2, 1, height_ratios=[height, 3.2])
        upper, lower = (figure.add_subfigure(rows_of_chart[i]) for i in range(2))
        shares, ratios = upper.subplots(1, 2, sharey=True)
        _draw_shares(shares, rows, roof)
        _draw_ratios(ratios, rows)
        _draw_roofline(lower.subplots(), rows, roof)
    return figure


def _draw_shares(ax: Axes, rows: Rows, roof: Roofline) -> None:
    for key, label, colour in [
        ("kernel_seconds", "kernels alone", Colour.SKY),
        ("seconds", "whole call", Colour.BLUE),
    ]:
        shares = [
            100 * roof.shortest_time(row["flops"], row["bytes"]) / row[key] if "flops" in row else 0
            for row in rows
        ]
        ax.barh(range(len(rows)), shares, 0.7, color=colour, label=label)
    ax.set_yticks(range(len(rows)), [f"{row['name']}  ({n})" for n, row in enumerate(rows, 1)])
    ax.set(xlabel="share of the roof (%)", ylim=(len(rows) - 0.4, -0.6))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    ax.grid(axis="x")


def _draw_ratios(ax: Axes, rows: Rows) -> None:
    peers = dict.fromkeys(peer for row in rows for peer in row["peers"])
    for peer, colour, marker in zip(peers, SERIES, "osD^vP", strict=False):
        places = [y for y, row in enumerate(rows) if peer in row["peers"]]
        ratios = [rows[y]["peers"][peer] / rows[y]["seconds"] for y in places]
        ax.plot(ratios, places, marker, color=colour, label=peer, markersize=4.5)
    ax.axvline(1, color=Colour.GREY, linewidth=1)
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.set_xlabel("gpulab's speed over the peer's")
    ax.grid()
    if peers:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1))


def _draw_roofline(ax: Axes, rows: Rows, roof: Roofline) -> None:
    size, _ = rate_unit(roof.flops, "FLOP")
    counted = {n: row for n, row in enumerate(rows, 1) if row.get("flops")}
    work = {str(n): (row["flops"], row["bytes"], row["seconds"]) for n, row in counted.items()}
    roof.plot(work, ax)
    if legend := ax.get_legend():
        legend.remove()  # It would be too long, so the points carry the cases' numbers instead.
    labels: dict[tuple[float, float], list[str]] = {}
    for number, (flops, nbytes, seconds) in work.items():
        here = flops / nbytes, flops / seconds / size
        near = (place for place in labels if np.abs(np.log(np.divide(place, here))).max() < 0.4)
        labels.setdefault(next(near, here), []).append(number)  # Close points share one label.
    for place, numbers in labels.items():
        text = textwrap.fill(", ".join(numbers), 12)
        ax.annotate(text, place, (6, -2), textcoords="offset points", fontsize=7, va="top")
