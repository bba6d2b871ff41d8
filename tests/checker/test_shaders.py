"""Every shader of the library is clean under the checker, and computes what the adapter does."""

import functools

import numpy as np
import pytest
from checker_cases import CASES, FAMILIES, runnable
from checker_kit import needs

import gpulab as gl
from gpulab.paths import SHADERS
from gpulab.wgsl.template import shipped


@functools.cache
def sources_of_clean_run(name, subgroup_size):
    report = gl.check(CASES[name], subgroup_size)
    assert report.ok, report
    tolerance = 1e-2 if "float16" in name else 2e-4
    for got, want in zip(report.result, CASES[name](), strict=True):
        np.testing.assert_allclose(got.numpy(), want.numpy(), tolerance, tolerance, equal_nan=False)
    return [launch.source for launch in report.launches]


@pytest.mark.parametrize("name", CASES)
def test_clean_and_equal_to_the_adapter(name):
    if "float16" in name:
        needs("shader-f16")
    sources = sources_of_clean_run(name, 32)
    assert sources
    if any("subgroup_size" in source.text for source in sources):
        sources_of_clean_run(name, 4)


def test_the_cases_leave_out_no_shader():
    sources = [source for name in runnable() for source in sources_of_clean_run(name, 32)]
    included = {file for source in sources for file, _ in source.places}
    templates = {source.template for source in sources}
    files = [
        f"{family}/{path.name}" for family in FAMILIES for path in (SHADERS / family).iterdir()
    ]
    missed = [file for file in files if file not in included and shipped(file) not in templates]
    has_f16 = "shader-f16" in gl.device().features
    assert missed == ([] if has_f16 else ["index/copy_halves.wgsl"])
