"""What wgpu's tracker says that Metal does, played by this machine's adapter."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
from perf_kit import double
from wgpu.backends import wgpu_native as native

import gpulab as gl
from gpulab.checker import operators
from gpulab.perf import clock
from gpulab.runtime.device import Device
from gpulab.runtime.encoder import Encoder


@pytest.fixture
def mac():
    """A new device that calls its backend Metal, as the current one."""
    before, device = gl.device(), Device(gl.device()._adapter)
    device.backend = "Metal"
    yield gl.use_device(device)
    gl.use_device(before)


@pytest.fixture
def slow_waits(monkeypatch):
    """A wait polls, and sleeps for a millisecond in between."""
    wait = Encoder.wait
    monkeypatch.setattr(Encoder, "wait", lambda encoder: (wait(encoder), time.sleep(0.001)))


@pytest.fixture
def empty_passes_get_no_time(mac, monkeypatch):
    if "timestamp-query" not in mac.features:
        pytest.skip("this adapter has no timestamps (timestamp-query)")
    begin, dispatch = Encoder.begin_pass, native.GPUComputePassEncoder.dispatch_workgroups
    fetch = clock.Stamps._fetch
    empty = {}  # The passes with no launch in them so far, each with its timestamp's place.

    def begun(encoder, writes=None):
        compute = begin(encoder, writes)
        if writes:
            empty[compute] = writes["query_set"], writes["beginning_of_pass_write_index"]
        return compute

    def dispatched(compute, *grid):
        empty.pop(compute, None)
        dispatch(compute, *grid)

    def fetched(stamps):
        first = len(stamps._ticks)
        fetch(stamps)
        for compute, (queries, index) in list(empty.items()):
            if queries is stamps._queries:
                stamps._ticks[first + index] = 0
                del empty[compute]

    monkeypatch.setattr(Encoder, "begin_pass", begun)
    monkeypatch.setattr(native.GPUComputePassEncoder, "dispatch_workgroups", dispatched)
    monkeypatch.setattr(clock.Stamps, "_fetch", fetched)


def test_every_mark_gets_a_time_although_empty_passes_do_not(mac, empty_passes_get_no_time):
    def ticks(**options):
        stamps, x = clock.Stamps(mac, **options), gl.ones(64)
        for _ in range(3):
            stamps.mark()
            x[1:].copy_(double(x[1:]))  # A view is staged, and a copy ends the mark's pass.
            stamps.mark()
            mac.queue.wait()
        return stamps.ticks()

    assert not ticks(fills_passes=False).any()
    assert (np.diff(ticks()) > 0).all()


def test_a_mac_gets_the_gpus_clock(mac, empty_passes_get_no_time, slow_waits, monkeypatch):
    monkeypatch.setattr(clock, "_PRECISION", 0.1)  # A busy machine wakes up late.
    x = gl.ones(64)
    profile = gl.profile(lambda: double(double(x)))
    assert profile.clock == "gpu" and profile.rows[0].launches == 2 and profile.seconds > 0
    assert profile.result.tolist() == [4] * 64


def test_without_a_clock_a_profile_ranks_by_work_and_not_by_waits(mac, monkeypatch):
    """Time is simulated: a workgroup takes 10 µs, and a wait ends on a whole millisecond."""
    now = 0.0
    wait, dispatch = Encoder.wait, Encoder.dispatch

    def waited(encoder):
        nonlocal now
        wait(encoder)
        now = (int(now * 1000 + 1e-6) + 1) / 1000

    def dispatched(encoder, pipeline, ranges, uniforms, grid):
        nonlocal now
        dispatch(encoder, pipeline, ranges, uniforms, grid)
        now += 1e-5 * grid[0]

    monkeypatch.setattr(Encoder, "wait", waited)
    monkeypatch.setattr(Encoder, "dispatch", dispatched)
    monkeypatch.setattr(clock, "tick_seconds", lambda device: None)
    monkeypatch.setattr("gpulab.perf.stopwatch.time", SimpleNamespace(perf_counter=lambda: now))
    small, large = gl.ones(32), gl.ones(60 * 32)
    light = gl.Kernel("""
        @group(0) @binding(0) var<storage, read_write> x: array<f32>;
        @compute @workgroup_size(32)
        fn light(@builtin(local_invocation_index) t: u32) { x[t] *= 2.0; }""")

    def step():
        double(large)
        for _ in range(20):
            light(small, workgroups=1)

    rows = gl.profile(step, warm_up=False).rows
    assert [(row.name, row.launches) for row in rows] == [("main", 1), ("light", 20)]
    assert rows[0].seconds == pytest.approx(600e-6, rel=0.15)
    assert rows[1].seconds == pytest.approx(200e-6, rel=0.5)
    assert small.tolist() == [2**20] * 32  # The rehearsals left it alone.


@pytest.fixture
def skips_past_512_threads(mac, monkeypatch):
    if mac.limits["max-compute-invocations-per-workgroup"] < 1024:
        pytest.skip("this adapter has no workgroups of 1,024 threads")
    make_module, make_pipeline = mac.gpu.create_shader_module, mac.gpu.create_compute_pipeline
    Pass = native.GPUComputePassEncoder
    choose, dispatch = Pass.set_pipeline, Pass.dispatch_workgroups

    def module(code):
        made = make_module(code=code)
        made.is_too_large = "workgroup_size(1024)" in code
        return made

    def pipeline(layout, compute):
        made = make_pipeline(layout=layout, compute=compute)
        made.is_too_large = compute["module"].is_too_large
        return made

    def chosen(compute, pipeline):
        compute.skips = pipeline.is_too_large
        choose(compute, pipeline)

    monkeypatch.setattr(mac.gpu, "create_shader_module", module)
    monkeypatch.setattr(mac.gpu, "create_compute_pipeline", pipeline)
    monkeypatch.setattr(Pass, "set_pipeline", chosen)
    monkeypatch.setattr(Pass, "dispatch_workgroups", lambda p, *grid: p.skips or dispatch(p, *grid))


def test_a_launch_that_metal_would_skip_is_an_error(skips_past_512_threads):
    x = gl.arange(2000, dtype="float32")
    with pytest.raises(gl.LimitError, match=r"1024 threads.*registers.*256"):
        double(x, wg=1024)
    sweep = gl.sweep(
        lambda wg: double(x, wg=wg), {"wg": [256, 512, 1024]}, 2 * x.numpy(), seconds=0
    )
    assert [row.status for row in sweep.rows] == ["ok", "ok", "illegal"]


def test_the_trial_takes_any_interface(skips_past_512_threads):
    kernel = gl.Kernel(
        """
        struct Pair { scale: vec3f, n: u32 }
        override step: f32 = 1.0;
        @group(2) @binding(0) var<storage, read_write> y: array<vec4f>;
        @group(0) @binding(3) var<uniform> p: Pair;
        @group(0) @binding(4) var<storage, read> unused: array<f32>;
        var<workgroup> first: f32;
        fn main_part() -> f32 { return p.scale.y * step; }  // fn main() {
        @compute @workgroup_size(1) fn other() { y[0].x = 9.0; }
        @compute @workgroup_size(512)
        fn main(@builtin(local_invocation_index) t: u32,) {
            if (t == 0u) { first = main_part(); }
            workgroupBarrier();
            for (var i = 0u; i < p.n; i++) { y[t] += vec4f(first); }
        }""",
        entry_point="main",
        step=2.0,
    )
    y = kernel(y=gl.zeros((512, 4)), scale=(1, 5, 1), n=3, workgroups=1)
    assert (y.numpy() == 30).all()


@pytest.fixture
def with_fast_math(monkeypatch):
    """Runs a function in the simulator, whose comparisons then take every variable to be finite."""
    binary = operators.binary

    def as_if_finite(value):
        is_variable = value.dtype.kind == "f" and value.size > 1
        return np.nan_to_num(value) if is_variable else value

    def folded(operator, left, right):
        if operator in ("==", "!=", "<", "<=", ">", ">="):
            left, right = as_if_finite(left), as_if_finite(right)
        return binary(operator, left, right)

    monkeypatch.setattr(operators, "binary", folded)
    return lambda fn: gl.check(fn).result.numpy()


SPECIAL = np.array([np.nan, np.inf, -np.inf, 0, 1, -1, 2, -3, 0.5, -2.5, 17, -100], np.float32)
PAIRS = np.stack(np.broadcast_arrays(SPECIAL[:, None], SPECIAL), axis=-1)
ON_PAIRS = {
    "power": lambda lib, x: x[..., 0] ** x[..., 1],
    "maximum": lambda lib, x: lib.maximum(x[..., 0], x[..., 1]),
    "minimum": lambda lib, x: lib.minimum(x[..., 0], x[..., 1]),
    "max": lambda lib, x: x.max(-1),
    "min": lambda lib, x: x.min(-1),
    "argmax": lambda lib, x: x.argmax(-1),
    "equal": lambda lib, x: x[..., 0] == x[..., 1],
    "less": lambda lib, x: x[..., 0] <= x[..., 1],
    "relu": lambda lib, x: gl.relu(x) if lib is gl else np.maximum(x, 0),
    "pool": lambda lib, x: (
        gl.max_pool2d(x[None], (1, 2))[0] if lib is gl else x.max(-1, keepdims=True)
    ),
}


def test_fast_math_spoils_a_kernel_that_compares_with_nan_or_infinity(with_fast_math):
    kernel = gl.Kernel("""
        @group(0) @binding(0) var<storage, read_write> x: array<f32>;
        @compute @workgroup_size(12)
        fn main(@builtin(local_invocation_index) t: u32) {
            let bits = 0x7f800000u;
            x[t] = f32(x[t] != x[t] || x[t] == bitcast<f32>(bits));
        }""")
    assert not with_fast_math(lambda: kernel(gl.tensor(SPECIAL), threads=12)).any()


@pytest.mark.parametrize("name", ON_PAIRS)
def test_fast_math_leaves_the_built_in_ops_right(with_fast_math, name):
    with np.errstate(all="ignore"):
        want = ON_PAIRS[name](np, PAIRS)
    got = with_fast_math(lambda: ON_PAIRS[name](gl, gl.tensor(PAIRS)))
    np.testing.assert_allclose(got, want, rtol=1e-5)
