"""What the reader is told of a timing in the browser."""

from markupsafe import Markup

from gpulab.browser.recording import ShapeError
from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.display.units import format_time
from gpulab.errors import LimitError
from gpulab.perf.timing import Timing, describe_clock, describe_device
from gpulab.perf.trial import Row, explain

_VERDICTS = {
    "wrong": (Colour.RED, "✗ Wrong"),
    "illegal": (Colour.GREY, "Not possible"),
    "error": (Colour.ORANGE, "Not timed"),
}


def failure(error: Exception) -> Row:
    """The row of a function that could not be made into a job."""
    kinds = {ShapeError: "wrong", LimitError: "illegal"}
    status = next((name for kind, name in kinds.items() if isinstance(error, kind)), "error")
    return Row({}, status, message=explain(error))


def provenance(timing: Timing) -> str:
    return f"{describe_clock(timing.clock)} on {describe_device(timing.device, timing.is_software)}"


def row_html(row: Row, is_checked: bool, *facts: str) -> Markup:
    """The verdict and the time, with any other `facts`, or why there is no time."""
    if row.timing is None:
        colour, verdict = _VERDICTS[row.status]
        message = html.tag("span", row.message, style=html.WRAPPED)
        return _line(colour, html.bold(verdict, " in this browser."), " ", message)
    time = html.bold(format_time(row.timing.median))
    said = [
        html.bold("✓ Right" if is_checked else "Not checked", " in this browser"),
        time,
        row.rate,
        *facts,
    ]
    line = Markup(" · ").join(filter(None, [*said, html.dim(provenance(row.timing))]))
    return _line(Colour.GREEN if is_checked else Colour.BLUE, line)


def remark(text: str) -> Markup:
    return _line(Colour.GREY, html.dim(text))


def _line(colour: str, *content: html.Content) -> Markup:
    """Lower than a notice, since an explorer has to fit a laptop's screen."""
    edge = f"border-left:4px solid {colour};padding:0 10px"
    return html.page(content, style=f"{edge};font-size:12px;line-height:16px")
