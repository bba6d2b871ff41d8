"""Which thread touches which cell of memory, as a picture and as a widget."""

from gpulab.lab.access.viewer import AccessExplorer, explore_access, plot_access

__all__ = ["AccessExplorer", "explore_access", "plot_access"]
