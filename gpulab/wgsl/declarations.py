"""The quick reader: the top-level declarations of a source, without parsing its functions.

Every kernel comes through here, and an unrolled one has thousands of lines. So function bodies are
only searched for names, and the full grammar is left to parser.py.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from gpulab.errors import ArgumentTypeError, ShaderError
from gpulab.wgsl.constants import FUNCTIONS, evaluate
from gpulab.wgsl.layout import (
    SCALARS,
    VECTOR_OR_MATRIX,
    ArrayType,
    Numeric,
    Type,
    lay_out,
    vector_or_matrix,
)

_COMMENT = re.compile(r"//.*|/\*")
_IN_COMMENT = re.compile(r"/\*|\*/")
_ENABLE = re.compile(r"\benable\s+(\w+(?:\s*,\s*\w+)*)[\s,]*;")
_NAME = re.compile(r"(?<![.\w])\w+")
_DECLARATION = re.compile(
    r"(?:var\s*<(?P<space>[^>]*)>|(?P<kind>var|const|override|alias|struct|fn)\b)"
    r"\s*(?P<name>\w+)(?P<rest>.*)",
    re.DOTALL,
)


def comment_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each comment starts and ends. Block comments nest, and one left open is no comment."""
    start = depth = position = 0
    while match := (_IN_COMMENT if depth else _COMMENT).search(text, position):
        start = start if depth else match.start()
        depth += {"/*": 1, "*/": -1}.get(match[0], 0)
        position = match.end()
        if depth == 0:
            yield start, position


def replace_comments(text: str, replacement: Callable[[str], str]) -> str:
    pieces, position = [], 0
    for start, end in comment_spans(text):
        pieces += [text[position:start], replacement(text[start:end])]
        position = end
    return "".join(pieces) + text[position:]


def strip_comments(text: str) -> str:
    """The text with each comment blanked, and every line where it was."""
    return replace_comments(text, lambda comment: " " + "\n" * comment.count("\n"))


def override_names(text: str) -> set[str]:
    """The constants that can be set when a pipeline is made."""
    return set(re.findall(r"\boverride\s+(\w+)", strip_comments(text)))


def enabled(code: str) -> set[str]:
    """The extensions that the `enable` directives name, in code that has no comments."""
    return {name for listed in _ENABLE.findall(code) for name in _split(listed)}


def without_extension(code: str, extension: str) -> str:
    """The code with `extension` taken out of its `enable` directives, and no line moved."""

    def others(directive: re.Match[str]) -> str:
        kept = [f"enable {name};" for name in _split(directive[1]) if name != extension]
        return " ".join(kept) + "\n" * directive[0].count("\n")

    return _ENABLE.sub(others, code)


def declare_scalar(text: str, scalar: str) -> str:
    """Add `alias scalar` at the end and any `enable f16` on the first line, so no line moves."""
    code = strip_comments(text)
    if (scalar == "f16" or "f16" in _NAME.findall(code)) and "f16" not in enabled(code):
        text = "enable f16; " + text
    is_declared = "scalar" in Outline(code, {}).declarations
    return text if is_declared else text + f"alias scalar = {scalar};\n"


def entry_points(text: str) -> list[str]:
    """The names of the `@compute` functions."""
    return Outline(text, {}).entry_points


class OutlineItem(NamedTuple):
    """In `@binding(0) var<storage, read> x: array<f32>`, the `rest` is `: array<f32>`."""

    kind: str
    attributes: dict[str, list[str]]
    space: str
    access: str
    rest: str


class Outline:
    """A source's top-level declarations, evaluated on demand because they come in any order."""

    def __init__(self, text: str, overrides: Mapping[str, float]) -> None:
        self.declarations: dict[str, OutlineItem] = {}
        self._overrides = overrides
        self._values: dict[str, Any] = {}
        self._types: dict[str, Type] = {name: Numeric(dtype) for name, dtype in SCALARS.items()}
        for statement in _statements(strip_comments(text)):
            attributes, statement = _attributes(statement)
            if match := _DECLARATION.match(statement):
                space, access, *_ = [*_split(match["space"] or ""), "", ""]
                self.declarations[match["name"]] = OutlineItem(
                    match["kind"] or "var", attributes, space, access, match["rest"]
                )

    @property
    def entry_points(self) -> list[str]:
        return [name for name, item in self.declarations.items() if "compute" in item.attributes]

    def reachable(self, entry_point: str) -> set[str]:
        """The names that an entry point mentions, itself or through the functions it calls."""
        seen, pending = set(), {entry_point}
        while pending:
            seen.add(name := pending.pop())
            mentioned = _NAME.findall(self.declarations[name].rest)
            pending |= (self.declarations.keys() & mentioned) - seen
        return seen

    def number(self, expression: str) -> int:
        return int(evaluate(expression, self.value))

    def value(self, name: str) -> Any:
        """The value of a const or an override."""
        if name not in self._values:
            declared, _, initial = self.declarations[name].rest.partition("=")
            if name not in self._overrides and not initial:
                raise ArgumentTypeError(f"The override {name} has no value: pass {name}=...")
            value = (
                self._overrides[name] if name in self._overrides else evaluate(initial, self.value)
            )
            if ":" in declared and (scalar := str(self.type_of(name))) in SCALARS:
                if scalar in ("i32", "u32") and not float(value).is_integer():
                    raise ArgumentTypeError(f"{name} is a whole number ({scalar}), not {value}.")
                value = FUNCTIONS[scalar](value)
            self._values[name] = value
        return self._values[name]

    def override_key(self, name: str) -> str:
        """What wgpu calls an override: its @id if it has one."""
        attributes = self.declarations[name].attributes
        return str(self.number(attributes["id"][0])) if "id" in attributes else name

    def type_of(self, variable: str) -> Type:
        return self._type(self.declarations[variable].rest.partition(":")[2].partition("=")[0])

    def _type(self, spelling: str) -> Type:
        spelling = spelling.strip()
        if spelling not in self._types:
            self._types[spelling] = self._parse_type(spelling)
        return self._types[spelling]

    def _parse_type(self, spelling: str) -> Type:
        if spelling in self.declarations:
            rest = self.declarations[spelling].rest.strip()
            if rest.startswith("="):
                return self._type(rest[1:])
            return lay_out(spelling, [self._member(member) for member in _split(rest[1:-1])])
        name, _, inside = (part.strip() for part in spelling.partition("<"))
        arguments = _split(inside[:-1])
        if name == "atomic":
            return self._type(arguments[0])
        if name == "array":
            count = self.number(arguments[1]) if len(arguments) > 1 else 1
            return ArrayType(self._type(arguments[0]), count)
        if spelled := VECTOR_OR_MATRIX.fullmatch(name):
            return vector_or_matrix(spelled, self._type(arguments[0]) if arguments else None)
        raise ShaderError(f"gpulab's buffers hold f32, f16, i32 and u32, but not {spelling}.")

    def _member(self, text: str) -> tuple[str, Type, int | None, int | None]:
        attributes, text = _attributes(text)
        name, _, spelling = text.partition(":")
        align = self.number(attributes["align"][0]) if "align" in attributes else None
        size = self.number(attributes["size"][0]) if "size" in attributes else None
        return name.strip(), self._type(spelling), align, size


def _statements(text: str) -> Iterator[str]:
    start = depth = 0
    for match in re.finditer(r"[{};]", text):
        depth += {"{": 1, "}": -1, ";": 0}[match[0]]
        if depth == 0:
            yield text[start : match.end()].rstrip(";")
            start = match.end()


def _attributes(text: str) -> tuple[dict[str, list[str]], str]:
    """The leading `@name(arguments)` attributes, and the text after them."""
    attributes = {}
    while match := re.match(r"\s*@\s*(\w+)\s*", text):
        name, text, arguments = match[1], text[match.end() :], ""
        if text.startswith("("):
            end = _closing_bracket(text)
            arguments, text = text[1:end], text[end + 1 :]
        attributes[name] = _split(arguments)
    return attributes, text.strip()


def _closing_bracket(text: str) -> int:
    """Where the bracket that the text starts with is closed."""
    depth = 0
    for position, character in enumerate(text):
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth == 0:
            return position
    return len(text)


def _split(text: str) -> list[str]:
    """Split at the commas that no brackets enclose."""
    parts, start, round_depth, angle_depth = [], 0, 0, 0
    for match in re.finditer(r"<<|[(),<>]", text):
        round_depth += {"(": 1, ")": -1}.get(match[0], 0)
        if round_depth == 0:
            angle_depth = max(0, angle_depth + {"<": 1, ">": -1}.get(match[0], 0))
            if match[0] == "," and angle_depth == 0:
                parts.append(text[start : match.start()])
                start = match.end()
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]
