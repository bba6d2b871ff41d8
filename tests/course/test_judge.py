"""The judge, the notebook cell and a student's progress, mostly on an exercise defined here."""

import json
import pickle
import subprocess
import sys
import zipfile
from base64 import b64decode
from io import BytesIO

import nbformat
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from IPython.core.interactiveshell import InteractiveShell

import gpulab as gl
from gpulab import course
from gpulab.course import Exercise, cells, display, magics, registry, session
from gpulab.course.judging import arithmetic, markup
from gpulab.course.judging.answer import plain
from gpulab.course.judging.judge import differs_on_device
from gpulab.course.judging.loopholes import effortless_result
from gpulab.runtime.encoder import Encoder

SHADER = """
/// Scale it
///
/// Multiply `x` by `factor`.
///
/// Hint: First hint.
/// Hint: Second
/// hint.
struct Params { n: u32, factor: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.n) { return; }
#if solution
    y[id.x] = p.factor * x[id.x];
#else
    // Your line.
#endif
}
"""
LINE = "y[id.x] = p.factor * x[id.x];"
TWICE = f"for (var turn = 0; turn < 2; turn++) {{ {LINE} }}"
DEFINITION = {
    "inputs": {"x": "n", "factor": lambda rng: rng.integers(2, 9)},
    "reference": lambda x, factor: factor * x,
    "sizes": [{"n": 150}, {"n": 5}],
    "threads": "n",
    "budget": {"global_loads": "n"},
}
SCALE = Exercise("scale", SHADER, **DEFINITION)


def answer(body, top=""):
    return top + SCALE.solution.replace(LINE, body)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    known = registry._known() | {"scale": SCALE}
    monkeypatch.setattr(registry, "_known", lambda: known)
    yield
    session.passed_here.clear()
    session.tried_here.clear()


@pytest.fixture
def subgroups():
    if "subgroup" not in gl.device().features:
        pytest.skip("this adapter has no subgroups")


# Verdicts


def test_one_shader_gives_the_statement_the_starter_and_the_solution():
    assert (SCALE.title, SCALE.task) == ("Scale it", "Multiply `x` by `factor`.")
    assert SCALE.hints == ("First hint.", "Second hint.")
    assert SCALE.starter == SCALE.solution.replace(LINE, "// Your line.")
    assert SCALE.starter.startswith("struct") and "#" not in SCALE.starter


@pytest.mark.parametrize(
    ("body", "parts"),
    [
        (LINE, (True, True, True)),
        ("y[id.x] = x[id.x];", (False, None, None)),
        ("y[id.x] += p.factor * x[id.x];", (False, False, None)),
        (LINE + "y[p.n] = 0.0;", (True, False, True)),
        (LINE + LINE, (True, True, True)),
        (TWICE, (True, True, False)),
        (LINE + "loop { if (id.x > p.n) { break; } }", (False, False, None)),
    ],
)
def test_values_safety_and_budget_are_told_apart(body, parts):
    verdict = pickle.loads(pickle.dumps(SCALE.judge(answer(body))))
    assert (verdict.values, verdict.safety, verdict.budget) == parts
    assert verdict.passed == all(parts) == (not verdict.reasons)
    assert ("Passed" in display.verdict_html(verdict)) == verdict.passed


def test_a_failure_shows_the_smallest_wrong_case_and_who_wrote_it():
    verdict = SCALE.judge(answer(LINE + "\nif (id.x == 3u) { y[3] = 1234.0; }"))
    mismatch, case = verdict.mismatch, SCALE.cases()[0]
    assert mismatch.wrong.tolist() == [False, False, False, True, False]
    np.testing.assert_allclose(mismatch.expected, case.uniforms["factor"] * case.inputs["x"], 1e-6)
    assert "is 1234, written by thread 3 of workgroup 0 on line 9" in verdict.reasons[0]


def test_an_answer_for_one_workgroup_fails_at_the_next_size():
    (reason,) = SCALE.judge(answer(LINE, "// @workgroups 1\n")).reasons
    assert "n = 150, `y` was never written in 86 of its 150 elements" in reason
    assert "1 workgroup of 64 threads" in reason


def test_an_idle_answer_cannot_pass_on_what_the_last_one_left_in_memory():
    for idle in ("let unused = x[0];", "if (p.n == 0u) { y[0] = 0.0; }"):
        assert SCALE.judge(SCALE.solution).passed
        assert "`y` was never written." in SCALE.judge(answer(idle)).reasons[0]


def test_an_unwritten_integer_is_not_taken_for_zero():
    ranks = course.find("rank_in_row")
    lazy = ranks.solution.replace("y[first + t] = rank;", "if (rank > 0u) { y[first + t] = rank; }")
    assert ranks.judge(lazy).mismatch.unwritten.any()


def test_changing_an_input_fails():
    source = answer(LINE + "x[id.x] = 0.0;").replace("read>", "read_write>")
    assert "the input `x` was changed" in SCALE.judge(source).reasons[0]


def test_the_seed_decides_the_inputs():
    first, again, other = (SCALE.cases(seed)[0].inputs["x"] for seed in (7, 7, "7a"))
    assert (first == again).all() and (first != other).any()
    known = ", ".join(f"{x:.6f}" for x in SCALE.cases()[0].expected["y"])
    memorised = answer(f"{LINE} if (p.n == 5u) {{ y[id.x] = array({known})[id.x]; }}")
    assert SCALE.judge(memorised).passed and not SCALE.judge(memorised, seed=1).passed


def scaled(**changes):
    return Exercise("scale", SHADER, **DEFINITION | changes)


@pytest.mark.parametrize("scale", [1e-20, 1e-5, 1, 1e6])
def test_the_tolerance_follows_the_scale_of_the_output(scale):
    def recipe(rng, n):
        return scale * rng.normal(size=n) * (np.arange(n) > 0)

    exercise = scaled(inputs={"x": recipe, "factor": lambda: 2})
    off_by = "y[id.x] = p.factor * x[id.x] + {:e};".format
    assert exercise.judge(answer(off_by(1e-5 * scale))).passed
    for wrong in (off_by(1e-2 * scale), "y[id.x] = 0.0;"):
        assert exercise.judge(answer(wrong)).values is False


def test_huge_outputs_do_not_excuse_a_mistake_in_the_others():
    exercise = scaled(reference=lambda x, factor: np.where(x > 0, factor * x, -1e30))
    masked = "y[id.x] = select(-1e30, {} * x[id.x], x[id.x] > 0.0);".format
    assert exercise.judge(answer(masked("p.factor"))).passed
    assert exercise.judge(answer(masked("1.0"))).values is False


@pytest.mark.parametrize(
    ("change", "result"),
    [
        ({}, None),
        ({"atol": 100}, "zeros in `y`"),
        ({"reference": lambda x: 0 * x}, "zeros in `y`"),
        ({"reference": lambda x: x + 1e-6}, "a copy of `x` in `y`"),
        ({"reference": lambda x, n: x * (n > 5)}, None),
        ({"validate": lambda x, y: np.array_equal(np.sign(x), np.sign(y))}, "a copy of `x` in `y`"),
    ],
)
def test_a_result_that_takes_no_work_is_found(change, result):
    assert effortless_result(scaled(**change)) == result


def test_sizes_can_follow_the_seed_and_larger_ones_have_the_budget_too():
    exercise = scaled(more_sizes=[{"n": 400}, {"n": range(20, 120)}, {"n": 1}])
    first, other = ([case.sizes["n"] for case in exercise.cases(seed)] for seed in (0, 1))
    assert first[:2] + first[3:] == [5, 1, 150, 400] and first[2] != other[2]
    verdict = exercise.judge(answer(f"if (p.n <= 150u) {{ {LINE} }} else {{ {TWICE} }}"))
    assert verdict.reasons == ["Over budget at n = 400: 800 global loads, and the limit is 400."]


def test_a_students_own_check_gives_the_numbers_of_a_verdict():
    exercise = scaled(budget={"span": 30, "instructions": 100, "lane_efficiency": 0.5})
    loop = "for (var i = 0u; id.x == 0u && i < p.n; i++) { y[i] = p.factor * x[i]; }"
    kernel, x, y = exercise.kernel(answer(loop)), gl.randn(150), gl.empty(150)
    work = gl.check(lambda: kernel(x, y, n=150, factor=2.0)).work
    costs = exercise.judge(answer(loop)).costs
    assert [cost.used for cost in costs] == [work.span, work.instructions, work.lane_efficiency]
    assert not any(cost.ok for cost in costs) and "least allowed is 50%" in str(costs[2])


def test_an_answer_cannot_lean_on_an_undefined_value():
    body = "y[id.x] = select(p.factor * x[id.x], 0.0, sqrt(-p.factor) > 0.0);"
    for top in ("", "// @allow_nan\n"):
        assert [f.kind for f in SCALE.judge(answer(body, top)).findings] == ["undefined"]


def test_judging_launches_nothing_on_the_adapter(monkeypatch):
    monkeypatch.setattr(Encoder, "dispatch", lambda *arguments: pytest.fail("a real launch"))
    assert SCALE.judge(SCALE.solution).passed


@pytest.mark.parametrize(
    "source",
    [
        "",
        " \n",
        "// later",
        "\ufeff" + SCALE.starter.replace("\n", "\r\n"),
        "// me\n" + SCALE.starter,
    ],
)
def test_an_untouched_starter_is_not_solved_yet(source):
    verdict = SCALE.judge(source)
    assert (verdict.outcome, verdict.passed, verdict.values) == ("not solved yet", False, None)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (answer("y[id.x] = id.x;"), "Line 8"),
        (answer("y[id.x]\u00a0= 1.0;"), "no-break space"),
        (answer("y[id.x] = “1”;"), "left double quotation mark"),
        (answer(LINE, "// @workgroups n\u00a0\n"), "no-break space"),
        (answer("# a comment"), "A comment starts with `//`"),
        (answer(LINE).replace("x: array", "z: array").replace("x[", "z["), "buffers x, y"),
        (answer("y[id.x] = 1;").replace("y: array<f32>", "y: array<i32>"), "`y` holds f32"),
        (answer(LINE).replace("n: u32", "n: u32, more: u32"), "field `more`"),
        (answer(LINE).replace("(64)", "(512)"), "512 threads"),
        (
            answer("big[0] = 1.0;", "var<workgroup> big: array<f32, 5000>;"),
            "20,000 bytes|20000 bytes",
        ),
        (answer(LINE, "// @workgroups n / 64\n"), "ceil"),
        (answer(LINE, "// @workgroups n // 64\n"), "each 1 or more"),
        (answer(LINE, "// @workgroups 1, 1, 1, 1\n"), "one to three"),
        (answer(LINE, "// @workgroups n\n// @workgroups 1\n"), "several"),
        (answer(LINE, "// @workgroups 60000, 60000\n"), "counts workgroups, not threads"),
        (answer(LINE, " " * 50_000), "limit is 50,000"),
        ("fn helper() {}", "no entry point"),
    ],
    ids=lambda value: value[:30] if len(value) < 50 else "",
)
def test_an_answer_that_cannot_run_fails_with_the_cause(source, reason):
    verdict = SCALE.judge(source)
    assert verdict.outcome == "failed"
    assert any(wording in verdict.reasons[0] for wording in reason.split("|")), verdict


def test_a_missing_feature_is_not_a_failure(baseline):
    for source in (answer("y[id.x] = subgroupAdd(1.0);"), answer(LINE, "enable f16;")):
        verdict = SCALE.judge(source)
        assert (verdict.outcome, verdict.values) == ("cannot judge here", None)
        assert "cannot judge here" in verdict.reasons[0] and not verdict.passed


@pytest.mark.parametrize("size", [8, 32, 64])
def test_an_answer_must_work_at_every_subgroup_size(size, subgroups):
    source = answer(f"if (lanes != {size}u) {{ {LINE} }}").replace(
        "id: vec3u", "id: vec3u, @builtin(subgroup_size) lanes: u32"
    )
    assert f"with subgroups of {size}" in SCALE.judge(source).reasons[0]
    assert SCALE.judge(source.replace(f"{size}u", "1u")).passed


@settings(max_examples=60)
@given(st.data())
def test_no_slip_of_the_keyboard_raises(data):
    source = answer(LINE, "// @workgroups ceil(n / 64)\n")
    start = data.draw(st.integers(0, len(source)))
    end = start + data.draw(st.integers(0, 4))
    typed = data.draw(st.text(" \n{}()<>#%@/*;,.0nxé\0", max_size=3))
    verdict = SCALE.judge(source[:start] + typed + source[end:])
    assert verdict.passed == (not verdict.reasons)
    assert display.verdict_html(verdict)


# An answer is data


@pytest.mark.parametrize(
    "template",
    ["// {{ mark() }}", "// {% do mark() %}", "/*\n#do mark()\n*/", "// {{{ mark() }}} {# "],
)
def test_an_answer_is_never_a_template(template, monkeypatch):
    calls = []
    monkeypatch.setitem(gl.wgsl.template._environment.globals, "mark", lambda: calls.append(1))
    assert SCALE.judge(answer(f"{{{{ {LINE} }}}}", template + "\n")).passed
    assert not calls


@settings(max_examples=200)
@given(st.text("{}%#\n\r\v\t\0 a1", max_size=12))
def test_the_template_engine_leaves_plain_text_alone(text):
    source = plain(f"/*{text}*/\n")
    assert gl.Kernel(source).source == source


@pytest.mark.parametrize(
    ("formula", "want"),
    [
        ("ceil(n / 64)", (3,)),
        ("(n + 63u) // 64u, 2", (3, 2)),
        ("min(n, 7) * (n % 4) - floor(2.5)", (12,)),
        ("ceil(0.1 * n * 2)", (30,)),
    ],
)
def test_formulas_are_exact_arithmetic(formula, want):
    assert arithmetic.whole_numbers(formula, {"n": 150}) == want


@pytest.mark.parametrize(
    "formula",
    ["print(n)", "n.real", "9 ** 9 ** 9", "'a'", "[n]", "m", "n / 0", "1 - n", "1e999", "1+" * 200],
)
def test_anything_else_in_a_formula_is_refused(formula):
    with pytest.raises(gl.Error):
        arithmetic.whole_numbers(formula, {"n": 150})


def test_a_students_text_stays_text():
    for body in ("y[9] = 1.0; // <img src=x>", "<img src=x>", TWICE + "// <img src=x>"):
        html = display.verdict_html(SCALE.judge(answer(body)))
        assert "&lt;img src=x&gt;" in html and "<img" not in html


# An instructor's exercises

FILE = f'''
from gpulab.course import Exercise

SHADER = """{SHADER}"""
if SHADER:
    mine = [Exercise("mine", SHADER, inputs={{"x": "n", "factor": ""}}, sizes=[dict(n=9)],
                     reference=lambda x, factor: factor * x, threads="n")]
# else
'''


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_exercises_works_without_its_solutions(tmp_path, encoding):
    released = markup.strip_solutions(FILE.replace("\n", "\r\n"))
    assert LINE not in released
    (tmp_path / "mine.py").write_bytes(released.encode(encoding))
    (mine,) = course.load(tmp_path / "mine.py")
    assert course.find("MINE") is mine is course.exercises()[-1]
    assert (mine.solution, mine.starter) == (None, SCALE.starter)
    assert mine.judge(SCALE.solution).passed
    with pytest.raises(gl.Error, match="without a solution"):
        course.kernel("mine", tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [("x = 1", "defines no exercise"), ("\n1 / 0", "line 2: ZeroDivisionError"), ("(", "Syntax")],
)
def test_a_faulty_file_is_explained(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(gl.Error, match=message):
        course.load(tmp_path / "mine.py")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "My exercise"}, "lower-case"),
        ({"shader": SHADER.replace("#endif", "")}, "no `#endif`"),
        ({"sizes": []}, "no sizes"),
        ({"sizes": [{"n": 1}, {"m": 2}]}, "same names"),
        ({"workgroups": "n"}, "Give one"),
        ({"threads": "size"}, "not plain arithmetic"),
        ({"budget": {"seconds": 1}}, "cannot limit seconds"),
        ({"budget": {"barriers": "rows"}}, "not plain arithmetic"),
        ({"reference": lambda z: z}, "asks for z"),
        ({"reference": lambda x: {"z": x}}, "each read_write buffer"),
        ({"reference": lambda x: x * np.nan}, "NaN"),
        ({"inputs": {"factor": ""}, "reference": lambda n: np.ones(n)}, "reads x"),
        ({"inputs": {"x": "n"}, "reference": lambda x: x}, "reads factor"),
        ({"inputs": {"x": "n", "factor": "n"}}, "no buffer called factor"),
    ],
)
def test_a_faulty_definition_is_refused_when_it_is_registered(change, message):
    with pytest.raises(gl.Error, match=message):
        course.register(Exercise(**{"name": "mine", "shader": SHADER, **DEFINITION, **change}))


def test_graders_can_import_the_course_without_the_notebook_libraries():
    heavy = "{'matplotlib', 'ipywidgets', 'IPython'} & set(sys.modules)"
    code = f"import sys, gpulab.course; gpulab.course.exercises(); assert not {heavy}"
    subprocess.run([sys.executable, "-c", code], check=True)


# The notebook cell


@pytest.fixture
def run(monkeypatch):
    """run(line, source) runs an exercise cell and returns its HTML. run.names is the notebook's."""
    shell, shown = InteractiveShell(), []
    monkeypatch.setattr(magics.display, "show", lambda text, page: shown.append(page))
    magics.register(shell)

    def run(line, source):
        shell.run_cell(f"%%exercise {line}\n{source}").raise_error()
        return shown.pop()

    run.names = shell.user_ns
    return run


def test_a_starter_shows_its_task_and_one_hint_at_a_time(run):
    html = run("Scale", SCALE.starter)
    assert "Not solved yet" in html and "Multiply" in html and "at most 150 global loads" in html
    assert "</details>" not in html[html.index("First hint") : html.index("Hint 2 of 2")]
    assert LINE in html and LINE not in run("scale --no-solution", SCALE.starter)
    assert "scale" not in run.names


def test_a_kernel_to_repair_shows_its_symptoms_at_once(run):
    html = run("missing_barrier", course.find("missing_barrier").starter)
    assert "Not solved yet" in html and "Race at n = 64" in html


def test_a_passing_answer_becomes_a_kernel_and_outlives_a_wrong_one(run, rng):
    assert "is now your Kernel" in run("scale", answer(LINE, "// @workgroups ceil(n / 64)\n"))
    assert "still your last answer that passed" in run("scale", answer("y[0] = 1.0;"))
    scale, x = run.names["scale"], rng.normal(size=999).astype("f4")
    assert isinstance(scale, gl.Kernel) and course.kernel("scale") is scale
    for grid in ({}, {"threads": 999}):
        y = scale(gl.tensor(x), gl.zeros(999), n=999, factor=4.0, **grid)
        np.testing.assert_array_equal(y.numpy(), 4 * x)
    with pytest.raises(TypeError, match="needs n="):
        scale(gl.tensor(x), y, factor=4.0)


def test_an_adapter_that_disagrees_is_reported(run, monkeypatch):
    assert differs_on_device(SCALE, SCALE.kernel(answer("y[id.x] = 0.5;"))).sizes == {"n": 5}
    monkeypatch.setattr(Encoder, "dispatch", lambda *arguments: None)
    html = run("scale", SCALE.solution)
    assert "Passed" in html and "gives other values at n = 5" in html


def test_prints_come_from_the_smallest_case(run):
    html = run("scale", answer(LINE + "\n// @print id.x"))
    assert "report at n = 5" in html and "@print in scale" in html


def test_a_wrong_name_or_an_interrupt_is_a_message(run, monkeypatch):
    assert "Did you mean scale?" in run("scael", SCALE.starter)
    assert "no exercise called" in run("", SCALE.starter)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(gl.checker.simulator.Simulator, "run", interrupt)
        assert "Stopped" in run("scale", SCALE.solution)
    assert "Passed" in run("scale", SCALE.solution)


def test_the_swish_kernels_make_a_custom_op(tmp_path, rng):
    class Backward(gl.CustomOp):
        source, num_inputs = course.kernel("swish_backward", tmp_path).source, 2

    class Swish(gl.CustomOp):
        source = course.kernel("swish_forward", tmp_path).source

        def backward(self, saved, grad):
            return Backward(beta=self.beta)(*saved, grad)

    x = rng.normal(size=(3, 7))
    y = Swish(beta=1.5)(gl.tensor(x))
    np.testing.assert_allclose(y.numpy(), x / (1 + np.exp(-1.5 * x)), atol=1e-5)
    gl.gradcheck(Swish(beta=1.5), gl.tensor(x, requires_grad=True))


# Saved notebooks


def save(path, *sources, encoding="utf-8"):
    output = nbformat.v4.new_output("stream", text="an output")
    code = [nbformat.v4.new_code_cell(source, outputs=[output]) for source in sources]
    text = nbformat.writes(nbformat.v4.new_notebook(cells=code))
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_cells_are_found_however_they_were_saved(tmp_path, encoding):
    sources = [
        "\ufeff\r\n \r\n  %%Exercise  SCALE --no-solution\r\n// é\r\nb",
        "print('%%exercise scale')",
        "%%exercises scale\nc",
        "%%exercise\u00a0scale",
        "%%exercise\nd",
    ]
    save(tmp_path / "a.ipynb", *sources, encoding=encoding)
    found = cells.exercise_cells(cells.read_notebook(tmp_path / "a.ipynb"))
    assert found == [("scale", "// é\nb", 0), ("scale", "", 3), ("", "d", 4)]


def test_odd_cells_are_passed_over():
    odd = [None, {"cell_type": "code"}, {"cell_type": "markdown", "source": SCALE.cell}]
    assert cells.exercise_cells({"cells": odd}) == []


@pytest.mark.parametrize("text", ["", '{"cells": [', "[]", '{"cells": 1}', "[" * 10**5, "1" * 5000])
def test_a_corrupt_notebook_is_named(tmp_path, text):
    (tmp_path / "a.ipynb").write_text(text)
    with pytest.raises(gl.Error, match=r"a\.ipynb is not a"):
        cells.read_notebook(tmp_path / "a.ipynb")


def test_progress_counts_saved_answers_and_offers_them_as_a_zip(tmp_path):
    solved = f"%%exercise scale\n{SCALE.solution}"
    save(tmp_path / "01 é.ipynb", "%%exercise scale\nwrong", solved, course.find("ramp").cell)
    save(tmp_path / "02.ipynb", SCALE.cell, "%%exercise mirror\nwrong", "%%exercise unknown\n;")
    (tmp_path / "03.ipynb").write_text("{")
    progress = course.progress(tmp_path)
    assert (progress.passed, progress.total) == (1, 3)
    html = progress._repr_html_()
    assert all(text in html for text in ("✓ scale", "○ ramp", "✗ mirror", "03.ipynb cannot"))

    linked = BytesIO(b64decode(html.split("base64,")[1].split('"')[0]))
    for archive in map(zipfile.ZipFile, (linked, progress.save(tmp_path / "work.zip"))):
        assert archive.namelist() == ["01 é.ipynb", "02.ipynb"]
        notebook = json.loads(archive.read("01 é.ipynb"))
        nbformat.validate(notebook)
        assert cells.exercise_cells(notebook)[1].source == SCALE.solution
        assert "an output" not in str(notebook)


def test_a_later_lesson_gets_the_saved_answer_or_else_the_solution(tmp_path):
    save(tmp_path / "a.ipynb", f"%%exercise scale\n{answer('y[0] = 1.0;')}")
    assert course.kernel("scale", tmp_path).is_solution
    save(tmp_path / "b.ipynb", f"%%exercise scale\n{answer(LINE + ' // mine')}", SCALE.cell)
    mine = course.kernel("scale", tmp_path)
    assert not mine.is_solution and "// mine" in mine.source
