"""Lesson 21: text that appears as it is written, and a box to chat in."""

from collections.abc import Callable, Iterable, Iterator

import ipywidgets
import numpy as np
from IPython.display import HTML

from gpulab.display import html
from gpulab.display.diagram import subplots
from gpulab.display.still import Still
from gpulab.display.style import Colour, styled
from gpulab.errors import ArgumentError
from gpulab.lab.explore.view import Image
from gpulab.lessons.chat_weights import FORMATS
from gpulab.lessons.gpt2 import draw_next_tokens
from gpulab.perf.trial import explain

Decode = Callable[[list[int]], str]
Answer = Callable[[str, str], tuple[np.ndarray, Iterable[int]]]

_REPLY_STYLE = "white-space:pre-wrap;overflow-wrap:anywhere;max-height:200px;overflow-y:auto"


def pieces(tokens: Iterable[int], decode: Decode) -> Iterator[str]:
    """The text of tokens as they arrive. A character that takes several waits for the last."""
    waiting: list[int] = []
    for token in tokens:
        waiting.append(token)
        if not (text := decode(waiting)).endswith("\ufffd"):
            yield text
            waiting = []
    if waiting:
        yield decode(waiting)


class ChatBox(Still, ipywidgets.VBox):
    """A prompt, a format, and the `reply` as it is written.

    `answer(prompt, format)` gives the odds of the reply's first token, and its tokens one by one.
    """

    def __init__(self, answer: Answer, decode: Decode, prompt: str) -> None:
        super().__init__()
        self._answer, self._decode, self._is_setting = answer, decode, False
        self.reply, self.status = "", ""
        fitted = {"description_width": "initial"}
        self.text = ipywidgets.Text(
            prompt,
            description="prompt",
            placeholder="Type something, and press Enter",
            continuous_update=False,
            style=fitted,
            layout={"width": "auto", "max_width": "860px"},
        )
        self.format = ipywidgets.Dropdown(
            options=list(FORMATS), value="int8", description="format", style=fitted
        )
        self._words, self._picture = ipywidgets.HTML(), ipywidgets.HTML()
        self.children = [self.text, self.format, self._words, self._picture]
        self._run()
        for control in (self.text, self.format):
            control.observe(self._on_change, "value")

    def set(self, prompt: str | None = None, format: str | None = None) -> str:
        """Type a prompt or choose a format, as a user would, and return the reply."""
        if format is not None and format not in self.format.options:
            raise ArgumentError(f"The format can be {', '.join(FORMATS)}, but not {format!r}.")
        self._is_setting = True
        try:
            self.text.value = self.text.value if prompt is None else prompt
            self.format.value = format or self.format.value
        finally:
            self._is_setting = False
        self._run_and_report()
        return self.reply

    def _on_change(self, _: object) -> None:
        if not self._is_setting:
            self._run_and_report()

    def _run(self) -> None:
        self.reply, self._picture.value = "", ""
        self._show("Loading the weights, and reading the prompt…")
        odds, tokens = self._answer(self.text.value, self.format.value)
        self._picture.value = self._drawn(odds).html("The odds of the first token")
        for piece in pieces(tokens, self._decode):
            self.reply += piece
            self._show("Writing…")
        self._show("Done.")
        self._keep_still()

    def _run_and_report(self) -> None:
        """Jupyter hides a callback's errors, so they are shown here."""
        try:
            self._run()
        except KeyboardInterrupt:
            self._show("It was interrupted.")
        except Exception as error:
            self._show(explain(error), Colour.RED)
        self._keep_still()

    @styled()
    def _drawn(self, odds: np.ndarray) -> Image:
        figure, (ax,) = subplots(4.4, 2.1)
        draw_next_tokens(ax, odds, self._decode, most=6)
        ax.set_title(f"The reply's first token, with {self.format.value} weights")
        return Image.of(figure)

    def _show(self, status: str, colour: str = Colour.BLUE) -> None:
        self.status = status
        reply = html.tag("div", self.reply, style=_REPLY_STYLE)
        self._words.value = html.notice(colour, reply, html.dim(status))

    def static(self) -> HTML:
        """The prompt and the format, above the reply and its picture."""
        asked = html.bold(f"prompt = {self.text.value} · format = {self.format.value}")
        return HTML(str(html.page(asked)) + str(self._words.value) + str(self._picture.value))

    def __repr__(self) -> str:
        return f"ChatBox({self.text.value!r}, {self.format.value})"
