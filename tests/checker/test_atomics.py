"""Atomics that nothing puts in order, correct kernels that look like them, and `atomic_order`."""

import itertools

import numpy as np
import pytest
from checker_kit import check, kernel, summary

import gpulab as gl

DECLARATIONS = """var<workgroup> n: atomic<u32>; var<workgroup> other: atomic<u32>;
fn claim(old: u32) -> bool { return atomicCompareExchangeWeak(&n, old, old + 1).exchanged; }"""
START = "if t == 0 { atomicStore(&n, 0u); atomicStore(&other, 0u); } workgroupBarrier();\n"
RETRY = """var old = atomicLoad(&n); loop {
    let seen = atomicCompareExchangeWeak(&n, old, old + 1);
    if seen.exchanged { break; } old = seen.old_value; }""".replace("\n", " ")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("atomicAdd(&n, 1u);", "if t == 0 { y[g] = atomicLoad(&n); }"),
        ("atomicAdd(&n, 1u);", "if t == 0 { y[g] = atomicExchange(&n, 0u); }"),
        ("atomicMax(&n, t);", "if atomicLoad(&n) == t { y[g] = t; }"),
        ("atomicAdd(&n, 1u);", "for (var k = 0u; k < atomicLoad(&n); k++) { y[i] += 1; }"),
        ("y[i] = atomicLoad(&n);", "atomicAdd(&n, 1u);"),
        ("let seen = atomicLoad(&n); y[i] = seen;", "atomicMax(&n, t);"),
        ("if atomicLoad(&n) < 5 {", "atomicAdd(&n, 1u); }"),
        ("let old = atomicLoad(&n);", "atomicStore(&n, old + 1);"),
        ("if t == 0 { atomicStore(&n, 5u); }", "atomicOr(&n, t);"),
        ("if t == 0 { atomicStore(&n, 5u); }", RETRY),
        (RETRY, "let total = atomicLoad(&n); y[i] = total;"),
        (
            "atomicAdd(&n, 1u);",
            "y[i] = atomicLoad(&n); _ = atomicCompareExchangeWeak(&other, 0u, 1u);",
        ),
    ],
)
def test_an_atomic_that_an_update_may_overtake(first, second):
    for order in ("forward", "reverse", 3):
        options = {"dtype": "u32", "groups": 2, "size": 8, "atomic_order": order}
        report = check(f"{START}{first}\n{second}", DECLARATIONS, **options)
        assert summary(report) == [("race", "n", 3, 4)]
        assert "workgroupBarrier()" in report.findings[0].message
    if not first.endswith("{"):
        assert check(f"{START}{first} workgroupBarrier(); {second}", DECLARATIONS, **options).ok


@pytest.mark.parametrize(
    "body",
    [
        "y[64 * g + atomicAdd(&n, 1u)] = t;",
        "atomicAdd(&n, 2u); atomicSub(&n, 1u);",
        f"{RETRY} y[64 * g + old] = t;",
        "loop { let old = atomicLoad(&n); if claim(old) { break; } }",
        "var old = atomicLoad(&n); while !claim(old) { old = atomicLoad(&n); }",
        "while !atomicCompareExchangeWeak(&n, atomicLoad(&n), t).exchanged { }",
        "while atomicLoad(&n) < t { atomicMax(&n, t); }",
        "if t > atomicLoad(&n) { atomicMax(&n, t); }",
        "let best = atomicLoad(&n); if t <= best { return; } atomicMax(&n, t);",
        "if atomicLoad(&n) == 0 && atomicExchange(&n, 1u) == 0 { y[g] = 1; }",
        "if atomicLoad(&n) < 9 { let at = atomicAdd(&n, 1u); if at < 9 { y[9 * g + at] = t; } }",
        "if x[i] > 5 { atomicStore(&n, 1u); }",
        "if t == 3 { atomicAdd(&n, 1u); y[g] = atomicLoad(&n); }",
        "atomicAdd(&n, 1u); y[i] = atomicLoad(&other);",
    ],
)
def test_correct_uses_of_atomics(body):
    report = check(START + body, DECLARATIONS, dtype="u32", groups=2)
    assert report.ok, report


def test_no_barrier_orders_the_atomics_of_different_workgroups():
    body = "atomicAdd(&y[0], 1u); storageBarrier();\nif i == 0 { let total = atomicLoad(&y[0]); }"
    assert check(body, dtype="atomic<u32>").ok
    for groups, order in itertools.product([2, 100], ["forward", "reverse", 0]):
        (race,) = check(body, dtype="atomic<u32>", groups=groups, atomic_order=order).findings
        assert "Workgroups run in any order" in race.message
        assert len({who.workgroup for who in race.invocations}) == 2
        assert (0,) in [who.workgroup for who in race.invocations]


def tickets(order, groups):
    """For each thread, the number of the ticket that it drew."""
    body = "atomicStore(&y[i + 1], atomicAdd(&y[0], 1u));"
    report = check(body, groups=groups, n=64 * groups + 1, dtype="atomic<u32>", atomic_order=order)
    assert report.ok
    return report.result.numpy()[1:].astype(int)


@pytest.mark.parametrize("groups", [1, 200])
def test_the_order_of_atomics(groups):
    threads = list(range(64 * groups))
    assert tickets("forward", groups).tolist() == threads
    assert tickets("reverse", groups).tolist() == threads[::-1]
    shuffled = tickets(7, groups)
    assert sorted(shuffled) == threads
    assert shuffled.tolist() == tickets(7, groups).tolist() != tickets(8, groups).tolist()
    assert abs(np.corrcoef(shuffled, threads)[0, 1]) < 0.4
    assert 0.3 < (np.diff(shuffled) < 0).mean() < 0.7


def test_the_last_atomic_store_in_the_order_stays():
    for order, last in [("forward", 6399), ("reverse", 0)]:
        report = check(
            "atomicStore(&y[0], i);", groups=100, dtype="atomic<u32>", atomic_order=order
        )
        assert report.result.numpy()[0] == last


def test_the_order_changes_nothing_in_a_kernel_without_atomics():
    launch = kernel("if g % 3 == 0 { y[i] = x[i] * f32(g); }")
    x = gl.randn(6400, seed=0)
    first, *others = (
        gl.check(lambda: launch(x, gl.zeros(6400), workgroups=100), atomic_order=order)
        for order in ("forward", "reverse", 1)
    )
    for report in others:
        assert (report.counts, report.work) == (first.counts, first.work)
        np.testing.assert_array_equal(report.result.numpy(), first.result.numpy())
