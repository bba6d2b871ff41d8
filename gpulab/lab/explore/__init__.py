"""`gl.explore`: a sweep with sliders."""

from gpulab.lab.explore.explorer import Explorer, explore
from gpulab.lab.explore.view import View

__all__ = ["Explorer", "View", "explore"]
