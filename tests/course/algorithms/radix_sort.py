from pathlib import Path

import numpy as np

from gpulab.course import Exercise


def stable_sort(keys, values):
    order = np.argsort(keys, kind="stable")
    return {"keys": keys[order], "values": values[order]}


radix_sort = Exercise(
    "radix_sort",
    Path(__file__).with_name("radix_sort.wgsl"),
    inputs={"keys": lambda rng, n: rng.integers(256, size=n), "values": lambda n: np.arange(n)},
    reference=stable_sort,
    scratch={"moved": "n, 2", "zeros": "ceil(n / 256)"},
    rounds=8,
    threads="n",
    sizes=[{"n": 6}, {"n": 4500}],
    more_sizes=[{"n": 1}, {"n": range(300, 900)}],
    budget={"span": "8 * 1500", "global_loads": "8 * 8 * n"},
)
