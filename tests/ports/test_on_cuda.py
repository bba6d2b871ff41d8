"""What needs an NVIDIA GPU: translations as CUDA, the host code, and the Triton listings."""

import runpy
import shutil
import subprocess

import numpy as np
import pytest
from ports_cases import PARTICLES, moved_particles, particles
from translated_cases import LANGUAGE, SHIPPED, SUBGROUPS, assert_agree, launches, program, run_on

import gpulab as gl
from gpulab import ports
from gpulab.paths import SHADERS

pytestmark = pytest.mark.skipif(
    "cuda" not in ports.backends(), reason="needs the `cuda` extra and an NVIDIA GPU"
)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_shaders_agree_with_wgpu(name):
    for dispatch, want in launches(SHIPPED[name]):
        assert_agree(run_on("cuda", dispatch), want, name)


@pytest.mark.parametrize("name", LANGUAGE)
def test_programs_agree_with_the_simulator(name):
    for dispatch, want in launches(LANGUAGE[name], simulated=True):
        assert_agree(run_on("cuda", dispatch), want)


def test_subgroups_leave_out_inactive_lanes():
    cases = SUBGROUPS.split(";")
    stores = "".join(f"y[{n * 128} + i] = u32({case});" for n, case in enumerate(cases))
    case = program(f"let v = x[i] % 1000; if t % 3 != 0 {{ {stores} }}", "", "u32", len(cases), 64)
    for dispatch, want in launches(case, simulated=True):
        assert_agree(run_on("cuda", dispatch), want)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA Toolkit")
def test_the_standalone_program(tmp_path):
    arrays, fields = particles()
    text = ports.standalone(gl.Kernel(PARTICLES), *arrays, **fields, threads=37)
    (tmp_path / "move.cu").write_text(text)
    subprocess.run(["nvcc", "-arch=native", "move.cu"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], text=True).splitlines()
    for line, want in zip(printed, moved_particles(*arrays, **fields), strict=True):
        np.testing.assert_allclose(np.array(line.split()[2:], float), want.ravel(), 1e-3, 1e-3)


def test_the_pytorch_function():
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    module, (arrays, fields) = {}, particles()
    exec(ports.pytorch(gl.Kernel(PARTICLES)), module)
    with torch.cuda.stream(torch.cuda.Stream()):
        tensors = [torch.from_numpy(x).cuda() for x in arrays]
        results = [x.cpu().numpy() for x in module["advance"](*tensors, **fields, workgroups=3)]
    for got, want in zip(results, moved_particles(*arrays, **fields), strict=True):
        np.testing.assert_allclose(got, want, 1e-3, 1e-3)


def test_the_triton_listings():
    pytest.importorskip("triton", reason="needs Triton")
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    softmax = runpy.run_path(str(SHADERS / "ports" / "triton_softmax.py"))["softmax"]
    matmul = runpy.run_path(str(SHADERS / "ports" / "triton_matmul.py"))["matmul"]
    a, b = torch.randn(131, 67).cuda(), torch.randn(67, 133).cuda()
    torch.testing.assert_close(softmax(100 * a), torch.softmax(100 * a, 1), rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(
        matmul(a, b), (a.double() @ b.double()).float(), rtol=1e-4, atol=1e-4
    )
