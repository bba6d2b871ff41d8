"""An explorer and a page that the test speaks for. tests/ci/test_page_in_lab.py has a real one."""

import numpy as np
import pytest
from scripted_page import ScriptedPage

import gpulab as gl
from gpulab.lessons import larger

QUIET = {"seconds": 0, "estimate": False, "result": False, "error": False, "source": False}


def tiled(a, b, tile):
    return gl.matmul(a, b, kernel="tiled", tile=tile)


def tiles(**options):
    a = gl.randn((24, 24), seed=0)
    space, want = {"tile": [4, 8, 32]}, a.numpy() @ a.numpy()
    explorer = gl.explore(lambda tile: tiled(a, a, tile), space, want, **QUIET | options)
    return explorer, ScriptedPage(explorer.in_page.link)


def text(explorer):
    return explorer.static().data


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(gl.device(), "is_software", True)


def test_the_live_curve_becomes_the_pages(no_gpu):
    explorer, page = tiles()
    on_server = explorer.shown.images["timing"]
    assert "No page with WebGPU has answered" in text(explorer)
    page.hello()
    assert "Timing it on Laptop GPU" in text(explorer)
    page.answer(2e-3)
    assert "<b>2 ms</b>" in text(explorer) and "on Laptop GPU (this browser)" in text(explorer)
    assert explorer.shown.images["timing"] != on_server
    assert explorer.in_page.sweep.provenance == "Live on Laptop GPU (this browser)"

    explorer.try_all()
    page.answer(error=1)
    assert [row.status for row in explorer.in_page.sweep.rows] == ["ok", "illegal", "wrong"]
    explorer.set(tile=8)
    assert "✗ Wrong in this browser" in text(explorer) and not page.jobs


def test_when_the_page_is_used(no_gpu, monkeypatch):
    explorer, page = tiles()
    assert not page.hello(is_software=True).jobs and "only a software adapter" in text(explorer)
    assert tiles(browser=True)[1].hello(is_software=True).jobs
    assert gl.explore(lambda n: gl.ones(n), {"n": [1]}, browser=False, **QUIET).in_page is None
    monkeypatch.setattr(gl.device(), "is_software", False)
    assert gl.explore(lambda n: gl.ones(n), {"n": [1]}, **QUIET).in_page is None


@pytest.mark.parametrize(("name", "flops", "side"), [("slow", 1e9, 128), ("modest", 1e11, 1024)])
def test_the_problem_is_sized_for_the_pages_gpu(name, flops, side):
    explorer, page = tiles(browser=True, larger=larger.product(tiled, 0.01))
    page.hello(name=name).answer_as_fast_as(flops)
    assert page.answer()["outputs"][0]["count"] == side**2
    assert explorer.in_page.sweep.rows[0].flops == 2 * side**3
    assert f"{side}×{side}×{side}" in text(explorer)


def test_silence_costs_one_timing_and_a_late_answer_still_counts():
    explorer, page = tiles(browser=True)
    page.hello().link.give_up()
    assert "did not answer" in text(explorer) and page.others == [{"kind": "roll call"}]
    explorer.set(tile=8)
    page.answer(3e-3)
    page.answer(5e-3)
    assert [row.timing.median for row in explorer.in_page.sweep.rows] == [3e-3, 5e-3]


def test_a_late_measurement_of_the_speed_still_counts():
    explorer, page = tiles(browser=True, larger=larger.product(tiled))
    page.hello(name="Asleep").link.give_up()
    assert "did not answer" in text(explorer)
    page.answer_as_fast_as(1e8)
    page.answer()
    assert "Right in this browser" in text(explorer)


def test_a_reloaded_page_gets_the_work_and_a_tab_without_webgpu_does_not():
    explorer, page = tiles(browser=True)
    page.hello()
    reloaded = ScriptedPage(page.link, "reloaded").hello()
    assert [job["page"] for job in reloaded.jobs] == ["reloaded"]
    page.link.receive({"kind": "hello", "page": "old", "obstacle": "No WebGPU."}, [])
    reloaded.answer()
    assert "Right in this browser" in text(explorer)


def test_an_answer_for_code_that_has_been_edited_is_dropped():
    source = """@group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1) fn main() { y[0] = 1.0; }"""
    kernel = gl.Kernel(source)
    explorer = gl.explore(
        lambda n: kernel(gl.empty(1), threads=n), {"n": [1]}, browser=True, **QUIET
    )
    page = ScriptedPage(explorer.in_page.link).hello()
    kernel = gl.Kernel(source.replace("1.0", "2.0"))
    explorer.set(n=1)
    stale, fresh = page.jobs
    page.say("failure", id=stale["id"], message="Of the old code.")
    assert "old code" not in text(explorer) and "2.0" in fresh["job"]["kernels"][0]["code"]


def test_a_function_that_times_the_compiler_stays_on_the_server():
    x = gl.ones(8)
    (x + x).numpy()

    def cold(n):
        gl.clear_cache()
        return x + x

    explorer = gl.explore(cold, {"n": [1]}, np.full(8, 2), browser=True, **QUIET)
    page = ScriptedPage(explorer.in_page.link).hello()
    assert not page.jobs and "empties the pipeline cache" in text(explorer)


def test_bad_arguments():
    for options in ({"browser": "yes"}, {"larger": 3}):
        with pytest.raises(gl.Error, match="explore: "):
            tiles(**options)
    explorer, page = tiles(browser=True, larger=lambda speed: "<b>")
    page.hello().answer_as_fast_as(1e8)
    assert "must return a gl.browser.Problem: &#39;&lt;b&gt;" in text(explorer)
