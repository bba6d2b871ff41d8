"""What the checker's tests share: a kernel around a few lines, and a way to run it both ways."""

import numpy as np
import pytest

import gpulab as gl


def kernel(body, declarations="", size=64, types=("f32", "f32")):
    """A kernel that reads `x` and writes `y`. `body` starts on line 2.

    In `body`, `i` is the global index, `t` the local one and `g` the workgroup's.
    """
    enable = "enable f16; " if "f16" in f"{body}{declarations}{types}" else ""
    return gl.Kernel(
        f"{enable}@compute @workgroup_size({size}) fn main("
        "@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32, "
        "@builtin(workgroup_id) group: vec3u) { let i = id.x; let g = group.x;\n"
        f"{body.strip()}\n}}\n"
        f"@group(0) @binding(0) var<storage, read> x: array<{types[0]}>;\n"
        f"@group(0) @binding(1) var<storage, read_write> y: array<{types[1]}>;\n"
        f"{declarations}"
    )


def check(body, declarations="", *, size=64, groups=1, n=None, dtype="f32", **options):
    """The report on `kernel(body)`, with x = 0, 1, 2, ... and y all zero, both of `n` elements."""
    element = "uint32" if "u32" in dtype else "float32"
    n = size * groups if n is None else n
    x, y = gl.tensor(np.arange(n), dtype=element), gl.zeros(n, dtype=element)
    launch = kernel(body, declarations, size, (dtype.replace("atomic<u32>", "u32"), dtype))
    return gl.check(lambda: launch(x, y, workgroups=groups), **options)


def summary(report):
    """Each finding's kind, variable and lines."""
    return [(f.kind, f.variable, *(origin.line for origin in f.origins)) for f in report.findings]


def needs(feature):
    if feature not in gl.device().features:
        pytest.skip(f"this adapter lacks the feature {feature}")
