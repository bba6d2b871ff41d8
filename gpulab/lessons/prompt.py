"""A box to type in, above an explorer. `explore` itself offers only values from a list."""

from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets

from gpulab.display.style import Colour
from gpulab.lab.explore.explorer import Explorer
from gpulab.lab.explore.view import View, box
from gpulab.perf.trial import explain

__all__ = ["PromptBox"]


class PromptBox(ipywidgets.VBox):
    """Each new prompt gets a new explorer, from `make(prompt, start)`.

    `start` is the last explorer's setting, so that the sliders stay where the reader put them.
    """

    def __init__(self, make: Callable[[str, dict[str, Any]], Explorer], prompt: str) -> None:
        super().__init__()
        self._make = make
        self.text = ipywidgets.Text(
            prompt,
            description="prompt",
            placeholder="Type something, and press Enter",
            continuous_update=False,
            style={"description_width": "initial"},
            layout={"width": "auto", "max_width": "860px"},
        )
        self.note = ipywidgets.HTML()
        self.explorer = make(prompt, {})
        self.children = [self.text, self.note, self.explorer]
        self.text.observe(lambda _: self._replace(), "value")

    def set(self, prompt: str | None = None, **config: Any) -> View:
        """Type a prompt or move a slider, as a user would, and return what is then shown."""
        if prompt is not None:
            self.text.value = prompt
        return self.explorer.set(**config)

    def _replace(self) -> None:
        """Jupyter shows nothing of what a callback raises, so it is shown here."""
        self.note.value = box(Colour.GREY, "Running…")
        try:
            explorer = self._make(self.text.value, self.explorer.shown.config)
        except Exception as error:
            self.note.value = box(Colour.RED, escape(explain(error)))
            return
        old, self.explorer, self.note.value = self.explorer, explorer, ""
        self.children = [self.text, self.note, explorer]
        old.close()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        html = box(Colour.GREY, f"<b>prompt</b> = {escape(self.text.value)}")
        static = {"text/plain": repr(self), "text/html": html + self.explorer.static().data}
        return super()._repr_mimebundle_(**options) | static

    def __repr__(self) -> str:
        return f"PromptBox({self.text.value!r})"
