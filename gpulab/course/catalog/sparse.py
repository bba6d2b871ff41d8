"""Sparse products and graphs."""

import numpy as np
from numpy.random import Generator

from gpulab.course.catalog.common import lesson, tried_at
from gpulab.course.catalog.sharing import by_result
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal
from gpulab.lessons.sparse_data import PADDING, UNSEEN, Graph, Matrix, joining, owners, starts_of

EXERCISES: list[Exercise] = []

add = lesson("19_sparse", EXERCISES)


def _lengths(rng: Generator, rows: int, longest: int) -> np.ndarray:
    """Every fourth row is empty, and so is the first or the last. One row is the longest."""
    lengths = rng.integers(1, longest + 1, size=rows)
    lengths[2::4] = lengths[0 if rows % 2 else -1] = 0
    lengths[(rows - 1) // 2] = longest
    return lengths


def _columns(rng: Generator, starts: np.ndarray, cols: int) -> np.ndarray:
    """A run of columns for each row, from a random place, and round the edge."""
    rows = owners(starts)
    return (rng.integers(cols, size=len(starts))[rows] + np.arange(len(rows))) % cols


def _product(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, x: np.ndarray
) -> np.ndarray:
    return Matrix(starts, columns, values).times(x)


_ENTRIES = {
    "columns": _columns,
    "values": lambda rng, starts: normal(rng, starts[-1]),
    "x": "cols",
}

add(
    "csr_product",
    inputs={
        "starts": lambda rng, rows, longest: starts_of(_lengths(rng, rows, longest)),
        **_ENTRIES,
    },
    reference=_product,
    **tried_at(
        "rows cols longest",
        [(4, 5, 3), (67, 41, 9), (300, 701, 12)],
        [(1, 1, 1), (2, 3, 2), (3, 2, 1), (range(20, 40), range(80, 200), 70), (8300, 4200, 4)],
    ),
    threads="rows",
    sharing=by_result("rows", "longest / 2"),
)


def _slots(rng: Generator, rows: int, cols: int, width: int) -> np.ndarray:
    """Each slot follows a diagonal, so that fetching `x` costs few sectors."""
    slots = np.arange(width)[:, None]
    columns = (np.arange(rows) + rng.integers(cols, size=(width, 1))) % cols
    lengths = np.where(np.arange(rows) % 2 == 1, width, _lengths(rng, rows, width))
    return np.where(slots < lengths, columns, PADDING)


add(
    "ell_product",
    inputs={"columns": _slots, "values": "width, rows", "x": "cols"},
    reference=lambda columns, values, x: (values * x[columns] * (columns != PADDING)).sum(axis=0),
    **tried_at(
        "rows cols width",
        [(4, 5, 3), (67, 41, 9), (160, 701, 16)],
        [(1, 1, 1), (2, 3, 2), (3, 2, 1), (range(17, 35), range(80, 200), 70), (8304, 4200, 3)],
    ),
    threads="rows",
    sharing=by_result("rows", "width / 2"),
    # A thread to a row needs about 0.4 sectors for each slot, and a workgroup to a row 1.5 or more.
    budget={"global_sectors": "0.7 * rows * width + rows"},
)


def _few_long_rows(rng: Generator, rows: int, longest: int, limit: int) -> np.ndarray:
    """Short rows, some on either side of the limit, and the longest."""
    lengths = _lengths(rng, rows, min(limit, 5))
    picked = rng.permutation(rows)[: 4 + rows // 500]
    lengths[picked] = rng.integers(limit + 1, max(longest // 4, limit + 1) + 1, size=len(picked))
    edges = [longest, limit, limit + 1][: len(picked)]
    lengths[picked[: len(edges)]] = edges
    return starts_of(lengths)


add(
    "csr_long_rows",
    inputs={
        "starts": _few_long_rows,
        **_ENTRIES,
        "listed": lambda starts, limit: np.flatnonzero(np.diff(starts) > limit),
        "count": lambda listed: len(listed),
    },
    reference=_product,
    **tried_at(
        "rows cols longest limit",
        [(5, 6, 4, 2), (67, 301, 290, 8), (1000, 900, 800, 16)],
        [
            *[(1, 2, 2, 1), (2, 3, 3, 1), (3, 3, 3, 2)],
            (range(70, 200), 200, range(65, 200), 40),
            (3000, 4500, 4200, 16),
        ],
    ),
    threads={"short_rows": "rows"},
    workgroups={"long_rows": "count"},
    sharing={
        "span": "600 + 0.6 * longest",  # A team of 16 just fits.
        "lane_efficiency": 0.2,
        "local_bytes": 1024,
        "instructions": lambda rows, values, count: 5 * rows + 0.6 * len(values) + 600 * count,
        "busy_workgroups": 2,
    },
    budget={"global_sectors": lambda rows, values: 4 * rows + 1.2 * len(values)},
    repair=True,
)


def _lopsided(rng: Generator, rows: int, entries: int) -> np.ndarray:
    """One row has most of the entries, and the second quarter of the rows have none."""
    places = np.delete(np.arange(rows), slice((rows + 2) // 4, (rows + 2) // 2))
    owner = rng.choice(places if len(places) else [0], size=entries)
    owner[: entries * 4 // 5] = owner[0]
    return starts_of(np.bincount(owner, minlength=rows))


add(
    "entry_rows",
    inputs={"starts": _lopsided},
    reference=owners,
    **tried_at(
        "rows entries",
        [(5, 7), (67, 301), (700, 2000)],
        [
            (1, 1),
            (1, 3),
            (2, 2),
            (3, 2),
            (range(100, 300), range(20, 90)),
            (4200, 3000),
            (300, 30_000),
            (70_000, 300),
        ],
    ),
    threads="entries",
    sharing=by_result("entries", "4 + floor(rows / 20000)") | {"span": 1500},
)


def _graph(nodes: int, degree: int, seed: int) -> Graph:
    """Random edges, with loops and repeats. The first four nodes make a diamond, if there are four.

    In a graph of more than four, the last node has no edges.
    """
    joined = nodes - (nodes > 4)
    count = max(nodes - 5, 0) * degree // 2
    ones, others = np.random.default_rng(seed).integers(joined, size=(2, count))
    diamond = np.minimum([[0, 0, 1, 2], [1, 2, 3, 3]], nodes - 1)
    return joining(nodes, np.r_[diamond[0], ones], np.r_[diamond[1], others])


def _levels_so_far(starts: np.ndarray, neighbours: np.ndarray, depth: int) -> np.ndarray:
    level = Graph(starts, neighbours).levels()
    return np.where(level <= depth, level, UNSEEN)


def _one_level_on(
    starts: np.ndarray, neighbours: np.ndarray, level: np.ndarray, depth: int
) -> np.ndarray:
    touches = np.bincount(owners(starts), level[neighbours] == depth, minlength=len(level))
    return np.where((level == UNSEEN) & (touches > 0), depth + 1, level)


def _pulled_loads(starts: np.ndarray, neighbours: np.ndarray, level: np.ndarray, depth: int) -> int:
    """A few loads for each edge up to the first that will do, and a few for each node."""
    nodes = owners(starts)
    hits = np.r_[0, np.cumsum(level[neighbours] == depth)]
    is_needed = (level[nodes] == UNSEEN) & (hits[:-1] == hits[starts[nodes]])
    return 4 * int(is_needed.sum()) + 5 * len(level)


_SEARCH = {
    "graph": lambda rng: rng.integers(100_000),  # Both arrays are drawn from this seed.
    "starts": lambda nodes, degree, graph: _graph(nodes, degree, graph).starts,
    "neighbours": lambda nodes, degree, graph: _graph(nodes, degree, graph).neighbours,
    "level": _levels_so_far,
}
_TINY_GRAPHS = [(1, 1, 0), (2, 1, 0), (3, 1, 0)]

add(
    "bfs_pull",
    inputs=_SEARCH,
    reference=_one_level_on,
    **tried_at(
        "nodes degree depth",
        [(6, 2, 1), (67, 3, 2), (600, 20, 2)],
        [*_TINY_GRAPHS, (range(100, 300), 3, 3), (70, 80, 0), (700, 24, 4), (8300, 4, 6)],
    ),
    threads="nodes",
    # Stopping early leaves many lanes idle.
    sharing=by_result("nodes", "degree / 2") | {"lane_efficiency": 0.1},
    budget={"global_loads": _pulled_loads},
)


def _one_frontier_on(
    starts: np.ndarray, neighbours: np.ndarray, level: np.ndarray, depth: int
) -> dict[str, np.ndarray]:
    reached = neighbours[level[owners(starts)] == depth]
    new = np.unique(reached[level[reached] == UNSEEN])
    after, queue = level.copy(), np.full_like(level, UNSEEN)
    after[new], queue[: len(new)] = depth + 1, new
    return {"queue": queue, "count": np.array([len(new)]), "level": after}


def _is_the_next_frontier(
    starts: np.ndarray,
    neighbours: np.ndarray,
    level_before: np.ndarray,
    depth: int,
    level: np.ndarray,
    queue: np.ndarray,
    count: np.ndarray,
) -> str | None:
    want = _one_frontier_on(starts, neighbours, level_before, depth)
    new, listed = want["queue"][: want["count"][0]], queue[: count[0]]
    nodes, times = np.unique(listed[listed < len(level)], return_counts=True)
    if (times > 1).any():
        return f"Node {nodes[times.argmax()]} is in the queue {times.max()} times."
    if len(strays := np.setdiff1d(nodes, new)):
        return f"Node {strays[0]} is in the queue, but is not an unseen neighbour of the frontier."
    if count[0] != len(new):
        return f"count[0] is {count[0]}, and the next frontier has {len(new)}."
    if len(missing := np.setdiff1d(new, nodes)):
        return f"Node {missing[0]} is an unseen neighbour of the frontier, but is not in the queue."
    for node in np.flatnonzero(level != want["level"])[:1]:
        return f"Node {node} has the level {level[node]}, and should have {want['level'][node]}."
    return None


def _frontier_loads(starts: np.ndarray, frontier: np.ndarray) -> int:
    """A few for each edge, and enough for each node that a whole warp may share it."""
    return 6 * int(np.diff(starts)[frontier].sum()) + 100 * len(frontier)


def _frontier_stores(
    starts: np.ndarray, neighbours: np.ndarray, level: np.ndarray, frontier: np.ndarray, depth: int
) -> int:
    """One claim for each edge, and a ticket and a place in the queue for each new node.

    That leaves no room to claim a node by storing a mark and loading it back. Such a claim fails on
    a GPU, but never in the simulator, where all the threads store before any loads.
    """
    new = _one_frontier_on(starts, neighbours, level, depth)["count"][0]
    return int(np.diff(starts)[frontier].sum() + 2 * new) + len(frontier)


add(
    "bfs_frontier",
    inputs={
        **_SEARCH,
        "frontier": lambda rng, level, depth: rng.permutation(np.flatnonzero(level == depth)),
        "size": lambda frontier: len(frontier),
        "queue": lambda nodes: np.full(nodes, UNSEEN),
        "count": lambda: [0],
    },
    reference=_one_frontier_on,
    validate=_is_the_next_frontier,
    **tried_at(
        "nodes degree depth",
        [(6, 2, 1), (67, 6, 1), (2000, 12, 2)],
        [*_TINY_GRAPHS, (range(100, 300), 8, 2), (70, 80, 0), (8300, 4, 1), (8300, 4, 4)],
    ),
    threads="size",
    # A frontier may be smaller than a warp, so there is no limit on idle lanes.
    sharing={"span": "600 + 100 * degree", "instructions": "600 + 60 * size", "local_bytes": 1024},
    budget={"global_loads": _frontier_loads, "global_stores": _frontier_stores},
    repair=True,
)
