"""Values that WGSL leaves undefined are findings only if an output depends on them."""

import numpy as np
import pytest
from checker_kit import check, needs, summary

import gpulab as gl

TILE = "var<workgroup> tile: array<f32, 64>;"


@pytest.mark.parametrize(
    "call",
    [
        "pow(v - 3.0, 2.0)",
        "pow(vec2(1.0, v - 3.0), vec2(2.0)).y",
        "pow(v, v)",
        "sqrt(v - 1)",
        "inverseSqrt(v - 1)",
        "log(v - 1)",
        "log2(v - 1)",
        "asin(v + 2)",
        "acos(v - 2)",
        "atanh(v + 2)",
        "acosh(v)",
        "atan2(v, v)",
        "normalize(vec2(v)).x",
        "smoothstep(v, 0.0, 1.0)",
        "clamp(0.5, 1.0, v)",
    ],
)
def test_an_undefined_result_is_named_unless_it_is_dropped(call):
    made = f"let v = x[i];\nlet made = {call};\n"
    report = check(made + "y[i] = made;")
    assert summary(report) == [("undefined", "y", 3)]
    assert f"{call.partition('(')[0]}()" in report.findings[0].message
    assert report.findings[0].index == (0,)
    assert check(made + "y[i] = select(made, 0.0, t < 999);").ok


@pytest.mark.parametrize("call", ["i32(v / v)", "u32(v / v)", "vec2i(vec2(1.0, v) / v).y"])
def test_an_integer_made_of_nan_is_undefined(call):
    made = f"let v = x[i];\nlet made = f32({call});\n"
    report = check(made + "y[i] = made;")
    assert summary(report) == [("undefined", "y", 3)]
    assert f"{call.partition('(')[0]}() of NaN" in report.findings[0].message
    assert check(made + "y[i] = select(made, 0.0, v == 0);").ok
    assert check(made + "y[i] = made; // @allow_nan").ok


@pytest.mark.parametrize(
    ("use", "reaches"),
    [
        ("y[i] = max(made, 0.0);", True),
        ("y[i] = min(made, 0.0);", True),
        ("y[i] = 0 * made;", True),
        ("y[i] = f32(abs(made) < 5);", True),
        ("if made > 5 { y[i] = 1; }", True),
        ("y[i] = x[u32(made) % 64];", True),
        ("tile[t] = made; workgroupBarrier(); y[i] = tile[63 - t];", True),
        ("var s = 0.0; while s < made { s += 1; } y[i] = s;", True),
        ("tile[t] = made; workgroupBarrier(); y[i] = tile[3 + t % 9];", False),
        ("if t >= 3 { y[i] = made; }", False),
        ("y[i] = made; if t < 3 { y[i] = 0; }", False),
        ("y[i] = vec2(made, 1).y; // @print made, pow(-x[1], 2.0)", False),
    ],
)
def test_the_ways_to_an_output(use, reaches):
    report = check(f"let made = pow(min(x[i], 5.0) - 3.0, 2.0);\n{use}", TILE)
    assert summary(report) == [("undefined", "y", 2)] * reaches


def test_only_the_lines_that_matter_are_named():
    lines = [f"let v{n} = pow(x[i] - 3.0, 2.0);" for n in range(7)]
    report = check("\n".join([*lines, "y[i] = max(v1, 0.0) + max(v5, 0.0);"]))
    assert [(f.line, f.count) for f in report.findings] == [(3, 3), (7, 3)]
    assert report.result.numpy()[:5].tolist() == [0, 0, 0, 0, 2]  # No stand-in is left behind.


def test_inactive_threads_and_integers_make_nothing_undefined():
    assert check("if t >= 3 { y[i] = pow(x[i] - 3.0, 2.0) + f32(clamp(t, 9u, t)); }").ok


SUM = """var sum = x[i];
for (var d = 16u; d > 0; d /= 2) { sum += subgroupShuffleDown(sum, d); }
if t % 32 == 0 { y[i] = sum; }"""


@pytest.mark.parametrize("dtype", ["f32", "u32"])
@pytest.mark.parametrize(
    ("body", "size", "reason"),
    [
        (SUM, 64, None),
        ("if t >= 50 { return; } " + SUM, 64, "not active"),
        (SUM, 50, "not active"),
        (SUM.replace("t % 32 == 0", "true"), 64, "beyond the end"),
        ("y[i] = subgroupShuffleUp(x[i], 1u);", 64, "beyond the end"),
        ("y[i] = select(0, subgroupShuffleUp(x[i], 1u), t % 32 > 0);", 64, None),
        ("y[i] = subgroupShuffle(x[i], t);", 64, "beyond the end"),
        ("if t % 2 == 1 { y[i] = subgroupBroadcast(x[i], 0u); }", 64, "not active"),
        ("if t % 2 == 1 { y[i] = quadSwapX(vec2(x[i])).y; }", 64, "not active"),
        ("if t % 2 == 1 { y[i] = quadSwapY(x[i]); }", 64, None),
        ("y[i] = subgroupShuffleXor(x[i], t % 2);", 64, "differs between lanes"),
        ("y[i] = subgroupShuffleXor(x[i], t / 32);", 64, None),
    ],
)
def test_shuffles(body, size, reason, dtype):
    needs("subgroup")
    report = check(body, size=size, groups=2, dtype=dtype)
    assert summary(report) == ([("undefined", "y", 3 if "sum" in body else 2)] if reason else [])
    assert all(reason in finding.message for finding in report.findings)


def test_a_kernel_may_allow_nan_but_not_a_wrong_power():
    assert check("y[i] = sqrt(x[i] - 3.0); // @allow_nan").ok
    assert not check("y[i] = pow(x[i] - 3.0, 2.0); // @allow_nan").ok


def test_the_librarys_ops_are_clean_outside_their_domains():
    def run():
        x = gl.tensor(np.arange(-4.0, 5.0), dtype="float32", requires_grad=True)
        gl.sum(gl.log(x) + gl.sqrt(x) + x**2 + x**x + x**0.5).backward()

    report = gl.check(run)
    assert report.ok, report
