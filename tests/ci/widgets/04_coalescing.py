# ruff: noqa: F821
"""Strides cost sectors and tiles cost bank conflicts, exactly as the lesson's prose says."""

assert [sectors(indices) for indices in patterns.values()] == [4, 1, 5, 12, 32]
assert gl.check(lambda: transpose_directly(awkward)).ok
np.testing.assert_array_equal(transpose_directly(awkward).numpy(), awkward.numpy().T)

drawn = set()
for stride in strides.sweep.space["stride"]:
    view = strides.set(stride=stride)
    assert (view.status, view.error, view.problems, view.findings) == ("ok", 0, [], []), view
    assert f"STRIDE = {stride}u" in view.source
    assert view.counts.global_loads == view.counts.global_stores == few_records.size
    assert view.counts.global_sectors == few_records.size // 32 * (4 + min(4 * stride, 32))
    assert set(view.images) == {"picture", "timing", "recorded"}
    drawn.add(view.images["picture"].png)
assert len(drawn) == len(strides.sweep.space["stride"])


def expected_conflicts(tile, padding):
    """Every warp of the 32 × 32 square writes rows and reads columns in the same pattern."""
    down, across = np.divmod(np.arange(min(32, tile * tile)), tile)
    accesses = down * (tile + padding) + across, across * (tile + padding) + down
    return square.size // down.size * sum(np.bincount(cells % 32).max() - 1 for cells in accesses)


assert [expected_conflicts(32, padding) for padding in (0, 1, 2)] == [992, 0, 32]
drawn = set()
for tile in (4, 8, 16, 32):
    for padding in (0, 1, 2):
        view = tiles.set(tile=tile, padding=padding)
        assert (view.status, view.error, view.problems, view.findings) == ("ok", 0, [], []), view
        assert f"TILE = {tile}u" in view.source and f"PADDING = {padding}u" in view.source
        assert view.counts.global_sectors == (512 if tile == 4 else 256)
        assert view.counts.bank_conflicts == expected_conflicts(tile, padding)
        assert set(view.images) == {"picture", "picture 2", "timing", "recorded"}
        drawn.add(view.images["picture"].png)
assert len(drawn) == 12

eight, sixteen = (strides.set(stride=stride).estimate.seconds for stride in (8, 16))
assert sixteen > 1.5 * eight
one, two = (tiles.set(tile=32, padding=padding).estimate.seconds for padding in (1, 2))
assert one == two and tiles.set(tile=8, padding=0).estimate.bound == "scheduling"
