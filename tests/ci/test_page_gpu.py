"""Jobs on Chromium's software WebGPU: their results, their faults, and exported pages."""

import re
from itertools import pairwise

import numpy as np
import pytest
from checker_cases import CASES
from playwright.sync_api import expect
from webgpu_page import AS_A_REAL_GPU, Wire, chromium, new_page, payload

import gpulab as gl
from gpulab.browser.link import Link
from gpulab.browser.recording import Reference, record
from gpulab.ops.ladder import RUNGS
from gpulab.perf.compare import Tolerance

SCALE = """
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let i = id.x;
    if (i >= arrayLength(&x)) { return; }
    BODY
}"""
DOUBLE = "y[i] = 2.0 * x[i];"
# With lower limits a case would choose for the local device, and this adapter has no float16.
FAMILIES = [name for name in CASES if not re.search("float16|folded grid|in parts", name)]


def kernel(body=DOUBLE):
    return gl.Kernel(SCALE.replace("BODY", body))


def doubling(x, body=DOUBLE):
    launch = kernel(body)
    return lambda: launch(x, gl.empty(x.size), threads=x.size)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page(browser):
    return new_page(browser)


@pytest.fixture
def page_with(browser):
    """page_with(script, ...) is a page of its own, in which those scripts ran first."""
    pages = []
    yield (
        lambda *scripts, **options: (
            pages.append(new_page(browser, *scripts, **options)) or pages[-1]
        )
    )
    for page in pages:
        page.close()


@pytest.fixture(scope="module")
def wire(page):
    wire = Wire(Link(lambda: None), page)
    wire.settle()
    return wire


def run(wire, fn, reference=None, **tolerance):
    rows = []
    job = record(fn, Reference(reference, Tolerance(**tolerance)), wire.link.gpu)
    assert job.outputs, "nothing would be checked"
    wire.link.submit(job, 0, rows.append)
    wire.settle()
    return rows[0]


def benched(page, fn, reference=None):
    bench = gl.browser.bench(fn, reference, seconds=0)
    wire = Wire(bench.panel.link, page)
    wire.settle()
    return bench, wire


def assert_right(row):
    assert row.status == "ok", row.message


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_of_ops_matches_the_local_adapter(wire, name):
    # SwiftShader's sine and cosine are only as exact as WGSL demands.
    loose = {"rtol": 5e-3} if name.startswith("elementwise") else {}
    assert_right(run(wire, CASES[name], CASES[name](), **loose))


@pytest.mark.parametrize("rung", RUNGS)
def test_every_rung_with_its_default_settings_matches_numpy(wire, rng, rung):
    a, b = rng.standard_normal((150, 37), np.float32), rng.standard_normal((37, 131), np.float32)
    left, right = gl.tensor(a), gl.tensor(b)
    assert_right(run(wire, lambda: gl.matmul(left, right, kernel=rung), a @ b))


def test_a_captured_training_step_is_timed_and_left_as_it_was(wire):
    layer, x = gl.nn.Linear(9, 5), gl.randn((7, 9), seed=1)
    optimiser = gl.nn.AdamW(layer.parameters())

    @gl.capture
    def step(x):
        optimiser.zero_grad()
        (loss := (layer(x) ** 2).mean()).backward()
        optimiser.step()
        return loss.detach(), layer.weight.detach()

    for _ in range(4):
        step(x)
    before = layer.weight.numpy()
    assert_right(run(wire, lambda: step(x)))
    np.testing.assert_array_equal(layer.weight.numpy(), before)


def test_views_fills_uploads_and_read_backs(wire, rng):
    values = rng.standard_normal(301, np.float32)
    x, double = gl.tensor(values), kernel()

    def fn():
        y = gl.full(301, 3.0)
        double(x[1:101], y[7:107], threads=100)  # Neither view is aligned.
        double(y[:64], y[128:192], threads=64)  # One buffer, read and written.
        return (y + gl.zeros(301) + gl.tensor(values)).numpy()

    want = np.full(301, 3, np.float32)
    want[7:107] = 2 * values[1:101]
    want[128:192] = 2 * want[:64]
    assert_right(run(wire, fn, want + values))


def test_a_loop_that_updates_in_place_is_applied_once_despite_its_pilots(wire):
    x, y = gl.randn(100_000, seed=0), gl.randn(100_000, seed=1)
    add = kernel("for (var j = i; j < arrayLength(&x); j += 64 * groups.x) { y[j] += x[j]; }")
    assert_right(run(wire, lambda: add(x, y, workgroups=700), x.numpy() + y.numpy()))


@pytest.mark.parametrize(
    ("fault", "place"),
    [
        ("if (i == 777777) { y[i] += 0.01; }", "777777"),
        ("if (i == 1000002) { y[i] = -y[i]; }", "1000002"),
        ("if (i / 2 == 5000) { y[i] = 2.0 * x[i ^ 1]; }", "10000"),
        ("if (i == 4242) { y[i] = bitcast<f32>(0x7fc00000u + i); }", "4242"),
    ],
)
def test_one_wrong_element_in_a_million_is_found_with_little_traffic(wire, fault, place):
    x = gl.browser.noise(1_000_003)
    sent, received = len(wire.sent), len(wire.received)
    row = run(wire, doubling(x, DOUBLE + fault), 2 * x.numpy())
    assert row.status == "wrong" and f"[{place}]" in row.message and row.timing is None
    assert payload(wire.sent[sent:]) < 100_000 and payload(wire.received[received:]) < 70_000


def test_infinities_in_the_reference_hide_nothing(wire):
    values = np.where(np.arange(100_000) % 3, gl.randn(100_000, seed=0).numpy(), -np.inf)
    x = gl.tensor(values)
    assert_right(run(wire, doubling(x), 2 * values))
    assert (
        "[50000]"
        in run(wire, doubling(x, DOUBLE + "if (i == 50000) { y[i] += 0.1; }"), 2 * values).message
    )


def test_an_answer_left_in_the_output_does_not_pass(wire):
    x = gl.randn(100, seed=0)
    y, lazy = 2 * x, kernel("if (i < 90) { y[i] = 2.0 * x[i]; }")
    row = run(wire, lambda: lazy(x, y, threads=100), y.numpy())
    assert row.message == "10 of 100 elements were never written, from [90]."


def test_a_large_input_goes_once_and_in_pieces(wire):
    x = gl.randn(3_000_000, seed=5)
    start = len(wire.sent)
    assert_right(run(wire, lambda: x + 1, x.numpy() + 1))
    middle = len(wire.sent)
    assert_right(run(wire, lambda: x * 3, x.numpy() * 3))
    assert max(payload([message]) for message in wire.sent[start:]) <= 2**20
    assert payload(wire.sent[start:middle]) > x.numpy().nbytes > 100 * payload(wire.sent[middle:])


def test_a_compile_error_points_at_the_line_as_it_was_written(wire):
    body = "#for _ in range(3)\ny[i] = 0.0;\n#endfor\nif (i > 1 && i < 5 || i == 9) { y[i] = 1.0; }"
    row = run(wire, doubling(gl.randn(10), body), np.zeros(10))
    assert row.status == "error"
    assert re.search(
        r"Line 11: mixing '&&' and '\|\|'.*11 \| if \(i > 1 &&", row.message, re.DOTALL
    )


def test_buffers_are_freed_after_a_result_and_after_a_failure(page_with):
    page, x = page_with(), gl.randn(5000, seed=0)
    bench, wire = benched(page, doubling(x))
    assert_right(bench.row)
    assert page.evaluate("[spy.buffers.size, gpulabPage1.blobs.size]") == [0, 1]
    page.evaluate("() => { spy.onLaunch = () => { throw new Error('halfway'); }; }")
    bench.panel.children[1].click()
    wire.settle()
    assert bench.row.message == "halfway" and page.evaluate("spy.buffers.size") == 0
    wire.remove_view(page)
    page.wait_for_function("gpulabPage1.blobs.size === 0")


def test_a_lost_device_costs_one_timing(page_with):
    page = page_with("spy.onLaunch = () => spy.devices[0].destroy()")
    bench, wire = benched(page, doubling(gl.randn(100)))
    assert "lost its GPU" in bench.row.message
    bench.panel.children[1].click()
    wire.settle()
    assert_right(bench.row)


def test_without_timestamps_the_clock_is_used(page_with):
    page = page_with("GPUSupportedFeatures.prototype.has = () => false")
    bench, _ = benched(page, doubling(gl.randn(100)))
    assert bench.timing.clock == "wall" and "wall clock" in bench.panel.static().data


@pytest.mark.parametrize(
    ("script", "address", "reason"),
    [
        ("delete Navigator.prototype.gpu", "http://localhost/", "has no WebGPU"),
        ("GPU.prototype.requestAdapter = async () => null", "http://localhost/", "finds no GPU"),
        ("", "http://hub.test/", "is not secure"),
    ],
)
def test_a_page_without_a_gpu_says_why(page_with, script, address, reason):
    bench, wire = benched(page_with(script, address=address), doubling(gl.randn(100)))
    assert reason in bench.panel.static().data and not wire.sent


def test_a_launch_that_would_freeze_the_screen_is_stopped_after_a_part(page_with):
    page = page_with(AS_A_REAL_GPU)
    x = gl.browser.noise(4_000_000)
    slow = doubling(x, "var v = x[i]; for (var j = 0; j < 9000; j++) { v = sin(v); } y[i] = v;")
    bench, _ = benched(page, slow)
    assert "could freeze the screen" in bench.row.message
    grids = page.evaluate("spy.grids")
    assert grids[0] == 1 and max(grids) < x.size / 64 / 4
    assert all(after <= 8 * before for before, after in pairwise(grids))


def test_only_one_of_two_tabs_works_and_the_other_takes_over(page_with):
    first, second = page_with(), page_with()
    bench, wire = benched(first, doubling(gl.randn(100)))
    wire.open(second)
    wire.until(lambda: len({message["page"] for message, _ in wire.received}) == 2)
    first.evaluate("spy.grids.length = 0")
    bench.panel.children[1].click()
    wire.settle()
    assert_right(bench.row)
    assert not first.evaluate("spy.grids") and second.evaluate("spy.grids")

    wire.pages.remove(second)
    bench.panel.children[1].click()
    heard = len(wire.received)
    wire.link.give_up()
    assert bench.row.message == "The page did not answer."
    wire.until(lambda: len(wire.received) > heard)
    bench.panel.children[1].click()
    wire.settle()
    assert_right(bench.row)


def test_bench_times_the_function_as_it_was_in_its_cell(page):
    x, benches = gl.randn(50, seed=0), []
    for factor in (2, 3):
        benches.append(gl.browser.bench(lambda: x * factor, x.numpy() * factor, seconds=0))  # noqa: B023
    for bench in benches:
        Wire(bench.panel.link, page).settle()
        assert_right(bench.row)


def opened(page_with, file, *scripts):
    page, requests = page_with(*scripts, address=None), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    page.get_by_role("button", name="Run again").wait_for()
    assert requests == [file.as_uri()]
    return page


def test_an_exported_page_checks_and_times(page_with, tmp_path):
    a, b = gl.randn((150, 40), seed=0), gl.randn((40, 170), seed=1)
    want, product = a.numpy() @ b.numpy(), lambda: gl.matmul(a, b, kernel="tiled")
    page = opened(page_with, gl.browser.export(product, tmp_path / "right.html", want))
    outcome = page.get_by_role("status")
    expect(outcome).to_have_text(re.compile(r"Right [\d.]+ .?s \(.*\) on .*, a software adapter"))
    assert page.evaluate("spy.buffers.size") == 0

    want[149, 169] += 0.01
    page = opened(page_with, gl.browser.export(product, tmp_path / "wrong.html", want))
    assert page.get_by_role("status").inner_text().startswith("Wrong 1 of 25500 elements differ.")

    page = opened(page_with, tmp_path / "right.html", "delete Navigator.prototype.gpu")
    assert page.get_by_role("status").inner_text() == "Not run This browser has no WebGPU."


def test_an_exported_page_reads_float16(page_with, tmp_path):
    """This adapter has no float16, so no kernel touches these values."""
    values = np.array([1.5, -3e-6, 65504, -np.inf, np.nan, 0.1], np.float16)
    x = gl.tensor(values)
    for last, verdict in [(values[-1], "Right"), (0.1001, "Wrong 1 of 6")]:
        want = np.append(values[:-1].astype(float), last)
        file = gl.browser.export(lambda: (gl.ones(1), x)[1], tmp_path / "a.html", want, rtol=0)
        assert opened(page_with, file).get_by_role("status").inner_text().startswith(verdict)


def test_text_stays_text_in_an_exported_page(page_with, tmp_path):
    markup = "</script></pre></title><img src=x onerror=hit=1><!-- <script> {job} ${hit=1}` é"
    x, launch = gl.arange(100, dtype="float32"), kernel(f"{DOUBLE} // {markup}")
    launch.name = markup
    file = gl.browser.export(lambda: launch(x, gl.empty(100), threads=100), tmp_path / "a.html")
    page = opened(page_with, file)
    assert page.get_by_role("status").inner_text().startswith("Right")
    assert page.title() == markup and markup in page.locator("pre").inner_text()
    assert page.evaluate("[globalThis.hit, document.images.length]") == [None, 0]
