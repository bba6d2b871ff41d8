"""Microsoft's compiler FXC must take every shader that gpulab ships, and not think for long."""

import ast
import time
from contextlib import nullcontext

import nbformat
import pytest
from checker_cases import CASES, runnable
from lesson_kit import standalone_kernels
from unportable import FXC_REFUSES, LOOPS

import gpulab as gl
from gpulab.course.catalog import built_in
from gpulab.course.judging.judge import differs_on_device, examine
from gpulab.paths import NOTEBOOKS
from gpulab.runtime.pipeline import Program

# Of the processor's time, for FXC and the driver together. What FXC cannot unroll takes minutes.
# The slowest shaders here take a few seconds, but on a busy machine Wine makes that up to 20.
MOST_SECONDS = 45

EXERCISES = {exercise.name: exercise for exercise in built_in()}
STANDALONE = standalone_kernels()


@pytest.fixture(autouse=True)
def no_slow_compilation(monkeypatch):
    build, seconds = Program._build, [0.0]

    def timed(program, gpu):
        start = time.thread_time()
        try:
            return build(program, gpu)
        finally:
            seconds.append(time.thread_time() - start)

    monkeypatch.setattr(Program, "_build", timed)
    yield
    assert max(seconds) < MOST_SECONDS


def needs_only_what_direct3d_has(source):
    for word, feature in ("subgroup", "subgroup"), ("enable f16", "shader-f16"):
        if word in source and feature not in gl.device().features:
            pytest.skip(f"this adapter has no {feature}")


def wgsl_cells():
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        for cell in nbformat.read(path, 4).cells:
            if cell.source.startswith("%%wgsl"):
                first, _, source = cell.source.partition("\n")
                _, name, *pairs = first.split()
                config = {k: ast.literal_eval(v) for k, v in (pair.split("=") for pair in pairs)}
                yield pytest.param(name, source, config, id=f"{path.stem}-{name}")


@pytest.mark.parametrize("name", CASES)
def test_the_library_computes_what_the_checker_does(name):
    if name not in runnable():
        pytest.skip("this adapter has no shader-f16")
    for got, want in zip(CASES[name](), gl.check(CASES[name]).result, strict=True):
        assert got.numpy() == pytest.approx(want.numpy(), rel=2e-4, abs=2e-4)


@pytest.mark.parametrize("name", STANDALONE)
def test_a_lessons_file_compiles(name):
    needs_only_what_direct3d_has(STANDALONE[name].source)
    assert STANDALONE[name].compile().pipeline


@pytest.mark.parametrize(("name", "source", "config"), list(wgsl_cells()))
def test_a_lessons_cell_compiles(name, source, config):
    needs_only_what_direct3d_has(source)
    assert gl.Kernel(source, **config).compile().pipeline


@pytest.mark.parametrize("name", EXERCISES)
def test_a_solution_compiles_and_is_right(name):
    exercise = EXERCISES[name]
    needs_only_what_direct3d_has(exercise.solution)
    assert differs_on_device(exercise, exercise.kernel()) is None


def test_a_divergent_barrier_gets_the_lessons_verdict_although_fxc_refuses_it():
    exercise = EXERCISES["early_return"]
    verdict = examine(exercise, exercise.starter)
    assert "barrier-divergence" in {finding.kind for finding in verdict.unsafe.report.findings}
    assert not verdict.error
    with pytest.raises(gl.ShaderError, match="X4026"):
        _ = exercise.kernel(exercise.starter).compile().pipeline


@pytest.mark.parametrize("name", FXC_REFUSES)
def test_fxc_refuses_just_the_loops_that_gpulab_warns_of(name):
    body, is_refused = FXC_REFUSES[name]
    with pytest.raises(gl.ShaderError, match="X3663") if is_refused else nullcontext():
        assert gl.Kernel(LOOPS.replace("BODY", body)).compile().pipeline
