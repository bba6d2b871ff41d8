"""NVRTC compiles every CUDA kernel. That takes no GPU, so nothing here skips.

Needs cuda-bindings 13, nvidia-cuda-nvrtc, nvidia-cuda-runtime and nvidia-cuda-crt.
"""

import re

import pytest
from nvrtc_kit import compile_cuda
from ports_cases import BINARY, ELEMENTWISE, TRANSPOSES

from gpulab import ports
from gpulab.ports.builtin import WMMA
from gpulab.ports.rendering import render
from gpulab.wgsl.template import shipped


def check(name, *shapes, architecture="sm_90", **options):
    compiled, log = compile_cuda(ports.source(name, "cuda", **options), architecture)
    assert compiled, log
    assert "warning" not in log
    assert " 0 bytes spill stores" in log
    launch = ports.launch_config(name, *shapes, **options)
    shared = re.search(r"(\d+) bytes smem", log)
    assert launch.shared_bytes == (int(shared[1]) if shared else 0)
    registers = int(re.search(r"Used (\d+) registers", log)[1])
    assert registers * launch.block[0] * launch.block[1] <= 65_536


@pytest.mark.parametrize(("tile", "padding"), [(2, 0), (16, 0), (32, 1)])
@pytest.mark.parametrize(("a", "b"), TRANSPOSES)
def test_matmul(tile, padding, a, b):
    check("matmul", (9, 9), (9, 9), tile=tile, padding=padding, transpose_a=a, transpose_b=b)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize(("a", "b"), TRANSPOSES)
def test_tensor_core_matmul(architecture, a, b):
    options = {"tensor_cores": True, "transpose_a": a, "transpose_b": b}
    check("matmul", (9, 9), (9, 9), architecture=architecture, **options)


def test_conv2d():
    check("conv2d", (1, 2, 9, 9), (4, 2, 3, 3), workgroup_size=1024)
    options = {"bias": True, "stride": 2, "padding": (1, 2), "dilation": 2, "groups": 2}
    check("conv2d", (1, 4, 9, 9), (4, 2, 3, 3), (4,), **options)


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize("op", ELEMENTWISE)
def test_elementwise(op, width):
    check(op, *[9] * (1 + (op in BINARY)), vector_width=width)


def test_an_error_is_traced_to_the_templates_line():
    template = shipped("ports/matmul_wmma.cu.jinja").replace("= staging[warp][i];", "= total;")
    options = {"transpose_a": True, "transpose_b": False, "wmma": WMMA}
    program = render("matmul", template, "cuda", options)
    compiled, log = compile_cuda(program.text)
    assert not compiled
    error = program.compile_error(log)
    assert "= total;" in template.split("\n")[error.line - 1]
    assert 'identifier "total" is undefined' in str(error)
