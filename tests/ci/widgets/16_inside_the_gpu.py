# ruff: noqa: F821
"""Memory and size decide what is resident, and a branch's pattern decides what it costs."""

drawn = set()
for workgroup_size, kilobytes, warps, limit in [
    (32, 1, 32, "the workgroup's size"),
    (64, 8, 12, "workgroup memory"),
    (128, 16, 12, "workgroup memory"),
    (256, 4, 64, "the workgroup's size"),
]:
    view = resident.set(workgroup_size=workgroup_size, kilobytes=kilobytes)
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    assert view.counts.global_loads == small.size
    assert (view.estimate.occupancy.share, view.estimate.occupancy.limit) == (warps / 64, limit)
    assert view.images["picture"].png not in drawn and {"picture 2", "recorded"} <= set(view.images)
    drawn.add(view.images["picture"].png)

agreeing = branches.set(pattern="runs of 32", ways=4).estimate.seconds
for pattern, ways, sides_run in [
    ("runs of 1", 4, 4),
    ("runs of 16", 4, 2),
    ("runs of 48", 4, 4 / 3),
    ("random", 2, 2),
    ("rare", 2, 1.64),
]:
    view = branches.set(pattern=pattern, ways=ways)
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    assert 0.85 < view.estimate.seconds / agreeing / sides_run < 1.1, (pattern, view.estimate)
    assert view.images["picture"].png not in drawn and {"picture 2", "recorded"} <= set(view.images)
    drawn.add(view.images["picture"].png)
