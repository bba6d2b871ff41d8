"""The picture of accesses shows the cells that were touched, and the widget drives it."""

import numpy as np
import pytest
from checker_kit import check

import gpulab as gl
from gpulab import explore_access, plot_access

REVERSE = "tile[t] = x[2 * i];\nworkgroupBarrier();\ny[i] = tile[63 - t];"
TILE = "var<workgroup> tile: array<f32, 64>;"


@pytest.fixture(scope="module")
def report():
    return check(REVERSE, TILE, groups=2, n=256, trace=True)


def coloured(figure):
    """For each panel, the flat indices of the cells that are neither white nor grey."""
    return {
        axes.get_title("left"): np.flatnonzero(np.ptp(image.get_array()[..., :3], axis=2)).tolist()
        for axes in figure.axes
        for image in axes.images
    }


def test_one_thread(report):
    assert coloured(plot_access(report, workgroup=1, thread=3)) == {
        "x (storage): loads": [134],
        "y (storage): stores": [67],
        "tile (workgroup): stores": [3],
        "tile (workgroup): loads": [60],
    }


def test_one_load_of_one_warp_with_its_cost(report):
    figure = plot_access(report, warp=1, phase=0, step=0)
    assert [cells for cells in coloured(figure).values() if cells] == [list(range(64, 128, 2))]
    assert "line 2" in figure.get_suptitle() and "sectors = 8" in figure.get_suptitle()
    assert figure._repr_png_()[0].startswith(b"\x89PNG")


def test_a_vector_covers_its_cells_and_a_large_buffer_is_cropped():
    report = check("y[i + 1000] = vec4f();", size=2, n=40_000, dtype="vec4f", trace=True)
    assert coloured(plot_access(report)) == {"y (storage): stores": list(range(8))}


def test_a_function_is_traced_and_a_flat_array_takes_a_width():
    x = gl.ones(48)
    figure = plot_access(lambda: x + x)
    assert all(cells == list(range(48)) for cells in coloured(figure).values())
    report = check("y[i] = 1;", trace=True)
    (image,) = plot_access(report, columns={"y": 8}).axes[0].images
    assert image.get_array().shape[:2] == (8, 8)


def test_the_widget_steps_from_barrier_to_barrier(report):
    widget = explore_access(report)
    before = widget.image.value
    widget.who.value, widget.number.value = "thread", 40
    assert widget.image.value != before
    touched = []
    for _ in range(2):
        widget.phase.value += 1
        touched.append(sorted(cells for cells in coloured(widget.figure).values() if cells))
    assert touched == [[[40], [80]], [[23], [40]]]
    widget.who.value = "warp"
    assert (widget.number.value, widget.message.value) == (1, "")


def test_the_controls_and_the_page_follow_each_other(report):
    widget = explore_access(report)
    steps = widget.traces[0]["workgroups"]["1"]["steps"]
    widget.workgroup.value, widget.phase.value, widget.step.value = 1, 1, 0
    assert (widget.position["workgroup"], widget.position["event"]) == (1, steps[3]["event"])

    widget.position = widget.position | {"who": "thread", "number": 3, "event": steps[1]["event"]}
    assert [cells for cells in coloured(widget.figure).values() if cells] == [[3]]
    widget.position = widget.position | {"by": "barrier", "event": steps[4]["event"]}
    assert (widget.phase.value, widget.step.value, widget.message.value) == (1, -1, "")


def test_a_workgroup_that_was_not_sent_is_fetched():
    widget = explore_access(check("y[i] = 1;", size=2, groups=100, trace=True))
    assert "99" not in widget.traces[0]["workgroups"]
    widget.position = widget.position | {"workgroup": 99}
    assert widget.traces[0]["workgroups"]["99"]["steps"][0]["access"]["base"] == 198


@pytest.mark.parametrize(
    "choice",
    [
        {"launch": 1},
        {"workgroup": 2},
        {"warp": 2},
        {"thread": -1},
        {"phase": 2},
        {"step": 4},
        {"warp": 0, "thread": 0},
        {"columns": {"nothing": 4}},
    ],
)
def test_a_choice_that_does_not_exist(report, choice):
    with pytest.raises(gl.Error, match=next(iter(choice))):
        plot_access(report, **choice)


def test_a_report_with_no_trace():
    with pytest.raises(gl.Error, match="trace=True"):
        plot_access(check("y[i] = 1;"))
