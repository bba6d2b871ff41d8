"""gpulab's own source, shown under a cell. A student's folder holds only the notebooks."""

import ast
from pathlib import Path

from markupsafe import Markup

from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.display.listing import Listing, listing, numbered
from gpulab.files import read_text
from gpulab.paths import SHADERS

_FOLDERS = {"gpulab": Path(__file__).parents[1], "shaders": SHADERS}


def show_source(*places: str) -> Listing:
    """Display files such as "gpulab/runtime/queue.py" or "shaders/norm/forward.wgsl", folded.

    "gpulab/runtime/pipeline.py:compiled" also shows that function or class, unfolded. What is
    missing leaves a note and no error, so that an older lesson still runs after a file has moved.
    """
    parts = [_part(str(place)) for place in places]
    text = "\n".join(summary for summary, _ in parts)
    return Listing(", ".join(map(str, places)), text, html.page(shown for _, shown in parts))


def _part(place: str) -> tuple[str, Markup]:
    """A line of text about one place, and its HTML."""
    name, _, definition = place.partition(":")
    if (file := _find(name)) is None:
        note = f"{name} was not found in this version of gpulab."
        return note, html.notice(Colour.GREY, note)
    text = read_text(file)
    lines, language = numbered(text), "python" if file.suffix == ".py" else "wgsl"
    summary = f"{name}, {len(lines)} lines"
    whole = html.fold(summary, _framed(listing(lines, language=language)))
    if not definition:
        return summary, whole
    for node in ast.parse(text).body if language == "python" else ():
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == definition:
            excerpt = listing(lines[node.lineno - 1 : node.end_lineno], f"From {name}", language)
            return summary, html.join(_framed(excerpt), whole)
    note = f"{definition} was not found in {name}."
    return note, html.join(html.notice(Colour.GREY, note), whole)


def _find(name: str) -> Path | None:
    top, *rest = name.split("/")
    if top not in _FOLDERS or ".." in rest:
        return None
    file = _FOLDERS[top].joinpath(*rest)
    return file if file.suffix in (".py", ".wgsl") and file.is_file() else None


def _framed(content: Markup) -> Markup:
    return html.tag("div", content, style=f"border:{html.FRAME}")
