# ruff: noqa: F821
"""Each slider of the heat map moves a count of its own, and `a @ b` uses what was tuned."""

most_threads = gl.device().limits["max-compute-invocations-per-workgroup"]
# Every value of both sliders, with the corners of the map. Compiling all sixteen takes too long.
for tile, thread_tile in [(16, 1), (16, 8), (32, 2), (64, 1), (64, 4), (128, 1), (128, 8)]:
    view = blocks.set(tile=tile, thread_tile=thread_tile)
    threads = tile // thread_tile
    if threads**2 > most_threads:
        assert view.status == "illegal" and "threads" in view.row.message, view
        continue
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    assert f"@workgroup_size({threads}, {threads})" in view.source
    assert f"c{thread_tile - 1}_{thread_tile - 1} +=" in view.source
    assert view.counts.global_loads == 2 * multiply_adds // tile
    assert view.counts.shared_loads == 2 * multiply_adds // thread_tile
    assert set(view.images) == {"picture", "picture 2", "result", "timing", "recorded"}

if side == 128:  # The larger matrices are too large for the checker.
    tuned = gl.check(lambda: a @ b).launches[0].source.text
    named = gl.check(lambda: gl.matmul(a, b, kernel="pipelined", **best)).launches[0].source.text
    assert tuned == named
