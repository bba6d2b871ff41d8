"""The tools of a notebook: `%%wgsl`, the `explore` and `access` widgets, and a matmul's tiling.

from gpulab.lab import plot_tiling, show_shader, use_style
"""

from gpulab.display.listing import show_shader
from gpulab.display.style import Colour, use_style
from gpulab.lab.tiling import plot_tiling

__all__ = ["Colour", "plot_tiling", "show_shader", "use_style"]
