import gc
import io
import re
import subprocess
import sys
from html import unescape

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import imread
from perf_kit import SOURCE, double

import gpulab as gl
from gpulab.display.style import Plot, png
from gpulab.lab import Colour
from gpulab.lab.explore import exploration
from gpulab.lab.explore.pictures import draw_error, draw_result

BARE = {"timing": False, "result": False, "error": False}


@pytest.fixture
def x(rng):
    return gl.tensor(rng.standard_normal((8, 12)))


def text(widget):
    return unescape(re.sub("<[^>]*>", "", widget.static().data))


def has_red(image):
    pixels = imread(io.BytesIO(image))[40:, :, :3]  # Below the title.
    return bool((np.abs(pixels - to_rgb(Colour.RED)).max(axis=2) < 0.02).any())


def test_one_slider_moves_everything(x, tmp_path):
    space, calls = {"wg": [8, 32, 4096]}, []

    def fn(wg):
        calls.append(wg)
        return double(x, wg=wg)

    gl.sweep(fn, {"wg": [32, 64]}, seconds=0, progress=False).save(tmp_path / "r.json")
    widget = gl.explore(
        fn,
        space,
        2 * x.numpy(),
        seconds=0,
        check=lambda wg: double(x[: wg // 8], wg=wg),
        picture=lambda ax, wg: ax.bar([0], [wg]),
        recorded=tmp_path / "r.json",
    )
    first = widget.shown
    assert not widget.controls["wg"].continuous_update
    widget.controls["wg"].value = 32
    second = widget.shown
    assert (second.config, second.status, second.error, second.problems) == (
        {"wg": 32},
        "ok",
        0,
        [],
    )
    assert list(second.images) == ["picture", "result", "error", "timing", "recorded"]
    changed = [name for name in first.images if first.images[name] != second.images[name]]
    assert changed == ["picture", "timing", "recorded"]
    assert (first.counts.global_loads, second.counts.global_loads) == (12, 48)
    assert "@workgroup_size(32)" in second.source
    assert all(part in text(widget) for part in ("Right", "@workgroup_size(32)", "48×4"))
    assert ("software adapter" in text(widget)) == gl.device().is_software
    on_screen = "".join(row.value for row in widget.children[2:4])
    assert all(image.html(name) in on_screen for name, image in second.images.items())

    assert widget.set(wg=4096).status == "illegal"
    assert "4096 threads per workgroup" in text(widget)
    assert "result" not in widget.shown.images
    assert widget.controls["wg"].continuous_update

    calls.clear()
    assert widget.set(wg=8).row is first.row
    assert widget.shown.images["recorded"] == first.images["recorded"]
    assert (calls, len(widget.sweep.rows)) == ([], 3)
    assert widget._repr_mimebundle_()["text/html"].count("<img") == 5


def test_wrong_answers_and_errors_show_in_place(x):
    space, y = {"mode": ["right", "front", "raises"]}, gl.empty(x.shape)
    widget = gl.explore(lambda mode: double(x, y, mode), space, x * 2, timing=False, result=False)
    assert not has_red(widget.shown.images["error"].png)
    assert has_red(widget.set(mode="front").images["error"].png)
    assert "48 of 96 elements were never written" in text(widget)
    assert widget.set(mode="raises").status == "error"
    assert "&lt;b&gt;broken" in widget.static().data
    assert widget.sweep.best is None


def test_a_kernel_that_could_hang_is_not_launched(x):
    source = SOURCE.replace(
        "    if (id.x", "    if (id.x > 3) { return; }\n storageBarrier(); if (id.x"
    )
    kernel, calls = gl.Kernel(source, wg=32), []
    widget = gl.explore(
        lambda wg: calls.append(wg), {"wg": [32]}, check=lambda: double(x, kernel=kernel), **BARE
    )
    assert (calls, widget.shown.findings[0].kind) == ([], "barrier-divergence")
    assert "could hang" in text(widget)


def test_pictures_of_each_kind_and_their_failures():
    seen = []
    pictures = [
        lambda ax, result: seen.append((type(ax).__name__, result.tolist())),
        lambda fig, n: seen.append((isinstance(fig, Figure), n)),
        lambda n: Figure((1, 1)),
        lambda ax: 1 / 0,
    ]
    view = gl.explore(lambda n: np.arange(n), {"n": [2]}, picture=pictures, **BARE).shown
    assert seen == [("Axes", [0, 1]), (True, 2)]
    assert list(view.images) == ["picture", "picture 2", "picture 3"]
    assert view.problems == ["The picture failed: ZeroDivisionError: division by zero"]


def test_controls_suit_their_values_and_results_may_be_text_or_a_number():
    ops = [lambda: "<i>hello", lambda: 2.5]
    space = {
        "op": ops,
        "tile": [(8, 8), (8, 16)],
        "fused": [False, True],
        "prompt": ["a" * 70, "b"],
    }
    widget = gl.explore(lambda op, **_: op(), space, timing=False, start={"tile": [8, 16]})
    kinds = [type(control).__name__ for control in widget.controls.values()]
    assert kinds == ["ToggleButtons", "SelectionSlider", "ToggleButtons", "Dropdown"]
    assert "tile = 8×16" in text(widget)
    assert "&lt;i&gt;hello" in widget.static().data
    assert widget.set(op=ops[1]).value == "Result: 2.5"


def test_try_all_fills_the_plot_but_for_what_is_ruled_out():
    space = {"a": [1, 2], "b": [1], "c": [5, 6]}
    widget = gl.explore(
        lambda a, b, c: None,
        space,
        restrictions=lambda a: a < 2,
        seconds=0,
        over="a",
        recorded="no",
    )
    widget.children[0].children[-1].click()
    assert [(row.config["a"], row.status) for row in widget.sweep.rows] == [
        (1, "ok"),
        (2, "illegal"),
    ]
    assert widget.shown.config == {"a": 1, "b": 1, "c": 5}
    assert list(widget.shown.images) == ["timing", "recorded"]


def test_500_moves_leave_memory_figures_and_widgets_flat(x, monkeypatch):
    monkeypatch.setattr(exploration, "_VIEWS_KEPT", 4)
    widget = gl.explore(lambda n: x + 1, {"n": range(10)}, source=False, **BARE)

    kinds = Figure, ipywidgets.Widget

    def after(moves):
        for move in range(moves):
            widget.controls["n"].value = move // 5 % 10 if move % 5 == 0 else move % 2
        gc.collect()
        alive = sum(issubclass(type(item), kinds) for item in gc.get_objects())
        return alive, gl.memory_info().allocated, len(widget.sweep.rows)

    before, blocks = after(50), sys.getallocatedblocks()
    assert after(500) == before
    assert sys.getallocatedblocks() - blocks < 1000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": {"n": 3}}, "can be 1, 2"),
        ({"start": {"m": 1}}, "no parameter 'm'"),
        ({"over": "m"}, "no parameter 'm'"),
        ({"kind": "pie"}, "kind"),
        ({"check": True}, "small problem"),
        ({"picture": lambda ax, m: None}, "takes m"),
        ({"recorded": 3}, "name or a path"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(gl.Error, match=message):
        gl.explore(lambda n: n, {"n": [1, 2]}, **options)


@pytest.mark.parametrize("shape", [(5000,), (700, 3), (2, 1, 3, 5), (9, 9, 3)])
def test_one_wrong_element_shows_at_any_shape(rng, shape):
    values, failing = rng.random(shape), np.zeros(shape, bool)
    values.flat[1], failing.flat[failing.size // 2 + 1] = np.nan, True
    figure = Plot((5, 2.2))
    result, error = figure.subplots(1, 2)
    draw_result(result, values)
    draw_error(error, np.zeros(shape), failing)
    result.set_visible(False)
    error.set_title("")
    assert has_red(png(figure))


def test_the_command_line_loads_no_plotting():
    code = (
        "import sys, gpulab.commands.doctor; print({'matplotlib', 'ipywidgets'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("fails", [False, True])
def test_a_picture_made_with_pyplot_is_closed_but_the_callers_own_figures_are_not(x, fails):
    def picture(wg):
        figure, ax = plt.subplots()
        ax.bar(0, 1 / 0 if fails else wg, color=Colour.RED)
        return figure

    mine = plt.figure()
    widget = gl.explore(lambda wg: double(x, wg=wg), {"wg": [8, 32]}, picture=picture, **BARE)
    view = widget.set(wg=32)
    assert view.problems if fails else has_red(view.images["picture"].png)
    assert plt.get_fignums() == [mine.number]
    plt.close(mine)


RACY = """
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    y[0] = f32(i / 4u);
    y[1] = f32(i / 4u);
    y[2] = f32(i / 4u);
}"""


def test_every_finding_shows_and_an_edit_drops_them_all():
    names = {"gl": gl, "kernel": gl.Kernel(RACY), "__name__": "__main__"}
    exec("def launch(): return kernel(gl.zeros(4), workgroups=1)", names)
    fn = eval("lambda n: launch()", names)
    widget = gl.explore(fn, {"n": [1, 2]}, np.zeros(4), check=fn, **BARE)
    findings = widget.set(n=2).findings
    assert len(findings) == 3 and all(finding.title in text(widget) for finding in findings)
    assert "Unsafe" in text(widget) and "Right" not in text(widget)
    assert widget.static().data.count("box-shadow") == 6  # In its finding, and in the source.

    names["kernel"] = gl.Kernel(RACY)
    widget._after_cell()
    assert len(widget.sweep.rows) == 2
    names["kernel"] = gl.Kernel(re.sub(r"y\[\d\]", "y[i]", RACY))
    widget._after_cell()
    assert "has changed" in text(widget) and "race" not in text(widget) and not widget.sweep.rows
    assert not widget.set(n=1).findings and "Right" in text(widget)


def test_an_interrupt_keeps_the_pictures():
    def fn(n):
        if n == 2:
            raise KeyboardInterrupt
        return np.arange(4)

    widget = gl.explore(fn, {"n": [1, 2]}, seconds=0)
    pictures = widget.shown.images
    for act in (
        lambda: setattr(widget.controls["n"], "value", 2),
        widget.children[0].children[-1].click,
    ):
        act()
        assert widget.shown.images == pictures and widget.controls["n"].value == 1
        assert "interrupted while it ran n=2" in text(widget)
    with pytest.raises(KeyboardInterrupt):
        widget.set(n=2)


def test_a_recording_is_ringed_only_at_a_setting_that_it_holds():
    recorded = gl.sweep(lambda a, b: None, {"a": [1, 2], "b": [1]}, seconds=0, progress=False)
    space = {"a": [1, 2], "b": [1, 2], "c": [True, False]}
    widget = gl.explore(lambda **_: None, space, recorded=recorded, over="a", **BARE)

    def is_ringed(**setting):
        return len({widget.set(a=a, **setting).images["recorded"] for a in (1, 2)}) == 2

    assert is_ringed(b=1, c=True)
    assert not is_ringed(b=1, c=False) and not is_ringed(b=2, c=True)
