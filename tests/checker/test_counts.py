"""Counts against closed forms, and against a warp-by-warp model on random addresses."""

from collections import Counter

import numpy as np
import pytest
from checker_kit import check, kernel

import gpulab as gl
from gpulab.checker import Counts


def test_matmul_traffic():
    n = 64
    a, b = gl.randn((n, n), seed=0), gl.randn((n, n), seed=1)
    naive = gl.check(lambda: gl.matmul(a, b, kernel="naive")).counts
    tiled = gl.check(lambda: gl.matmul(a, b, kernel="tiled", tile=16)).counts
    assert (naive.global_loads, naive.global_stores, naive.shared_loads) == (2 * n**3, n * n, 0)
    assert tiled.global_loads == tiled.shared_stores == 2 * n**3 // 16
    assert tiled.shared_loads == 2 * n**3
    assert tiled.barriers == 2 * (n // 16) ** 3


@pytest.mark.parametrize(
    ("index", "sectors"), [("i", 4), ("i + 1", 5), ("2 * i", 8), ("8 * i", 32), ("7", 1)]
)
def test_sectors_of_one_warp(index, sectors):
    counts = check(f"let v = x[{index}];", size=32, n=256).counts
    assert counts == Counts(global_loads=32, global_sectors=sectors)


def test_a_warp_never_spans_two_workgroups():
    # Each workgroup of 40 is a whole warp and a warp of 8, which read one sector apiece.
    assert check("let v = x[0];", size=40, groups=3).counts.global_sectors == 6


def test_a_view_starts_on_a_sector():
    x, y, load = gl.zeros(64), gl.zeros(1), kernel("let v = x[i];", size=32)
    assert gl.check(lambda: load(x[3:], y, workgroups=1)).counts.global_sectors == 4


def test_vectors_count_as_their_scalars_and_atomics_as_a_load_and_a_store():
    counts = check("y[i] = x[i]; let w = x[i].w;", size=32, n=128, dtype="vec4f").counts
    assert counts == Counts(global_loads=160, global_stores=128, global_sectors=48)
    counts = check("atomicAdd(&y[0], 1u);", size=32, dtype="atomic<u32>").counts
    assert counts == Counts(global_loads=32, global_stores=32, global_sectors=2)


@pytest.mark.parametrize(
    ("tile", "cell", "conflicts"),
    [
        ("array<array<f32, 32>, 32>", "[t][0]", 31),
        ("array<array<f32, 33>, 32>", "[t][0]", 0),
        ("array<array<f32, 32>, 32>", "[0][t]", 0),
        ("array<f32, 64>", "[5]", 0),
        ("array<f32, 64>", "[2 * t]", 1),
        ("array<vec2f, 64>", "[t]", 0),
        ("array<vec4f, 64>", "[t]", 0),
        ("array<vec4f, 64>", "[2 * t]", 4),
        ("array<vec4f, 64>", "[t].x", 3),
    ],
)
def test_bank_conflicts_of_one_warp(tile, cell, conflicts):
    report = check(f"let v = tile{cell};", f"var<workgroup> tile: {tile};", size=32)
    assert report.counts.bank_conflicts == conflicts


@pytest.mark.parametrize(("element", "words"), [("u32", 1), ("vec2u", 2), ("vec4u", 4)])
def test_random_addresses_against_a_model(element, words):
    size, groups = 75, 3
    body = "if x[i] < 90 { y[x[i]] = tile[x[i]]; }"
    launch = kernel(body, f"var<workgroup> tile: array<{element}, 90>;", size, ("u32", element))
    index = np.random.default_rng(words).integers(0, 120, (groups, size))
    x, y = gl.tensor(index, dtype="uint32"), gl.zeros(90 * words, dtype="uint32")
    counts = gl.check(lambda: launch(x, y, workgroups=groups)).counts

    sectors = conflicts = 0
    for g, start in np.ndindex(groups, 3):
        threads = range(32 * start, min(32 * start + 32, size))
        active = [t for t in threads if index[g, t] < 90]
        sectors += len({(g * size + t) // 8 for t in threads})
        sectors += 2 * len({(g * size + t) // 8 for t in active})
        sectors += len({index[g, t] * words // 8 for t in active})
        for phase in range(words):
            served = [t for t in active if t % 32 // (32 // words) == phase]
            touched = {index[g, t] * words + word for t in served for word in range(words)}
            conflicts += max(Counter(word % 32 for word in touched).values(), default=1) - 1
    assert (counts.global_sectors, counts.bank_conflicts) == (sectors, conflicts)


def test_counts_by_line_add_up_to_the_total():
    body = "tile[t] = x[i];\nworkgroupBarrier();\ny[i] = tile[0] + tile[1];"
    report = check(body, "var<workgroup> tile: array<f32, 64>;", groups=100)
    assert {origin.line: counts for origin, counts in report.counts_by_line.items()} == {
        2: Counts(global_loads=6400, global_sectors=800, shared_stores=6400),
        3: Counts(barriers=100),
        4: Counts(global_stores=6400, global_sectors=800, shared_loads=12800),
    }
    assert report.counts == sum(report.counts_by_line.values(), Counts())
