"""Exercises with several launches, scratch buffers, many right results, and data-driven budgets."""

import dataclasses
import runpy
from pathlib import Path

import numpy as np
import pytest

import gpulab as gl
from gpulab import course
from gpulab.cli import main
from gpulab.course import Exercise, display, registry
from gpulab.course.judging.judge import differs_on_device

FOLDER = Path(__file__).with_name("algorithms")
SCAN = runpy.run_path(str(FOLDER / "scan.py"))["scan"]
SORT = runpy.run_path(str(FOLDER / "radix_sort.py"))["radix_sort"]
SEARCH = runpy.run_path(str(FOLDER / "search.py"))["breadth_first"]


def edited(exercise, *edits):
    source = exercise.solution
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


@pytest.mark.parametrize("exercise", [SCAN, SORT, SEARCH], ids=lambda exercise: exercise.name)
def test_a_solution_passes_and_is_right_on_the_adapter(exercise):
    exercise.validate()
    assert exercise.judge(exercise.solution, seed="spring").reasons == []
    assert differs_on_device(exercise, exercise.kernel()) is None
    assert exercise.judge(exercise.starter).outcome == "not solved yet"


def test_the_manual_shows_the_scan():
    manual = (FOLDER.parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
    assert (FOLDER / "scan.py").read_text(encoding="utf-8") in manual


def test_such_an_exercise_can_be_released(tmp_path, monkeypatch):
    known = dict(registry._known())
    monkeypatch.setattr(registry, "_known", lambda: known)
    main(["release", str(tmp_path), "--lessons", "none", "--exercises", str(FOLDER / "search.py")])
    assert "atomicStore" not in (tmp_path / "search.wgsl").read_text(encoding="utf-8")


def test_a_kernel_makes_its_own_scratch_and_every_launch(rng):
    x = rng.integers(100, size=3000).astype("u4")
    y = SCAN.kernel()(gl.tensor(x), gl.tensor(0 * x), n=3000)
    np.testing.assert_array_equal(y.numpy(), x.cumsum())
    with pytest.raises(TypeError, match="works out each grid itself"):
        SCAN.kernel()(gl.tensor(x), y, n=3000, threads=3000)


def test_the_task_lists_the_launches():
    assert "<b>Launches:" in display.task_html(SCAN) and "carries" in display.task_html(SCAN)
    assert display.task_html(course.find("sort_positions")).count("line says") == 1
    assert display.task_html(course.find("rotate_and_remember")).count("<li>") == 3
    assert "counts from 0" in display.task_html(SORT)
    assert "</code> workgroup; then" in display.task_html(course.find("bracket_depth"))


def test_a_grid_line_is_for_the_entry_point_below_it():
    head = "@compute @workgroup_size(WG)\nfn spread"
    source = edited(SCAN, head, "// @workgroups 1\n" + head)
    verdict = SCAN.judge(source)
    assert [launch.grid.groups for launch in verdict.mismatch.trial.report.launches] == [3, 1, 1]
    assert "above its entry point" in SCAN.judge(SCAN.solution + "// @workgroups 1").error


def test_scratch_starts_unwritten():
    verdict = SCAN.judge(edited(SCAN, "totals[id.x / WG] = sum", "totals[id.x / WG] += sum"))
    assert (verdict.findings[0].kind, verdict.findings[0].kernel) == ("uninitialized", "blocks")


def test_the_entry_points_must_stay():
    assert "blocks, carries, spread" in SCAN.judge(edited(SCAN, "fn carries", "fn other")).error


def test_a_scan_of_only_256_blocks_fails_at_the_largest_size():
    verdict = SCAN.judge(edited(SCAN, "start < count;", "start < 1u;"))
    assert verdict.mismatch.trial.case.sizes == {"n": 70_000}


def test_any_parent_will_do_but_not_a_wrong_one():
    case = SEARCH.cases()[-1]
    arrays = {name: gl.tensor(values) for name, values in case.inputs.items()}
    parent = gl.check(lambda: SEARCH.kernel()(**arrays, **case.uniforms)).result
    assert (parent.numpy() != case.expected["parent"]).any()

    verdict = SEARCH.judge(edited(SEARCH, "if (level[next] < 0)", "if (next > 0u)"))
    assert verdict.values is False and "has a shorter path" in verdict.reasons[0]
    assert "one right result" in display.verdict_html(verdict)


def test_a_budget_follows_the_data():
    limits = {SEARCH.limits(SEARCH.cases(seed)[-1].known)["global_loads"] for seed in (0, 1)}
    assert len(limits) == 2
    every_edge = edited(
        SEARCH,
        *(" || level[id.x] != i32(p.round)", ""),
        *("if (level[next] < 0)", "if (level[next] < 0 && level[id.x] == i32(p.round))"),
    )
    verdict = SEARCH.judge(every_edge)
    assert (verdict.values, verdict.safety, verdict.budget) == (True, True, False)


KEEP = """
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> next: array<atomic<u32>>;
@group(0) @binding(3) var<uniform> p: Params;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < p.n && x[id.x] % 2u == 1u) {
#if solution
        y[atomicAdd(&next[0], 1u)] = x[id.x];
#endif
    }
}
"""


def keep_odd(**changes):
    definition = {
        "inputs": {"x": lambda rng, n: rng.permutation(n), "next": lambda: [0]},
        "reference": lambda x: x[x % 2 == 1],
        "scratch": {"next": "1"},
        "sizes": [{"n": 8}, {"n": 200}],
        "threads": "n",
    }
    return Exercise("keep_odd", KEEP, **definition | changes)


def test_an_answer_must_hold_under_other_orders_of_atomics():
    stable = keep_odd()
    (reason,) = stable.judge(stable.solution).reasons
    assert 'n = 8, with atomic_order="reverse"' in reason and "no such order" in reason
    any_order = keep_odd(validate=lambda x, y: np.sort(y) == np.sort(x[x % 2 == 1]))
    assert any_order.judge(any_order.solution).passed
    wrong = any_order.judge(edited(any_order, "= x[id.x];", "= id.x;"))
    assert "not one that the task allows" in wrong.reasons[0]


def test_a_validate_that_trips_over_a_result_fails_the_answer():
    exercise = keep_odd(validate=lambda x, y: x[y].size == y.size)
    verdict = exercise.judge(edited(exercise, "= x[id.x];", "= 999u;"))
    assert verdict.outcome == "failed" and "IndexError" in verdict.reasons[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"validate": lambda y: "Never."}, "refuses the reference's own result. Never."),
        ({"validate": lambda z: True}, "asks for z"),
        ({"scratch": {"next": "1", "x": "n"}}, "not a read_write buffer"),
        ({"scratch": {"next": "m"}}, "not plain arithmetic"),
        ({"threads": {"other": "n"}}, "Check other"),
        ({"rounds": "n * n"}, "1,000 launches"),
        ({"sizes": [{"n": range(0)}]}, "no one number"),
        ({"more_sizes": [{"m": 1}]}, "same names"),
        ({"budget": {"span": lambda edges: 1}}, "asks for edges"),
    ],
)
def test_a_faulty_definition_is_refused(change, message):
    with pytest.raises(gl.Error, match=message):
        keep_odd(**change).validate()


def test_an_instructor_varies_an_exercise_with_replace():
    original = gl.course.find("row_max")
    refusing = dataclasses.replace(original, name="never", validator=lambda: False)
    smaller = dataclasses.replace(refusing, sizes=original.sizes[:1], more_sizes=(), budget={})
    assert original.judge(original.solution).passed
    assert not smaller.judge(original.solution).passed
