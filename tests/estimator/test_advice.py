import numpy as np
import pytest
from estimate_kit import launcher

import gpulab as gl

ALL = (256, 256)
PART = "var<workgroup> part: array<f32, 1056>;"
ATOMIC = {"types": ("f32", "atomic<u32>")}
BRANCH = """var v = x[i];
if (CONDITION % 2u == 0u) {
    for (var k = 0u; k < 99u; k++) { v = v * v + 1.0; }
} else {
    for (var k = 0u; k < 99u; k++) { v = v * v - 1.0; }
}
y[i] = v;"""
COLUMNS = """part[t] = x[i]; workgroupBarrier(); var sum = 0.0;
for (var k = 0u; k < 32u; k++) {
    sum += part[t % 32u * WIDTH + k];
}
y[i] = sum;"""
ROW_EACH = """var sum = 0.0;
for (var k = 0u; k < 4096u; k++) {
    sum += x[i * 4096u + k];
}
y[i] = sum;"""
ALONE = """part[t] = x[i]; workgroupBarrier();
if (t == 0u) {
    for (var k = 1u; k < 256u; k++) {
        part[0] += part[k];
    }
}
workgroupBarrier(); y[i] = part[0];"""
RETRY = """loop {
    let old = atomicLoad(&y[0]);
    if (atomicCompareExchangeWeak(&y[0], old, old + 1u).exchanged) { break; }
}"""
LOCAL = """var sums = array<f32, 8>();
for (var k = 0u; k < 8u; k++) { sums[k] += sums[t % 8u] + sums[(k + t) % 8u] + sums[k / 2u]; }
y[i] = sums[0];"""


@pytest.mark.parametrize(
    ("body", "groups", "settings", "bound", "line", "words"),
    [
        (BRANCH.replace("CONDITION", "t"), ALL, {}, "arithmetic", 3, "50% of its lanes"),
        (ROW_EACH, 16, {}, "sectors", 4, "uses 4 of every 32 bytes that it fetches; reading"),
        ("y[i % 4096u * 4096u + i / 4096u] = x[i];", ALL, {}, "sectors", 2, "writes to"),
        (COLUMNS.replace("WIDTH", "32u"), ALL, {}, "workgroup memory", 4, "32 times the passes"),
        (ALONE, ALL, {}, "latency", 5, "255 times by one thread of 256"),
        ("atomicAdd(&y[t % 4u], 1u);", ALL, ATOMIC, "atomics", 2, "queue for the same"),
        (RETRY, 64, ATOMIC, "atomics", 4, "retries"),
        ("y[i] = x[i];", (4096, 1024), {"size": 4}, "scheduling", 1, "only 4 threads"),
        (ROW_EACH.replace("i * 4096u + k", "k * 4096u + i"), 16, {}, "latency", 4, "only 4,096"),
        ("y[i] = x[(i * i * 2654435761u) >> 8u];", ALL, {}, "memory", 2, "scattered"),
        (LOCAL, ALL, {}, "sectors", 3, "from registers to memory"),
    ],
)
def test_the_first_advice_names_the_line_and_the_prize(body, groups, settings, bound, line, words):
    e = gl.estimate(launcher(body, groups, declarations=PART, **settings))
    first = e.advice[0]
    assert (e.bound, first.line) == (bound, line)
    assert first.message.startswith(f"line {line} ") and first.message.endswith("times faster")
    assert words in first.message
    assert first.seconds == pytest.approx(e.seconds - e.seconds / first.speedup)


@pytest.mark.parametrize(
    ("body", "blank", "slow", "fast"),
    [(BRANCH, "CONDITION", "t", "t / 32u"), (COLUMNS, "WIDTH", "32u", "33u")],
)
def test_the_prize_is_what_the_cure_gains(body, blank, slow, fast):
    before, after = (
        gl.estimate(launcher(body.replace(blank, text), ALL, declarations=PART))
        for text in (slow, fast)
    )
    assert before.advice[0].speedup == pytest.approx(before.seconds / after.seconds, rel=0.1)
    assert before.advice[0].line not in [a.line for a in after.advice if "loop" not in a.message]


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = 2.0 * x[i];",
        "if (t % 2u == 0u) { part[t] = x[i]; } else { part[t] = -x[i]; } y[i] = part[t];",
        "part[t * 2u] = x[i]; workgroupBarrier(); y[i] = part[510u - t * 2u];",
    ],
)
def test_it_is_quiet_about_what_a_kernel_does_not_wait_for(body):
    e = gl.estimate(launcher(body, ALL, declarations=PART))
    assert (e.bound, e.advice) == ("memory", [])


def test_an_array_in_loops_is_blamed_before_the_loops():
    body = """var sums = array<f32, 4>();
    for (var k = 0u; k < 99u; k++) { for (var j = 0u; j < 4u; j++) {
        sums[j] += f32(k);
    } }
    y[i] = sums[0];"""
    first = gl.estimate(launcher(body, ALL)).advice[0]
    assert first.line == 4 and "from registers to memory" in first.message


def test_it_is_quiet_about_the_padding_of_a_tiled_product():
    a = gl.empty((4096, 4096))
    e = gl.estimate(lambda: gl.matmul(a, a, kernel="tiled", transpose_b=True, padding=0))
    assert "bank" not in str(e)


def test_the_ladder_is_in_order():
    a = gl.empty((4096, 4096))
    rungs = ["naive", "coalesced", "tiled", "register", "vectorized"]
    seconds = [
        gl.estimate(lambda rung=rung: gl.matmul(a, a, kernel=rung)).seconds for rung in rungs
    ]
    assert (np.diff(seconds) < 0).all()
    # docs/performance.md has 3.08 ms for the top rung.
    top = gl.estimate(lambda: gl.matmul(a, a, kernel="pipelined", tile=128, thread_tile=8))
    assert 0.5 < top.seconds / 3.08e-3 < 2
