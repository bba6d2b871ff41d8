"""Every solution, shipped shader and test program, in all three dialects.

OpenCL runs on PoCL. CUDA is compiled by NVRTC. Metal is read by the clang that PoCL comes with.
"""

import functools
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from nvrtc_kit import compile_cuda
from ports_cases import PARTICLES, particles
from translated_cases import LANGUAGE, SHIPPED, assert_agree, launches, run_on

import gpulab as gl
from gpulab import ports
from gpulab.ports.translated import translation_for

CASES = SHIPPED | LANGUAGE
CLANG = max(Path("/usr/bin").glob("clang-[0-9]*"), default=shutil.which("clang"))
METAL_ATTRIBUTES = re.compile(
    r"\[\[(buffer\(\d+\)|thread_(position|index)_in_(threadgroup|grid|simdgroup)|"
    r"threadgroup_position_in_grid|threadgroups_per_grid|threads_per_simdgroup|"
    r"simdgroup_index_in_threadgroup|simdgroups_per_threadgroup)\]\]"
)


@functools.cache
def cuda_errors(text):
    compiled, log = compile_cuda(text, "compute_90")
    return "" if compiled else log


@functools.cache
def metal_errors(text):
    command = [CLANG, "-x", "clcpp", "-cl-std=clc++2021", "--target=spir64", "-fsyntax-only"]
    command += ["-Werror=unknown-attributes", f"-I{Path(__file__).parent / 'ports_metal'}", "-"]
    # The stand-in would take the `float4 (*tile)[8]` of a declaration for a vector being built.
    text = METAL_ATTRIBUTES.sub("", text).replace(" (*", " NO_CALL (*")
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


@pytest.mark.parametrize("name", CASES)
def test_a_translation_compiles_and_agrees(name):
    for dispatch, want in launches(CASES[name], simulated=name in LANGUAGE):
        assert not cuda_errors(translation_for(dispatch, "cuda").source.text)
        assert not metal_errors(translation_for(dispatch, "metal").source.text)
        assert_agree(run_on("opencl", dispatch), want, name)


def test_work_groups_that_run_at_once_keep_their_local_memory_apart():
    x, weight = gl.randn((8000, 268), seed=0), gl.randn(268, seed=1)
    ((dispatch, want),) = launches(lambda: gl.layer_norm(x, weight, weight))
    for _ in range(5):
        assert_agree(run_on("opencl", dispatch), want)


@pytest.mark.parametrize("name", ports.kernels())
def test_the_named_kernels_in_metal(name):
    assert not metal_errors(ports.source(name, "metal"))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("device half* heights", "constant half* heights"),
        ("packed_float3 position", "packed_float position"),
        ("[[thread_position_in_grid]]", "[[thread_position]]"),
        ("atomic_fetch_add_explicit(above, 1, memory_order_relaxed)", "*above += 1"),
    ],
)
def test_clang_refuses_wrong_metal(right, wrong):
    text = ports.source(gl.Kernel(PARTICLES), "metal")
    assert not metal_errors(text)
    assert metal_errors(text.replace(right, wrong))


def test_a_kernel_with_three_outputs_is_run_and_timed():
    kernel, (arrays, fields) = gl.Kernel(PARTICLES), particles()
    want = ports.run(kernel, *arrays, **fields, threads=37)
    timed = ports.bench(kernel, *arrays, **fields, threads=37, backend="opencl")
    assert_agree(dict(enumerate(timed.result)), dict(enumerate(want)))
    assert 0 < timed.low <= timed.median <= timed.high


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA Toolkit")
def test_nvcc_builds_the_standalone_program(tmp_path):
    arrays, fields = particles()
    text = ports.standalone(gl.Kernel(PARTICLES), *arrays, **fields, threads=37)
    (tmp_path / "advance.cu").write_text(text)
    subprocess.run(["nvcc", "advance.cu"], cwd=tmp_path, check=True)
