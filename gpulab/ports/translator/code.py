"""Pieces of C: an expression with what is known of it, and a line with the WGSL line behind it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

_LEVELS = ["?", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {operator: n for n, level in enumerate(_LEVELS) for operator in level.split()}
UNARY, ATOM = len(_LEVELS), len(_LEVELS) + 1
INDENT = "    "
WIDTH = 100

Bounds = tuple[int, int]


@dataclass(frozen=True)
class Code:
    """A C expression, and its WGSL type.

    Attributes:
        precedence: that of its outermost operator.
        is_grouped: whether its author put it in parentheses.
        bounds: the least and the most that an integer can be, where that is known.
        space: the address space of a variable, or of a part of one.
        form: "packed" or "padded", for a vec3 that memory holds otherwise than a value.
        uncast: the same number without its cast, for where C would convert it anyway.
        unsigned: for an i32 that was cast from a u32, that u32.
    """

    text: str
    type: Any
    precedence: int = ATOM
    is_grouped: bool = False
    bounds: Bounds | None = None
    space: str = ""
    form: str = ""
    uncast: "Code | None" = None
    unsigned: "Code | None" = None

    def at(self, precedence: int) -> str:
        """The text, as the operand of an operator that binds this tightly."""
        is_loose = self.precedence < precedence or (self.is_grouped and self.precedence < UNARY)
        return f"({self.text})" if is_loose else self.text

    @property
    def is_simple(self) -> bool:
        """Whether it is a name, a member or a number, which costs nothing to repeat."""
        return bool(re.fullmatch(r"-?(?:[\w.]|->)+", self.text))

    def __format__(self, position: str) -> str:
        """`{x:unary}` follows a prefix or a cast, and `{x:atom}` comes before a `.` or a `[`."""
        return self.at({"unary": UNARY, "atom": ATOM}[position]) if position else self.text


def filled(pattern: str, type: Any, *operands: Code, **words: str) -> Code:
    """A pattern from the dialect's table, which is a call, or else starts with a cast or a `*`."""
    precedence = ATOM if pattern[0].isalpha() or pattern[0] in "_{" else UNARY
    return Code(pattern.format(*operands, **words), type, precedence)


def called(name: str, type: Any, arguments: Iterable[Code | str]) -> Code:
    return Code(f"{name}({', '.join(map(format, arguments))})", type)


class Line(NamedTuple):
    """A line of C. `origin` counts in the rendered WGSL, and is 0 for a line that we added."""

    text: str
    origin: int = 0


def lines_of(text: str, origin: int = 0) -> list[Line]:
    return [Line(line, origin) for line in text.strip("\n").split("\n")]


def indented(lines: Iterable[Line]) -> list[Line]:
    return [Line(line.text and INDENT + line.text, line.origin) for line in lines]


def wrapped(line: Line) -> list[Line]:
    """A long line, broken at the commas and operators that the fewest brackets enclose."""
    text, pieces = line.text, []
    margin = " " * (len(text) - len(text.lstrip())) + 2 * INDENT
    while len(code := text.partition("//")[0].rstrip()) > WIDTH and not text.startswith("#"):
        breaks = [
            (code.count(")", 0, at) - code.count("(", 0, at), found[0] != " * ", at)
            for found in re.finditer(r", | (?:[-+*?:|]|&&|\|\|) ", code[:WIDTH])
            if (at := found.start() + (found[0] == ", ")) > len(margin) + WIDTH // 5
        ]
        if not breaks:
            break
        *_, cut = max(breaks)
        pieces.append(text[:cut])
        text = margin + text[cut + 1 :]
    return [Line(piece, line.origin) for piece in [*pieces, text]]
