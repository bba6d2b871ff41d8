"""Lesson 12: a function beside its slope, and the autograd graph behind a tensor."""

from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.core.autograd import Edge, Node
from gpulab.core.tensor import Tensor, checked
from gpulab.display.style import Colour, Plot, literal, styled
from gpulab.errors import AutogradError, LimitError
from gpulab.runtime.array import Array

MOST_NODES = 40
_COLUMN, _ROW = 1.0, 0.72  # A column's width and a row's height, in inches.
_HALF_BOX = 0.37  # Half a box's width, in columns.


def draw_slope(figure: Figure, x: np.ndarray, y: np.ndarray, slope: np.ndarray) -> None:
    """A function, and beside it the slope that backward gave and the one that `y` really has."""
    left, right = figure.subplots(1, 2)
    left.plot(x, y)
    left.set(title="Forward", xlabel="x", ylabel="y", ylim=(x[0] / 2, x[-1]))
    some = slice(len(x) // 50, -1, max(len(x) // 25, 1))
    right.plot(x, slope, color=Colour.ORANGE, label="from backward")
    right.plot(x[some], np.gradient(y, x)[some], "o", ms=3.5, label="measured on the left")
    right.set(title="Backward", xlabel="x", ylabel="slope of y", ylim=(-0.25, 1.25))
    right.legend(loc="upper left")
    for ax in (left, right):
        ax.grid()


@dataclass(eq=False)
class Place:
    """A node's spot in the drawing. One with no node holds a lane open for a long arrow."""

    column: int
    node: Node | None = None
    row: float = 0.0
    feeds: list["Place"] = field(default_factory=list)  # In `x * x`, x feeds the op twice.


def plot_graph(output: Tensor, /, **names: Tensor) -> Figure:
    """Draw the ops that made `output`, with the shapes they gave and the tensors they saved.

    Keywords name the inputs, as in `plot_graph(loss, x=x, weight=weight)`.
    """
    if (root := checked("plot_graph", output)._edge) is None:
        raise AutogradError(
            "plot_graph: this tensor has no graph. Compute it from one with requires_grad=True."
        )
    edges = {name: checked("plot_graph", tensor)._edge for name, tensor in names.items()}
    titles = {edge.node: name for name, edge in edges.items() if edge}
    places = lay_out(root.node)
    shapes = _shapes(root, [place.node for place in places if place.node])
    columns, rows = places[0].column + 1, [place.row for place in places]
    height = max(rows) - min(rows) + 1
    with styled():
        figure = Plot((columns * _COLUMN, height * _ROW))
        ax = figure.add_axes((0, 0, 1, 1))
        for place in places:
            _draw_arrows(ax, place)
            if place.node:
                _draw_node(ax, place, place.node, titles.get(place.node), shapes[place.node])
        ax.set(xlim=(-0.5, columns - 0.5), ylim=(max(rows) + 0.5, min(rows) - 0.5))
        ax.set_axis_off()
    return figure


def lay_out(root: Node) -> list[Place]:
    """Places for the graph, the root's first. Each stands one column left of all that it feeds."""
    depths = _depths(root)
    last = max(depths.values())
    spots = {node: Place(last - depth, node) for node, depth in depths.items()}
    places = list(spots.values())
    for node, spot in spots.items():
        for source in (spots[each] for each in node.sources()):
            lane = [Place(column) for column in range(source.column + 1, spot.column)]
            for before, after in pairwise([source, *lane, spot]):
                before.feeds.append(after)
            places += lane
    for column in reversed(range(last)):
        _stack([place for place in places if place.column == column])
    return places


def _depths(root: Node) -> dict[Node, int]:
    """Each node's longest way to the root, starting with the root's."""
    users: dict[Node, list[Node]] = {root: []}
    unvisited = [root]
    while unvisited:
        node = unvisited.pop()
        for source in node.sources():
            if source not in users:
                unvisited.append(source)
            users.setdefault(source, []).append(node)
        if len(users) > MOST_NODES:
            raise LimitError(
                f"plot_graph draws up to {MOST_NODES} ops and inputs, and this graph has more. "
                "Draw a part: detach() a tensor on the way, and set its requires_grad."
            )
    depths: dict[Node, int] = {}
    for node in TopologicalSorter(users).static_order():
        depths[node] = max((depths[user] + 1 for user in users[node]), default=0)
    return depths


def _stack(column: list[Place]) -> None:
    """Put each place level with the highest that it feeds, or as near below as there is room."""
    wanted = {place: min(fed.row for fed in place.feeds) for place in column}
    row = -np.inf
    for place in sorted(column, key=wanted.__getitem__):
        place.row = row = max(wanted[place], row + 1)


def _shapes(root: Edge, nodes: list[Node]) -> dict[Node, list[str]]:
    """The shapes of the outputs that are used. Only the edges remember them."""
    found: dict[Node, dict[int, str]] = defaultdict(dict)
    for edge in [root, *(edge for node in nodes for edge in node.inputs if edge)]:
        found[edge.node][edge.output] = str(edge.shape) if edge.shape else "one number"
    return {node: [shapes[at] for at in sorted(shapes)] for node, shapes in found.items()}


def _draw_node(ax: Axes, place: Place, node: Node, title: str | None, shapes: list[str]) -> None:
    colour = Colour.BLUE if node.op else Colour.GREEN
    name = node.op.name if node.op else title or "input"
    ax.bar(place.column, 0.74, 2 * _HALF_BOX, place.row - 0.37, fc=f"{colour}22", ec=colour)
    size = min(8.5, 75 / len(name))
    ax.text(place.column, place.row - 0.12, literal(name), size=size, weight="bold", ha="center")
    ax.text(place.column, place.row + 0.08, " ".join(dict.fromkeys(shapes)), size=7, ha="center")
    if node.op and (saved := sum(isinstance(x, Array) for x in node.op.saved)):
        ax.text(place.column, place.row + 0.28, f"saves {saved}", size=7, ha="center")


def _draw_arrows(ax: Axes, place: Place) -> None:
    start = place.column + (_HALF_BOX if place.node else 0)
    for fed in dict.fromkeys(place.feeds):
        uses = place.feeds.count(fed)
        slant = 0.2 * np.sign(place.row - fed.row) if fed.node else 0
        for use in range(uses):
            apart = 0.2 * (use - (uses - 1) / 2)
            end = fed.column - (_HALF_BOX if fed.node else 0), fed.row + slant + apart
            style = {"arrowstyle": "-|>" if fed.node else "-", "shrinkA": 0, "shrinkB": 0}
            ax.annotate(
                "", end, (start, place.row + apart), arrowprops=style | {"color": Colour.GREY}
            )
