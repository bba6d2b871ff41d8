"""From WGSL text to the tree in syntax.py."""

import bisect
import functools
import re
from pathlib import Path
from typing import Any

import lark
import numpy as np

from gpulab.wgsl import syntax
from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.scalars import ABSTRACT_INT, SUFFIXES
from gpulab.wgsl.syntax import Block, Declaration, Name, Node, Refusal, walk

MAX_LINES = 2**16 - 1
MAX_CHARACTERS = 500_000

_LEVELS = ["||", "&&", "|", "^", "&", "== != < > <= >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {operator: n for n, level in enumerate(_LEVELS) for operator in level.split()}

_PRINT = re.compile(r"(?<![/*])//[ \t]*@print\b")
_BRACKET_TOKEN = re.compile(r"\b[^\W\d]\w*\s*<(?![<=])|<[<=]|[!=]=|&&|\|\||->|[>()\[\];{:=]")


def parse(text: str) -> syntax.Module:
    """The declarations of a WGSL module, by name."""
    if len(text) > MAX_CHARACTERS or text.count("\n") >= MAX_LINES:
        raise Refusal(
            f"the source is longer than the limit of {MAX_CHARACTERS:,} characters and "
            f"{MAX_LINES:,} lines; unroll less"
        )
    # Each `// @print` becomes a NUL, so that stripping the comments leaves what it asks for.
    lines = [line.partition("\0") for line in strip_comments(_PRINT.sub("\0", text)).split("\n")]
    module = _parse("\n".join(code for code, _, _ in lines))
    if prints := {line: asked for line, (_, mark, asked) in enumerate(lines, 1) if mark}:
        _insert_prints(module, prints)
    return module


def _parse(code: str) -> Any:
    try:
        return _grammar().parse(_mark_templates(code))
    except lark.UnexpectedInput as error:
        found = getattr(error, "token", None) or getattr(error, "char", "the end")
        is_end = getattr(found, "type", "") == "$END"
        line, offset = max(error.line or 1, 1), len(code) if is_end else error.pos_in_stream or 0
        raise syntax.Unexpected(f"did not expect `{found}` here", line, offset) from None


def _mark_templates(code: str) -> str:
    """Rewrite the brackets of `array<f32, 4>` as ‹ and ›, and leave those of `a < b` alone.

    This is the specification's template list discovery: a `<` after a name opens a template if a
    `>` follows at the same depth of parentheses, before anything that would end an expression.
    """
    marked = list(code)
    opened: list[tuple[int, int]] = []  # The position and the depth of each `<` still open.
    depth = 0
    for token in _BRACKET_TOKEN.finditer(code):
        text = token[0]
        if text.endswith("<") and text != "<<":
            opened.append((token.end() - 1, depth))
        elif text == ">" and opened and opened[-1][1] == depth:
            marked[opened.pop()[0]], marked[token.start()] = "‹", "›"
        elif text in ("(", "["):
            depth += 1
        elif text in (")", "]", "&&", "||"):
            while opened and opened[-1][1] >= depth:
                opened.pop()
            depth -= text in (")", "]")
        elif text in (";", "{", ":") or (text == "=" and marked[token.start() - 1] != ">"):
            opened.clear()
    return "".join(marked)


def _insert_prints(module: syntax.Module, prints: dict[int, str]) -> None:
    """Put each print in the innermost block around its line, after the code on that line."""
    blocks = [node for item in module.values() for node in walk(item) if isinstance(node, Block)]
    unopened = sorted(blocks, key=lambda block: block.line)[::-1]
    around: list[Block] = []
    for line, asked in prints.items():
        while unopened and unopened[-1].line <= line:
            around.append(unopened.pop())
        while around and around[-1].end <= line:
            around.pop()
        _insert_print(around, line, asked)


def _insert_print(around: list[Block], line: int, asked: str) -> None:
    labels: list[str] = []
    for piece in asked.strip(" \t\r;").split(","):
        if labels and labels[-1].count("(") > labels[-1].count(")"):
            labels[-1] += "," + piece.rstrip()
        elif piece.strip():
            labels.append(piece.strip())
    if not around or not labels:
        raise Refusal(
            "@print goes inside a function and names what to print, as in `// @print row, acc`",
            line,
        )
    values = [_expression(label, line) for label in labels]
    statements = around[-1].statements
    position = bisect.bisect(statements, line, key=lambda statement: statement.line)
    statements.insert(position, syntax.Print(line, labels, values))


def _expression(text: str, line: int) -> Node:
    if ";" in text:
        raise Refusal("@print takes expressions with commas between them, and no `;`", line)
    try:
        expression = _parse(f"const printed = {text};")["printed"].value
    except Refusal as refusal:
        raise Refusal(str(refusal), line) from None
    for node in walk(expression):
        node.line = line
    return expression


def _by_precedence(operands: list[Node], operators: list[str]) -> Node:
    """Split at the operators that bind least, and group what lies between them the same way."""
    if not operators:
        return operands[0]
    loosest = min(_PRECEDENCE[operator] for operator in operators)
    cuts = [n for n, operator in enumerate(operators) if _PRECEDENCE[operator] == loosest]
    first, *others = (
        _by_precedence(operands[after + 1 : until + 1], operators[after + 1 : until])
        for after, until in zip([-1, *cuts], [*cuts, len(operators)], strict=True)
    )
    rest = [(operators[cut], other) for cut, other in zip(cuts, others, strict=True)]
    return syntax.Chain(first.line, first, rest)


def _number(token: Any) -> np.ndarray:
    digits = token.lower()
    is_hex = digits.startswith("0x")
    # In hexadecimal, a last `f` is a digit unless an exponent came before it.
    suffixes = "iu" if is_hex and "p" not in digits else "iufh"
    dtype = SUFFIXES[digits[-1]] if digits[-1] in suffixes else None
    digits = digits[:-1] if dtype else digits
    try:
        with np.errstate(over="raise"):
            if token.type == "INTEGER":
                return np.array([int(digits, 0)], dtype or ABSTRACT_INT)
            return np.array([float.fromhex(digits) if is_hex else float(digits)], dtype)
    except (ValueError, ArithmeticError):
        raise Refusal(f"`{token[:40]}` is not a number that WGSL can hold", token.line) from None


def _block(line: int, statements: Any, end: int) -> Block:
    return Block(line, [statement for statement in statements if statement], end)


@lark.v_args(inline=True)
class _Build(lark.Transformer):
    """One method for each rule of wgsl.lark, which receives the parts already built."""

    def _gather(self, *items: Any) -> list[Any]:
        return list(items)

    def _text(self, token: Any) -> str:
        return str(token)

    def _nothing(self, *parts: Any) -> None:
        return None

    fields = arguments = template = branch = _gather
    keyword = assign_operator = binary_operator = _text
    directive = assertion = default = _nothing

    def module(self, *declared: Any) -> syntax.Module:
        return {item.name: item for item in declared if item}

    def variable(self, attributes: Any, declaration: Declaration) -> Declaration:
        declaration.attributes = attributes
        return declaration

    def alias(self, name: Any, type: Name) -> Node:
        return syntax.Alias(name.line, str(name), type)

    def struct(self, name: Any, *members: Declaration) -> Node:
        return syntax.Struct(name.line, str(name), list(members))

    def function(self, attributes: Any, name: Any, fields: Any, result: Any, body: Block) -> Node:
        return syntax.Function(name.line, str(name), fields, result, body, attributes)

    def result(self, attributes: Any, type: Name) -> Name:
        return type

    def field(self, attributes: Any, name: Any, type: Name) -> Node:
        return Declaration(name.line, str(name), type, attributes=attributes)

    def attributes(self, *pairs: Any) -> dict[str, list[Node]]:
        return dict(pairs)

    def attribute(self, name: Any, arguments: Any) -> tuple[str, list[Node]]:
        return str(name), arguments or []

    def block(self, opening: Any, *parts: Any) -> Block:
        return _block(opening.line, parts[:-1], parts[-1].line)

    def declaration(self, keyword: str, template: Any, name: Any, type: Any, value: Any) -> Node:
        space, *access = [getattr(part, "name", "") for part in template or []] or ["function"]
        writable = Declaration.allows_writes(space, access)
        return Declaration(name.line, str(name), type, keyword, value, space, writable)

    def assign(self, target: Node, operator: str, value: Node) -> Node:
        return syntax.Assign(target.line, target, operator[:-1], value, operator)

    def increment(self, target: Node, operator: Any) -> Node:
        one = syntax.Literal(target.line, np.ones(1, ABSTRACT_INT), "1")
        return syntax.Assign(target.line, target, operator[0], one, str(operator))

    def discarded(self, value: Node) -> Node:
        return Declaration(value.line, "_", None, "let", value)

    def if_else(self, *parts: Any) -> Node:
        return syntax.If(parts[0][0].line, [tuple(branch) for branch in parts[:-1]], parts[-1])

    def switch(self, value: Node, *cases: Any) -> Node:
        return syntax.Switch(value.line, value, list(cases))

    def case(self, *parts: Any) -> tuple[list[Node | None], Block]:
        return list(parts[:-1]), parts[-1]

    def loop(self, keyword: Any, opening: Any, *parts: Any) -> Node:
        *statements, continuing, closing = parts
        body = _block(opening.line, statements, closing.line)
        return syntax.Loop(keyword.line, str(keyword), body, None, *(continuing or ()))

    def continuing(self, opening: Any, *parts: Any) -> tuple[Block, Node | None]:
        *statements, break_if, closing = parts
        return _block(opening.line, statements, closing.line), break_if

    def for_loop(self, keyword: Any, setup: Any, condition: Any, update: Any, body: Block) -> Node:
        line = keyword.line
        # The body is a block of its own, so that the update cannot see the names declared in it.
        loop = syntax.Loop(
            line, "for", _block(line, [body], line), condition, _block(line, [update], line)
        )
        return _block(line, [setup, loop], line)

    def while_loop(self, keyword: Any, condition: Node, body: Block) -> Node:
        return syntax.Loop(keyword.line, str(keyword), body, condition)

    def jump(self, keyword: Any, value: Node | None = None) -> Node:
        return syntax.Jump(keyword.line, str(keyword), value)

    def expression(self, *parts: Any) -> Node:
        return _by_precedence(list(parts[::2]), list(parts[1::2]))

    def group(self, inner: Node) -> Node:
        inner.in_parentheses = True
        return inner

    def unary(self, operator: Any, operand: Node) -> Node:
        return syntax.Unary(operator.line, str(operator), operand)

    def index(self, base: Node, index: Node) -> Node:
        return syntax.Index(base.line, base, index)

    def member(self, base: Node, name: Any) -> Node:
        return syntax.Member(base.line, base, str(name))

    def call(self, callee: Name, arguments: list[Node]) -> Node:
        return syntax.Call(callee.line, callee, arguments)

    def name(self, name: Any, template: Any) -> Node:
        return Name(name.line, str(name), template or [])

    def number(self, token: Any) -> Node:
        return syntax.Literal(token.line, _number(token), str(token))

    def boolean(self, token: Any) -> Node:
        return syntax.Literal(token.line, np.array([token == "true"]), str(token))


@functools.cache
def _grammar() -> lark.Lark:
    return lark.Lark(
        Path(__file__).with_name("wgsl.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        start="module",
        transformer=_Build(),
    )
