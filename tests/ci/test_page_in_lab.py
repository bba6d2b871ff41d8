"""A real JupyterLab whose page has WebGPU, at the far end of a slow link.

The tests share one session, and run in order. `-s` prints how long a new setting takes.
"""

import re
import time
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest
from jupyter_lab import (
    LAPTOP,
    PATIENCE,
    cell_with,
    choose,
    open_lesson,
    run_answer,
    run_cell,
    save,
    serving,
    write_lesson,
)
from playwright.sync_api import expect
from slow_link import SlowLink
from webgpu_page import SPY, chromium

from gpulab import course

SCALE = """%%wgsl scale wg=64
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size({{ wg }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < arrayLength(&x)) { y[id.x] = 2.0 * x[id.x]; }
}"""
CELLS = [
    """import gpulab as gl
from gpulab.browser import link
from gpulab.lessons import larger
link.SILENCE_SECONDS = 8
a, x = gl.randn((48, 48)), gl.randn(400_000)
def tiled(a, b, tile): return gl.matmul(a, b, kernel="tiled", tile=tile)""",
    """tiles = gl.explore(
    lambda tile: tiled(a, a, tile), {"tile": [8, 16, 32]}, a.numpy() @ a.numpy(),
    larger=larger.product(tiled, 0.11), browser=True, recorded="matmul_tiles",
)
tiles""",
    """gl.explore(lambda n: gl.ones(n) * 2, {"n": [8]}, result=False, estimate=False)""",
    SCALE,
    """groups = gl.explore(
    lambda wg: scale.with_config(wg=wg)(x, gl.empty(x.size), threads=x.size),
    {"wg": [32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192]}, 2 * x.numpy(), browser=True,
)
groups""",
    """gl.browser.bench(lambda: scale(a, gl.empty(a.shape), threads=a.size), 2 * a.numpy())""",
    course.find("crossfade").cell,
]
RIGHT = re.compile(r"Right in this browser.* on [^·]*\(this browser\), a software adapter")


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    home = tmp_path_factory.mktemp("page")
    write_lesson(home, "page", CELLS)
    expect.set_options(timeout=PATIENCE)
    with serving(home, "page") as address, chromium() as browser:
        port = urlsplit(address).port
        with closing(SlowLink(port)) as link:
            context = browser.new_context(viewport=LAPTOP)
            context.set_default_timeout(PATIENCE)
            context.add_init_script(SPY)
            page, address = context.new_page(), address.replace(f":{port}", f":{link.port}")
            open_lesson(page, address)
            choose(page, "Run", "runmenu:run-all")
            for cell in ("tiles =", "groups =", "browser.bench"):
                expect(output(page, cell)).to_contain_text(RIGHT)
            yield page, link, address


@pytest.fixture
def page(session):
    return session[0]


def output(page, text):
    return cell_with(page, text).locator(".jp-OutputArea")


def step(page, cell="groups ="):
    """Move a slider one stop on, and wait until the page has begun on that setting."""
    page.evaluate("spy.grids.length = 0")
    output(page, cell).locator(".noUi-handle").press("ArrowRight")
    page.wait_for_function("spy.grids.length")


def assert_next_setting_is_timed(page):
    step(page)
    expect(output(page, "groups =")).to_contain_text(RIGHT)


def test_the_page_times_a_larger_problem_within_its_own_limits(page):
    tiles = output(page, "tiles =")
    expect(tiles).to_contain_text("128×128×128")
    step(page, "tiles =")
    expect(tiles).to_contain_text(RIGHT)
    tiles.locator(".noUi-handle").press("ArrowRight")
    expect(tiles).to_contain_text(re.compile(r"Not possible in this browser.*is 256"))
    assert page.evaluate("spy.buffers.size") == 0


def test_a_fallback_adapter_is_not_used_unasked(page):
    expect(output(page, "gl.ones(n)")).to_contain_text("This browser has only a software adapter.")


def test_bench_is_shown_once(page):
    expect(output(page, "browser.bench").get_by_text("Right in this browser")).to_have_count(1)


def test_a_new_setting_sends_no_input_again(session):
    page, link, _ = session
    link.is_slow = True
    for _ in range(3):
        before, start = dict(link.bytes), time.monotonic()
        assert_next_setting_is_timed(page)
        down, up = (link.bytes[way] - before[way] for way in ("down", "up"))
        print(f"{time.monotonic() - start:.2f} s, {down:,} bytes down and {up:,} up")
        assert down < 800_000 and up < 100_000  # The input and the output have 1.6 MB each.


def test_a_lost_device_costs_one_timing(page):
    page.evaluate("() => { spy.onLaunch = () => spy.devices[0].destroy(); }")
    step(page)
    expect(output(page, "groups =")).to_contain_text("The browser lost its GPU")
    output(page, "groups =").get_by_role("button", name="Run again").click()
    expect(output(page, "groups =")).to_contain_text(RIGHT)


def test_a_silent_page_holds_up_no_cell_and_a_dropped_connection_costs_one_timing(session):
    page, link, _ = session
    page.evaluate("""() => {
        const send = WebSocket.prototype.send;
        spy.onLaunch = () => { WebSocket.prototype.send = () => {}; };
        spy.mend = () => { spy.onLaunch = undefined; WebSocket.prototype.send = send; };
    }""")
    step(page)
    expect(output(page, "groups =")).to_contain_text("The page did not answer.")
    page.evaluate("spy.mend()")
    link.is_slow = False
    with page.expect_websocket(lambda socket: "/channels" in socket.url):
        link.cut()
    page.get_by_text("(ipykernel) | Idle").wait_for()
    assert_next_setting_is_timed(page)


def test_a_passed_exercise_is_timed_beside_the_solution(page):
    shown = run_answer(page, "crossfade", course.find("crossfade").solution)
    shown.get_by_role("button", name="Time it on").click()
    expect(shown).to_contain_text("times as long as the solution")
    expect(shown.get_by_text("Right in this browser")).to_have_count(2)


def open_with_widgets(page, address):
    """On a busy machine, JupyterLab sometimes fails to fetch a running kernel's widgets."""
    slider = output(page, "groups =").locator(".noUi-handle")
    for _ in range(3):
        open_lesson(page, address)
        with suppress(AssertionError):
            return expect(slider).to_be_visible(timeout=30_000)
    expect(slider).to_be_visible()


def test_a_reload_and_a_second_tab(session):
    page, _, address = session
    save(page)
    open_with_widgets(page, address)
    assert_next_setting_is_timed(page)

    second = page.context.new_page()
    open_with_widgets(second, address.replace("/lab/tree", "/lab/workspaces/second/tree"))
    second.wait_for_function("spy.devices.length")
    page.evaluate("spy.grids.length = 0")
    assert_next_setting_is_timed(second)
    assert not page.evaluate("spy.grids.length")
    second.close()
    page.evaluate("dispatchEvent(new Event('focus'))")  # Headless tabs never lose the focus.
    assert_next_setting_is_timed(page)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("2.0 * x", "2.5 * x", "✗ Wrong in this browser"),
        ("if (id.x", "if (id.y < 1 && id.z < 1 || false && id.x", "Line 6: mixing '&&' and '||'"),
    ],
)
def test_an_edited_kernel(page, old, new, said):
    run_cell(page, "%%wgsl scale", SCALE.replace(old, new))
    groups = output(page, "groups =")
    expect(groups).to_contain_text("The code has changed")
    groups.get_by_role("button", name="Run again").click()
    expect(groups).to_contain_text(said)
