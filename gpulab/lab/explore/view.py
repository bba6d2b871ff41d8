"""What `explore` shows for one setting, and that as HTML."""

import base64
from dataclasses import asdict, dataclass, field
from html import escape
from typing import NamedTuple

from matplotlib.figure import Figure

from gpulab.checker import Counts, Finding
from gpulab.display.style import Colour, page_width, png
from gpulab.display.units import format_time, three_digits
from gpulab.perf.space import Config, describe
from gpulab.perf.timing import describe_clock, describe_device
from gpulab.perf.trial import Row

_TEXT = "font:13px/1.45 var(--jp-ui-font-family,sans-serif);text-align:left"
DIM = "color:var(--jp-ui-font-color2,#777)"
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

    def html(self, name: str) -> str:
        data = base64.b64encode(self.png).decode()
        return (
            f'<img alt="{name}" width="{self.width}" decoding="sync" style="display:inline-block;'
            f'vertical-align:top;margin:2px 0" src="data:image/png;base64,{data}">'
        )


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


def box(colour: str, html: str) -> str:
    """A line of news, with a coloured edge."""
    style = f"{_TEXT};border-left:4px solid {colour};background:{colour}14;padding:4px 10px"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style};margin:2px 0">{html}</div>'


def verdict_html(view: View) -> str:
    """Whether the setting works and how fast it is, or why not."""
    row = view.row
    if row.status != "ok":
        colour, verdict = _VERDICTS[row.status]
        return box(colour, f"<b>{verdict}</b> {_preformatted(row.message)}") + _remarks(view)
    facts = []
    if view.error is not None:
        detail = f"to within {view.error:.1e}" if view.error else "exactly"
        facts.append(f"<b>✓ Right</b>, {detail}")
    if timing := row.timing:
        where = escape(describe_device(timing.device, timing.is_software))
        facts += [f"<b>{format_time(timing.median)}</b>", row.rate]
        if timing.kernel_time and timing.kernel_time < 0.9 * timing.median:
            facts.append(f"kernels alone {format_time(timing.kernel_time)}")
        facts.append(f'<span style="{DIM}">{describe_clock(timing.clock)} on {where}</span>')
    line = " · ".join(filter(None, facts)) or escape(describe(row.config))
    return box(Colour.BLUE if view.error is None else Colour.GREEN, line) + _remarks(view)


def _remarks(view: View) -> str:
    boxes = [box(Colour.BLUE, _preformatted(view.value))] if view.value else []
    for finding in view.findings[:_MOST_FINDINGS]:
        found = f"<b>The checker finds: {finding.kind}.</b> {_preformatted(finding.message)}"
        boxes.append(box(Colour.RED, found))
    return "".join(boxes + [box(Colour.RED, _preformatted(text)) for text in view.problems])


def counts_html(view: View, first: View) -> str:
    """The checker's counts, each with how it compares with the `first` setting's."""
    if view.counts is None:
        return ""
    before, rows = asdict(first.counts or view.counts), []
    for name, count in asdict(view.counts).items():
        words = name.replace("_", " ")
        change = _change(count / before[name]) if count and before[name] not in (0, count) else ""
        rows.append(
            f'<div style="display:flex;gap:8px"><span style="flex:1">{words}</span>'
            f'<b>{count:,}</b><span style="{DIM};width:4.4em">{change}</span></div>'
        )
    note = f"On a small problem, compared with {describe(first.config)}."
    return (
        f'<div style="{_TEXT};width:240px;padding:4px 0 0 16px"><b>The checker counts</b>'
        f'{"".join(rows)}<div style="{DIM};font-size:11px">{escape(note)}</div></div>'
    )


def _change(ratio: float) -> str:
    return f"×{three_digits(ratio)}" if ratio > 1 else f"÷{three_digits(1 / ratio)}"


def _preformatted(text: str) -> str:
    return f'<span style="white-space:pre-wrap">{escape(text)}</span>'
