"""Refusing a source so deeply nested that the compiler's recursion would end the process."""

import re
from dataclasses import dataclass

from gpulab.wgsl.template import Source, error_at

MAX_DEPTH = 1000
# An operator takes the compiler about a tenth of the stack that a bracket or an `else if` takes.
OPERATORS_PER_LEVEL = 10

_TOKEN = re.compile(
    r"(?P<open>[(\[{]|\b(?:array|atomic|bitcast|ptr|vec\d|mat\dx\d)\s*<)"
    r"|(?P<close>[)\]]|\}(?:\s*else\b)?)"
    r"|(?P<separator>[,;])"
    r"|&&|\|\||<<|[-+*/%&|^!~<>]|\.(?!\d)"
)


@dataclass(slots=True)
class _Bracket:
    """An open bracket, and the statement or argument being read in it. All count in operators."""

    above: int  # The depth at which its contents start.
    is_template: bool = False
    else_ifs: int = 0
    operators: int = 0
    tallest_part: int = 0
    tallest_finished: int = 0

    @property
    def height(self) -> int:
        # In `(a) + b + c`, each later operator puts the earlier parts one step deeper.
        return self.else_ifs + self.operators + self.tallest_part

    def start_next(self, else_ifs: int = 0) -> None:
        self.tallest_finished = max(self.tallest_finished, self.height)
        self.else_ifs, self.operators, self.tallest_part = else_ifs, 0, 0


def check_nesting(code: str, source: Source) -> None:
    """Raise at the line where `code`, which has no comments, gets deeper than `MAX_DEPTH`."""
    brackets = [_Bracket(0)]
    for token in _TOKEN.finditer(code):
        _read(token, brackets)
        if brackets[-1].above + brackets[-1].height > MAX_DEPTH * OPERATORS_PER_LEVEL:
            problem = (
                f"This is nested more than {MAX_DEPTH:,} levels deep, which could crash the "
                f"compiler. A bracket or an `else if` is one level, and so are "
                f"{OPERATORS_PER_LEVEL} operators in one expression. Name some of the parts with "
                "`let`, or use a loop or a `switch`."
            )
            raise error_at(source.origin(code.count("\n", 0, token.start()) + 1), problem)


def _read(token: re.Match[str], brackets: list[_Bracket]) -> None:
    text, kind = token[0], token.lastgroup
    if kind == "close" or text in (";", "{"):
        while brackets[-1].is_template:  # Its `<` was a comparison after all, as in `ptr < end`.
            _close(brackets)
    current = brackets[-1]
    if kind == "open":
        above = current.above + current.else_ifs + current.operators + OPERATORS_PER_LEVEL
        brackets.append(_Bracket(above, is_template=text.endswith("<")))
    elif text == ">" and current.is_template:
        _close(brackets)
    elif kind is None:
        current.operators += 1
    elif text == ",":
        current.start_next()
    else:
        if kind == "close" and len(brackets) > 1:
            _close(brackets)
        if text == "]":  # Indexing chains as an operator does, in `a[i][j]`.
            brackets[-1].operators += 1
        elif text.endswith("else"):
            brackets[-1].start_next(brackets[-1].else_ifs + OPERATORS_PER_LEVEL)
        elif text in (";", "}"):
            brackets[-1].start_next()


def _close(brackets: list[_Bracket]) -> None:
    inner, outer = brackets.pop(), brackets[-1]
    inner.start_next()
    outer.tallest_part = max(outer.tallest_part, inner.tallest_finished + OPERATORS_PER_LEVEL)
