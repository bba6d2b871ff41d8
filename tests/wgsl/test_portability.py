"""tests/ci/test_warnings.py checks the same examples, and many more, against Chrome's compiler."""

import pytest
from beginners import solutions
from unportable import ACCEPTED, FXC_REFUSES, KERNEL, LOOPS, REFUSED

import gpulab as gl
from gpulab.wgsl.portability import portability_warnings
from gpulab.wgsl.template import render


def warnings_of(source, **values):
    return portability_warnings(render(source, values))


@pytest.mark.parametrize(("body", "kind", "words"), REFUSED)
def test_what_a_browser_refuses_is_named(body, kind, words):
    (warning,) = warnings_of(KERNEL.replace("BODY", body))
    assert warning.kind == kind
    assert words in warning.problem


@pytest.mark.parametrize("body", ACCEPTED)
def test_what_a_browser_accepts_raises_no_warning(body):
    assert warnings_of(KERNEL.replace("BODY", body)) == []


def test_subgroups_need_enabling_and_their_uniformity_can_be_waived():
    source = KERNEL.replace("BODY", "if (t > 0) { _ = subgroupAdd(t); }")
    waived = source.replace("enable subgroups;", "diagnostic(off, subgroup_uniformity);")
    assert [(w.kind, w.origin.line) for w in warnings_of(waived)] == [("missing-enable", 14)]


STRUCT = """struct Thread {
    @builtin(local_invocation_index) t: u32, @builtin(num_workgroups) grid: vec3u }
fn width(thread: Thread) -> u32 { return HELPER; }
@compute @workgroup_size(8) fn main(thread: Thread) { BODY }"""


def test_a_struct_of_built_in_values_is_uniform_only_as_a_whole():
    body = "if (thread.grid.x > 1) { workgroupBarrier(); }"
    (warning,) = warnings_of(STRUCT.replace("HELPER", "1").replace("BODY", body))
    assert "separate parameters" in warning.problem


@pytest.mark.parametrize(("helper", "lines"), [("thread.grid.x", [3]), ("thread.t", [])])
def test_windows_misreads_the_grid_only_in_a_helper(helper, lines):
    source = STRUCT.replace("HELPER", helper).replace("BODY", "_ = width(thread) + thread.grid.x;")
    assert [(w.kind, w.origin.line) for w in warnings_of(source)] == [("windows", n) for n in lines]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("v[k] += 1.0;", "`array<f32, 4>`"),
        ("let j = 3 - k; v[j] = 1.0;", "`array<f32, 4>`"),
        ("cube[k][t][k] = 1.0;", "three variable indices"),
        ("v = A() + B();", "`B(0)`"),
        ("v = A() + A() + B(0);", None),
        ("store(k, t);", "three variable indices"),
        ("store(0, t); store(1, k);", None),
        ("v[1] = 1.0; a[k] = v[k]; cube[0][t][k] = cube[k][t][k];", None),
    ],
)
def test_stores_that_windows_gets_wrong(statement, words):
    body = f"var v = vec4f(); var a: array<f32, 4>; for (var k = 0u; k < 4; k++) {{ {statement} }}"
    declared = """var<workgroup> cube: array<array<array<f32, 4>, 8>, 4>;
    alias A = vec4f; alias B = vec4<f32>;
    fn store(side: u32, at: u32) { cube[side][at][at / 2] = 1.0; }"""
    found = warnings_of(KERNEL.replace("BODY", body) + declared)
    assert [(w.kind, words in w.problem) for w in found] == [("windows", True)] * bool(words)


def test_an_unrolled_line_warns_once_where_it_was_written():
    body = "\n#for k in range(3)\n_ = t & {{ k }} | 8;\n#endfor"
    assert [warning.origin.line for warning in warnings_of(KERNEL.replace("BODY", body))] == [16]


def test_no_solution_raises_a_warning():
    assert [str(warning) for source in solutions() for warning in warnings_of(source)] == []


def test_a_report_shows_warnings_once_and_is_still_ok():
    body = "y[t] = f32(t & 1u | 2u);"
    kernel = gl.Kernel(KERNEL.replace("enable subgroups;", "").replace("BODY", body))
    report = gl.check(lambda: [kernel(gl.zeros(8), gl.zeros(8), n=8, threads=8) for _ in "ab"])
    (warning,) = report.warnings
    assert (report.ok, warning.kind, warning.line) == (True, "operator-mixing", 14)
    for shown in (repr(report), report._repr_html_()):
        assert "1 warning" in shown
        assert "wants parentheses" in shown


@pytest.mark.parametrize("name", FXC_REFUSES)
def test_a_uniform_that_ends_a_per_thread_loop_and_then_decides_on_a_barrier(name):
    body, is_refused = FXC_REFUSES[name]
    found = warnings_of(LOOPS.replace("BODY", body))
    assert [(w.kind, "a `let` before both" in w.problem) for w in found] == [
        ("windows", True)
    ] * is_refused
