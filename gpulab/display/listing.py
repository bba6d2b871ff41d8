"""Source code as HTML: any lines, the files of shaders/, and filled-in templates."""

import difflib
import itertools
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup
from pygments.lexers import get_lexer_by_name
from pygments.token import Token

from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.errors import ArgumentError
from gpulab.files import read_text
from gpulab.paths import SHADERS
from gpulab.wgsl.template import Origin, Source, lines_above

_MOST_LINES = 300  # A rendered source is cut here, since an unrolled one can have thousands.
_TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|^[ \t]*#.*", re.MULTILINE)

# The grey and the red are lighter than those of plots, so as to be read on a dark page too.
_COLOURS = {
    Token.Comment: "#777777",
    Token.Keyword: Colour.GREEN,
    Token.Literal.Number: Colour.ORANGE,
    Token.Name.Builtin: Colour.SKY,
    Token.Name.Decorator: Colour.PURPLE,
    Token.Literal.String: "#d55e00",
}
# Each line is a <pre>, since an export keeps runs of spaces nowhere else. A long one wraps, with a
# hanging indent, so that its end is never out of sight.
_LINE = (
    "margin:0;padding:0 0 0 9ch;text-indent:-9ch;min-height:1.35em;font:inherit;color:inherit;"
    + html.WRAPPED
)


class Line(NamedTuple):
    """A line of code. `label` stands in the margin, and is usually its number."""

    label: int | str
    text: str
    is_marked: bool = False
    is_faulty: bool = False


def numbered(text: str, marked: Container[int] = ()) -> list[Line]:
    """The lines of `text` as its editor numbers them. `marked` counts from 1, as `.line` does."""
    lines = enumerate(text.rstrip().split("\n"), 1)
    return [Line(n + lines_above(text), line, n in marked) for n, line in lines]


def listing(lines: Sequence[Line], heading: str = "", language: str | None = "wgsl") -> Markup:
    """Lines of code, highlighted as Pygments' `language` unless that is None."""
    return _block(heading, _rows(lines, language))


@dataclass(frozen=True, repr=False)
class Listing:
    """Some lines of a shader. A notebook shows them highlighted."""

    name: str
    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


def show_shader(name: str, start: str | None = None, stop: str | None = None) -> Listing:
    """Display a file of shaders/, such as "matmul/3_tiled.wgsl".

    To show a part, give text from its first line as `start`, and from its last as `stop`. If the
    file no longer has that text, it is shown whole, so that an older lesson still runs.
    """
    files = sorted(path.relative_to(SHADERS).as_posix() for path in SHADERS.rglob("*.wgsl"))
    name = f"{str(name).removeprefix('shaders/').removesuffix('.wgsl')}.wgsl"
    if name not in files:
        close = difflib.get_close_matches(name, files, cutoff=0)
        raise ArgumentError(f"There is no shader {name}. The nearest are {', '.join(close)}.")
    lines = read_text(SHADERS / name).splitlines()
    heading = f"shaders/{name}"
    try:
        first = 0 if start is None else _find(lines, start, 0)
        end = len(lines) if stop is None else _find(lines, stop, first) + 1
    except LookupError as missing:
        first, end = 0, len(lines)
        heading += f", shown whole because {missing} was not found in it"
    shown = [Line(at + 1, lines[at]) for at in range(first, end)]
    framed = html.tag("div", listing(shown, heading), style=f"border:{html.FRAME}")
    return Listing(name, "\n".join(lines[first:end]), framed)


def source_html(name: str, source: Source, faulty: Container[Origin] = ()) -> Markup:
    """A rendered source. Filled-in lines are marked, as are `faulty` ones."""
    if source.is_hidden:
        return _block(name, source.shown_text.strip())
    lines = source.text.rstrip().split("\n")
    shown = [(source.origin(n), text) for n, text in enumerate(lines[:_MOST_LINES], 1)]
    # The opening comment would push the code out of sight.
    shown = list(itertools.dropwhile(lambda pair: _is_preamble(pair[0]), shown))
    body = []
    for file, group in itertools.groupby(shown, lambda pair: pair[0].file):
        part = [Line(at.shown_line, text, "{{" in at.text, at in faulty) for at, text in group]
        rows, is_open = _rows(part, "wgsl"), any(line.is_faulty for line in part)
        heading = html.dim(f"from {file}")
        body.append(rows if file is None else html.fold(heading, rows, is_open=is_open))
    if len(lines) > _MOST_LINES:
        body.append(html.dim(f"… and {len(lines) - _MOST_LINES:,} more lines"))
    return _block(name, body)


def _is_preamble(origin: Origin) -> bool:
    return origin.file is None and origin.text.strip()[:2] in ("", "//")


def _find(lines: list[str], text: str, first: int) -> int:
    for at in range(first, len(lines)):
        if str(text) in lines[at]:
            return at
    raise LookupError(repr(text))


def _block(heading: str, body: html.Content) -> Markup:
    style = f"{html.MONO};line-height:1.35;{html.LEFT};padding:4px 8px"
    return html.page(heading and html.tag("div", html.dim(html.bold(heading))), body, style=style)


def _rows(lines: Sequence[Line], language: str | None) -> Markup:
    texts = tuple(line.text for line in lines)
    rows = []
    for line, code in zip(lines, _highlight(texts, language) if language else texts, strict=False):
        margin = html.tag("span", f"{line.label:>3}  ", style=f"{html.DIM};user-select:none")
        background = html.shade(Colour.ORANGE) if line.is_marked else "background:none"
        if line.is_faulty:
            background = f"{html.shade(Colour.RED, 0.1)};box-shadow:inset 3px 0 {Colour.RED}"
        rows.append(
            html.tag("pre", margin if line.label else None, code, style=f"{_LINE};{background}")
        )
    return html.join(rows)


@lru_cache(maxsize=64)
def _highlight(lines: tuple[str, ...], language: str) -> list[Markup]:
    """Each line as HTML. The lexer does not know templates, so it sees blanks in their place."""
    text = "\n".join(lines)
    blanked = _TEMPLATE.sub(lambda match: " " * len(match[0]), text) + "\n"
    tokens = list(get_lexer_by_name(language).get_tokens_unprocessed(blanked))
    tokens += [(match.start(), Token.String, match[0]) for match in _TEMPLATE.finditer(text)]
    colours = [""] * len(text)  # One for each character.
    for at, kind, value in tokens:
        for family, colour in _COLOURS.items():
            if kind in family:
                colours[at : at + len(value)] = [colour] * len(value)
    coloured, start = [], 0
    for line in lines:
        pieces: list[str] = []
        for colour, run in itertools.groupby(enumerate(line, start), lambda c: colours[c[0]]):
            piece = "".join(character for _, character in run)
            pieces.append(html.tag("span", piece, style=html.ink(colour)) if colour else piece)
        coloured.append(html.join(pieces))
        start += len(line) + 1
    return coloured
