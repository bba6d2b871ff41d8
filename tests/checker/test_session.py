"""`gl.check` itself: its report, its prints, its limits and its errors."""

import contextlib
import re

import numpy as np
import pytest
from checker_kit import check, kernel, needs
from hypothesis import given, settings
from hypothesis import strategies as st
from op_checks import launches

import gpulab as gl
from gpulab.benchmarks import checker as benchmark
from gpulab.checker import Budget
from gpulab.checker.program import load
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept
from gpulab.wgsl.names import resolve_names


def test_launches_are_simulated_in_order_and_none_reaches_the_driver():
    double, x = kernel("y[i] = 2 * x[i];"), gl.arange(64).astype("float32")

    def twice():
        once = double(x, gl.empty(64), workgroups=1)
        return double(once, gl.empty(64), workgroups=1).numpy()

    escaped = []
    report = intercept(lambda: gl.check(twice), escaped.append, Dispatch)
    assert report.ok and len(report.launches) == 2 and not escaped
    np.testing.assert_array_equal(report.result, 4 * np.arange(64))


def test_an_error_in_the_function_passes_through_and_ends_the_diversion():
    with pytest.raises(ZeroDivisionError):
        gl.check(lambda: 1 / 0)
    assert launches(lambda: gl.ones(3) + 1) == ["elementwise/add"]


def test_the_text_report():
    text = str(check("let v = x[i];\ny[i + 1] = v;"))
    assert text.startswith("1 problem found in 1 launch.\n\nout-of-bounds in main, line 3\n")
    assert "    3 | y[i + 1] = v;" in text
    assert re.search(r"\n +64 +8 +2 +100% +2  let v = x\[i\];\n +63 +9 +4 +100% +3  y\[i \+", text)
    assert text.endswith("Span: 3 instructions on the longest path.")
    assert str(check("y[i] = 1;")).startswith("No problems found in 1 launch")
    assert "launched no kernel" in str(gl.check(lambda: None))


def test_the_notebook_report_shows_the_whole_source_as_text():
    html = check("// <script>alert(1)</script>\nif t<9 { y[0] = 1; } // <img src=x>")._repr_html_()
    assert "<script" not in html and "<img" not in html
    assert "&lt;script&gt;" in html and "race in main, line 3" in html


def test_print_reports_each_active_invocation_and_changes_nothing():
    body = """var acc = 0.0;
    for (var k = 0u; k < t; k++) {
        acc += x[k + 1]; // @print k, acc
    }
    if t == 1 {
        // @print vec2(t, min(g, 9)), x[100], y[0] > 1
    }
    y[i] = acc;"""
    report = check(body, size=3)
    assert [(row.origin.line, row.invocation.local, row.values) for row in report.printed] == [
        (4, (1,), {"k": 0, "acc": 1.0}),
        (4, (2,), {"k": 0, "acc": 1.0}),
        (4, (2,), {"k": 1, "acc": 3.0}),
        (7, (1,), {"vec2(t, min(g, 9))": [1, 0], "x[100]": 0.0, "y[0] > 1": False}),
    ]
    assert report.ok and report.counts == check(body.replace("@print", ""), size=3).counts
    assert report.work == check(body.replace("@print", ""), size=3).work
    assert re.search(r"workgroup +thread +k +acc\n +0 +1 +0 +1\n", str(report))


def test_prints_are_capped_and_say_so():
    report = check("// @print i", groups=100)
    assert len(report.printed) == 4096 and report.launches[0].print_count == 6400
    assert "More rows" in str(report) and len(str(report).split("\n")) < 50


def test_a_print_inside_another_comment_is_not_one():
    assert not check("/* // @print t\n*/ // // @print t").printed


@pytest.mark.parametrize(
    "asked",
    [
        "",
        "nothing",
        "later",
        "t +",
        "t; const a = 1",
        "t.x.y",
        "sqrt()",
        "&y",
        "touch()",
        "storageBarrier()",
    ],
)
def test_a_bad_print_is_an_error_on_its_line(asked):
    with pytest.raises(gl.ShaderError) as caught:
        check(f"y[i] = 1;\n// @print {asked}\nlet later = 1;", "fn touch() { y[0] = 1; }")
    assert caught.value.line == 3 and "@print" in str(caught.value)


def test_what_is_unsupported_is_an_error_even_where_no_thread_goes():
    with pytest.raises(gl.ShaderError, match="textureBarrier") as caught:
        check("if t > 999 {\ntextureBarrier(); }")
    assert caught.value.line == 3


def test_invalid_source_is_the_compilers_to_refuse():
    with pytest.raises(gl.ShaderError) as caught:
        check("y[i] = 1u;")
    assert "checker" not in str(caught.value)


def test_half_precision_tensors_of_odd_length():
    needs("shader-f16")
    launch = kernel("y[i] = x[i] * 2;", size=5, types=("f16", "f16"))
    x = gl.tensor(np.arange(5), dtype="float16")
    report = gl.check(lambda: launch(x, gl.empty(5, dtype="float16"), workgroups=1))
    assert report.ok and report.result.numpy().tolist() == [0, 2, 4, 6, 8]


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"fn": 3}, TypeError),
        ({"subgroup_size": 12}, ValueError),
        ({"subgroup_size": 32.0}, ValueError),
        ({"budget": 100}, TypeError),
        ({"atomic_order": "random"}, ValueError),
        ({"atomic_order": -1}, ValueError),
        ({"atomic_order": 0.5}, ValueError),
    ],
)
def test_bad_arguments(arguments, error):
    with pytest.raises(error) as caught:
        gl.check(**{"fn": lambda: None, **arguments})
    assert isinstance(caught.value, gl.Error)


@pytest.mark.parametrize("limit", [0, -1, float("nan"), "many"])
def test_a_budget_is_a_positive_number(limit):
    with pytest.raises(gl.Error, match="loop_turns"):
        Budget(loop_turns=limit)


def test_too_many_threads_are_refused_with_a_size_that_fits():
    with pytest.raises(gl.Error, match="at most 16,384 workgroups"):
        check("y[0] = 1;", size=256, groups=16385, n=1)


def test_too_much_work_is_refused_early_with_a_size_that_does_fit():
    options = {"n": 64, "budget": Budget(steps=5000)}
    body = "for (var k = 0; k < 9; k++) { let v = x[k]; }"
    with pytest.raises(gl.Error, match="would take about") as caught:
        check(body, groups=60_000, **options)
    fitting = int(re.search(r"(\d+) workgroups like these", str(caught.value))[1])
    assert fitting > 128 and check(body, groups=fitting, **options).ok


def test_a_refused_launch_leaves_its_tensors_alone():
    y, launch = gl.zeros(64), kernel("for (var k = 0; k < 999; k++) { y[i] += 1; }")
    with pytest.raises(gl.Error, match="limit of 1,000 steps"):
        gl.check(lambda: launch(gl.zeros(1), y, workgroups=1), budget=Budget(steps=1000))
    assert not y.numpy().any()


def test_calls_that_double_at_each_level_run_out_of_steps():
    calls = (
        "".join(f"fn call{n}() {{ call{n + 1}(); call{n + 1}(); }}" for n in range(40))
        + "fn call40() {}"
    )
    with pytest.raises(gl.Error, match="steps"):
        check("call0();", calls, budget=Budget(steps=10_000))


@pytest.mark.parametrize(
    "body",
    [
        "var big: array<f32, 1000000>; y[i] = big[i];",
        "y[i] = array<f32, 100000>()[i];",
        "var a: array<f32, 6000>; var b: array<f32, 6000>; y[i] = a[i] + b[i];",
        "let a0 = x[i];" + "".join(f"let a{n + 1} = array(a{n}, a{n});" for n in range(20)),
    ],
)
def test_huge_local_data_is_refused_on_its_line(body):
    with pytest.raises(gl.ShaderError, match="limit is 32,768") as caught:
        check(body)
    assert caught.value.line == 2


def test_long_chains_run_and_calls_too_deep_are_an_error():
    assert check("y[i] = " + " + ".join(["x[1]"] * 150) + ";").result.numpy()[0] == 150
    calls = "".join(f"fn call{n}() {{ call{n + 1}(); }}" for n in range(400)) + "fn call400() {}"
    with pytest.raises(gl.ShaderError, match="nested too deeply"):
        check("call0();", calls)


def test_the_benchmark_checks_its_results_and_counts_their_accesses():
    rows = benchmark.run(quick=True)
    assert [row["size"] for row in rows] == [64, 64, 128]
    for row in rows:
        n = row["size"]
        assert (row["outcome"], row["accesses"]) == ("ok", 2 * n**3 + 4 * n**3 // 16 + n**2)


SEED = """enable f16; const N = 0x10u; alias T = array<vec2<f32>, N>; struct S { @size(8) a: f32 }
@group(0) @binding(0) var<storage, read_write> y: T; override k: i32 = -1;
@compute @workgroup_size(N, 1) fn main(@builtin(local_invocation_index) t: u32) {
    var s = S(1.5e3f); /* note */ let p = &y[t]; // @print t, s.a
    for (var i = 0; i < 4 && !(t >= 2); i++) { (*p).x += f32(i << 1); if i == k { continue; } }
    switch t { case 0, default: { loop { continuing { break if true; } } } } _ = 1; return;
}"""
TOKENS = re.findall(r"\w+|\s+|.", SEED)


@settings(max_examples=250)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(TOKENS) - 1),
            st.sampled_from([*TOKENS, "", "9" * 30, "1e999", "0x.p1", "‹", "\0", "/*", "// @print"])
            | st.text(max_size=3),
        ),
        max_size=3,
    )
)
def test_damaged_source_parses_or_gives_a_gpulab_error(edits):
    tokens = list(TOKENS)
    for position, replacement in edits:
        tokens[position] = replacement
    with contextlib.suppress(gl.Error) if edits else contextlib.nullcontext():
        assert load("".join(tokens), "main").entry_point.name == "main"


def test_absurd_nesting_parses_without_recursion():
    depth = 3000
    text = f"fn main() {{ {'{' * depth} _ = {'-(' * depth}1{')' * depth}; {'}' * depth} }}"
    assert "main" in resolve_names(text).module
    with pytest.raises(gl.Error, match="nested too deeply"):
        load(text, "main")
    with pytest.raises(gl.Error, match="limit"):
        load("fn main() {}" + " " * 10**6, "main")
