"""An exercise that needs an optional feature gets the same verdict on a device without it."""

import nbformat
import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

import gpulab as gl
from gpulab import course
from gpulab.course import Exercise, magics, registry, release, session
from gpulab.course.grading import marks
from gpulab.course.judging.judge import differs_on_device
from gpulab.wgsl.features import lending

SHADER = """
/// A title
///
/// A task.
enable EXTENSION;
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<TYPE>;
@group(0) @binding(1) var<storage, read_write> y: array<TYPE>;
@group(0) @binding(2) var<uniform> p: Params;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.n) { return; }
#if solution
    y[id.x] = x[id.x] * FACTOR;
#endif
}
"""
DEFINITION = {
    "inputs": {"x": "n"},
    "reference": lambda x: 0.3 * x,
    "sizes": [{"n": 1}, {"n": 151}],
    "threads": "n",
    "budget": {"global_loads": "n"},
}


def exercise_of(name, extension, scalar, factor, feature):
    text = SHADER.replace("EXTENSION", extension).replace("TYPE", scalar).replace("FACTOR", factor)
    return Exercise(name, text, needs=[feature], **DEFINITION)


HALVES = exercise_of("halves", "f16", "f16", "0.3h", "shader-f16")
LANES = exercise_of("lanes", "subgroups", "f32", "subgroupMax(0.3f)", "subgroup")
WORDS = {HALVES: "float16", LANES: "subgroups"}
each_exercise = pytest.mark.parametrize("exercise", WORDS, ids=WORDS.values())


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    known = registry._known() | {exercise.name: exercise for exercise in WORDS}
    monkeypatch.setattr(registry, "_known", lambda: known)
    yield
    session.passed_here.clear()
    session.tried_here.clear()


@pytest.mark.parametrize("needs", [["f16"], "subgroup", [["subgroup"]], None, ["timestamp-query"]])
def test_an_unknown_feature_is_refused(needs):
    with pytest.raises(gl.Error, match=r"needs=.* It may hold 'subgroup' and 'shader-f16'"):
        Exercise("mine", HALVES.solution, needs=needs, **DEFINITION)


@each_exercise
def test_the_task_says_what_it_needs(exercise):
    for text in (exercise.task_cell, exercise._repr_html_()):
        assert f"needs {WORDS[exercise]}, which not every GPU has" in text


@each_exercise
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("", "", None),
        ("0.3", "0.31", "Wrong values"),
        ("= x[id.x]", "= 0 * x[p.n - 1 - id.x] + x[id.x]", "Over budget"),
        ("id.x >= p.n", "id.x > p.n", "Unsafe"),
        ("y[id.x] =", "y[id.x] +=", "Wrong values"),
        ("= x[id.x]", "= id.x", "u32"),
        ("= x[id.x]", "= z[id.x]", "`z`"),
        ("return;", "return", "`;`"),
    ],
)
def test_the_verdict_is_the_same_without_the_feature(exercise, old, new, reason, request):
    source = exercise.solution.replace(old, new)
    usual = exercise.judge(source)
    request.getfixturevalue("baseline")
    assert exercise.missing_features == exercise.needs
    verdict = exercise.judge(source)
    assert (verdict.outcome, verdict.reasons) == (usual.outcome, usual.reasons)
    assert verdict.passed if reason is None else reason in verdict.reasons[0], verdict


@each_exercise
def test_it_is_right_on_a_device_that_has_the_feature(exercise):
    if exercise.missing_features:
        pytest.skip(f"this adapter has no {WORDS[exercise]}")
    assert differs_on_device(exercise, exercise.kernel()) is None


def test_float16_may_be_rounded_either_way_but_not_be_wrong():
    case = HALVES.cases()[-1]
    want = case.expected["y"]
    assert not case.wrong("y", np.nextafter(want, np.float16(0))).any()
    assert case.wrong("y", want * np.float16(1.02)).any()


@each_exercise
def test_the_cell_passes_it_and_says_why_it_cannot_be_launched(exercise, baseline, monkeypatch):
    shell, shown = InteractiveShell(), []
    monkeypatch.setattr(magics.display, "show", lambda text, page: shown.append(text))
    magics.register(shell)
    shell.run_cell(f"%%exercise {exercise.name}\n{exercise.solution}").raise_error()
    assert shown[0].startswith(f"{exercise.name}: passed")
    assert f"cannot be launched here, because {baseline.name} has no {WORDS[exercise]}" in shown[0]
    with pytest.raises(gl.Error, match=f"needs the feature '{exercise.needs[0]}'"):
        shell.user_ns[exercise.name](gl.ones(4), gl.zeros(4), n=4)


def test_an_attempt_runs_in_the_simulator(baseline, tmp_path):
    session.tried_here["lanes"] = LANES.solution
    y = course.attempt("lanes", tmp_path)(gl.ones(4), gl.zeros(4), n=4)
    np.testing.assert_allclose(y.numpy(), 0.3)


def test_a_lent_feature_never_reaches_the_driver_or_outlasts_the_verdict(baseline):
    with lending(["subgroup"]), pytest.raises(gl.Error, match="needs the feature 'subgroup'"):
        LANES.kernel()(gl.ones(4), gl.zeros(4), n=4).numpy()
    assert HALVES.judge(HALVES.solution).passed
    with pytest.raises(gl.Error, match="shader-f16"):
        gl.zeros(4, dtype="float16")


def test_progress_counts_it_without_the_feature(baseline, tmp_path):
    texts = [f"%%exercise {exercise.name}\n{exercise.solution}" for exercise in WORDS]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, texts)))
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    assert course.progress(tmp_path).passed == 2


@each_exercise
def test_it_can_be_released_and_graded_without_the_feature(exercise, baseline):
    release._check_fair(exercise)
    mark = marks.mark("a seed", (exercise.name, exercise.solution))
    assert mark.passed and not mark.alert
