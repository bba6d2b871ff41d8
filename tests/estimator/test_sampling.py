"""The counts behind an estimate, against closed forms and against the whole simulation."""

import numpy as np
import pytest
from estimate_kit import BIG, CARD, launcher, total, use_of
from pytest import approx

import gpulab as gl
from gpulab.checker.batch import Grid
from gpulab.estimator import model
from gpulab.estimator.sampling import choose, choose_by_length
from gpulab.estimator.session import estimate_thoroughly
from gpulab.estimator.steering import steering_variables

ALL = (256, 256)  # Workgroups for BIG threads.
TILE = "var<workgroup> tile: array<f32, 1056>;"


@pytest.mark.parametrize("grid", [(1, 1, 1), (13, 1, 1), (17, 1, 1), (999, 7, 3), (2, 65535, 900)])
@pytest.mark.parametrize("count", [6, 8, 64])
def test_a_sample_stands_for_the_whole_grid(grid, count):
    groups = int(np.prod(grid))
    numbers, stands_for = choose(Grid(grid, (64, 1, 1)), count)
    assert (numbers[0], numbers[-1], stands_for.sum()) == (0, groups - 1, groups)
    assert (np.diff(numbers) > 0).all()


@pytest.mark.parametrize("groups", [13, 700, 60_000])
@pytest.mark.parametrize("busy", [0, 0.02, 0.5, 1])
def test_a_sample_by_length_keeps_the_slowest_and_the_total(groups, busy, rng):
    lengths = rng.pareto(1.5, groups) * (rng.random(groups) < busy)
    lengths[rng.integers(groups)] += 5
    numbers, stands_for = choose_by_length(lengths, 48)
    assert stands_for.sum() == groups and (np.diff(numbers) > 0).all() and len(numbers) <= 49
    assert lengths.argmax() in numbers
    assert lengths[numbers] @ stands_for == approx(lengths.sum(), rel=0.1)


def test_a_survey_finds_a_slow_workgroup_anywhere_and_changes_nothing_for_even_ones():
    kernel = gl.Kernel("""
        struct Params { slow: u32 }
        @group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @group(0) @binding(1) var<uniform> p: Params;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            var x = y[id.x];
            for (var j = 0u; id.x / 64u == p.slow && j < 9000u; j++) { x = x * x + 1.0; }
            y[id.x] = x;
        }""")
    y = gl.zeros(64 * 1100)

    def launch(slow, workgroups=1100):
        return lambda: kernel(y, slow=slow, workgroups=workgroups)

    alone = gl.estimate(launch(0, workgroups=1)).seconds
    for slow in (0, 517, 1098):
        assert estimate_thoroughly(launch(slow)).seconds == approx(alone, rel=0.1)
    assert (
        estimate_thoroughly(launch(5000)).seconds == gl.estimate(launch(5000)).seconds < alone / 5
    )
    with pytest.raises(gl.Error, match="the most is 8,388,608"):
        estimate_thoroughly(launch(0, workgroups=(60000, 3)))


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = x[(i * 5u) % 9000u];",
        "if (i < 4000u) { y[i] = x[i + 1u]; }",
        "for (var k = 0u; k < 300u; k++) { y[i] += x[k * 8u + t]; }",
        "for (var k = 0u; k < 4u * t; k++) { y[i] += x[k]; }",
        "for (var k = 0u; k < 160u; k++) { for (var j = 0u; j < k; j += 32u) { y[i] = x[j]; } }",
    ],
)
def test_a_sample_agrees_with_the_checker(body):
    fn = launcher(body, 80, 64, x=gl.ones(2**14), n=2**14)
    use, counts = use_of(fn), gl.check(fn).launches[0].merged_counts
    sectors = total(use, "loaded_sectors") + total(use, "stored_sectors")
    assert sectors == approx(counts.global_sectors, rel=0.12)


@pytest.mark.parametrize(
    "loop",
    [
        "for (var k = 0u; k < N; k++) { BODY }",
        "for (var k = i32(N) - 1; k >= 0; k--) { BODY }",
        "for (var k = 0u; k != 3u * N; k += 3u) { BODY }",
        "var k = 0u; while (k + 1u <= N && k < arrayLength(&x)) { BODY k = k + 1u; }",
        "var k = 0u; loop { if (k >= N) { break; } BODY k++; }",
        "var k = 0u; loop { BODY continuing { k++; break if k == N; } }",
        "var k = 0u; var left = N; while (left > 0u) { BODY k += 2u; left--; }",
        "for (var k = 0u; k < N; k++) { BODY if (sum < 0.0) { return; } }",
        "for (var j = 0u; j < 1000u; j++) { for (var k = 0u; k < N / 1000u; k++) { BODY } }",
    ],
)
def test_a_loop_of_millions_is_counted_exactly(loop):
    body = loop.replace("BODY", "sum += x[k];").replace("N", "5000000u")
    use = use_of(launcher(f"var sum = 0.0; {body} y[0] = sum;", 1, size=1))
    assert total(use, "loaded_sectors") == 5_000_000


def test_a_loop_that_its_data_ends_is_followed():
    body = "var v = 1.0; for (var k = 0u; k < 99999u; k++) { v += 1.0; if v > 700 { break; } }"
    assert total(use_of(launcher(body + "y[0] = v;", 1, 1)), "loop_iterations") == 700


@pytest.mark.parametrize(
    ("body", "is_variable"),
    [
        ("let d = 4u + 3u; let e = d * 2u; y[i / e] = 1.0;", False),
        ("var d = 7u; y[i / d] = 1.0;", False),
        ("y[over(i, 7u) + over(t, 9u)] = 1.0;", False),
        ("y[over(i, 7u) + over(i, t)] = 1.0;", True),
        ("var d = 7u; d += t; y[i / d] = 1.0;", True),
        ("var d = 7u; let p = &d; *p = t; y[i / d] = 1.0;", True),
        ("y[i / arrayLength(&y)] = 1.0;", True),
        ("y[i / over(t, 2u)] = 1.0;", True),
    ],
)
def test_a_divisor_that_a_compiler_knows_is_cheap(body, is_variable):
    over = "fn over(a: u32, b: u32) -> u32 { return a / b; }"
    assert (total(use_of(launcher(body, 1, declarations=over)), "divisions") > 0) == is_variable


def test_an_endless_loop_is_refused(monkeypatch):
    monkeypatch.setattr("gpulab.estimator.sampling._LOOP_STEPS", 9999)
    with pytest.raises(gl.ShaderError, match="no counter says when"):
        gl.estimate(launcher("var v = 0.0; while (v < 1.0) { v *= 2.0; } y[0] = v;", 1, 1))


@pytest.mark.parametrize(
    ("index", "times_read"),
    [
        ("i", 1),
        ("i / 4096u", 1 / 4096),
        ("i % 2097152u * 8u + i / 2097152u", 8),  # Eight sweeps, each of every sector.
        ("i % 4096u * 4096u + i / 4096u", 1),  # The next rows find the columns in the cache.
        ("(i * 2654435761u) >> 8u", 10),  # A burst of 64 bytes for each value that misses.
    ],
)
def test_traffic_to_main_memory(index, times_read):
    use = use_of(launcher(f"y[i] = x[{index}];", ALL))
    assert total(use, "memory_bytes") == approx(4 * BIG * (1 + times_read), rel=0.1)


def test_neighbours_of_a_stencil_come_from_the_cache():
    body = "y[i] = x[i] + x[max(i, 4096u) - 4096u] + x[min(i + 4096u, 16777215u)];"
    use = use_of(launcher(body, ALL))
    assert total(use, "memory_bytes") == approx(8 * BIG, rel=0.05)
    assert total(use, "l2_loads") == approx(3 * BIG / 8, rel=0.05)


def test_what_fits_in_the_cache_stays_there():
    assert total(use_of(launcher("y[i] = x[i];", 1024)), "memory_bytes") == 0


@pytest.mark.parametrize(("stride", "passes"), [(0, 1), (1, 1), (2, 2), (32, 32), (33, 1)])
def test_passes_through_workgroup_memory(stride, passes):
    use = use_of(launcher(f"y[i] = tile[t % 32u * {stride}u];", 5000, declarations=TILE))
    assert total(use, "shared_passes") == approx(5000 * 8 * passes)


@pytest.mark.parametrize(
    ("index", "passes"), [("0", BIG / 32), ("t % 2u", BIG / 2), ("g * 128u", 8), ("i", 16)]
)
def test_passes_at_the_busiest_address(index, passes):
    use = use_of(launcher(f"atomicAdd(&y[{index}], 1u);", ALL, types=("f32", "atomic<u32>")))
    assert total(use, "contended_passes") == approx(passes)


@pytest.mark.parametrize(
    ("size", "groups", "words", "share", "limit"),
    [
        (256, 9999, 1, 1, "the workgroup's size"),
        (32, 9999, 1, 0.5, "the workgroup's size"),
        (256, 9999, 4096, 0.375, "workgroup memory"),
        (256, 132, 1, 0.125, "the number of workgroups"),
    ],
)
def test_occupancy(size, groups, words, share, limit):
    tile = f"var<workgroup> tile: array<f32, {words}>;"
    use = use_of(launcher("y[i] = tile[0];", groups, size, tile))
    assert model.occupancy(use, CARD)[1:] == (share, limit)


@pytest.mark.parametrize(
    ("body", "steering"),
    [
        ("y[0] = x[0] * 2u;", ""),
        ("y[arrayLength(&x)] = x[0];", ""),
        ("y[x[0]] = 1u;", "x"),
        ("var v = 0u; loop { if (v > 1u) { break; } v = x[0]; }", "x"),
        ("y[first()] = 1u;", "x"),
        ("var v = 0u; put(&v); y[v] = 1u;", "x"),
        ("var v = 0u; let p = &v; *p = x[0]; y[v] = 1u;", "x"),
        ("y[0] = x[0]; y[y[1]] = 1u;", "xy"),
        ("y[0] = u32(x[0] > 0u && y[1] > 0u);", "x"),
    ],
)
def test_which_buffers_steer(body, steering):
    text = f"""@group(0) @binding(0) var<storage, read> x: array<u32>;
    @group(0) @binding(1) var<storage, read_write> y: array<u32>;
    fn first() -> u32 {{ return x[0]; }}
    fn put(p: ptr<function, u32>) {{ *p = x[0]; }}
    @compute @workgroup_size(1) fn main() {{ {body} }}"""
    assert steering_variables(text, "main") & {"x", "y"} == set(steering)
