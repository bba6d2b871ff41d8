"""Long use leaves memory flat, and larger problems cost only what their work does."""

import cProfile
import gc
import pstats
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import matplotlib.pyplot as plt
import numpy as np
import psutil
import pytest
from IPython.core.interactiveshell import InteractiveShell
from random_programs import check_program

import gpulab as gl
from gpulab.runtime.pipeline import CACHE_CAPACITY

MIB = 1 << 20


def footprint():
    gl.sync()
    gc.collect()
    info = gl.memory_info()
    return psutil.Process().memory_info().rss, info.allocated + info.pooled, len(plt.get_fignums())


def assert_flat(step, count, settled):
    """After `settled` steps every cache is full, and the rest must add nothing."""
    for i in range(settled):
        step(i)
    host, device, figures = footprint()
    for i in range(settled, count):
        step(i)
    after = footprint()
    assert after[0] - host < 24 * MIB
    assert after[1] <= device
    assert after[2] == figures


def test_100_000_launches():
    x = gl.zeros(64)

    def step(i):
        nonlocal x
        x = x * 0.0 + float(i)  # New uniforms each time.

    assert_flat(step, 50_000, 5_000)
    assert x.tolist() == [49_999] * 64


def test_2_000_edits_of_one_cell(request):
    shell, out = InteractiveShell.instance(), gl.zeros(1)
    request.addfinalizer(InteractiveShell.clear_instance)
    shell.run_line_magic("load_ext", "gpulab")

    def step(i):
        source = f"""
        @group(0) @binding(0) var<storage, read_write> out: array<f32>;
        @compute @workgroup_size(1) fn main() {{ out[0] = {i}.0; }}
        """
        shell.run_cell_magic("wgsl", "edited", source)
        assert shell.user_ns["edited"](out, threads=1).item() == i

    assert_flat(step, 2_000, 2 * CACHE_CAPACITY)


def test_500_slider_moves():
    """There are more settings than the widget keeps pictures for, so it never stops drawing."""
    a = gl.randn((24, 24), seed=0)

    def with_pyplot(tile, shade):
        figure, ax = plt.subplots(figsize=(1, 1))
        ax.bar(tile, shade)
        return figure

    widget = gl.explore(
        lambda tile, shade: gl.matmul(a, a, kernel="tiled", tile=tile),
        {"tile": [2, 4, 8, 16, 64], "shade": range(17)},
        reference=a.numpy() @ a.numpy(),
        picture=with_pyplot,
        seconds=0,
        over="tile",
        result=False,
        error=False,
    )

    def step(i):
        tile = 2 ** (1 + i % 4) if i % 7 else 64
        view = widget.set(tile=tile, shade=i % 17)
        assert view.status == ("illegal" if tile == 64 else "ok") and "picture" in view.images

    assert_flat(step, 500, 120)


def test_random_programs_on_threads_that_switch_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as threads:
            list(threads.map(check_program, range(1000, 1060)))
    finally:
        sys.setswitchinterval(interval)


each_work = pytest.mark.parametrize(
    "work",
    [
        lambda x, w: x @ w,
        lambda x, w: gl.add_layer_norm(x, x, w[0], w[1])[0],
        lambda x, w: gl.softmax(gl.gelu(x)).T.sum(1),
        lambda x, w: gl.max_pool2d(
            gl.conv2d(x.reshape(-1, 1, 8, 8), w[:4, :9].reshape(4, 1, 3, 3)), 2
        ),
    ],
    ids=["matmul", "norm", "softmax", "convolution"],
)


@each_work
def test_ten_times_the_size_takes_ten_times_the_memory_and_no_more_launches(work):
    def cost(rows):
        x, w = (gl.randn(shape, seed=0, requires_grad=True) for shape in [(rows, 64), (64, 64)])
        before = gl.memory_info(reset_peak=True).allocated
        launches = gl.profile(lambda: work(x, w).sum().backward(), warm_up=False).launches
        return gl.memory_info().peak - before, launches

    (small_bytes, small_launches), (large_bytes, large_launches) = cost(1000), cost(10_000)
    assert large_bytes < 12 * small_bytes
    assert large_launches <= small_launches + 3  # A longer sum may take one more pass.


@each_work
def test_ten_times_the_size_takes_ten_times_the_work(work):
    """Counted rather than timed: accesses and sectors on the device, and calls on the host."""

    def cost(rows):
        x, w = (gl.randn(shape, seed=0, requires_grad=True) for shape in [(rows, 64), (64, 64)])
        counts = gl.check(lambda: work(x, w).sum().backward()).counts
        with cProfile.Profile() as host:
            work(x, w).sum().backward()
        accesses = sum(
            n for name, n in asdict(counts).items() if name.endswith(("loads", "stores"))
        )
        return np.array([accesses, counts.global_sectors, pstats.Stats(host).total_calls])

    cost(64), cost(640)  # Compiles.
    small, large = cost(64), cost(640)
    assert small.sum() < large.sum() and (large <= 12 * small).all(), large / small
