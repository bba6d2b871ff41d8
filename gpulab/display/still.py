"""What a widget leaves in its notebook, for when there is no kernel behind it."""

from typing import Any

import anywidget
import ipywidgets
import traitlets
from IPython.display import HTML

from gpulab.display.html import dim, tag

_VIEW = "application/vnd.jupyter.widget-view+json"


class Still(ipywidgets.DOMWidget):
    """A widget whose output also holds `static()`, which an export and a reopened notebook show.

    Jupyter writes an output only once, so labextension/ copies each change of `still` into it.
    """

    still = traitlets.Unicode().tag(sync=True)
    _how_to_revive = "A saved picture. To bring it to life, run the cells down to this one."

    def static(self) -> HTML:
        """What is on display, as HTML that needs no kernel."""
        raise NotImplementedError

    def _keep_still(self) -> None:
        """Call this after each change. It costs nothing until the widget has been displayed."""
        if self.still:
            self.still = self._captioned()

    def _captioned(self) -> str:
        caption = tag("div", dim(self._how_to_revive), class_="gpulab-saved")
        return str(caption) + str(self.static().data)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        self.still = self._captioned()
        # Built by hand, since ipywidgets 7, which Colab has, has no such method.
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        bundle = {_VIEW: view, "text/html": self.still, "text/plain": repr(self)}
        if isinstance(self, anywidget.AnyWidget):  # Colab needs its metadata.
            return bundle, super()._repr_mimebundle_(**options)[1]
        return bundle
