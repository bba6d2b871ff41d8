from pathlib import Path

from gpulab.course import Exercise

scan = Exercise(
    "device_scan",
    Path(__file__).with_name("scan.wgsl"),
    inputs={"x": lambda rng, n: rng.integers(10, size=n)},
    reference=lambda x: x.cumsum(),
    scratch={"totals": "ceil(n / 256)"},
    threads={"blocks": "n", "spread": "n"},
    workgroups={"carries": "1"},
    sizes=[{"n": 5}, {"n": 700}, {"n": 4096}],
    more_sizes=[{"n": 1}, {"n": 2}, {"n": 3}, {"n": range(1000, 4000)}, {"n": 70_000}],
    budget={"span": 1500, "global_loads": "3.1 * n", "lane_efficiency": 0.2},
)
