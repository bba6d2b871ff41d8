"""The OpenCL kernels on PoCL, against NumPy at random odd shapes. Nothing here skips.

Needs the `opencl` extra, and Debian's pocl-opencl-icd or conda-forge's pocl-cpu.
"""

import numpy as np
import pytest
from ports_cases import ELEMENTWISE, TRANSPOSES, check_conv2d, check_elementwise, check_matmul

from gpulab import ports
from gpulab.benchmarks import ports as benchmark
from gpulab.errors import ArgumentTypeError, DeviceError, LimitError
from gpulab.ports import backend, opencl


def test_opencl_is_listed():
    assert "opencl" in ports.backends()


@pytest.mark.parametrize(("tile", "padding"), [(1, 0), (7, 2), (32, 1)])
@pytest.mark.parametrize("transposes", TRANSPOSES)
def test_matmul(tile, padding, transposes):
    for sizes in np.random.default_rng(tile).integers(1, 100, (6, 3)):
        check_matmul("opencl", *sizes, *transposes, tile=tile, padding=padding)


@pytest.mark.parametrize("seed", range(10))
def test_conv2d(seed):
    rng = np.random.default_rng(seed)
    batch, groups, group_channels, group_filters = rng.integers(1, 4, 4)
    stride, dilation, taps = rng.integers(1, 4, (3, 2)).tolist()
    check_conv2d(
        "opencl",
        (batch, groups * group_channels, *rng.integers(7, 20, 2)),
        (groups * group_filters, group_channels, *taps),
        bias=seed % 2 == 0,
        stride=stride,
        padding=rng.integers(0, 5, 2).tolist(),
        dilation=dilation,
        groups=groups,
    )


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize("op", ELEMENTWISE)
def test_elementwise(op, width):
    for size in range(1000, 1004):
        check_elementwise("opencl", op, size, vector_width=width)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("a[i] + nothing", "not declared"), ("a[i]", "probe kernel gave")],
)
def test_a_device_that_fails_the_probe_is_not_offered(monkeypatch, fault, message):
    faulty = backend.shipped("ports/probe.wgsl").replace("a[i] + f32(i)", fault)
    monkeypatch.setattr(backend, "shipped", lambda name: faulty)
    with pytest.raises(DeviceError, match=message):
        opencl.open_opencl.__wrapped__()


def test_a_device_can_be_chosen_by_name(monkeypatch):
    monkeypatch.setenv("GPULAB_OPENCL_DEVICE", "portable computing")
    assert opencl.open_opencl.__wrapped__().is_software
    monkeypatch.setenv("GPULAB_OPENCL_DEVICE", "abacus")
    with pytest.raises(DeviceError, match="GPULAB_OPENCL_DEVICE=abacus"):
        opencl.open_opencl.__wrapped__()


def test_undeclared_shared_memory_is_checked_against_the_device():
    source = """__kernel void hog(__global const float* x, __global float* y) {
        __local float held[1 << 26];
        held[get_local_id(0)] = x[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        y[0] = held[(int)x[0]];
    }"""
    ports.register("hog", {"opencl": source}, lambda x: ports.Launch(1, 1))
    with pytest.raises(LimitError, match="bytes of shared memory"):
        ports.run("hog", [0], backend="opencl")


def test_a_local_pointer_needs_a_size():
    source = "kernel void unsized(global const float* x, global float* y, local float* held) {}"
    ports.register("unsized", {"opencl": source}, lambda x: ports.Launch(1, 1))
    with pytest.raises(ArgumentTypeError, match=r"held.*shared_bytes"):
        ports.run("unsized", [0], backend="opencl")


def test_the_benchmark_checks_and_times_each_backend(capsys):
    rows = benchmark.run(quick=True)
    assert {row["backend"] for row in rows} == set(ports.backends()) >= {"wgpu", "opencl"}
    assert all(row["status"] == "ok" and row["gflops"] > 0 for row in rows)
    assert "opencl" in capsys.readouterr().out
