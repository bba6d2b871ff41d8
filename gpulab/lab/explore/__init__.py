"""`gl.explore`: a sweep with sliders.

explorer.py holds the controls. For each setting, stage.py runs the kernel and fills a `View`.
"""

from gpulab.lab.explore.explorer import Explorer, explore
from gpulab.lab.explore.view import View

__all__ = ["Explorer", "View", "explore"]
