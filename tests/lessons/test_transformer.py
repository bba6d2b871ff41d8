from types import SimpleNamespace

import numpy as np
import pytest

import gpulab as gl
from gpulab.display.style import png
from gpulab.lessons import transformer
from gpulab.lessons.transformer import LossCurve


@pytest.fixture
def frames(monkeypatch):
    """The figures that a notebook would have been sent."""
    sent = []

    def display(figure, display_id):
        sent.append(figure)
        return SimpleNamespace(update=sent.append)

    monkeypatch.setattr(transformer, "display", display)
    return sent


def drawn(figure):
    return list(figure.axes[0].lines[0].get_ydata())


@pytest.mark.parametrize(("seconds", "lengths"), [(0, [0, 1, 2, 3, 3]), (1e6, [0, 3])])
def test_it_grows_as_often_as_asked_and_ends_whole(frames, seconds, lengths):
    with LossCurve(3, guess=2.5, seconds=seconds) as curve:
        for loss in (3.0, 2.0, 0.5):
            curve.add(gl.tensor(loss))
    assert [len(drawn(figure)) for figure in frames] == lengths
    assert drawn(frames[-1]) == curve.losses == [3, 2, 0.5]
    assert frames[-1].axes[0].get_title("left") == "Step 3: loss 0.500"


def test_an_interrupted_run_keeps_its_curve(frames):
    with pytest.raises(KeyboardInterrupt), LossCurve(100, seconds=1e6) as curve:
        curve.add(gl.tensor([4.0]))
        raise KeyboardInterrupt
    assert drawn(frames[-1]) == [4]


def test_a_loss_that_blows_up_is_named():
    curve = LossCurve(2)
    for loss in (1.0, np.inf, np.nan):
        curve.add(gl.tensor(loss))
    assert "became inf at step 2" in curve.plot().axes[0].get_title("left")
    assert png(curve.plot()).startswith(b"\x89PNG")


def test_a_loss_is_one_number():
    with pytest.raises(ValueError, match=r"not shape \(2,\)"):
        LossCurve(1).add(gl.zeros(2))
    with pytest.raises(ValueError, match="steps must be at least 1"):
        LossCurve(0)
