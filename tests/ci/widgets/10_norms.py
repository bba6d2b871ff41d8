# ruff: noqa: F821
"""Fusing saves the traffic that the lesson says, at every width, and the recorded time follows."""

assert not any(k.is_solution for k in (rms_norm_rows, layer_norm_rows, fused_add_norm))
assert in_parts.ok and in_two.ok and in_one.ok


def traffic_at(**setting):
    """Loads and stores, in whole tensors."""
    view = fusion.set(**setting)
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    assert set(view.images) == {"picture", "picture 2", "timing", "recorded"}
    if setting["fused"] != "nothing":
        assert f"WORKGROUP_SIZE = {setting['workgroup_size']}u" in view.source
    drawn.add(view.images["picture 2"].png)
    return round(view.counts.global_loads / FEW), round(view.counts.global_stores / FEW)


drawn = set()
for width in fusion.sweep.space["width"]:
    ways = [
        traffic_at(width=width, fused=way, workgroup_size=512)
        for way in fusion.sweep.space["fused"]
    ]
    assert ways == [(8, 4), (4, 2), (3, 2)], (width, ways)
for size in (32, 64, 128, 256):
    loads, stores = traffic_at(width=4096, fused="everything", workgroup_size=size)
    assert stores == 2 and (loads == 3 if 4096 / size <= 32 else loads >= 5)
assert len(drawn) == 8

recorded = gl.load_sweep("fused_norm").rows
times = {tuple(row.config.values()): row.timing.median for row in recorded}
ratios = [times[1024, way, 128] / times[1024, "everything", 128] for way in ("nothing", "the norm")]
np.testing.assert_allclose(ratios, [10 / 4, 5 / 4], rtol=0.1)
assert times[16384, "everything", 32] > times[16384, "the norm", 32]
assert times[16384, "everything", 512] < times[16384, "the norm", 512]
assert times[256, "everything", 512] > 1.5 * times[256, "everything", 64]
