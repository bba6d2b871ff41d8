"""What a notebook shows: cell magics, widgets and pictures.

from gpulab.lab import plot_tiling, show_shader, use_style
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpulab.display.listing import show_shader
    from gpulab.display.style import Colour, use_style
    from gpulab.lab.tiling import plot_tiling

# Each loads when it is first used, so that the command line starts without matplotlib.
_MODULES = {
    "Colour": "display.style",
    "plot_tiling": "lab.tiling",
    "show_shader": "display.listing",
    "use_style": "display.style",
}

__all__ = ["Colour", "plot_tiling", "show_shader", "use_style"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"gpulab.lab has no attribute {name!r}")
    return getattr(import_module(f"gpulab.{_MODULES[name]}"), name)
