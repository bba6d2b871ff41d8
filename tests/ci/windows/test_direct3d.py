"""Results that were wrong on Direct3D 12 with no error, and a wait that Ctrl-C could not end."""

import _thread
import threading
import time

import numpy as np
import pytest

import gpulab as gl
from gpulab.runtime.kernel import builtin


def test_a_norm_on_a_folded_grid(rng):
    x, weight = rng.standard_normal((70_000, 4), np.float32), rng.random(4, np.float32)
    got = gl.rms_norm(gl.tensor(x), gl.tensor(weight), workgroup_size=4).numpy()
    want = x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-6) * weight
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("size", [17_000_000, 17_000_001])
def test_an_elementwise_op_on_a_folded_grid(rng, size):
    x = rng.random(size, np.float32)
    assert np.array_equal((gl.tensor(x) + 1).numpy(), x + 1)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_product_in_which_each_thread_stores_twice_to_a_tile(rng, transposed):
    a, b = rng.integers(-3, 4, (2, 64, 64)).astype(np.float32)
    options = {"kernel": "pipelined", "tile": 32, "thread_tile": 4, "depth": 16}
    got = gl.matmul(gl.tensor(a), gl.tensor(b), transpose_a=transposed, **options).numpy()
    np.testing.assert_array_equal(got, (a.T if transposed else a) @ b)


@pytest.mark.parametrize("wait", [lambda y: gl.sync(), gl.Tensor.numpy], ids=["sync", "read"])
def test_an_interrupt_arrives_while_the_gpu_is_still_busy(wait):
    """Jupyter interrupts a kernel on Windows by calling `interrupt_main` from another thread."""
    kernel, y = builtin("roofline/fma", chains=2, steps=16), gl.empty(1 << 16)

    def launch():
        kernel(y, turns=256, factor=1.0, term=1.0, threads=y.size)

    for _ in range(min(int(3 / gl.bench(launch, seconds=0).median) + 1, 100_000)):
        launch()
    timer = threading.Timer(0.2, _thread.interrupt_main)
    start = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        wait(y)
    interrupted = time.perf_counter() - start
    assert y[0].item() == sum(range(8)) + 8 * 256 * 16
    finished = time.perf_counter() - start
    print(f"Sent after 0.2 s, it arrived after {interrupted:.2f} s of {finished:.2f} s.")
    assert interrupted < finished / 2
