"""WGSL as highlighted HTML: the files of shaders/, and sources with their templates filled in."""

import difflib
import itertools
import re
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from pygments.lexers.wgsl import WgslLexer
from pygments.token import Token

from gpulab.errors import ArgumentError
from gpulab.files import read_text
from gpulab.paths import SHADERS
from gpulab.wgsl.template import Origin, Source

__all__ = ["show_shader"]

_MOST_LINES = 300  # Of a rendered source. An unrolled one can have thousands.
_TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|^[ \t]*#.*", re.MULTILINE)

# JupyterLab's colours, which follow its theme, and what to use where there are none.
_COLOURS = {
    Token.Comment: ("comment", "#408080"),
    Token.Keyword: ("keyword", "#008000"),
    Token.Literal.Number: ("number", "#008800"),
    Token.Name.Builtin: ("property", "#0055aa"),
    Token.Name.Decorator: ("meta", "#aa22ff"),
    Token.Literal.String: ("string", "#ba2121"),
}
_CODE = "font:11.5px/1.4 var(--jp-code-font-family,monospace);white-space:pre;text-align:left"
_DIM = "color:var(--jp-content-font-color2,#777)"
_MARKED = "background:rgba(240,228,66,.35)"
FRAME = "1px solid var(--jp-border-color2,#e0e0e0)"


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
    coloured = _highlight("\n".join(lines))
    body = "".join(_line(at + 1, coloured[at]) for at in range(first, end))
    html = f'<div style="border:{FRAME};overflow-x:auto">{_block(heading, body)}</div>'
    return Listing(name, "\n".join(lines[first:end]), html)


def source_html(name: str, source: Source) -> str:
    """A rendered source. Lines that the template filled in are marked, and includes are folded."""
    lines = source.text.rstrip().split("\n")
    shown = [
        (source.origin(number), html)
        for number, html in enumerate(_highlight("\n".join(lines[:_MOST_LINES])), 1)
    ]
    # The opening comment would push the code out of sight.
    shown = list(itertools.dropwhile(lambda pair: _is_preamble(pair[0]), shown))
    body = []
    for file, group in itertools.groupby(shown, lambda pair: pair[0].file):
        html = "".join(_line(origin.line, code, "{{" in origin.text) for origin, code in group)
        if file is not None:
            style = f"{_DIM};cursor:pointer;display:list-item;padding-left:3.5em"
            html = (
                f'<details><summary style="{style}">from {escape(file)}</summary>{html}</details>'
            )
        body.append(html)
    if len(lines) > _MOST_LINES:
        body.append(_line("", f"… and {len(lines) - _MOST_LINES:,} more lines"))
    return _block(name, "".join(body))


def _is_preamble(origin: Origin) -> bool:
    return origin.file is None and origin.text.strip()[:2] in ("", "//")


def _find(lines: list[str], text: str, first: int) -> int:
    for at in range(first, len(lines)):
        if str(text) in lines[at]:
            return at
    raise LookupError(repr(text))


def _block(heading: str, body: str) -> str:
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="{_CODE};padding:4px 8px;'
        f'width:max-content;min-width:95%"><div style="{_DIM}"><b>{escape(heading)}</b></div>'
        f"{body}</div>"
    )


def _line(number: int | str, html: str, is_marked: bool = False) -> str:
    gutter = f'<span style="{_DIM};user-select:none">{number:>3}  </span>'
    # An HTML export keeps runs of spaces only inside a <pre>.
    background = _MARKED if is_marked else "background:none"
    style = f"margin:0;padding:0;font:inherit;white-space:pre;{background}"
    return f'<pre style="{style}">{gutter}{html}</pre>'


@lru_cache(maxsize=32)
def _highlight(text: str) -> list[str]:
    """Each line as HTML. The lexer does not know templates, so it sees blanks in their place."""
    styles = [""] * len(text)
    blanked = _TEMPLATE.sub(lambda match: " " * len(match[0]), text) + "\n"
    tokens = list(WgslLexer().get_tokens_unprocessed(blanked))
    tokens += [(match.start(), Token.String, match[0]) for match in _TEMPLATE.finditer(text)]
    for at, kind, value in tokens:
        for family, (name, colour) in _COLOURS.items():
            if kind in family:
                style = f"color:var(--jp-mirror-editor-{name}-color,{colour})"
                styles[at : at + len(value)] = [style] * len(value)
    lines = [""]
    for style, run in itertools.groupby(zip(styles, text, strict=False), lambda pair: pair[0]):
        for number, piece in enumerate("".join(character for _, character in run).split("\n")):
            if number > 0:
                lines.append("")
            lines[-1] += f'<span style="{style}">{escape(piece)}</span>' if style else escape(piece)
    return lines
