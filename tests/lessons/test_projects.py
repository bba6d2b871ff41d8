import pytest

from gpulab.display.style import png
from gpulab.lessons import projects


def test_the_picture_of_grouping_lists_equal_keys_by_position():
    words = [text.get_text() for text in projects.plot_grouping([7, 2, 7, 2]).axes[0].texts]
    assert words[:8] == [*"7272", *"1302"]


@pytest.mark.parametrize("seconds", [{}, {1: 6e-3, 3: 9e-5}])
def test_every_attempt_and_the_library_are_in_view(seconds):
    figure = projects.plot_attempts(seconds, {3}, 4, library=1.7e-4)
    low, high = figure.axes[0].get_ylim()
    assert all(low < time < high for time in (1.7e-4, *seconds.values()))
    assert png(figure).startswith(b"\x89PNG")
