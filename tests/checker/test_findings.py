"""Each kind of finding: where it must be reported, and where it must not."""

import itertools

import numpy as np
import pytest
from checker_kit import check, kernel, summary

import gpulab as gl
from gpulab.checker import Budget

TILE = "var<workgroup> tile: array<f32, 64>;"
SMALL = Budget(loop_turns=200)


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("tile[t] = x[i];\ny[i] = tile[63 - t];", [("race", "tile", 2, 3)]),
        ("tile[t] = x[i];\nworkgroupBarrier();\ny[i] = tile[63 - t];", []),
        ("tile[t] = x[i];\nstorageBarrier();\ny[i] = tile[63 - t];", [("race", "tile", 2, 4)]),
        ("tile[t] = x[i];\ny[i] = tile[t];", []),
        ("tile[0] = 1;", [("race", "tile", 2)]),
        ("tile[t] = 1; workgroupBarrier();\ntile[t] += tile[t / 2];", [("race", "tile", 3)]),
        ("y[i] = 1;\nstorageBarrier();\ntile[t] = y[i ^ 1];", []),
        ("y[i] = 1;\nworkgroupBarrier();\ntile[t] = y[i ^ 1];", [("race", "y", 2, 4)]),
        ("y[i] = 1;\nstorageBarrier();\ntile[t] = y[i ^ 64];", [("race", "y", 2, 4)]),
        ("if t == 0 { y[0] += x[i]; }", [("race", "y", 2)]),
        ("tile[t] = y[0];", []),
        # The writer is the last reader, so remembering only the last reader would miss this.
        ("tile[t] = y[g];\nif t == 63 { y[g] = 1; }", [("race", "y", 2, 3)]),
    ],
)
def test_races(body, want):
    assert summary(check(body, TILE, groups=2)) == want


def test_a_race_names_its_cell_its_threads_and_the_cure():
    body = "if t == 5 { tile[9] = 1; }\nif t == 7 { y[0] = tile[9]; }"
    (race,) = check(body, TILE).findings
    assert (race.line, race.other_line, race.index, race.count) == (3, 2, (9,), 1)
    assert [(who.workgroup, who.local) for who in race.invocations] == [((0,), (7,)), ((0,), (5,))]
    assert race.message.startswith("Thread 5 of workgroup 0 writes tile[9] on line 2, and thread 7")
    assert "Put workgroupBarrier() between them" in race.message


def test_a_missing_barrier_at_the_end_of_a_loop():
    body = """for (var k = 0; k < 2; k++) {
        tile[t] = x[i];
        workgroupBarrier();
        y[i] += tile[63 - t];
    }"""
    (race,) = check(body, TILE).findings
    assert (race.line, race.other_line) == (3, 5)
    assert "workgroupBarrier() after line 5" in race.message


def test_workgroups_race_however_far_apart_they_are():
    (race,) = check("if i == 1 || i == 19199 { y[0] = 1; }", groups=300).findings
    assert [who.workgroup for who in race.invocations] == [(299,), (0,)]
    assert "second launch" in race.message


def test_components_of_one_vector_race_but_members_of_one_struct_do_not():
    (race,) = check("v[t / 4][t % 4] = 1;", "var<workgroup> v: array<vec4f, 16>;").findings
    assert race.kind == "race" and "component" in race.message
    pair = "struct Pair { a: f32, b: f32 } var<workgroup> p: Pair;"
    assert check("if t == 0 { p.a = 1; } else if t == 1 { p.b = 1; }", pair).ok


@pytest.mark.parametrize(
    ("cell", "space", "wrong"), [("tile", "workgroup", "storage"), ("y", "storage", "workgroup")]
)
def test_a_barrier_of_the_wrong_kind_is_named(cell, space, wrong):
    write, read = f"{cell}[t] = 1;", f"let v = {cell}[63 - t];"
    named = f"{wrong}Barrier() on line {{}} comes between the two, but it does not order {space}"
    for body, line in [
        (f"{write}\n{wrong}Barrier();\n{read}", 3),
        (f"{write} {wrong}Barrier(); {read}", 2),
        (f"for (var k = 0u; k < 2; k++) {{ {cell}[t ^ k] = 1;\n{wrong}Barrier(); }}", 3),
    ]:
        (race,) = check(body, TILE).findings
        assert named.format(line) in race.message and "No barrier" not in race.message
    for body in [f"{wrong}Barrier(); {write} {read}", f"{write} {read} {wrong}Barrier();"]:
        (race,) = check(body, TILE).findings
        assert "No barrier comes between" in race.message


@pytest.mark.parametrize(
    ("body", "blames_select"),
    [
        ("y[i] = select(0.0, x[t - 1u], t > 0u);", True),
        ("y[i] = select(\nx[t - 1u],\n0.0, t == 0u);", True),
        ("y[i] = select(0.0, before(t), t > 0u);", True),
        ("let left = x[t - 1u];\ny[i] = select(0.0, left, t > 0u);", True),
        ("if t < 9 { tile[t] = 1; } y[i] = select(0.0, tile[t], t < 9);", True),
        ("y[i] = 1; let v = select(0.0, y[0], t == 0);", True),
        ("let selected = x[t - 1u]; // select", False),
        ("y[i + 1] = select(0.0, x[t], t > 0u);", False),
        ("y[i] = select(0.0, 1.0, x[t - 1u] > 0);", False),
        ("let left = x[t - 1u]; y[i] = left + select(0.0, left, t > 0u);", False),
    ],
)
def test_a_load_that_select_drops(body, blames_select):
    (finding,) = check(body, TILE + "fn before(t: u32) -> f32 { return x[t - 1]; }").findings
    assert ("select() evaluates both sides" in finding.message) == blames_select


def oracle(accesses):
    """The lines that race, from every pair of (line, group, thread, epoch, cell, write)."""
    return {
        (a[0], b[0])
        for a, b in itertools.combinations(accesses, 2)
        if a[4] == b[4] and (a[5] or b[5]) and (a[1] != b[1] or (a[2] != b[2] and a[3] == b[3]))
    }


@pytest.mark.parametrize("space", ["workgroup", "storage"])
def test_races_against_a_brute_force_oracle(space):
    """One kernel plays scripts: x says what each thread does at each step, and to which cell."""
    steps, groups, size, cells = 5, 3, 3, 4
    memory = "tile" if space == "workgroup" else "y"
    lines = [
        f"{{ let op = x[{step * groups * size} + i]; if op == 100 {{ {space}Barrier(); }} "
        f"else if op < 10 {{ sum += {memory}[op]; }} "
        f"else if op < 20 {{ {memory}[op - 10] = sum; }} }}"
        for step in range(steps)
    ]
    start = "var sum = 0u; if t == 0 { tile = array<u32, 4>(); } workgroupBarrier();"
    declarations = "var<workgroup> tile: array<u32, 4>;"
    launch = kernel("\n".join([start, *lines]), declarations, size, ("u32", "u32"))
    rng, racy = np.random.default_rng(1), 0
    for _ in range(200):
        shape = (steps, groups, size)
        script = rng.integers(0, cells, shape) + 10 * (rng.random(shape) < 0.3)
        script[rng.random(shape) < (0.6 if space == "workgroup" else 0.85)] = 50
        script[rng.random(shape[:2]) < 0.3] = 100
        epochs = (script == 100).cumsum(axis=0)
        accesses = [
            (step + 3, g, t, epochs[step, g, t], (op % 10, g * (space == "workgroup")), op >= 10)
            for (step, g, t), op in np.ndenumerate(script)
            if op < 20
        ]
        x, y = gl.tensor(script, dtype="uint32"), gl.zeros(cells, dtype="uint32")
        report = gl.check(lambda x=x, y=y: launch(x, y, workgroups=groups))
        want = oracle(accesses)
        got = {(finding.other_line, finding.line) for finding in report.findings}
        # Each access that races with an earlier one is reported, with a line it does race with.
        assert got <= want
        assert {later for _, later in got} == {later for _, later in want}
        racy += bool(want)
    assert 40 < racy < 160


@pytest.mark.parametrize(
    ("body", "variable", "index"),
    [
        ("y[i] = x[i + 1];", "x", (64,)),
        ("y[i + 1] = 1;", "y", (64,)),
        ("y[i] = x[i32(i) - 1];", "x", (-1,)),
        ("y[i] = x[i - 1];", "x", (2**32 - 1,)),
        ("y[i] = select(0, x[i + 1], i < 63);", "x", (64,)),
        ("tile[t + 1] = 1;", "tile", (64,)),
        # In range as a flat index, but not in its own dimension.
        ("if t == 8 { grid[1][t] = 1; }", "grid", (1, 8)),
        ("if t == 4 { grid[t][0] = 1; }", "grid", (4,)),
        ("var list: array<f32, 4>; y[i] = list[t];", "list", (4,)),
        ("let list = array(1., 2.); y[i] = list[t];", "list", (2,)),
        ("var v = vec3f(); v[t] = 1;", "v", (3,)),
        ("var m = mat2x2f(); m[1][t] = 1;", "m", (1, 2)),
    ],
)
def test_out_of_bounds(body, variable, index):
    (finding,) = check(body, TILE + "var<workgroup> grid: array<array<f32, 8>, 4>;").findings
    assert (finding.kind, finding.line) == ("out-of-bounds", 2)
    assert (finding.variable, finding.index) == (variable, index)


@pytest.mark.parametrize(
    "body",
    [
        "if i < 63 { y[i] = x[i + 1]; }",
        "if i < 63 && x[i + 1] > 0 { y[i] = 1; }",
        "if i == 63 || x[i + 1] > 0 { y[i] = 1; }",
        "if i == 63 { return; } y[i] = x[i + 1];",
        "for (var k = i; k < 64; k++) { y[i] += x[k]; }",
    ],
)
def test_guards_keep_an_index_in_bounds(body):
    assert check(body).ok


def test_bounds_are_the_tensors_own_and_a_stray_store_lands_nowhere():
    whole, copy = gl.zeros(100), kernel("y[i] = x[i] + 1;")
    report = gl.check(lambda: copy(gl.zeros(64), whole[3:8], workgroups=1))
    assert [(f.variable, f.index, f.count) for f in report.findings] == [("y", (5,), 59)]
    assert np.flatnonzero(whole.numpy()).tolist() == [3, 4, 5, 6, 7]


def test_an_empty_tensor_has_no_index_at_all():
    report = check("y[i] = x[i];", n=0)
    assert sorted(summary(report)) == [("out-of-bounds", "x", 2), ("out-of-bounds", "y", 2)]


def test_repeats_fold_across_turns_and_launches():
    stray = kernel("for (var k = 0; k < 3; k++) { y[i] = x[i + 2]; }")
    report = gl.check(lambda: [stray(gl.zeros(64), gl.zeros(64), workgroups=1) for _ in range(5)])
    assert [finding.count for finding in report.findings] == [2 * 3 * 5]


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("if t < 60 { tile[t] = 1; } workgroupBarrier();\ny[i] = tile[t];", "tile"),
        ("if g == 0 { tile[t] = 1; }\ny[i] = tile[t];", "tile"),
        ("workgroupBarrier();\natomicAdd(&count, 1u);", "count"),
        ("loop { var s: f32;\ns += x[i]; break; }", "s"),
        ("loop { var s: f32; if t > 0 { s = 1; }\ny[i] = s; break; }", "s"),
        ("loop { var s: vec2f; s.x = 1;\ny[i] = s.y; break; }", "s"),
        ("loop { var s: array<f32, 2>; s[0] = 1;\ny[i] = s[t % 2]; break; }", "s"),
        ("for (var k = 0; k < 2; k++) { var s: f32; if k == 0 { s = 1; }\ny[i] = s; }", "s"),
        ("var s: f32; y[i] = s;", None),
        ("loop { var s = 0.0; y[i] = s; break; }", None),
        ("loop { var s: f32; if t > 0 { s = 1; } else { s = 2; } y[i] = s; break; }", None),
        ("loop { var s: vec3f; s.x = 1; s.y = 2; y[i] = length(s.xy); break; }", None),
        ("loop { y[i] = zero(); break; }", None),
    ],
)
def test_uninitialized(body, want):
    declarations = "var<workgroup> count: atomic<u32>; fn zero() -> f32 { var z: f32; return z; }"
    report = check(body, TILE + declarations, groups=2)
    assert summary(report) == ([("uninitialized", want, 3)] if want else [])
    for finding in report.findings:
        assert "WGSL promises" in finding.message and "wgpu doesn't" in finding.message


def test_an_empty_tensor_is_followed_from_launch_to_launch():
    copy, x = kernel("if i < arrayLength(&x) { y[i] = x[i]; }"), gl.ones(40)

    def read_first(count):
        half_written = copy(x, gl.empty(64), workgroups=1)
        return copy(half_written[:count], gl.empty(count), workgroups=1)

    assert gl.check(lambda: read_first(40)).ok
    report = gl.check(lambda: read_first(43))
    (finding,) = report.findings
    assert (finding.kind, finding.index, finding.count) == ("uninitialized", (40,), 3)
    assert np.isnan(report.result.numpy()).tolist() == [False] * 40 + [True] * 3


def test_a_write_from_the_host_initializes():
    add = kernel("y[i] += x[i];")
    assert not gl.check(lambda: add(gl.ones(64), gl.empty(64), workgroups=1)).ok
    y = gl.empty(64)
    y.copy_(gl.ones(64))
    assert gl.check(lambda: add(gl.ones(64), y, workgroups=1)).ok


@pytest.mark.parametrize(
    ("body", "diverges"),
    [
        ("if i >= 100 { return; }\nworkgroupBarrier();", True),
        ("if t < 32 {\nstorageBarrier(); }", True),
        ("for (var k = t; k < 100; k += 64) {\nworkgroupBarrier(); }", True),
        ("if t < 32 {\nworkgroupBarrier(); } else { workgroupBarrier(); }", True),
        ("if g == 1 { return; }\nworkgroupBarrier();", False),
        ("for (var k = 0u; k < g; k++) {\nworkgroupBarrier(); }", False),
        ("for (var k = 0u; k < t; k++) { if k == 3 { break; } }\nworkgroupBarrier();", False),
        ("y[i] = early(t);\nworkgroupBarrier();", False),
    ],
)
def test_barrier_divergence(body, diverges):
    report = check(body, "fn early(t: u32) -> f32 { if t > 3 { return 1; } return 2; }", groups=2)
    assert summary(report) == ([("barrier-divergence", None, 3)] if diverges else [])


def test_one_workgroups_barrier_orders_nothing_in_another():
    body = "tile[t] = 1;\nif g == 0 { workgroupBarrier(); }\ny[i] = tile[63 - t];"
    (race,) = check(body, TILE, groups=2).findings
    assert {who.workgroup for who in race.invocations} == {(1,)}


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("var k = 0; while k < 5 { y[i] += 1; }", 2),
        ("for (var k = 9u; k >= 0; k--) { y[i] += 1; }", 2),
        ("for (var j = 0; j < 2; j++) {\nloop { if t != 7 { break; } } }", 3),
        ("while t == 7 {\nfor (var j = 0; j < 2; j++) { y[i] += 1; } }", 2),
    ],
)
def test_a_runaway_loop_is_blamed_on_the_loop_that_never_ends(body, line):
    assert summary(check(body, budget=SMALL)) == [("runaway-loop", None, line)]


def test_the_default_budget_stops_an_endless_loop_by_turns_or_by_steps():
    (light,) = check("while t < 99 { }", size=1).findings
    assert "65,535 turns" in light.message
    (heavy,) = check("while t < 99 { y[i] += x[i]; }", budget=Budget(loop_steps=5000)).findings
    assert "5,000 steps" in heavy.message


def test_a_contended_compare_exchange_is_not_runaway_while_it_makes_progress():
    add = """var old = atomicLoad(&y[0]);
    loop {
        let seen = atomicCompareExchangeWeak(&y[0], old, old + x[i]);
        if seen.exchanged { break; }
        old = seen.old_value;
    }"""
    options = {"size": 128, "groups": 3, "dtype": "atomic<u32>", "budget": Budget(loop_turns=20)}
    report = check(add, **options)
    assert report.ok and report.result.numpy()[0] == sum(range(384))
    stale = check(add.replace("old = seen.old_value;", ""), **options)
    assert summary(stale) == [("runaway-loop", None, 3)]


def test_lines_count_in_the_source_as_written():
    launch = gl.Kernel(
        "@group(0) @binding(0) var<storage, read_write> y: array<f32>;\r\n"
        "@compute @workgroup_size(1) fn main() { /* two\r\nlines */\r\n"
        "#for k in range(n)\r\n"
        "    y[{{ k }}] = 1;\r\n"
        "#endfor\r\n"
        "}",
        n=9,
    )
    y = gl.zeros(6)
    report = gl.check(lambda: launch(y, workgroups=1))
    assert [(f.line, f.count) for f in report.findings] == [(5, 3)]
    assert {at.line: n.global_stores for at, n in report.counts_by_line.items()} == {5: 6}
