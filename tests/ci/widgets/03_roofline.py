# ruff: noqa: F821
"""More steps add arithmetic to the source and the rate, and not one load or store."""

assert gl.check(lambda: together(small)).ok

views = {steps: work.set(steps=steps) for steps in work.sweep.space["steps"]}
for steps, view in views.items():
    assert view.status == "ok" and not view.problems and not view.findings, view
    assert view.source.count("fma(") == steps
    assert view.row.flops / view.row.bytes == steps / 4
    assert view.counts.global_loads == view.counts.global_stores == small.size
    assert view.counts.global_sectors == 2 * small.size // 8
    assert set(view.images) == {"picture", "picture 2", "timing", "recorded"}
for name in ("picture", "picture 2"):
    assert len({view.images[name].png for view in views.values()}) == len(views)

bounds = [work.set(steps=steps).estimate.bound for steps in (1, 64, 128)]
assert bounds == ["memory", "memory", "arithmetic"]
