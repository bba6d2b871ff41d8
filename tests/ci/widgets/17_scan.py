# ruff: noqa: F821
"""Every setting gives the same scan. More items trade barriers for sectors."""

barriers_of_a_block = {"doubling": 8, "tree": 16, "subgroups": 1}
drawn, sectors = set(), {}
for items, method in [
    (1, "tree"),
    (2, "subgroups"),
    (4, "doubling"),
    (8, "tree"),
    (16, "doubling"),
]:
    if method not in methods:
        continue
    view = scans.set(items=items, method=method)
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    blocks = small.size // (256 * items)
    assert view.counts.barriers == 8 * blocks + (blocks + 1) * barriers_of_a_block[method]
    assert view.counts.global_stores == small.size + 2 * blocks
    assert {"picture", "picture 2", "timing", "recorded"} <= set(view.images)
    assert view.images["picture 2"].png not in drawn
    drawn.add(view.images["picture 2"].png)
    sectors[items] = view.counts.global_sectors

assert sectors[1] < sectors[4] / 2 and sectors[4] < sectors[8] / 1.5
