"""The one way to write HTML. A `str` is text and is escaped, and what `tag` returns is not.

    notice(Colour.RED, bold("Wrong."), " ", message)

Nothing here knows the theme. Text keeps the page's own colour, or leans toward it, and backgrounds
are translucent, so the contrast holds on any light or dark page. Styles are inline, because
JupyterLab strips style elements from a notebook that it does not trust.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from markupsafe import Markup, escape

from gpulab.display.colours import Colour

Content: TypeAlias = "str | Iterable[Content] | None"

MONO = "font-family:var(--jp-code-font-family,monospace);font-size:12px"
DIM = "opacity:.75"
FRAME = "1px solid rgba(128,128,128,.35)"
LEFT, RIGHT = "text-align:left", "text-align:right;white-space:nowrap"
WRAPPED = "white-space:pre-wrap;overflow-wrap:anywhere;word-break:normal"
_CELL = "padding:1px 8px;border:none;line-height:1.4;max-width:none;vertical-align:top"


def join(*content: Content) -> Markup:
    """Text, HTML and sequences of them, one after another. None is left out."""
    parts = (escape(part) if isinstance(part, str) else join(*part) for part in content if part)
    return Markup("".join(parts))


def tag(name: str, /, *content: Content, **attributes: object) -> Markup:
    """An element. Write `class_` for `class`. An attribute that is False or "" is left out."""
    given = (item for item in attributes.items() if item[1] is not False and item[1] != "")
    opening = name + "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in given)
    return Markup(f"<{opening}>" if name == "img" else f"<{opening}>{join(*content)}</{name}>")


def shade(colour: str, strength: float = 0.16) -> str:
    """The style of a translucent background. Text keeps a contrast of 4.5 on the default."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"background:rgba({red},{green},{blue},{strength})"


def ink(colour: str) -> str:
    """The style of coloured text, darker on a light page and lighter on a dark one."""
    return f"color:color-mix(in srgb,{colour} 50%,currentColor)"


def page(*content: Content, style: str = "max-width:62em;line-height:1.45") -> Markup:
    """The frame around an output. Its classes keep a `$` from being typeset as mathematics."""
    return tag("div", content, class_="tex2jax_ignore mathjax_ignore", style=style)


def notice(colour: str, *content: Content) -> Markup:
    """A box with a coloured edge."""
    edge = f"border-left:4px solid {colour};{shade(colour, 0.06)}"
    return page(content, style=f"{edge};padding:4px 10px;margin:4px 0;line-height:1.45")


def bold(*content: Content) -> Markup:
    return tag("b", content)


def dim(*content: Content) -> Markup:
    return tag("span", content, style=DIM)


def prose(text: str) -> Markup:
    """Text in which what stands between backticks is code."""
    style = f"{MONO};{shade(Colour.GREY)};color:inherit;padding:1px 3px;border-radius:3px"
    pieces = enumerate(re.split(r"`([^`]+)`", text))  # Every second one is code.
    return join(tag("code", piece, style=style) if at % 2 else piece for at, piece in pieces)


def paragraph(text: str, lead: str = "") -> Markup:
    """`prose` on lines of its own, after a `lead` in bold."""
    return tag("div", lead and [bold(lead), " "], prose(text), style="margin:6px 0")


def preformatted(text: str) -> Markup:
    """A block of code or figures, with its spaces kept."""
    box = f"{shade(Colour.GREY, 0.1)};color:inherit;margin:6px 0;padding:6px 8px"
    return tag("pre", text, style=f"{MONO};{WRAPPED};{box}")


def fold(summary: Content, *content: Content, is_open: bool = False) -> Markup:
    """Content that stays hidden until its summary is clicked."""
    heading = tag("summary", summary, style="cursor:pointer;display:list-item")
    return tag("details", heading, content, open=is_open, style="margin:4px 0")


def side_by_side(*content: Content) -> Markup:
    """Blocks in a row, which wraps when the page is too narrow."""
    return tag("div", content, style="display:flex;flex-wrap:wrap;gap:2px 24px")


def table(
    rows: Iterable[Sequence[Content]],
    columns: Sequence[str] = (LEFT,),
    *,
    headings: int = 0,
    shades: Mapping[int, str] | None = None,
) -> Markup:
    """A table whose first `headings` rows are bold, and which scrolls if it is too wide.

    `columns` are their styles, of which the last serves all further ones. `shades` are colours
    for some rows, by index.
    """
    lines = []
    for index, row in enumerate(rows):
        kind = "th" if index < headings else "td"
        styles = (columns[min(at, len(columns) - 1)] for at in range(len(row)))
        cells = (tag(kind, c, style=f"{_CELL};{s}") for c, s in zip(row, styles, strict=True))
        background = shade(shades[index]) if shades and index in shades else "background:none"
        lines.append(tag("tr", cells, style=background))
    style = (
        "margin:2px 0;border-collapse:collapse;table-layout:auto;font-size:inherit;color:inherit"
    )
    return tag("div", tag("table", lines, style=style), style="overflow-x:auto")
