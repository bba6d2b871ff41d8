"""The scenarios of test_survival.py. `python scenarios.py NAME` runs one."""

import asyncio
import os
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpulab as gl

SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def kernel(body, declarations="", size="64", **config):
    return gl.Kernel(
        f"""
        @group(0) @binding(0) var<storage, read_write> out: array<f32>;
        {declarations}
        @compute @workgroup_size({size})
        fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}
        """,
        **config,
    )


def still_works():
    assert (gl.arange(3) * 2).tolist() == [0, 2, 4]


@scenario
def long_loops_are_right_or_warned_of():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        gl.device()
    counting = kernel("for (var n = 0u; n < 100000u; n++) { out[0] += 1.0; }", size="1")
    is_right = counting(gl.zeros(1), threads=1).item() == 100_000
    assert is_right != any("65,535" in str(warning.message) for warning in caught)
    # Built-in sums are cut into slices that are short enough for any adapter.
    assert gl.ones((200_001, 3)).sum(0).tolist() == [200_001] * 3
    assert (gl.ones(200_001) @ gl.ones(200_001)).item() == 200_001
    assert (gl.ones((2, 300_001)) @ gl.ones((300_001, 2))).tolist() == [[300_001] * 2] * 2


@scenario
def the_checker_finds_what_a_launch_would_hide_or_die_of():
    tile = "var<workgroup> tile: array<f32, 64>;"
    for kind, body in [
        ("uninitialized", "out[i] = tile[i];"),
        ("uninitialized", "for (var n = 0; n < 2; n++) { var s: f32; s += 1.0; out[i] = s; }"),
        ("race", "tile[i] = 1.0; out[i] = tile[63u - i];"),
        ("barrier-divergence", "if (i > 3u) { return; } workgroupBarrier(); out[i] = 1.0;"),
        ("out-of-bounds", "tile[i * 100000u] = 1.0;"),
        ("runaway-loop", "while (out[i] < 1.0) { }"),
    ]:
        out, faulty = gl.zeros(64), kernel(body, tile)
        report = gl.check(lambda: faulty(out, threads=64))  # noqa: B023
        assert kind in {finding.kind for finding in report.findings}, (kind, report)
    out, remainder = gl.tensor([-7.0]), kernel("out[0] = f32(i32(out[0]) % 3);", size="1")
    assert gl.check(lambda: remainder(out, threads=1)).result.item() == -1


@scenario
def limits_that_wgpu_leaves_unchecked():
    count = gl.device().limits["max-compute-workgroup-storage-size"] // 4 + 4
    with pytest.raises(gl.LimitError, match="workgroup memory"):
        kernel("out[i] = big[i];", f"var<workgroup> big: array<f32, {count}>;")(
            gl.zeros(64), threads=1
        )
    with pytest.raises(gl.LimitError, match="threads"):
        kernel("out[0] = 1.0;", "override wg: u32;", "wg", wg=4096)(gl.zeros(1), threads=1)
    still_works()


@scenario
def earlier_launches_keep_their_inputs_and_outlive_a_bad_one():
    x = gl.tensor([1.0])
    before = x + 1
    x.copy_([10.0])
    after = x + 1
    with pytest.raises(gl.Error):
        kernel("out[0] = 1.0;")(x, workgroups=1 << 31)
    assert (before.item(), after.item()) == (2, 11)


@scenario
def running_out_of_memory():
    os.environ["GPULAB_MEMORY_MIB"] = "64"
    kept = []
    with pytest.raises(MemoryError, match="64 MiB"):
        for value in range(100):
            kept.append(gl.full(1 << 21, value))
    assert [x[-1].item() for x in kept[:-1]] == list(range(len(kept) - 1))
    kept.clear()
    assert gl.ones(3 << 22)[-1].item() == 1


@scenario
def arithmetic_that_drivers_get_wrong():
    x = gl.tensor([-2.0, 0.0, np.nan, 1e9, 100])
    values = x.numpy().astype(float)
    for got, want in [
        (x**2, values**2),
        (x**0, values**0),
        (gl.maximum(x, 1), np.maximum(values, 1)),
        (x.max(), np.nan),
        (x != x, values != values),
        (gl.sin(x), np.sin(values)),
        (gl.tanh(x), np.tanh(values)),
        (gl.full(2, -np.inf).max(), -np.inf),
        (gl.full(1 << 22, 0.1).sum(), 0.1 * (1 << 22)),
    ]:
        np.testing.assert_allclose(got, want, rtol=1e-5)


@scenario
def empty_freed_and_mapped_buffers():
    kernel("if (i > 99u) { out[0] = 1.0; }")(gl.zeros(0), threads=64)
    pending = gl.ones(1000) * 3  # Its input is already back in the pool.
    gl.release_memory()

    async def abandon_one_read():
        task = asyncio.create_task(pending.numpy_async())
        await asyncio.sleep(0)
        task.cancel()
        return await pending.numpy_async()

    assert asyncio.run(abandon_one_read()).tolist() == [3] * 1000
    gl.sync()
    gl.sync()  # Nothing is submitted twice.
    still_works()


@scenario
def more_bind_groups_than_a_driver_can_hold():
    x, touch = gl.zeros(70_000), kernel("out[arrayLength(&out) - 1u] += 1.0;", size="1")
    for size in range(1, x.size + 1):
        touch(x[:size], threads=1)
    assert x.numpy().tolist() == [1] * x.size


@scenario
def other_threads():
    x = gl.arange(100)
    with ThreadPoolExecutor(4) as threads:
        sums = [threads.submit(lambda n: (x * n).sum().item(), n) for n in range(40)]
    assert [future.result() for future in sums] == [4950 * n for n in range(40)]
    still_works()


@scenario
def a_forked_child():
    x = gl.ones(3)
    if (child := os.fork()) == 0:
        refused = 0
        for use in (x.numpy, lambda: x + 1, lambda: gl.use_device(baseline=True) and gl.ones(1)):
            try:
                use()
            except gl.Error as error:
                refused += "spawn" in str(error)
        os._exit(refused + (gl.ones(2, device="cpu").sum().item() == 2))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4
    still_works()


@scenario
def a_lost_device():
    x = gl.ones(3)
    (x + x).numpy()
    gl.device().gpu.destroy()
    for _ in range(2):
        with pytest.raises(gl.Error, match=r"was lost.*gl\.use_device\(\)"):
            (x + x).numpy()
    del x
    gl.use_device()
    still_works()


def endless_loop():
    warnings.simplefilter("ignore")
    assert gl.device().is_software
    out = kernel("while (out[0] < 1.0) { out[1] += 1.0; }", size="1")(gl.zeros(2), threads=1)
    print("waiting")
    for wait in (out.numpy, still_works):
        try:
            wait()
            print("This adapter's loops are cut short.")
            time.sleep(60)
        except KeyboardInterrupt as interrupt:
            print(*getattr(interrupt, "__notes__", []))


if __name__ == "__main__":
    (SCENARIOS | {"endless_loop": endless_loop})[sys.argv[1]]()
    print("survived")
