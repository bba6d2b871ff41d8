# ruff: noqa: F821
"""A warp's shape sets the sectors and the tile sets the loads, as the lesson's prose says."""

from gpulab.lessons.shared_pictures import sample_image

most_threads = gl.device().limits["max-compute-invocations-per-workgroup"]
all_images = {"picture", "result", "error", "timing", "recorded"}
np.testing.assert_allclose(want, sample_image(side), atol=1e-9)

# The rows and columns of C that one warp of the naive kernel covers. Rung 2 swaps them.
patches = {(2, 2): (2, 2), (4, 4): (4, 4), (8, 8): (8, 4), (16, 16): (16, 2)}
for x, y in warps.sweep.space["workgroup_size"]:
    for kernel in ("naive", "coalesced"):
        view = warps.set(workgroup_size=(x, y), kernel=kernel)
        if x * y > most_threads:
            assert view.status == "illegal", view
            continue
        assert (view.status, view.problems, view.findings) == ("ok", [], []), view
        assert f"@workgroup_size({x}, {y})" in view.source and set(view.images) == all_images
        down, across = patches.get((x, y), (32, 1))[:: 1 if kernel == "naive" else -1]
        wide = -(-across // 8)
        for_one_warp = 64 * (down + wide) + down * wide
        assert view.counts.global_sectors == 64**2 // (down * across) * for_one_warp
        assert view.counts.global_loads == 2 * 64**3

drawn = set()
for tile in tiles.sweep.space["tile"]:
    view = tiles.set(tile=tile)
    if tile * tile > most_threads:
        assert view.status == "illegal" and "threads" in view.row.message, view
        continue
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    assert f"TILE = {tile}u" in view.source and set(view.images) == all_images
    assert view.counts.global_loads == 2 * 64**3 // tile
    assert view.counts.shared_loads == 2 * 64**3
    assert view.counts.barriers == 2 * (64 // tile) ** 3
    assert view.images["picture"].png not in drawn
    drawn.add(view.images["picture"].png)

views = [warps.set(workgroup_size=(32, 8), kernel=kernel) for kernel in ("naive", "coalesced")]
assert [view.estimate.bound for view in views] == ["sectors", "arithmetic"]
assert [tiles.set(tile=tile).estimate.bound for tile in (4, 8)] == ["latency", "arithmetic"]
