"""Work against closed forms, and against a warp-by-warp model on random trip counts."""

import numpy as np
import pytest
from checker_kit import check, kernel

import gpulab as gl
from gpulab.checker import Counts, Work

TILE = "var<workgroup> tile: array<f32, 256>;"


def line(by_line, number):
    return next(value for origin, value in by_line.items() if origin.line == number)


@pytest.mark.parametrize(
    ("rung", "options"), [("naive", {}), ("coalesced", {}), ("tiled", {"tile": 8})]
)
def test_a_matmul_has_2mnk_flops(rung, options):
    m, n, k = 32, 64, 24
    a, b = gl.randn((m, k), seed=0), gl.randn((k, n), seed=1)
    assert gl.check(lambda: gl.matmul(a, b, kernel=rung, **options)).work.flops == 2 * m * n * k


@pytest.mark.parametrize(
    ("expression", "flops", "instructions"),
    [
        ("a * a + a", 2, 2),
        ("fma(a, a, a)", 2, 1),
        ("v * a - v", 8, 8),
        ("dot(v, v)", 7, 7),
        ("m * v.xy", 6, 6),
        ("v.xy * m", 6, 6),
        ("m * m", 12, 12),
        ("m * a", 4, 4),
        ("exp(v.xyz)", 3, 3),
        ("max(a, 0)", 1, 1),
        ("select(-a, abs(a), a < 1)", 0, 4),
        ("t * 3 + 1", 0, 2),
        ("f32(t)", 0, 1),
        ("vec2(f32(a), a).y", 0, 0),
        ("sqrt(2.0) * f32(N + 1) / gain", 0, 0),
        ("2.0 * N * a", 1, 1),
        ("twice(a)", 1, 1),
        ("x[t + 1]", 0, 2),
    ],
)
def test_the_cost_of_an_expression(expression, flops, instructions):
    setup = "let a = x[i]; let v = vec4(a); let m = mat2x2(a, a, a, a);"
    declarations = "const N = 2 * 4; override gain = 2.0; fn twice(a: f32) -> f32 { return 2 * a; }"
    work = check(f"{setup} let result = {expression};", declarations, size=32, n=64).work
    assert work == Work(32 * flops, 1 + instructions, 32 * (1 + instructions), 1 + instructions)


def test_a_divergent_branch_costs_both_sides():
    def branch(on):
        sides = "{ v = v * v + v * v + v; } else { v = v - v * v - v * v; }"
        return check(f"var v = x[i]; if {on} == 0 {sides}").work

    # Each warp loads, takes three instructions to choose, and takes four for a side.
    assert branch("t / 32") == Work(flops=256, instructions=16, active_lanes=512, span=8)
    assert branch("t % 2") == Work(flops=256, instructions=24, active_lanes=512, span=12)
    assert (branch("t / 32").lane_efficiency, branch("t % 2").lane_efficiency) == (1, 2 / 3)


TREE = """tile[t] = x[i]; workgroupBarrier();
for (var half = N / 2; half > 0; half >>= 1) {
    if t < half { tile[t] += tile[t + half]; }
    workgroupBarrier();
}"""
SERIAL = """tile[t] = x[i]; workgroupBarrier();
if t == 0 { var sum = 0.0; for (var k = 0u; k < N; k++) {
    sum += tile[k];
} y[g] = sum; }"""


def test_a_trees_span_grows_with_log_n_and_a_loops_with_n():
    for levels in (2, 5, 8):
        n = 2**levels
        tree, serial = (
            check(body, f"{TILE} const N = {n}u;", size=n, groups=3).work for body in (TREE, SERIAL)
        )
        assert (tree.flops, serial.flops) == (3 * (n - 1), 3 * n)
        assert (tree.span, serial.span) == (5 + 11 * levels, 8 + 5 * n)


def test_the_slowest_warp_of_each_stretch_is_on_the_path():
    # Each warp has the long side once, so a barrier between them makes both wait.
    first, second = (f"if t / 32 == {warp} {{ v = v * v * v * v * v; }}" for warp in (0, 1))
    assert check(f"var v = x[i]; {first} {second}").work.span == 1 + 6 + 4
    assert check(f"var v = x[i]; {first} workgroupBarrier(); {second}").work.span == 2 + 6 + 8


@pytest.mark.parametrize(("size", "groups"), [(1, 3), (45, 4), (96, 50)])
def test_random_trip_counts_against_a_model(size, groups):
    body = "let trips = x[i];\nfor (var k = 0u; k < trips; k++) {\ny[i] += 1;\n}"
    trips = np.random.default_rng(size).integers(1, 30, (groups, size))
    x, y = gl.tensor(trips, dtype="uint32"), gl.zeros(trips.size)
    launch = kernel(body, size=size, types=("u32", "f32"))
    report = gl.check(lambda: launch(x, y, workgroups=groups))

    def instructions(trips):
        return 3 + 6 * trips

    warps = np.array([[max(row[at : at + 32]) for at in range(0, size, 32)] for row in trips])
    by_warp, by_thread = instructions(warps), instructions(trips)
    assert report.work == Work(trips.sum(), by_warp.sum(), by_thread.sum(), by_warp.max())
    group, thread = np.unravel_index(trips.argmax(), trips.shape)
    busy, balance = line(report.work_by_line, 4), report.launches[0].balance
    assert (busy.instructions, busy.active_lanes) == (3 * warps.sum(), 3 * trips.sum())
    assert (busy.most_runs, balance.most_instructions) == (trips.max(), by_thread.max())
    assert str(busy.busiest) == str(balance.busiest) == f"thread {thread} of workgroup {group}"
    assert balance.total_span == by_warp.max(axis=1).sum()
    assert line(report.work_by_line, 3).most_runs == trips.max()


def test_the_copies_of_an_unrolled_line_add_up():
    report = check("if t == 5 {\n#for k in range(7)\ny[i] += 1; y[i] *= 2;\n#endfor\n}")
    work = line(report.work_by_line, 4)
    assert (work.most_runs, work.busiest.local, work.lane_efficiency) == (7, (5,), 1 / 32)


def test_launches_add_up():
    launch, x = kernel("y[i] = 2 * x[i];"), gl.ones(128)
    report = gl.check(lambda: [launch(x, gl.zeros(128), workgroups=n) for n in (1, 2)])
    assert [each.work for each in report.launches] == [Work(64, 6, 192, 3), Work(128, 12, 384, 3)]
    assert report.work == Work(192, 18, 576, 6)
    assert line(report.work_by_line, 2).flops == 192
    assert gl.check(lambda: None).work.lane_efficiency == 1


def test_the_workgroups_that_store():
    balance = check("if g % 10 == 0 && t < 3 { y[i] = x[i]; }", groups=100).launches[0].balance
    assert (balance.storing_groups, balance.storing_threads) == (10, 30)


@pytest.mark.parametrize(
    ("body", "loads"),
    [
        ("let v = x[i] * x[i];", 1),
        ("let v = x[i] * y[i] + x[i];", 2),
        ("let j = i; if x[i] > 31 { y[i] = x[j]; }", 1),
        ("y[i] = x[i]; y[i] = x[i];", 1),
        ("let v = x[i] + x[63 - i] + x[0];", 3),
        ("let v = y[i]; y[i] = 1; let w = y[i];", 2),
        ("let v = x[i]; workgroupBarrier(); let w = x[i];", 2),
        ("if t < 32 { let v = x[i]; } let w = x[i];", 1.5),
        ("for (var k = 0; k < 3; k++) { let v = x[i] * x[i]; }", 3),
        ("loop { let v = x[i]; break; } loop { let v = x[i]; break; }", 2),
    ],
)
def test_loads_that_a_compiler_merges(body, loads):
    assert check(body).launches[0].merged_counts.global_loads == 64 * loads


def test_merging_leaves_the_counts_as_written():
    (launch,) = check("let v = x[i] * x[i];").launches
    assert launch.counts == Counts(global_loads=128, global_sectors=16)
    assert launch.merged_counts == Counts(global_loads=64, global_sectors=8)
