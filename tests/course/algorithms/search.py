from pathlib import Path

import numpy as np

from gpulab.course import Exercise


def search(starts, targets, n):
    """One right `parent`, and each node's distance from node 0."""
    parent, distance, queue = np.full(n, -1), np.r_[0, np.full(n - 1, -1)], [0]
    for node in queue:
        for other in targets[starts[node] : starts[node + 1]]:
            if distance[other] < 0:
                parent[other], distance[other] = node, distance[node] + 1
                queue.append(other)
    return parent, distance


def is_a_tree_of_shortest_paths(starts, targets, parent, n):
    distance = search(starts, targets, n)[1]
    assert (parent[distance <= 0] == -1).all(), "Node 0, or one out of reach, has a parent."
    for node in np.flatnonzero(distance > 0):
        above = parent[node]
        assert 0 <= above < n, f"Node {node} can be reached, but its parent is {above}."
        assert node in targets[starts[above] : starts[above + 1]], f"No edge {above} → {node}."
        assert distance[above] == distance[node] - 1, f"Node {node} has a shorter path."


breadth_first = Exercise(
    "breadth_first",
    Path(__file__).with_name("search.wgsl"),
    inputs={
        "starts": lambda rng, n: np.r_[0, 3 + np.r_[0, rng.integers(8, size=n - 1)].cumsum()],
        "targets": lambda rng, starts, n: rng.integers(n, size=starts[-1]),
        "parent": lambda n: np.full(n, -1),
        "level": lambda n: np.r_[0, np.full(n - 1, -1)],
        "depth": lambda starts, targets, n: search(starts, targets, n)[1].max() + 1,
    },
    reference=lambda starts, targets, n: search(starts, targets, n)[0],
    validate=is_a_tree_of_shortest_paths,
    scratch={"level": "n"},
    rounds="depth",
    threads="n",
    sizes=[{"n": 6}, {"n": range(70, 200)}, {"n": 1500}],
    budget={
        "global_loads": lambda targets, n, depth: 3 * len(targets) + 4 * n * depth,
        "span": "400 * depth",
    },
)
