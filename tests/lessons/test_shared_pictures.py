import gpulab as gl
from gpulab.lessons.shared_pictures import plot_traffic


def texts(ax):
    return [text.get_text() for text in ax.texts if text.get_text()]


def test_traffic_shows_each_launch_with_its_counts():
    x = gl.ones(512)
    ax = plot_traffic(gl.check(lambda: gl.exp(x + x)), unit=256).axes[0]
    assert texts(ax) == ["global memory", "add", "4", "2", "exp", "2", "2"]
    assert ax.get_title("left") == "↑ 6 tensors loaded, ↓ 4 stored"
