# ruff: noqa: F821
"""The workgroup size changes the source and the warps, and never the Mandelbrot set."""

assert {(f.kind, f.variable) for f in report.findings} == {("out-of-bounds", v) for v in "xy"}

# The iteration is chaotic at the edge of the set, so a few pixels depend on rounding.
cols = rows * 4 // 3
down, across = np.ogrid[:rows, :cols]
z = c = -2.25 - 1.125j + 3 * (across + 1j * down) / cols
escapes = np.zeros((rows, cols))
for _ in range(64):
    is_near = abs(z) <= 2
    escapes += is_near
    z = np.where(is_near, z * z + c, z)
assert np.mean(paint(64).numpy() == escapes) > 0.995
assert gl.check(lambda: mandelbrot(gl.empty((5, 7)), rows=5, cols=7, steps=9, threads=(7, 5))).ok

*legal, too_many = sizes.sweep.space["workgroup_size"]
views = [sizes.set(workgroup_size=size) for size in legal]
for size, view in zip(legal, views, strict=True):
    assert (view.status, view.error, view.problems) == ("ok", 0, []), view
    assert f"@workgroup_size({size})" in view.source
    assert set(view.images) == {"picture", "picture 2", "timing", "recorded"}
assert len({view.images["picture"].png for view in views}) == 1
assert len({view.images["picture 2"].png for view in views}) == len(legal)

view = sizes.set(workgroup_size=too_many)
assert view.status == "illegal" and not view.problems, view
assert str(too_many) in view.row.message.replace(",", "")
