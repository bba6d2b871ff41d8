"""What the tests of the lessons' shaders share."""

import numpy as np

import gpulab as gl
from gpulab.paths import SHADERS
from gpulab.wgsl.template import variables

# A value for each name in the templates that no op launches.
SETTINGS = {
    **{"weight_bits": 8, "team_size": 16, "job": "swiglu"},
    "kilobytes": 2,
    **{"workgroup_size": 64, "width": 16, "height": 8, "tile": 16, "block": 32, "padding": 1},
    **{"items": 4, "halo": 2, "barrier": True, "size": 3, "steps": 2, "stride": 4, "chains": 2},
    "team": 4,
    "bits": 4,
}


def assert_clean_and_right(launch, want, subgroup_size=32):
    report = gl.check(launch, subgroup_size)
    assert report.ok, report
    np.testing.assert_allclose(report.result.numpy(), want, atol=1e-4)
    np.testing.assert_allclose(launch().numpy(), want, atol=1e-4)


def standalone_kernels():
    """The shaders of the lessons and of the measurements, by file."""
    kernels = {}
    for folder in ("lessons", "probe", "roofline"):
        for file in sorted((SHADERS / folder).glob("*.wgsl")):
            settings = {name: SETTINGS[name] for name in variables(file.read_text("utf-8"))}
            kernels[f"{folder}/{file.name}"] = gl.Kernel.from_file(file, **settings)
    return kernels
