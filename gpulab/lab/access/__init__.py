"""Which thread touches which cell of memory: a picture, and a debugger that runs in the page.

viewer.py has the two functions, and picture.py draws with matplotlib. For the debugger, trace.py
turns a launch into plain data, parties.py places its findings, and widget.py hands that to the
JavaScript in page/, whose reading starts at widget.js. buttons.py opens it from a report.
"""

from gpulab.lab.access.explorer import AccessExplorer
from gpulab.lab.access.viewer import explore_access, plot_access

__all__ = ["AccessExplorer", "explore_access", "plot_access"]
