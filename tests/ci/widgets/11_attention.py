# ruff: noqa: F821
"""Without the scores, only the answer is stored, and the loads fall as the block grows."""


def counts_at(**setting):
    view = blocks.set(**setting)
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    assert set(view.images) == {"picture", "result", "error", "timing", "recorded"}
    assert (f"BLOCK = {setting['block']}u" in view.source) == (setting["scores"] != "stored")
    drawn.add(view.images["picture"].png)
    return view.counts


drawn, unit = set(), 256 * 16
for length, block in [(512, 16), (512, 32), (512, 64), (256, 64), (1024, 256), (2048, 128)]:
    if 128 * block > gl.device().limits["max-compute-workgroup-storage-size"]:
        assert blocks.set(length=length, scores="never stored", block=block).status == "illegal"
        continue
    counts = counts_at(length=length, scores="never stored", block=block)
    assert counts.global_loads == unit * (1 + 2 * -(-length // 8 // block))
    assert counts.global_stores == unit
for length in (256, 1024):
    counts = counts_at(length=length, scores="stored", block=64)
    assert counts.global_stores == 2 * 256 * (length // 8) + unit
assert len(drawn) >= 7

times = {tuple(row.config.values()): row.timing.median for row in gl.load_sweep("attention").rows}
for length in (512, 1024, 2048):
    fused_times = {block: times[length, "never stored", block] for block in (32, 64, 128, 256)}
    assert min(fused_times, key=fused_times.get) == 128
    assert all(1.7 < times[length, "stored", 64] / time < 2.6 for time in fused_times.values())
