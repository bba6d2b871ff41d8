import pytest

from gpulab.display.style import Plot
from gpulab.lessons.norms import draw_row_shares


@pytest.mark.parametrize(
    ("width", "threads", "said"),
    [(4096, 32, "takes 128 numbers"), (256, 64, "takes 4 numbers"), (256, 512, "448 have none")],
)
def test_a_rows_shares(width, threads, said):
    draw_row_shares(ax := Plot().subplots(), width, threads)
    assert ax.get_title().endswith(said)
    assert (ax.images[0].get_array() < 2).sum() == width // 4
