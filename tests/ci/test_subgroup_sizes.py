"""The ops that use subgroups, at other sizes. lavapipe's size follows its vector width."""

import os
import subprocess
import sys

import pytest

SIZE = """
import gpulab as gl
print(gl.Kernel('''
@group(0) @binding(0) var<storage, read_write> out: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(subgroup_size) size: u32) { out[0] = size; }
''')(gl.zeros(1, "uint32"), threads=1).item())
"""


@pytest.mark.parametrize("size", [4, 16])
def test_reductions_softmax_and_norms(size):
    def python(*arguments):
        env = os.environ | {"LP_NATIVE_VECTOR_WIDTH": str(32 * size), "GPULAB_DEVICE": "llvmpipe"}
        done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert int(python("-c", SIZE)) == size
    files = [f"tests/ops/test_{name}.py" for name in ("norm", "reduce", "softmax")]
    python("-m", "pytest", *files, "-k", "any_workgroup_size or (gpu and (520 or 1031 or 1028))")
