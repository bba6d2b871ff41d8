"""`gl.explore`: a sweep with sliders.

For each setting, stage.py runs the kernel and fills a `View`, which exploration.py keeps. page.py
turns a view into HTML, and explorer.py ties all that to the controls.
"""

from gpulab.lab.explore.explorer import Explorer, explore
from gpulab.lab.explore.view import View

__all__ = ["Explorer", "View", "explore"]
