# ruff: noqa: F821
"""Teams change who loads what, but not the product. Shortcuts take levels off a search."""

estimates, drawn = {}, set()
for team, skew in [(1, 1), (32, 1), (2, 64), (1, 256), (32, 256)]:
    view = teams.set(team=team, skew=skew)
    assert (view.status, view.problems, view.findings) == ("ok", [], []), view
    assert f"TEAM = {team}u" in view.source
    assert view.counts.global_loads == 2048 * (3 * 8 + 2 * team)
    assert view.counts.global_stores == 2048
    assert view.images["picture"].png not in drawn and "recorded" in view.images
    drawn.add(view.images["picture"].png)
    estimates[team, skew] = view.estimate
assert estimates[1, 256].bound == "latency"
assert {key: estimates[key].seconds for key in seconds} == seconds

for shortcuts, method in [(0, "frontier"), (256, "frontier"), (256, "all nodes")]:
    view = searches.set(shortcuts=shortcuts, method=method)
    assert (view.status, view.problems) == ("ok", []), view
    assert view.images["picture"].png and view.images["picture 2"].png
depths = [town.levels().max() for town in towns.values()]
assert depths == sorted(depths, reverse=True) and depths[0] > 3 * depths[-1]

# The figures in the prose, which hold for the solutions.
assert 2 < by_rows.counts.global_sectors / (256 * 32) < 2.5
assert 4 < by_rows.counts.global_sectors / by_slots.counts.global_sectors < 6
assert (formats["CSR"].bound, formats["ELL"].bound) == ("sectors", "latency")
assert 1 < formats["CSR"].seconds / formats["ELL"].seconds < 2
assert np.mean(np.diff(lopsided.starts) < 8) > 0.5
assert round(by_nodes.counts.global_loads, -4) == 60_000
assert round(by_nodes.counts.global_loads / by_frontier.counts.global_loads) == 9
assert by_frontier.ok
assert widest.occupancy.share < 0.01 and widest.bound == "scheduling"
assert np.bincount(distance).max() == 1024 and distance.max() + 1 == 2047
