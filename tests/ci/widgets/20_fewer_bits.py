# ruff: noqa: F821
"""Every format is right and safe, and the errors are as the lesson says."""

drawn = set()
for bits, group in [(2, 32), (2, 1024), (4, 64), (4, 256), (8, 32), (8, 128)]:
    view = trade.set(bits=bits, group=group)
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    # Eight rows: each word with its scale, and x once for every four rows.
    assert view.counts.global_loads == 2 * (8 * COLS * bits // 32) + 2 * COLS
    assert view.estimate.seconds < wide.seconds
    assert {"picture", "picture 2", "timing", "recorded"} <= set(view.images)
    pair = view.images["picture"].png, view.images["picture 2"].png
    assert drawn.isdisjoint(pair)
    drawn.update(pair)

assert pictures.bytes_per_weight(4, 32) == 1.25 * 4 / 8
assert sum(part.size * 4 for part in stored(4, 32)) == 1.25 * ROWS * COLS / 2
assert errors[4, 32] < 0.4 * errors[4, COLS] and errors[8, COLS] < errors[4, 32] / 4
for group in space["group"]:
    assert errors[2, group] > 0.5 and np.mean(quantise(uneven, 2, group)[0] == 0) > 0.7
assert all(1.7 < error(even, n, COLS) / error(even, n + 1, COLS) < 2.5 for n in range(4, 8))
longer = rng.standard_normal((128, 8 * COLS))
restored, inputs = restore(*quantise(longer, 4, 8 * COLS)), rng.standard_normal(8 * COLS)
assert relative_error(restored @ inputs, longer @ inputs) > 0.9 * error(even, 4, COLS)

assert abs(cut_to_bfloat16(values[values > 0]) / values[values > 0] - 1).max() < 0.01
assert 0.26 < int8.times["memory"] / wide.times["memory"] < 0.3 and int4.times["memory"] == 0
assert min(int8.times["arithmetic"], int4.times["arithmetic"]) > 1.5 * wide.times["arithmetic"]
