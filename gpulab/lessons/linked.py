"""One kernel in two dialects, with each line beside those that it became."""

import itertools
from collections import defaultdict
from typing import Any

import ipywidgets
from IPython.display import HTML
from markupsafe import Markup

from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.display.listing import Line, listing
from gpulab.display.still import Still
from gpulab.errors import ArgumentError, ArgumentTypeError, ShaderError
from gpulab.ports.translated import translation_of
from gpulab.runtime.kernel import Kernel

DIALECTS = {"wgsl": "WGSL", "cuda": "CUDA", "opencl": "OpenCL", "metal": "Metal"}
_HOVER = Markup("<style>.gpulab-linked>div:hover{background:rgba(86,180,233,.18)}</style>")


def dialect_buttons(description: str, value: str) -> ipywidgets.ToggleButtons:
    return ipywidgets.ToggleButtons(
        options={name: key for key, name in DIALECTS.items()},
        value=value,
        description=description,
        style={"description_width": "initial", "button_width": "auto"},
        layout={"margin": "2px 24px 2px 2px", "display": "flex", "flex_flow": "row nowrap"},
    )


def linked_rows(kernel: Kernel, left: str, right: str) -> list[tuple[int, list[str], list[str]]]:
    """Each line of the rendered WGSL, by number, with its lines in both dialects. 0 is for none."""
    leading = next((dialect for dialect in (right, left) if dialect != "wgsl"), "cuda")
    order = [origin for origin, _ in _runs(kernel, leading)]
    columns = []
    for dialect in (left, right):
        waiting = defaultdict(list)
        for origin, lines in (
            _wgsl_runs(kernel, order) if dialect == "wgsl" else _runs(kernel, dialect)
        ):
            waiting[origin].append(lines)
        column = [waiting[origin].pop(0) if waiting[origin] else [] for origin in order]
        for origin, runs in waiting.items():  # What one dialect has more of joins its last row.
            last = max((n for n, each in enumerate(order) if each == origin), default=0)
            column[last] += itertools.chain(*runs)
        columns.append(column)
    return list(zip(order, *columns, strict=True))


def linked_html(kernel: Kernel, left: str, right: str, height: int) -> Markup:
    """The rows in a box that scrolls. Those that differ are marked, except beside WGSL."""
    source = kernel._source
    if source.is_hidden:
        return html.notice(Colour.GREY, source.shown_text.strip().removeprefix("// "))
    try:
        linked = linked_rows(kernel, left, right)
    except ShaderError as error:
        return html.notice(Colour.RED, html.preformatted(str(error)))
    rows = []
    for origin, *sides in linked:
        number = source.origin(origin).shown_line if origin else " "
        is_marked = "wgsl" not in (left, right) and sides[0] != sides[1]
        cells = (
            listing(
                _labelled(lines, number, is_marked),
                language="wgsl" if dialect == "wgsl" else "cuda",
            )
            for dialect, lines in zip((left, right), sides, strict=True)
        )
        rows.append(_row(cells, "margin:-4px 0"))
    heading = _row((html.bold(DIALECTS[dialect]) for dialect in (left, right)), "padding:0 8px")
    box = f"max-height:{height}px;overflow-y:auto;border:{html.FRAME};padding:4px 0"
    opening = Markup('<div class="gpulab-linked" style="{}">').format(box)
    return html.join(_HOVER, heading, opening, rows, Markup("</div>"))


class Across(Still, ipywidgets.VBox):
    """Any kernel beside its translation. `controls` are the buttons "left" and "right"."""

    def __init__(self, kernel: Kernel, dialect: str = "cuda") -> None:
        if not isinstance(kernel, Kernel):
            raise ArgumentTypeError(
                f"Across takes a kernel, such as gl.course.kernel(name), not {kernel!r:.40}."
            )
        if dialect not in DIALECTS:
            raise ArgumentError(f"There is no dialect {dialect!r}. Try {', '.join(DIALECTS)}.")
        self.controls = {
            "left": dialect_buttons("left", "wgsl"),
            "right": dialect_buttons("right", dialect),
        }
        self._kernel, self._page = kernel, ipywidgets.HTML()
        tools = ipywidgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([tools, self._page])
        for control in self.controls.values():
            control.observe(self._update, "value")
        self._update()

    @property
    def html(self) -> str:
        """What is on display below the controls."""
        return str(self._page.value)

    def _update(self, change: Any = None) -> None:
        left, right = (control.value for control in self.controls.values())
        self._page.value = linked_html(self._kernel, left, right, height=440)
        self._keep_still()

    def static(self) -> HTML:
        """What is on display, as HTML that needs no kernel."""
        return HTML(self.html)

    def __repr__(self) -> str:
        return f"Across({self._kernel.name})"


def _labelled(lines: list[str], number: int | str, is_marked: bool) -> list[Line]:
    """One line of the run has its number, and the others a blank margin as wide."""
    at = (
        1 if lines[1:] and lines[0].lstrip().startswith("@compute") and "fn " not in lines[0] else 0
    )
    return [Line(number if n == at else " ", text, is_marked) for n, text in enumerate(lines)]


def _row(cells: Any, style: str) -> Markup:
    halves = (html.tag("div", cell, style=f"width:50%;min-width:0;{style}") for cell in cells)
    return html.tag("div", halves, style="display:flex")


def _runs(kernel: Kernel, dialect: str) -> list[tuple[int, list[str]]]:
    """The translation's lines, in runs that each come from one line of WGSL."""
    translation = translation_of(kernel, dialect)
    pairs = zip(translation.origins, translation.source.text.splitlines(), strict=True)
    runs = itertools.groupby((pair for pair in pairs if pair[1]), key=lambda pair: pair[0])
    return [(origin, [text for _, text in run]) for origin, run in runs]


def _wgsl_runs(kernel: Kernel, order: list[int]) -> list[tuple[int, list[str]]]:
    """A line that became nothing goes with the one before, but `@compute` with its `fn`."""
    runs, linked, owner = defaultdict(list), set(order), 0
    for number, text in enumerate(kernel.source.split("\n"), 1):
        if number in linked:
            owner = number
        if text.strip():
            is_heading = text.lstrip().startswith("@compute") and number not in linked
            runs[number + 1 if is_heading else owner].append(text)
    return list(runs.items())
