"""What `explore` knows of one setting."""

import base64
from dataclasses import dataclass, field
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.figure import Figure

from gpulab.checker import Counts, Finding
from gpulab.display.html import tag
from gpulab.display.style import page_width, png
from gpulab.estimator import Estimate
from gpulab.lab.explore.estimates import Forecast
from gpulab.perf.space import Config
from gpulab.perf.trial import Row
from gpulab.wgsl.template import Source


class Image(NamedTuple):
    """A PNG, and its width on the page."""

    png: bytes
    width: int

    @classmethod
    def of(cls, figure: Figure) -> "Image":
        return cls(png(figure), page_width(figure))

    def html(self, name: str) -> Markup:
        data = f"data:image/png;base64,{base64.b64encode(self.png).decode()}"
        style = "display:inline-block;vertical-align:top;margin:2px 0;max-width:100%;height:auto"
        return tag("img", alt=name, width=self.width, decoding="sync", style=style, src=data)


@dataclass
class View:
    """One setting. Tests read it as `explorer.shown`.

    `images` are named "picture" (then "picture 2", ...), "result", "error", "timing", and
    "recorded" or "estimated". `problems` are failures of the caller's `picture` or `check`, not of
    the kernel.
    """

    row: Row
    error: float | None = None  # The largest absolute error, if there is a reference.
    value: str = ""  # A result that is text or a single number.
    source: str = ""
    counts: Counts | None = None
    findings: list[Finding] = field(default_factory=list)
    images: dict[str, Image] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    sources: dict[Source, str] = field(default_factory=dict)  # Each with its kernel's name.
    forecast: Forecast | None = None

    @property
    def estimate(self) -> Estimate | None:
        """What `gl.estimate` makes of the setting."""
        return self.forecast.estimate if self.forecast else None

    @property
    def config(self) -> Config:
        """The setting."""
        return self.row.config

    @property
    def status(self) -> str:
        """As a sweep's row: "ok", "wrong", "illegal" or "error"."""
        return self.row.status

    def __repr__(self) -> str:
        return f"View({self.row!r}; {', '.join(self.images) or 'no images'})"
