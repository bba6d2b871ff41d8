from matplotlib.colors import to_rgb
from perf_kit import words

from gpulab.lab import Colour, plot_tiling


def test_the_tiling_is_drawn_to_scale():
    figure = plot_tiling(kernel="register", shape=(96, 128, 40), tile=(32, 64), depth=8)
    sizes = [
        [
            (p.get_height(), p.get_width())
            for p in figure.axes[0].patches
            if p.get_fc()[:3] == to_rgb(c)
        ]
        for c in (Colour.ORANGE, Colour.BLUE, Colour.INK)
    ]
    assert sizes == [[(32, 64)], [(32, 8), (8, 64)], [(4, 4)]]
    assert "128 threads; a load is used 42.7 times" in words(figure)
    assert "used once" in words(plot_tiling(kernel="naive"))
