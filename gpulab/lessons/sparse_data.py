"""Lesson 19's matrices and graphs, and what NumPy makes of them. Nothing here uses a GPU."""

from typing import NamedTuple

import numpy as np

from gpulab.errors import ArgumentError

UNSEEN = 999_999  # The level of a node that a search has not reached.
PADDING = -1  # The column of a slot in ELL that holds no entry.


class Matrix(NamedTuple):
    """In CSR: row `i` has the entries from `starts[i]` up to `starts[i + 1]`."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    def times(self, x: np.ndarray) -> np.ndarray:
        """Its product with a vector, in float64."""
        products = self.values * np.asarray(x, np.float64)[self.columns]
        return np.bincount(owners(self.starts), products, minlength=len(self.starts) - 1)

    def to_ell(self) -> tuple[np.ndarray, np.ndarray]:
        """Its columns and values in ELL, each with the shape (width, rows)."""
        lengths, rows = np.diff(self.starts), owners(self.starts)
        shape = max(lengths.max(), 1), len(lengths)
        columns, values = np.full(shape, PADDING, np.int32), np.zeros(shape, np.float32)
        slots = np.arange(len(rows)) - self.starts[rows]
        columns[slots, rows], values[slots, rows] = self.columns, self.values
        return columns, values


class Graph(NamedTuple):
    """In CSR: node `i` has the neighbours from `starts[i]` up to `starts[i + 1]`."""

    starts: np.ndarray
    neighbours: np.ndarray

    def levels(self, source: int = 0) -> np.ndarray:
        """The fewest edges from `source` to each node, or UNSEEN, by a plain queue."""
        starts, neighbours = self.starts.tolist(), self.neighbours.tolist()
        level, queue = [UNSEEN] * (len(starts) - 1), [source]
        level[source] = 0
        for node in queue:
            for other in neighbours[starts[node] : starts[node + 1]]:
                if level[other] == UNSEEN:
                    level[other] = level[node] + 1
                    queue.append(other)
        return np.array(level, np.uint32)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where each row starts, and then where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.uint32)


def owners(starts: np.ndarray) -> np.ndarray:
    """The row of each entry."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def banded_matrix(rows: int, width: int) -> Matrix:
    """Each row has `width` entries from the diagonal on, and wraps round at the edge."""
    if not 1 <= width <= rows:
        raise ArgumentError(f"A band is from 1 to {rows} columns wide here, not {width}.")
    columns = (np.arange(rows, dtype=np.uint32)[:, None] + np.arange(width, dtype=np.uint32)) % rows
    values = np.random.default_rng(rows).random(rows * width, np.float32)
    return Matrix(starts_of(np.full(rows, width)), columns.ravel(), values)


def skewed_lengths(rows: int, skew: float, mean: int = 8) -> np.ndarray:
    """Rows of `mean` entries on average, of which the longest is `skew` times that.

    The k-th longest is in proportion to a power of 1 / k, as with links to web pages. They are
    shuffled, but the longest is row 0, which `gl.estimate` always has in its sample.
    """
    if not 1 <= skew <= rows / mean:
        raise ArgumentError(
            f"With {rows:,} rows of {mean} entries, skew is from 1 to {rows / mean:g}, not {skew}."
        )
    logs, low, high = np.log(np.arange(1, rows + 1, dtype=np.float32)), 0.0, 8.0
    for _ in range(22):  # Bisect for the power at which the mean comes right.
        power = (low + high) / 2
        low, high = (power, high) if skew * np.exp(-power * logs).mean() > 1 else (low, power)
    # Rounding the running total, and not each length, keeps the number of entries exact.
    totals = np.exp(-low * logs[1:]).cumsum(dtype=np.float64)
    longest = round(skew * mean)
    ends = np.round(totals / totals[-1:] * (rows * mean - longest)).astype(np.int64)
    others = np.random.default_rng(rows).permutation(np.diff(ends, prepend=0))
    return np.concatenate([[longest], others])


def skewed_matrix(rows: int, skew: float, mean: int = 8) -> Matrix:
    """A square matrix with `skewed_lengths`, and entries in random columns, which may repeat."""
    starts, rng = starts_of(skewed_lengths(rows, skew, mean)), np.random.default_rng(rows)
    columns = rng.integers(rows, size=rows * mean, dtype=np.uint32)
    return Matrix(starts, columns, rng.random(rows * mean, np.float32))


def joining(nodes: int, ones: np.ndarray, others: np.ndarray) -> Graph:
    """The graph with an edge, both ways, between each of `ones` and its place in `others`."""
    sources, targets = np.concatenate([ones, others]), np.concatenate([others, ones])
    order = np.argsort(sources, kind="stable")
    return Graph(starts_of(np.bincount(sources, minlength=nodes)), targets[order].astype(np.uint32))


def street_graph(side: int, shortcuts: int = 0) -> Graph:
    """A square grid of crossings, with so many further edges between random pairs of them."""
    if side < 2 or shortcuts < 0:
        raise ArgumentError("street_graph needs a side of 2 or more, and 0 or more shortcuts.")
    node = np.arange(side * side).reshape(side, side)
    far = np.random.default_rng(side).integers(node.size, size=(2, shortcuts))
    ones = np.concatenate([node[:, :-1].ravel(), node[:-1].ravel(), far[0]])
    others = np.concatenate([node[:, 1:].ravel(), node[1:].ravel(), far[1]])
    return joining(node.size, ones, others)
