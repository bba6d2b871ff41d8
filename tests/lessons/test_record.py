import numpy as np
import pytest
from checker_kit import needs

import gpulab as gl
from gpulab.cli import main
from gpulab.lessons.record import SWEEPS
from gpulab.lessons.shared_sweeps import kernel_sweep
from gpulab.paths import NOTEBOOKS

SHIPPED = sorted(path.stem for path in (NOTEBOOKS / "recorded").glob("*.json"))


# The sweeps of lessons 5 to 9, which are quick. ci/test_benchmark_suite.py records the others too.
@pytest.mark.parametrize(
    "name", [n for n in SWEEPS if n.startswith(("stencil", "sum", "matmul", "conv"))]
)
def test_sweep_agrees_with_its_reference(name):
    if name == "sum_subgroups":
        needs("subgroup")
    assert {row.status for row in SWEEPS[name](True).rows} == {"ok"}


def test_recording_one_sweep(tmp_path):
    assert main(["bench", "--quick", "--record", str(tmp_path / "new"), "workgroup_size"]) == 0
    assert gl.load_sweep(tmp_path / "new" / "workgroup_size.json").device == gl.device().name


def test_every_sweep_is_recorded_and_shown_in_a_lesson():
    lessons = "".join(path.read_text("utf-8") for path in NOTEBOOKS.glob("*.ipynb"))
    assert sorted(SWEEPS) == SHIPPED
    assert [name for name in SWEEPS if f'\\"{name}\\"' not in lessons] == []


def test_a_sweep_of_kernels_checks_each_setting_and_gives_its_kernels_time():
    x = gl.ones(64)
    sweep = kernel_sweep(lambda n: x * n, {"n": [1, 2]}, np.ones(64), "64 values")
    right, wrong = sweep.rows
    assert right.timing.kernel_time == right.timing.median > 0 and right.timing.samples > 1
    assert (wrong.status, wrong.timing) == ("wrong", None)


@pytest.mark.parametrize("name", SHIPPED)
def test_each_recording_comes_from_a_real_gpu(name):
    sweep = gl.load_sweep(name)
    assert not sweep.best.timing.is_software
    assert sweep.date and sweep.shader_hash


@pytest.mark.parametrize("name", SHIPPED)
def test_no_recording_is_older_than_its_shaders(name):
    advice = f"On a real GPU, run: gpulab bench --record notebooks/recorded {name}"
    assert gl.load_sweep(name).changed_shaders() == [], advice
