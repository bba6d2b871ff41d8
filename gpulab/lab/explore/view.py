"""What `explore` shows for one setting, and that as HTML."""

import base64
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.figure import Figure

from gpulab.checker import Counts, Finding
from gpulab.display import html
from gpulab.display.html import bold, dim, notice, tag
from gpulab.display.style import Colour, page_width, png
from gpulab.display.units import format_time, three_digits
from gpulab.perf.space import Config, describe
from gpulab.perf.timing import describe_clock, describe_device
from gpulab.perf.trial import Row

_VERDICTS = {
    "wrong": (Colour.RED, "✗ Wrong."),
    "illegal": (Colour.GREY, "This setting is illegal."),
    "error": (Colour.RED, "✗ Error."),
}
_MOST_FINDINGS = 2


class Image(NamedTuple):
    """A PNG, and its width on the page."""

    png: bytes
    width: int

    @classmethod
    def of(cls, figure: Figure) -> "Image":
        return cls(png(figure), page_width(figure))

    def html(self, name: str) -> Markup:
        data = f"data:image/png;base64,{base64.b64encode(self.png).decode()}"
        style = "display:inline-block;vertical-align:top;margin:2px 0"
        return tag("img", alt=name, width=self.width, decoding="sync", style=style, src=data)


@dataclass
class View:
    """One setting. Tests read it as `explorer.shown`.

    `images` are named "picture" (then "picture 2", ...), "result", "error", "timing" and
    "recorded". `problems` are failures of the caller's `picture` or `check`, not of the kernel.
    """

    row: Row
    error: float | None = None  # The largest absolute error, if there is a reference.
    value: str = ""  # A result that is text or a single number.
    source: str = ""
    counts: Counts | None = None
    findings: list[Finding] = field(default_factory=list)
    images: dict[str, Image] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    source_html: str = field(default="", repr=False)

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


def verdict_html(view: View) -> Markup:
    """Whether the setting works and how fast it is, or why not."""
    row = view.row
    if row.status != "ok":
        colour, verdict = _VERDICTS[row.status]
        return notice(colour, bold(verdict), " ", _verbatim(row.message)) + _remarks(view)
    facts: list[str] = []
    if view.error is not None:
        detail = f"to within {view.error:.1e}" if view.error else "exactly"
        facts.append(bold("✓ Right") + f", {detail}")
    if timing := row.timing:
        where = describe_device(timing.device, timing.is_software)
        facts += [bold(format_time(timing.median)), row.rate]
        if timing.kernel_time and timing.kernel_time < 0.9 * timing.median:
            facts.append(f"kernels alone {format_time(timing.kernel_time)}")
        facts.append(dim(f"{describe_clock(timing.clock)} on {where}"))
    line = Markup(" · ").join(filter(None, facts)) or describe(row.config)
    return notice(Colour.BLUE if view.error is None else Colour.GREEN, line) + _remarks(view)


def _remarks(view: View) -> Markup:
    notices = [notice(Colour.BLUE, _verbatim(view.value))] if view.value else []
    for finding in view.findings[:_MOST_FINDINGS]:
        lead = bold(f"The checker finds: {finding.kind}.")
        notices.append(notice(Colour.RED, lead, " ", _verbatim(finding.message)))
    return html.join(notices, (notice(Colour.RED, _verbatim(text)) for text in view.problems))


def counts_html(view: View, first: View) -> Markup:
    """The checker's counts, each with how it compares with the `first` setting's."""
    if view.counts is None:
        return Markup()
    before, rows = asdict(first.counts or view.counts), []
    for name, count in asdict(view.counts).items():
        change = _change(count / before[name]) if count and before[name] not in (0, count) else ""
        rows.append([name.replace("_", " "), bold(f"{count:,}"), dim(change)])
    words = f"{html.LEFT};padding:0"
    table = html.table(rows, [words, f"{html.RIGHT};padding:0 8px", words])
    note = dim(f"On a small problem, compared with {describe(first.config)}.")
    style = "font-size:13px;line-height:1.3;width:240px;padding:4px 0 0 16px"
    return html.page(bold("The checker counts"), table, tag("small", note), style=style)


def _change(ratio: float) -> str:
    return f"×{three_digits(ratio)}" if ratio > 1 else f"÷{three_digits(1 / ratio)}"


def _verbatim(text: str) -> Markup:
    return tag("span", text, style=html.WRAPPED)
