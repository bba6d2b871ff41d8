# ruff: noqa: F821
"""Every width of digit sorts, and the traffic falls with the passes until the table outgrows it."""

counted, drawn = {}, set()
for bits in widths:
    view = sorts.set(bits=bits)
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    assert {"picture", "picture 2", "timing", "recorded"} <= set(view.images)
    drawn.add(view.images["picture"].png)
    counted[bits] = view.counts

    moved = [stage.numpy() for stage in stages(bits)]
    assert len(moved) == 1 + math.ceil(8 / bits)
    for number, (before, after) in enumerate(itertools.pairwise(moved)):
        digits = (before >> number * bits) % 2**bits
        np.testing.assert_array_equal(after, before[np.argsort(digits, kind="stable")])
    assert [stage.tolist() == sorted(stage) for stage in moved].count(True) == 1

assert len(drawn) == 4  # Digits of 8 and of 11 bits both take these keys in one pass.
for bits in (1, 2):
    assert 1.9 < counted[bits].global_loads / counted[2 * bits].global_loads < 2.1
key_stores = 3 * small.size
assert counted[11].global_stores - key_stores > key_stores
assert counted[11].global_sectors > 2 * counted[8].global_sectors
assert loads > 4 * 11 * small.size
