import html
import re

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import gpulab as gl
from gpulab.checker import Budget
from gpulab.lab.magics import parse_line, register
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept
from gpulab.wgsl.hazards import hazards
from gpulab.wgsl.portability import portability_warnings
from gpulab.wgsl.template import render

CELL = """@group(0) @binding(0) var<storage, read_write> y: array<f32>;
var<workgroup> flag: u32;
fn sync() { workgroupBarrier(); }
fn twice(n: u32) -> u32 { return 2 * n; }
@compute @workgroup_size({{ wg }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u) {
    BODY
}
"""


@pytest.fixture
def shell():
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    register(shell)
    yield shell
    shell.user_ns.pop("fill", None)
    InteractiveShell.clear_instance()


def run(shell, body, line="fill wg=4"):
    return shell.run_cell(f"%%wgsl {line}\n{CELL.replace('BODY', body)}")


def test_a_cell_defines_a_kernel_and_an_edit_replaces_it(shell, capsys):
    for value in (1, 2):
        assert run(shell, f"y[id.x] = {value};").success
        fill = shell.user_ns["fill"]
        assert fill(gl.zeros(4), threads=4).tolist() == [value] * 4
    assert (fill.name, fill.workgroup_size) == ("fill", (4, 1, 1))
    assert capsys.readouterr() == ("", "")


def test_a_compile_error_shows_its_line_and_no_traceback(shell, capsys):
    run(shell, "y[0] = 1;")
    kept = shell.user_ns["fill"]
    error = run(shell, "y[0] = oops;").error_in_exec
    shown = "".join(capsys.readouterr())
    assert (type(error), error.line) == (gl.ShaderError, 7)
    assert "8 |     y[0] = oops;" in shown
    assert "Traceback" not in shown
    assert ".py" not in shown
    assert "still the last version" in shown
    assert shell.user_ns["fill"] is kept


@pytest.mark.parametrize("blank_lines", [0, 2])
@pytest.mark.parametrize("body", ["y[0] = oops;", "y[0] = {{ oops }};", "y[0] = {{ 1 + }};"])
def test_an_error_shows_the_number_in_the_gutter(shell, blank_lines, body):
    cell = "\n" * blank_lines + "%%wgsl fill wg=4\n" + CELL.replace("BODY", body)
    gutter = cell.split("\n").index(f"    {body}") + 1
    error = shell.run_cell(cell).error_in_exec
    assert str(error).startswith(f"Line {gutter}:")
    assert f"{gutter} |     {body}" in str(error)
    assert error.line == 7


@pytest.mark.parametrize(
    ("line", "config"),
    [
        ("k", {}),
        ("k wg=64, tile = (8, 8)  # depth=3", {"wg": 64, "tile": (8, 8)}),
        ("k wg=N * 2 scalar=f32 fast=true", {"wg": 16, "scalar": "f32", "fast": True}),
        ("k op='a # b=1' d=dict(a=1, b=2)", {"op": "a # b=1", "d": {"a": 1, "b": 2}}),
    ],
)
def test_settings_are_python(line, config):
    assert parse_line(line, {"N": 8}) == ("k", config)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "needs a name"),
        ("wg=64", "cannot be a Python name"),
        ("fill 64", "cannot read '64'"),
        ("fill wg=1 wg=2", "twice"),
        ("fill wg=1/0", "division by zero"),
        ("fill", "'wg' is undefined"),
        ("fill wg=4096", "4096 threads"),
    ],
)
def test_a_bad_first_line_is_explained(shell, line, message):
    error = run(shell, "y[0] = 1;", line).error_in_exec
    assert isinstance(error, gl.Error)
    assert message in str(error)


def hazards_of(kernel):
    return hazards(render(kernel.template, kernel.config), kernel.compile().interface)


def test_a_hazard_warns_and_points_to_the_checker(shell, capsys):
    assert run(shell, "if (id.x > 2) { return; }\nworkgroupBarrier();").success
    warning = capsys.readouterr().err
    assert "Line 9" in warning
    assert "`return` on line 8" in warning
    assert "gl.check(lambda: fill(...))" in warning


def test_a_cell_warns_of_what_a_browser_refuses_without_alarm(shell, capsys):
    assert run(shell, "y[id.x] = scalar(id.x & 1u | 2u);", "fill wg=4 scalar=f32").success
    warning = capsys.readouterr().err
    assert warning.startswith("Warning: Line 8: A browser wants parentheses")
    assert warning.count("Warning") == 1
    assert "hang" not in warning


@pytest.mark.parametrize(
    ("body", "launch", "words"),
    [("y[0] = oops;", "threads=4", "7 |     y[0] = oops;"), ("y[0] = 1;", "", "threads=")],
)
def test_an_error_at_a_launch_shows_only_the_users_lines(shell, capsys, body, launch, words):
    shell.user_ns["fill"] = gl.Kernel(CELL.replace("BODY", body), wg=4)
    shell.run_cell(f"import gpulab as gl\ndef go():\n    fill(gl.zeros(4), {launch})")
    shell.run_cell("gl.check(go)")
    shown = "".join(capsys.readouterr())
    assert shown.startswith("From cell line 1: gl.check(go)\nFrom cell line 3, in go: fill(")
    assert words in shown
    assert ".py" not in shown


LOOP, BARRIER = "runaway-loop", "barrier-divergence"


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("loop { y[0] += 1; }", LOOP),
        ("while (true) { for (var i = 0; i < 2; i++) { break; } }", LOOP),
        ("var i = 0; while (i < 4) { y[i] = 1; }", LOOP),
        ("var i = 0; loop { let done = i > 3; if (done) { break; } }", LOOP),
        ("for (var i = 3u; i >= 0; i--) { y[0] = 1; }", LOOP),
        ("for (var step = 0u; step < 4; step *= 2) { y[0] = 1; }", LOOP),
        ("for (var i = 3; i >= 0; i--) { y[i] = 1; }\nfor (var i = 0u; i < 1; i++) {}", None),
        ("for (var step = 1u; step < 4; step *= 2) { y[0] = 1; }", None),
        ("var i = 0; loop { let done = i > 3; if (done) { break; } i++; }", None),
        ("var i = 0; let p = &i; while (i < 4) { *p += 1; }", None),
        ("var i = 0; loop { continuing { i++; break if i > 3; } }", None),
        ("loop { y[id.x] = 1; break; }", None),
        ("if (id.x < 2) { workgroupBarrier(); }", BARRIER),
        ("let i = twice(id.x); if (i > 2) { return; } sync();", BARRIER),
        ("for (var i = id.x; i < 6; i += 4) { workgroupBarrier(); }", BARRIER),
        ("for (var i = 0u; i < 4; i++) { sync(); if (i == id.x) { break; } }", BARRIER),
        ("var n = 0; if (id.x == 0) { n = 1; } if (n == 1) { storageBarrier(); }", BARRIER),
        ("switch id.x { case 0u { sync(); } default {} }", BARRIER),
        ("if (id.x < 2) { y[id.x] = 1; } workgroupBarrier();", None),
        ("if (group.x > 2 || id.y > 2) { return; } workgroupBarrier();", None),
        ("for (var i = 0u; i < 4; i++) { sync(); if (i == id.x) { continue; } }", None),
        ("for (var i = 0u; i < 4; i++) { if (i == id.x) { break; } } sync();", None),
        ("if (id.x == 0) { flag = 1; } if (workgroupUniformLoad(&flag) == 1) { sync(); }", None),
    ],
)
def test_the_source_alone_tells_what_the_checker_finds_by_running(body, kind):
    kernel = gl.Kernel(CELL.replace("BODY", body), wg=4)
    budget = Budget(loop_turns=50)
    report = gl.check(lambda: kernel(gl.zeros(4), threads=4), budget=budget)
    assert {finding.kind for finding in report.findings} & {LOOP, BARRIER} == {kind} - {None}
    assert [hazard.kind for hazard in hazards_of(kernel)] == [kind] * bool(kind)


def test_the_built_in_kernels_raise_no_alarm():
    sources = set()
    x, weight = gl.ones((8, 40), requires_grad=True), gl.tensor(np.ones(40))

    def work():
        gl.softmax(gl.layer_norm(x, weight)).sum(axis=0).sum().backward()
        for kernel in ("tiled", "register"):
            gl.matmul(x, x, kernel=kernel, transpose_b=True)

    intercept(work, lambda launch: sources.add(launch.source.text), Dispatch)
    assert sum("workgroupBarrier" in source for source in sources) >= 3
    assert [hazard for source in sources for hazard in hazards_of(gl.Kernel(source))] == []
    assert [found for text in sources for found in portability_warnings(render(text, {}))] == []


def test_a_report_on_a_cell_shows_the_gutters_numbers_and_keeps_its_own(shell):
    run(shell, "y[0] = f32(id.x); // @print id.x")
    fill = shell.user_ns["fill"].with_config(wg=8)
    report = gl.check(lambda: fill(gl.zeros(4), threads=8))
    assert (report.findings[0].line, report.printed[0].origin.line) == (7, 7)
    for shown in (repr(report), html.unescape(re.sub("<[^>]*>", " ", report._repr_html_()))):
        assert set(re.findall(r"line (\d+)", shown)) == {"8"}
        assert re.findall(r"(\d+)[ |]+y\[0\] = f32", shown) == ["8", "8"]


@pytest.mark.parametrize("line", ["y[i] = x[i] * i;", "# a comment", "y[i + 1] = x[i];"])
def test_a_verdict_shows_the_gutters_numbers(shell, line):
    gl.load_ipython_extension(shell)
    starter = gl.course.find("to_celsius").starter
    cell = "%%exercise to_celsius\n" + re.sub("// Your line.*", line, starter)
    gutter = str(cell.split("\n").index(f"    {line}") + 1)
    with capture_output() as captured:
        shell.run_cell(cell)
    text, page = (captured.outputs[0].data[f"text/{kind}"] for kind in ("plain", "html"))
    assert set(re.findall(r"(?i)\bline (\d+)", text + page)) == {gutter}
    assert set(re.findall(r"(\d+) \| ", page)) == {gutter}
