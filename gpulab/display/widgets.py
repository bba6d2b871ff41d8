"""How a widget is sent to a notebook."""

from typing import Any


def widget_bundle(widget: Any, html: str) -> dict[str, Any]:
    """A `_repr_mimebundle_`: the live widget, and `html` for wherever there is no kernel.

    It does not build on the widget's own, since ipywidgets 7, which Colab has, has no such method.
    """
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {
        "application/vnd.jupyter.widget-view+json": view,
        "text/html": html,
        "text/plain": repr(widget),
    }
