"""gpulab.ports: what needs no extra, then the same numeric tests on each backend present."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ports_cases import (
    ELEMENTWISE,
    TENSOR_CORE_SIZES,
    TRANSPOSES,
    assert_close,
    check_conv2d,
    check_elementwise,
    check_matmul,
    conv2d,
    matmul_case,
)

import gpulab as gl
from gpulab import ports
from gpulab.benchmarks import ports as benchmark
from gpulab.errors import (
    ArgumentError,
    ArgumentTypeError,
    DeviceError,
    LimitError,
    MissingExtraError,
    ShaderError,
)
from gpulab.ports import api

SCALE = """{{ header }}
{{ kernel }} scale({{ storage }}const float* x, {{ storage }}float* y,
                   {{ uniform_int }} n, {{ uniform_float }} factor{{ builtins }})
{
    int i = {{ block_id.x }} * {{ wg }} + {{ thread_id.x }};
    if (i < n) y[i] = factor * x[i];
}
"""
REVERSE = {
    "cuda": """
        __global__ void reverse(const float *x, float *y, unsigned int n) {
            extern __shared__ float held[];
            held[threadIdx.x] = x[threadIdx.x];
            __syncthreads();
            y[threadIdx.x] = held[n - 1 - threadIdx.x];
        }""",
    "opencl": """
        // This kernel reverses(one block) {
        kernel void reverse(global const float *x, global float *y, uint n, local float *held) {
            held[get_local_id(0)] = x[get_local_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            y[get_local_id(0)] = held[n - 1 - get_local_id(0)];
        }""",
}


def cover(x, wg):
    return ports.Launch(block=wg, grid=math.ceil(math.prod(x) / wg))


def require(name):
    try:
        api.OPENERS[name]()
    except (MissingExtraError, DeviceError) as error:
        pytest.skip(f"needs the `{name}` extra and a device for it: {error}")
    return name


@pytest.fixture(params=["opencl", "cuda"])
def native(request):
    return require(request.param)


@pytest.fixture(params=["wgpu", "opencl", "cuda"])
def backend(request):
    return "wgpu" if request.param == "wgpu" else require(request.param)


@pytest.fixture(autouse=True)
def forget_registered_kernels(monkeypatch):
    monkeypatch.setattr(api, "_ports", dict(api._ports))


# Sources and launch shapes


@pytest.mark.parametrize(
    ("dialect", "words"),
    [
        ("cuda", ["__global__", "__shared__", "__syncthreads()", "threadIdx"]),
        ("opencl", ["__kernel", "__local", "barrier(CLK_LOCAL_MEM_FENCE)", "get_local_id(0)"]),
        ("metal", ["<metal_stdlib>", "threadgroup float", "[[thread_position_in_threadgroup]]"]),
    ],
)
def test_each_dialect_uses_its_own_words(dialect, words):
    text = ports.source("matmul", dialect, tile=24, padding=1)
    assert [word for word in [*words, "TILE 24", "PAD 1"] if word not in text] == []


@pytest.mark.parametrize("dialect", ["cuda", "opencl", "metal"])
def test_every_kernel_renders_to_plain_text(dialect):
    assert set(ports.kernels()) == {"matmul", "conv2d", *ELEMENTWISE}
    for name in ports.kernels():
        text = ports.source(name, dialect)
        assert f"{name}(" in text
        assert text.isascii()
        assert not any(leftover in text for leftover in ["{{", "{%", "\0"])


def test_the_wgsl_is_the_librarys_tiled_matmul():
    assert "TILE = 24u" in ports.source("matmul", "wgsl", tile=24)
    assert ports.source("matmul", "wgpu") == ports.source("matmul", "wgsl")


@pytest.mark.parametrize("name", ["exp", "conv2d"])
def test_a_named_kernel_is_the_translation_of_its_wgsl(name):
    kernel = gl.Kernel(ports.source(name, "wgsl", workgroup_size=96))
    assert ports.source(kernel, "cuda") == ports.source(name, "cuda", workgroup_size=96)


def test_launch_config():
    launch = ports.launch_config("matmul", (100, 30), np.ones((30, 50)), tile=16, padding=1)
    assert (launch.block, launch.grid) == ((16, 16, 1), (4, 7, 1))
    assert (launch.shared_bytes, launch.output_shape) == (2176, (100, 50))
    assert ports.launch_config("exp", 1025, vector_width=4).grid == (2, 1, 1)
    launch = ports.launch_config("conv2d", (2, 3, 9, 9), (4, 3, 3, 3), (4,), stride=2, padding=1)
    assert (launch.output_shape, launch.grid) == ((2, 4, 5, 5), (1, 1, 1))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 5000), st.integers(0, 5000), st.integers(1, 32))
def test_the_grid_covers_the_output_with_no_idle_block(m, n, tile):
    launch = ports.launch_config("matmul", (7, m), (7, n), tile=tile, transpose_a=True)
    for size, blocks in zip((n, m), launch.grid, strict=False):
        assert 0 <= blocks * tile - size < tile


# Refusals, which come before any backend is opened

MATRIX, IMAGES, WEIGHT = np.ones((3, 3)), np.ones((1, 4, 5, 5)), np.ones((2, 4, 3, 3))


@pytest.mark.parametrize(
    ("name", "inputs", "options", "error", "message"),
    [
        ("matmull", [], {}, ArgumentError, "no kernel 'matmull'.*matmul, conv2d"),
        ("exp", [1], {"backend": "hip"}, ArgumentError, "no backend 'hip'.*opencl, cuda"),
        ("exp", [1], {"backend": "metal"}, ArgumentError, "source only"),
        ("exp", [], {}, ArgumentTypeError, "no inputs"),
        ("exp", [1, 2], {}, ArgumentTypeError, "takes 1 input"),
        ("exp", [[1j]], {}, ArgumentTypeError, "complex128"),
        ("exp", ["one"], {}, ArgumentTypeError, "real numbers"),
        ("exp", [[[1], [1, 2]]], {}, ArgumentError, "input 1 is not an array"),
        ("exp", [1], {"tile": 4}, ArgumentTypeError, "no option 'tile'.*vector_width"),
        ("exp", [1], {"vector_width": 3}, LimitError, "1, 2 or 4"),
        ("exp", [1], {"workgroup_size": 2048}, LimitError, "1 to 1,024, not 2048"),
        ("add", [MATRIX, np.ones(2)], {}, ArgumentError, r"\(3, 3\) and \(2,\)"),
        ("add", [np.ones((2**16, 1)), np.ones(2**16)], {}, LimitError, "1,073,741,824"),
        ("matmul", [MATRIX, np.ones(3)], {}, ArgumentError, "2-D"),
        ("matmul", [MATRIX, np.ones((4, 3))], {}, ArgumentError, "3×3 and b is 4×3"),
        ("matmul", [MATRIX, MATRIX], {"tile": 33}, LimitError, "1 to 32, not 33"),
        ("matmul", [MATRIX, MATRIX], {"tile": 8.0}, ArgumentTypeError, "whole number"),
        ("matmul", [MATRIX, MATRIX], {"padding": -1}, LimitError, "padding"),
        ("matmul", [MATRIX, MATRIX], {"transpose_a": "no"}, ArgumentTypeError, "True or False"),
        ("matmul", [MATRIX * 1e5, MATRIX], {"tensor_cores": True}, LimitError, "65,504"),
        ("conv2d", [MATRIX, WEIGHT], {}, ArgumentError, "batch, channels"),
        ("conv2d", [IMAGES, WEIGHT], {"groups": 2}, ArgumentError, "8 channels"),
        ("conv2d", [IMAGES, WEIGHT, np.ones(3)], {}, ArgumentError, r"bias.*\(2,\)"),
        ("conv2d", [IMAGES, WEIGHT], {"bias": True}, ArgumentTypeError, "takes 3 input"),
        ("conv2d", [IMAGES, WEIGHT], {"dilation": (1, 3)}, ArgumentError, "7 pixels.*width is 5"),
        ("conv2d", [IMAGES, WEIGHT], {"stride": 0}, LimitError, "stride"),
        ("conv2d", [IMAGES, WEIGHT], {"padding": (1, 1, 1)}, ArgumentError, "a pair"),
    ],
)
def test_a_bad_call_names_its_cause(name, inputs, options, error, message):
    with pytest.raises(error, match=message):
        ports.run(name, *inputs, **{"backend": "cuda", **options})


def test_tensor_cores_are_for_cuda_only():
    assert "wmma::mma_sync" in ports.source("matmul", "cuda", tensor_cores=True)
    for backend in ("wgpu", "opencl"):
        with pytest.raises(ArgumentError, match=f"tensor_cores.*{backend}"):
            ports.run("matmul", MATRIX, MATRIX, backend=backend, tensor_cores=True)
    with pytest.raises(ArgumentError, match=r"tensor_cores.*metal"):
        ports.source("matmul", "metal", tensor_cores=True)


def test_importing_loads_no_extra():
    script = "import sys, gpulab.ports; print({'cupy', 'pyopencl', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize(("extra", "module"), [("cuda", "cupy"), ("opencl", "pyopencl")])
def test_a_missing_backend_names_its_extra(monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr(api, "OPENERS", {extra: api.OPENERS[extra].__wrapped__})
    assert ports.backends() == []
    with pytest.raises(MissingExtraError, match=rf"\[{extra}\]"):
        ports.run("exp", 1, backend=extra)


@pytest.mark.parametrize(
    ("arguments", "defaults", "message"),
    [
        (("matmul", SCALE, cover), {}, "built-in"),
        (("mine", {"hip": SCALE}, cover), {}, "hip"),
        (("mine", b"bytes", cover), {}, "must be text"),
        (("mine", SCALE, (64, 1)), {}, "must be a function"),
        (("mine", SCALE, cover), {"barrier": 1}, "'barrier'"),
    ],
)
def test_a_bad_registration_names_its_cause(arguments, defaults, message):
    with pytest.raises((ArgumentError, ArgumentTypeError), match=message):
        ports.register(*arguments, **defaults)


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (lambda x, y: ports.Launch(1, 1), "cannot take the shapes of 1 input"),
        (lambda x: (1, 1), "must return a ports.Launch"),
        (lambda x: ports.Launch(64, x[0] / 64), "grid must be a whole number"),
        (lambda x: ports.Launch((1, 1, 1, 1), 1), "one to three"),
    ],
)
def test_a_bad_launch_function_names_its_cause(launch, message):
    ports.register("mine", SCALE, launch)
    with pytest.raises((ArgumentError, ArgumentTypeError), match=message):
        ports.launch_config("mine", 10)


@pytest.mark.parametrize("mistake", ["{{ wgg }}", "{{ wg + }}", "{{ wg // 0 }}"])
def test_a_template_error_shows_its_line(mistake):
    ports.register("mine", SCALE.replace("{{ wg }}", mistake), cover, wg=8)
    with pytest.raises(ShaderError, match=r"5 \|     int i =") as caught:
        ports.source("mine", "metal")
    assert caught.value.line == 5


def test_source_saved_on_windows_renders_the_same():
    ports.register("clean", SCALE, cover, wg=8)
    ports.register("windows", "\ufeff" + SCALE.replace("\n", "\r\n"), cover, wg=8)
    assert ports.source("windows", "cuda") == ports.source("clean", "cuda")


# Results


@pytest.mark.parametrize(
    ("tile", "padding", "transposes"),
    list(zip([16, 8, 5, 16], [0, 1, 0, 1], TRANSPOSES, strict=True)),
)
def test_matmul(backend, tile, padding, transposes):
    for sizes in [(1, 1, 1), (37, 53, 19), (32, 16, 48), (0, 3, 4), (3, 0, 4)]:
        check_matmul(backend, *sizes, *transposes, tile=tile, padding=padding)


@pytest.mark.parametrize("transposes", TRANSPOSES)
def test_tensor_core_matmul(transposes):
    require("cuda")
    options = dict(zip(["transpose_a", "transpose_b"], transposes, strict=True))
    for sizes in [*TENSOR_CORE_SIZES, (0, 3, 4), (1000, 1025, 777)]:
        a, b, want = matmul_case(*sizes, *transposes, dtype=np.float16)
        got = ports.run("matmul", a, b, backend="cuda", tensor_cores=True, **options)
        # Sums kept in float16 would be out by over ten times this much.
        assert_close(got, want, atol=2e-3)


def test_more_rows_than_a_cuda_grid_is_high():
    require("cuda")
    a, b, want = matmul_case(128 * 65_536 + 1, 2, 1, dtype=np.float16)
    assert_close(ports.run("matmul", a, b, backend="cuda", tensor_cores=True), want)
    with pytest.raises(LimitError, match=r"grid's y.*65,535"):
        ports.run("matmul", a, b, backend="cuda")


def test_conv2d(backend):
    check_conv2d(backend, (2, 3, 11, 7), (5, 3, 3, 2))
    check_conv2d(backend, (0, 3, 5, 5), (2, 3, 3, 3))
    options = {"stride": (2, 1), "padding": (1, 3), "dilation": (1, 2), "groups": 3}
    check_conv2d(backend, (3, 6, 13, 9), (9, 2, 2, 3), bias=True, **options)


def test_the_bias_may_be_a_keyword_or_none(backend):
    bias = np.array([1.0, -2.0])
    got = ports.run("conv2d", IMAGES, WEIGHT, bias=bias, backend=backend)
    assert_close(got, conv2d(IMAGES, WEIGHT, bias))
    assert_close(ports.run("conv2d", IMAGES, WEIGHT, None, backend=backend), conv2d(IMAGES, WEIGHT))


@pytest.mark.parametrize(("op", "width"), list(zip(ELEMENTWISE, [1, 2, 4] * 4, strict=True)))
def test_elementwise(backend, op, width):
    for size in (1026, 1027):
        check_elementwise(backend, op, size, vector_width=width)


def test_inputs_as_numpy_takes_them(backend):
    strided = np.arange(12.0).reshape(3, 4)[::-1, ::2]
    cases = [(strided, [3, 5]), (strided.T, 2), (1, 2.5), (np.ones((0, 2)), [1, 2])]
    for x, y in [*cases, (strided.astype(">f4"), True)]:
        assert_close(ports.run("mul", x, y, backend=backend), np.multiply(x, y))


def test_bench_times_transfers_apart_and_keeps_the_result(backend):
    a, b, want = matmul_case(40, 33, 21)
    timing = ports.bench("matmul", a, b, backend=backend)
    assert_close(timing.result, want)
    assert timing.backend == backend
    assert backend in ports.backends()
    assert 0 < timing.low <= timing.median <= timing.high
    assert min(timing.upload, timing.download) > 0


def test_the_benchmark_gives_no_figure_for_a_wrong_result():
    a, b, want = matmul_case(9, 9, 9)
    timing = ports.bench("matmul", a, b)
    assert benchmark.row("tiled", timing, want)["gflops"] == pytest.approx(1458e-9 / timing.median)
    for spoiled in (want.T, np.full_like(want, np.nan)):
        row = benchmark.row("tiled", timing, spoiled)
        assert (row["status"], row["gflops"]) == ("wrong", None)


# A student's own kernels


def test_a_registered_kernel_compiles_once_for_each_text(native):
    x = np.arange(70.0).reshape(7, 10)
    ports.register("scale", SCALE, cover, wg=32, factor=2)
    assert_close(ports.run("scale", x, backend=native), 2 * x)
    compiled = api.OPENERS[native]().compiled
    misses = compiled.cache_info().misses
    assert_close(ports.run("scale", x[:3], backend=native, factor=-0.5), -0.5 * x[:3])
    assert compiled.cache_info().misses == misses

    ports.register("scale", SCALE.replace("factor * x", "factor + x"), cover, wg=32, factor=2)
    assert_close(ports.run("scale", x, backend=native), 2 + x)


def test_shared_memory_sized_at_launch(native):
    ports.register("reverse", REVERSE, lambda x: ports.Launch(x, 1, shared_bytes=4 * x[0]))
    x = np.arange(37.0)
    assert_close(ports.run("reverse", x, backend=native), x[::-1])
    with pytest.raises(ArgumentError, match="none for 'wgpu'"):
        ports.run("reverse", x)


def test_a_compile_error_shows_the_line_as_written(native):
    padding = "{% for i in range(5) %}\n// {{ i }}\n{% endfor %}\n"
    ports.register("typo", padding + SCALE.replace("* x[i]", "* ex[i]"), cover, wg=32, factor=2)
    with pytest.raises(ShaderError, match=r"typo.*ex.*\s+9 \| +if \(i < n\)") as caught:
        ports.run("typo", [1], backend=native)
    assert caught.value.line == 9
    check_matmul(native, 3, 4, 5)


@pytest.mark.parametrize(
    ("launch", "defaults", "error", "message"),
    [
        (cover, {}, ArgumentTypeError, "`float factor` has no value"),
        (cover, {"factor": "2"}, ArgumentTypeError, "must be a number"),
        (cover, {"factor": 2, "n": 1.5}, ArgumentTypeError, "whole number"),
        (lambda x: ports.Launch((512, 512), 1), {}, LimitError, "262,144 threads"),
        (lambda x: ports.Launch(1, 1, 2**30), {}, LimitError, "shared memory"),
    ],
)
def test_a_launch_that_cannot_work_is_refused(native, launch, defaults, error, message):
    ports.register("scale", SCALE, launch, wg=32, **defaults)
    with pytest.raises(error, match=message):
        ports.run("scale", [1], backend=native)


def test_pointers_must_match_the_arrays(native):
    ports.register("scale", SCALE, lambda *shapes: ports.Launch(32, 1), wg=32, factor=2)
    with pytest.raises(ArgumentTypeError, match=r"2 pointers \(x, y\).*2 input"):
        ports.run("scale", [1], [2], backend=native)
    ports.register("ints", SCALE.replace("const float*", "const int*"), cover, wg=32, factor=2)
    with pytest.raises(ArgumentTypeError, match=r"x is declared.*int"):
        ports.run("ints", [1], backend=native)
