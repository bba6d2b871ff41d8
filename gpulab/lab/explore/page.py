"""A `View` as rows of HTML. Pictures shrink to share a row, so that all fits one laptop screen."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from markupsafe import Markup

from gpulab.checker import Finding
from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.display.html import bold, dim, notice, tag
from gpulab.display.listing import Line, listing, source_html
from gpulab.display.units import format_time, three_digits
from gpulab.files import read_text
from gpulab.lab.explore.view import Image, View
from gpulab.perf.space import describe
from gpulab.perf.timing import describe_clock, describe_device
from gpulab.words import counted

STYLE = f"<style>{read_text(Path(__file__).with_name('explorer.css'))}</style>"

_VERDICTS = {
    "wrong": (Colour.RED, "✗ Wrong."),
    "illegal": (Colour.GREY, "This setting is illegal."),
    "error": (Colour.RED, "✗ Error."),
}
_WIDEST_ROW = 1130  # In pixels, before it shrinks. Four panels fit.
_SOURCE_HEIGHT, _FINDINGS_HEIGHT = "var(--source-height,170px)", "200px"


def rows(view: View, first: View, plots: Iterable[str]) -> list[Markup]:
    """The verdict, the pictures, the `plots` beside the counts, and the rest."""
    timings = {name: view.images[name] for name in plots if name in view.images}
    main: dict[str, Image] = {}
    others: dict[str, Image] = {}
    for name, image in view.images.items():
        if name not in timings:
            fits = not main or sum(i.width for i in (*main.values(), image)) <= _WIDEST_ROW
            (main if fits else others)[name] = image
    counts, details = _counts(view, first), _details(view)
    if not timings:  # The details take the place of the plots.
        return [_verdict(view), _row(main), _row({}, *details, counts), _row(others)]
    is_last_row = main and details and not (others or view.findings)
    rest = _row(others) + _row({}, *details, class_="gpulab-rest" if is_last_row else "")
    return [_verdict(view), _row(main), _row(timings, counts), rest]


def _row(images: dict[str, Image], *beside: Markup, class_: str = "") -> Markup:
    cells = [tag("div", i.html(name), style="min-width:0") for name, i in images.items()]
    return tag("div", cells, beside, class_=class_, style="display:flex;line-height:1.3")


def _verdict(view: View) -> Markup:
    """Whether the setting works and how fast it is, or why not."""
    row, facts = view.row, list[str]()
    colour = Colour.BLUE
    if row.status != "ok":
        colour, verdict = _VERDICTS[row.status]
        facts.append(bold(verdict) + " " + _verbatim(row.message))
    elif view.findings:
        luck = "" if view.error is None else " The values agree this time, but may not the next."
        colour, facts = Colour.RED, [bold("✗ Unsafe.") + luck]
    elif view.error is not None:
        detail = f"to within {view.error:.1e}" if view.error else "exactly"
        colour, facts = Colour.GREEN, [bold("✓ Right") + f", {detail}"]
    if view.findings:
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in view.findings))
        facts.append(f"The checker finds {counted(len(view.findings), 'problem')} below: {kinds}")
    if timing := row.timing:
        where = describe_device(timing.device, timing.is_software)
        facts += [bold(format_time(timing.median)), row.rate]
        if timing.kernel_time and timing.kernel_time < 0.9 * timing.median:
            facts.append(f"kernels alone {format_time(timing.kernel_time)}")
        facts.append(dim(f"{describe_clock(timing.clock)} on {where}"))
    return html.join(
        notice(colour, Markup(" · ").join(filter(None, facts)) or describe(row.config)),
        view.forecast and view.forecast.html(),
        view.value and notice(Colour.BLUE, _verbatim(view.value.replace("\n", "↵\n"))),
        (notice(Colour.RED, _verbatim(text)) for text in view.problems),
    )


def _details(view: View) -> list[Markup]:
    """Every finding, beside the source. Each scrolls by itself."""
    sources = [
        source_html(
            name, source, {at for f in view.findings if f.kernel == name for at in f.origins}
        )
        for source, name in view.sources.items()
    ]
    height = _FINDINGS_HEIGHT if view.findings else _SOURCE_HEIGHT
    style = f"flex:1;min-width:0;max-height:{height};overflow:auto;border:{html.FRAME}"
    panes = [pane for pane in (list(map(_finding, view.findings)), sources) if pane]
    return [tag("div", pane, style=style) for pane in panes]


def _finding(finding: Finding) -> Markup:
    lines = [Line(at.shown_line, at.text.strip(), is_faulty=True) for at in finding.origins]
    return notice(Colour.RED, bold(finding.title), listing(lines), _verbatim(finding.message))


def _counts(view: View, first: View) -> Markup:
    """The checker's counts, each with how it compares with the `first` setting's."""
    if view.counts is None:
        return Markup()
    before, lines = asdict(first.counts or view.counts), []
    for name, count in asdict(view.counts).items():
        change = _change(count / before[name]) if count and before[name] not in (0, count) else ""
        lines.append([name.replace("_", " "), bold(f"{count:,}"), dim(change)])
    words = f"{html.LEFT};padding:0;white-space:nowrap"
    table = html.table(lines, [words, f"{html.RIGHT};padding:0 8px", words])
    compared = "" if view.counts is first.counts else f", compared with {describe(first.config)}"
    note = dim(f"On a small problem{compared}.")
    style = "flex:none;font-size:12px;width:210px;padding:4px 0 0 8px"
    return html.page(bold("The checker counts"), table, tag("small", note), style=style)


def _change(ratio: float) -> str:
    return f"×{three_digits(ratio)}" if ratio > 1 else f"÷{three_digits(1 / ratio)}"


def _verbatim(text: str) -> Markup:
    return tag("span", text, style=html.WRAPPED)
