"""Shader templates: jinja2 over WGSL, remembering where each rendered line came from.

`{{ tile }}` fills in a value. A line that starts with `#` is a statement, such as
`#for i in range(4)` ... `#endfor`, `#if`, `#set` or `#include "file/under/shaders.wgsl"`.
`#do require(condition, reason)` refuses a configuration.
"""

import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import jinja2
import jinja2.ext
import jinja2.meta
from jinja2.lexer import Token, TokenStream

from gpulab.errors import Error, LimitError, ShaderError
from gpulab.files import read_text
from gpulab.paths import SHADERS
from gpulab.wgsl.advice.habits import habit_in
from gpulab.wgsl.declarations import replace_comments


class CellText(str):
    """Text from a notebook's cell, which knows how many lines stand above it, such as `%%wgsl`."""

    above = 0


def below(count: int, text: str) -> str:
    """`text` as it stands in an editor, below `count` other lines."""
    if not count:
        return text
    placed = CellText(text)
    placed.above = count
    return placed


def lines_above(text: str) -> int:
    """What to add to a line of `text` to get the number that its editor shows."""
    return text.above if isinstance(text, CellText) else 0


class Origin(NamedTuple):
    """A line as its author wrote it. `file` is None unless the line was included from one."""

    file: str | None
    line: int
    text: str

    @property
    def shown_line(self) -> int:
        """The number in the editor's gutter. People are shown this, and programs use `line`."""
        return self.line + lines_above(self.text)


@dataclass(frozen=True)
class Source:
    """Rendered WGSL, with the template it came from."""

    text: str
    template: str
    places: tuple[tuple[str | None, int], ...]  # The file and line behind each line of `text`.
    is_hidden: bool = False

    @property
    def shown_text(self) -> str:
        """The text as a page may show it."""
        return self.template if self.is_hidden else self.text

    def hidden(self, notice: str) -> "Source":
        """The same WGSL, of which listings show only a notice, and findings quote empty lines."""
        blank = notice + "\n" * self.template.count("\n")
        return Source(self.text, blank, self.places, is_hidden=True)

    def origin(self, rendered_line: int) -> Origin:
        """Where a line of `text`, counted from 1, was written."""
        file, line = self.places[max(1, min(rendered_line, len(self.places))) - 1]
        return _origin(self.template, file, line)


def render(template: str, values: Mapping[str, Any]) -> Source:
    """Fill in a template."""
    compiled = _compile(template)
    try:
        marked = compiled.render(values)
    except Error:
        raise
    except Exception as error:  # A template can fail in any way that a Python expression can.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno or 1 for frame in frames if frame.filename == "<template>"]
        problem = f"The template cannot be filled in: {error}."
        if isinstance(error, jinja2.UndefinedError):
            problem += " Give it a value by keyword, as in gl.Kernel(source, wg=64)."
        origin = _origin(template, None, lines[0] if lines else 1)
        raise _python_comment(template, origin) or error_at(origin, problem) from None
    return _without_marks(marked, template)


def _without_marks(marked: str, template: str) -> Source:
    """Take off the marks that `_MarkLines` added, and keep what they said."""
    place: tuple[str | None, int] = (None, 1)
    text, places = [], []
    for line in reversed(marked.split("\n")[:-1]):  # An unmarked line is part of the next.
        if marks := _MARK.findall(line):
            place = (marks[-1][0] or None, int(marks[-1][1]))
        text.append(_MARK.sub("", line) + "\n")
        places.append(place)
    return Source("".join(reversed(text)), template, tuple(reversed(places)) or (place,))


@lru_cache(maxsize=256)
def variables(template: str) -> frozenset[str]:
    """The names that a template, and the files it includes, can be given."""
    tree = _parse(template)
    names = jinja2.meta.find_undeclared_variables(tree)
    for file in jinja2.meta.find_referenced_templates(tree):
        names |= variables(shipped(file)) if file else set()
    return frozenset(names)


def error_at(origin: Origin, problem: str) -> ShaderError:
    """An error that shows the line at fault."""
    where = f"Line {origin.shown_line}" + (f" of {origin.file}" if origin.file else "")
    quote = f"{origin.shown_line:>5} | {origin.text}"
    return ShaderError(f"{where}: {problem}\n\n{quote}", origin.line)


@cache
def shipped(name: str) -> str:
    """The template in one of gpulab's own files, such as "matmul/3_tiled.wgsl"."""
    return read_text(SHADERS / name)


def written_lines(template: str) -> list[Origin]:
    """Every line of a template, for a listing."""
    return [_origin(template, None, line + 1) for line in range(len(_lines(template)))]


def _origin(template: str, file: str | None, line: int) -> Origin:
    written = shipped(file) if file else template
    lines = _lines(written)
    return Origin(file, line, below(lines_above(written), lines[min(line, len(lines)) - 1]))


@lru_cache(maxsize=64)
def _lines(template: str) -> list[str]:
    return re.split(r"\r\n?|\n", template)


@lru_cache(maxsize=256)
def _compile(template: str) -> jinja2.Template:
    with _explaining_syntax(template):
        return _environment.from_string(_parse(template))


def _parse(template: str) -> jinja2.nodes.Template:
    """Tags work in comments too. But a comment such as `// {{1, 2}, {3, 4}}` is only text."""
    text = template if template.endswith("\n") else template + "\n"
    with _explaining_syntax(template):
        try:
            return _environment.parse(text)
        except jinja2.TemplateSyntaxError:
            return _environment.parse(replace_comments(text, partial(_TAG.sub, _tag_or_text)))


def _tag_or_text(tag: re.Match[str]) -> str:
    """Keep a well-formed tag, and quote the braces of anything else."""
    if tag["statement"]:  # One statement alone, such as an `if`, would not parse.
        return tag[0]
    if not tag["unclosed"]:
        with suppress(jinja2.TemplateSyntaxError):
            _environment.parse(tag[0])
            return tag[0]
    return tag[0].replace("{", "{{ '{' }}")


@contextmanager
def _explaining_syntax(template: str) -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        origin = _origin(template, None, error.lineno)
        problem = f"The template is malformed: {error.message}"
        raise _python_comment(template, origin) or error_at(origin, problem) from None
    except RecursionError:
        raise ShaderError("The template is nested too deeply. Does it have a stray {{?") from None


def _python_comment(template: str, failed: Origin) -> ShaderError | None:
    """The error for a `#` line that was meant as a comment or for C, and not for the template."""
    # A comment such as `# if it fits` opens a block, and so fails only further down.
    has_blocks = re.search(r"^\s*#\s*end", template, re.MULTILINE)
    for origin in [failed] if has_blocks else [failed, *written_lines(template)[: failed.line]]:
        is_statement = _STATEMENT.match(origin.text) and (has_blocks or "# " not in origin.text)
        if origin.text.lstrip().startswith("#") and not is_statement:
            return error_at(origin, habit_in(origin.text) or "")
    return None


_STATEMENT = re.compile(
    r'\s*#\s*(if|el(if|se)|for|set|do|macro|call|from|import|end\w+|include ")\b'
)
_TAG = re.compile(r"(?P<statement>\{%.*?%\})|\{\{.*?\}\}|\{#.*?#\}|(?P<unclosed>\{+[{%#])")
_MARK = re.compile(r"\0([^\0]*):(\d+)\0")


class _MarkLines(jinja2.ext.Extension):
    """Ends each line with its own file and number, which then travel through loops and macros."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data":
                *lines, rest = token.value.split("\n")
                numbered = enumerate(lines, token.lineno)
                marked = "".join(f"{line}\0{stream.name or ''}:{n}\0\n" for n, line in numbered)
                token = Token(token.lineno, "data", marked + rest)
            yield token


def _require(condition: bool, reason: str) -> None:
    if not condition:
        raise LimitError(reason)


_environment = jinja2.Environment(
    loader=jinja2.FunctionLoader(shipped),
    extensions=[_MarkLines, "jinja2.ext.do"],
    line_statement_prefix="#",
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: str(value).lower() if isinstance(value, bool) else value,
)
_environment.globals["require"] = _require
