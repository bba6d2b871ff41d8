import json
import time
from dataclasses import replace

import numpy as np
import pytest
from perf_kit import SOURCE, double, words

import gpulab as gl
from gpulab.perf import shaders
from gpulab.perf import sweep as sweeps
from gpulab.perf.compare import Tolerance
from gpulab.perf.sweep import Row, Sweep
from gpulab.perf.timing import Timing

QUICK = {"seconds": 0, "progress": False}


@pytest.fixture
def x(rng):
    return gl.tensor(rng.standard_normal(101))


def statuses(fn, values, reference, **options):
    return [
        row.status for row in gl.sweep(fn, {"mode": values}, reference, **QUICK, **options).rows
    ]


def test_each_status_with_its_reason(x):
    space = {"mode": ["right", "triple", "raises"], "wg": [32, 4096]}
    result = gl.sweep(lambda **c: double(x, **c), space, 2 * x.numpy(), **QUICK)
    assert [r.status for r in result.rows] == ["ok", "illegal", "wrong", "illegal"] + ["error"] * 2
    assert [row.timing is not None for row in result.rows] == [True] + [False] * 5
    assert result.best.config == {"mode": "right", "wg": 32}
    assert "4096 threads" in result.rows[1].message
    assert "101 of 101 elements differ" in result.rows[2].message
    assert "RuntimeError: &lt;b&gt;broken" in result._repr_html_()


MODES = ["right", "nothing", "front", "back", "right", "nothing"]


@pytest.mark.parametrize("returned", [lambda y: y, lambda y: y.numpy(), lambda y: y * 1])
@pytest.mark.parametrize("output", ["pooled", "empty", "zeros", "already right", "view"])
def test_no_configuration_passes_on_what_another_left(x, output, returned):
    before = x.numpy()
    y = {
        "pooled": lambda: None,
        "empty": lambda: gl.empty(101),
        "zeros": lambda: gl.zeros(101),
        "already right": lambda: double(x),
        "view": lambda: gl.concatenate([x, double(x)])[101:],
    }[output]()
    found = statuses(lambda mode: returned(double(x, y, MODES[mode])), range(6), 2 * before)
    assert found == ["ok", "wrong", "wrong", "wrong", "ok", "wrong"]
    np.testing.assert_array_equal(x.numpy(), before)
    if output in ("zeros", "already right", "view"):
        np.testing.assert_array_equal(y.numpy(), 2 * before * (output != "zeros"))


def test_an_output_that_no_launch_touches_does_not_pass(x, place):
    x, y = x.to(place), gl.zeros(101, device=place)
    ways = [lambda: y.copy_(x * 2), lambda: y, lambda: x * 2, lambda: gl.empty(101, device=place)]
    assert statuses(lambda mode: ways[mode](), range(4), 2 * x.numpy()) == ["ok", "wrong"] * 2
    assert np.isfinite(y.numpy()).all()


def test_a_kernel_that_works_in_place_is_judged_on_the_first_values_and_leaves_them(x):
    source = SOURCE.replace("p.factor * x[id.x]", "max(y[id.x], 0.0) * p.factor + 0.0 * x[id.x]")
    kernel, y = gl.Kernel(source, wg=32), x + 0
    want = np.maximum(x.numpy(), 0) * 2
    found = statuses(lambda mode: double(x, y, MODES[mode], kernel=kernel), [0, 1, 4], want)
    assert found == ["ok", "wrong", "ok"]
    np.testing.assert_array_equal(y.numpy(), x.numpy())


@pytest.mark.parametrize(
    ("got", "want", "passes"),
    [
        ([1, np.nan], [1, 2], False),
        ([1, 2], [1, np.nan], False),
        ([1, np.nan, -np.inf], [1, np.nan, -np.inf], True),
        ([1, np.inf], [1, -np.inf], False),
        ([5, np.inf], [1, np.inf], False),
        ([1e-9, 0], [1e-9, 1e-9], False),
        ([1000, 1e-3], [1000, 0], True),
        ([[1, 1]], [1, 1], False),
    ],
)
def test_what_agrees(got, want, passes):
    assert (Tolerance().complaint([np.float32(got)], [np.float64(want)]) == "") == passes


def test_integers_are_exact_and_tolerances_can_be_given():
    big = np.int32([2**30, 2**30 + 1])
    assert statuses(lambda mode: big[mode : mode + 1], [0, 1], big[:1]) == ["ok", "wrong"]
    assert statuses(lambda mode: mode, [1.05, 1.2], 1.0, rtol=0, atol=0.1) == ["ok", "wrong"]


def test_several_outputs_no_output_and_a_reference_for_each_configuration(x):
    want = x.numpy()
    ways = [lambda: (x + 0, x * 2), lambda: (x + 0, x + 0), lambda: x + 0, lambda: None]
    assert statuses(lambda mode: ways[mode](), range(4), (want, 2 * want)) == ["ok"] + ["wrong"] * 3
    assert statuses(lambda mode: x * mode, [2, 3], lambda mode: want * mode) == ["ok", "ok"]


def test_restrictions_rates_and_the_progress_bar(capsys):
    result = gl.sweep(
        lambda a, b: time.sleep(0.001),
        {"a": np.arange(1, 4), "b": [1, 2, 2]},
        restrictions=[lambda a, b: a >= b, lambda a: a != 3],
        bytes=lambda a: 1000 * a,
        seconds=0,
    )
    found = [(*row.config.values(), row.bytes) for row in result.rows]
    assert found == [(1, 1, 1000), (2, 1, 2000), (2, 2, 2000)]
    assert result.rows[0].rate.endswith("B/s")
    assert "0/3" in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ([1], {}, "dict"),
        ({}, {}, "at least one"),
        ({"a": []}, {}, "no values"),
        ({"a": 16}, {}, r"\[16\]"),
        ({"b": [1]}, {}, "keywords b"),
        ({"a": range(10**12)}, {}, "limit"),
        ({"a": [1]}, {"restrictions": "a > 1"}, "function"),
        ({"a": [1]}, {"restrictions": lambda c: c}, "takes c"),
        ({"a": [1]}, {"restrictions": lambda a: a > 1}, "every configuration"),
        ({"a": [1]}, {"reference": "text"}, "reference"),
        ({"a": [1]}, {"rtol": -1}, "rtol"),
        ({"a": [1]}, {"flops": -1}, "flops"),
    ],
)
def test_bad_arguments_are_refused(space, options, message):
    with pytest.raises(gl.Error, match=message):
        gl.sweep(lambda a: a, space, **options)


@pytest.fixture
def saved(x, tmp_path):
    space = {"wg": [32, 4096], "shape": [(8, 8)], "op": [abs]}
    result = gl.sweep(lambda wg, **_: double(x, wg=wg), space, flops=101, description="n³", **QUICK)
    result.save(tmp_path / "saved.json")
    return result, tmp_path / "saved.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sweep_comes_back_from_its_file(saved, encoding):
    result, path = saved
    record = json.loads(path.read_text())
    assert (record["version"], record["driver"]) == (1, gl.device().driver)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    loaded = gl.load_sweep(path)
    assert loaded.rows == [replace(r, config={**r.config, "op": "abs"}) for r in result.rows]
    assert (loaded.description, loaded.shader_hash) == ("n³", record["shader_hash"])
    assert f"Recorded on {gl.device().name.split()[0]}" in repr(loaded)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ('"rows"', '"rose"', "no 'rows'"),
        ('"ok"', '"fine"', "unknown status"),
        ('"median": ', '"median": -', "impossible time"),
        ("{", "[", "damaged"),
    ],
)
def test_a_damaged_file_is_named(saved, old, new, message):
    _, path = saved
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(gl.Error, match=message):
        gl.load_sweep(path)
    assert "cannot be shown" in sweeps.find_recording(path)


def test_the_hash_follows_templates_and_their_includes_but_not_settings(monkeypatch):
    a = gl.ones((8, 8))
    small, large = (
        gl.sweep(lambda tile: gl.matmul(a, a, kernel="tiled", tile=tile), {"tile": [n]}, **QUICK)
        for n in (4, 8)
    )
    assert small.shader_hash == large.shader_hash
    assert small.changed_shaders(large) == []
    shipped = shaders.shipped
    caches = shaders.digest, shaders._shipped_files
    monkeypatch.setattr(shaders, "shipped", lambda n: shipped(n) + "//" * ("operands." in n))
    try:
        for cached in caches:
            cached.cache_clear()
        assert small.changed_shaders() == ["matmul/3_tiled.wgsl"]
    finally:
        for cached in caches:
            cached.cache_clear()


def test_a_recording_is_labelled_and_says_when_its_shader_is_stale(x, saved, monkeypatch):
    result, path = saved
    monkeypatch.setattr(sweeps, "RECORDED", path.parent)
    text = words(result.plot(recorded="saved"))
    assert f"Recorded on {gl.device().name.split()[0]}" in text
    assert result.date in text
    assert "changed" not in text
    edited = gl.Kernel(SOURCE + "// edited", wg=32)
    live = gl.sweep(lambda wg: double(x, wg=wg, kernel=edited), {"wg": [32]}, **QUICK)
    assert "shader has changed" in words(live.plot(recorded="saved"))
    assert "no recording called other" in words(live.plot(recorded="other"))


def made_up(**space):
    """Each configuration takes as many milliseconds as the product of its values."""
    rows = []
    for config in sweeps.allowed("test", space, None):
        t = float(np.prod(list(config.values()))) * 1e-3
        timed = Timing(t, t, t, "gpu", "Card", False, 3, 1, 0.0)
        rows.append(Row(config, "ok", timed, flops=6e9) if t else Row(config, "illegal"))
    return Sweep(space, rows, device="Card $x^$")


def test_one_parameter_is_a_line_of_times_or_rates():
    result = made_up(tile=[0, 2, 3])
    ax = result.plot().axes[0]
    assert ax.lines[0].get_xydata().tolist() == [[1, 2], [2, 3]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("tile (elements)", "time (ms)")
    assert "illegal" in words(ax.figure)
    assert ax.figure._repr_png_()[0].startswith(b"\x89PNG")
    ax = result.plot(metric="flops", kind="bars").axes[0]
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([3, 2])
    assert ax.get_ylabel() == "arithmetic (TFLOP/s)"


@pytest.mark.parametrize("length", [1, 9, 20, 40])
def test_a_legend_stays_over_its_plot(length):
    result = made_up(a=[1, 2], fused=[1, 2, 3])
    result.space["fused"] = [letter * length for letter in "abc"]
    for row in result.rows:
        row.config["fused"] = result.space["fused"][row.config["fused"] - 1]
    figure = result.plot(kind="lines", recorded=result)
    figure.draw_without_rendering()
    for ax in figure.axes:
        assert ax.get_legend().get_window_extent().x0 >= ax.bbox.x0
    assert "fused=a" in words(figure) and "c" * length in words(figure)


def test_two_parameters_are_a_heat_map_and_more_a_ranking():
    mesh = made_up(a=[1, 2, 3], b=[1, 10]).plot().axes[0].collections[0]
    np.testing.assert_allclose(mesh.get_array(), [[1, 2, 3], [10, 20, 30]])
    result = made_up(a=[3, 1], b=[5, 1], c=[2, 1])
    widths = [bar.get_width() for bar in result.plot().axes[0].patches]
    assert widths == pytest.approx([1, 2, 3, 5, 6, 10, 15, 30])
    ax = result.plot(over="a").axes[0]
    assert ax.lines[0].get_ydata() == pytest.approx([3, 1])
    assert "best b and c" in words(ax.figure)


@pytest.mark.parametrize("kind", ["lines", "bars", "heatmap", "ranking"])
def test_a_sweep_with_nothing_ok_still_draws(kind):
    result = made_up(a=[0], b=[1, 2])
    assert result.best is None
    assert result.plot(kind=kind, over=("a", "b"))._repr_png_()[0].startswith(b"\x89PNG")
