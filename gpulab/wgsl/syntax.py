"""The tree that the parser makes of a WGSL module. Lines count in the rendered source."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gpulab.errors import ShaderError


class Refusal(ShaderError):
    """WGSL that cannot be parsed or simulated. Its line counts in the rendered source."""


class Unexpected(Refusal):
    """A token that the grammar has no place for, at `offset` in the text without its comments."""

    def __init__(self, problem: str, line: int, offset: int) -> None:
        super().__init__(problem, line)
        self.offset = offset


class Fault(Refusal):
    """A rule of the language that `node` breaks: which `kind` of rule, and the types involved."""

    def __init__(self, kind: str, problem: str, node: Node, *types: object, line: int = 0) -> None:
        super().__init__(problem, line or node.line)
        self.kind, self.node, self.types = kind, node, types


@dataclass(eq=False)
class Node:
    """A piece of WGSL, and the line on which it starts."""

    line: int
    in_parentheses: bool = field(default=False, kw_only=True)


@dataclass(eq=False)
class Literal(Node):
    """`1u`, `0.5` or `true`."""

    value: np.ndarray
    spelling: str


@dataclass(eq=False)
class Name(Node):
    """`x`, or a type such as `array<f32, 4>`."""

    name: str
    template: list[Node]


@dataclass(eq=False)
class Call(Node):
    """A call of a function, a built-in or a type's constructor."""

    callee: Name
    arguments: list[Node]


@dataclass(eq=False)
class Index(Node):
    """`base[index]`."""

    base: Node
    index: Node


@dataclass(eq=False)
class Member(Node):
    """`base.name`: a member of a struct, or a swizzle."""

    base: Node
    name: str


@dataclass(eq=False)
class Unary(Node):
    """`-x`, `!x`, `~x`, `*p` or `&x`."""

    operator: str
    operand: Node


@dataclass(eq=False)
class Chain(Node):
    """`a + b - c`: operators of one precedence, applied from the left."""

    first: Node
    rest: list[tuple[str, Node]]


@dataclass(eq=False)
class Declaration(Node):
    """A `var`, `let`, `const` or `override`; or a parameter or struct member, with no keyword."""

    name: str
    type: Name | None
    keyword: str = ""
    value: Node | None = None
    space: str = "function"
    writable: bool = True
    attributes: dict[str, list[Node]] = field(default_factory=dict)

    @staticmethod
    def allows_writes(space: str, access: list[str]) -> bool:
        """Whether `var<space, access>` can be stored to. The access may be left out."""
        return access == ["read_write"] or space not in ("storage", "uniform")


@dataclass(eq=False)
class Assign(Node):
    """`target = value`; with the operator `+`, `target += value`.

    `i++` adds a literal 1, and only its `spelling`, "++", tells it from `i += 1`.
    """

    target: Node
    operator: str
    value: Node
    spelling: str


@dataclass(eq=False)
class Block(Node):
    """Statements between braces, the second of which is on line `end`."""

    statements: list[Node]
    end: int


@dataclass(eq=False)
class If(Node):
    """An `if` with each of its `else if`s, and its `else`."""

    branches: list[tuple[Node, Block]]
    otherwise: Block | None


@dataclass(eq=False)
class Switch(Node):
    """A `switch`. The selector None stands for `default`."""

    value: Node
    cases: list[tuple[list[Node | None], Block]]


@dataclass(eq=False)
class Loop(Node):
    """Any loop: `condition` is tested before each iteration and `break_if` after it.

    `for (setup; condition; update) body` is a block of two statements, the setup and the loop.
    That loop's `body` holds the written body as its one statement, and `continuing` the update.
    """

    keyword: str
    body: Block
    condition: Node | None = None
    continuing: Block | None = None
    break_if: Node | None = None


@dataclass(eq=False)
class Jump(Node):
    """`break`, `continue` or `return`."""

    keyword: str
    value: Node | None = None


@dataclass(eq=False)
class Print(Node):
    """A comment `// @print row, acc`."""

    labels: list[str]
    values: list[Node]


@dataclass(eq=False)
class Function(Node):
    """A function, which may be an entry point."""

    name: str
    parameters: list[Declaration]
    result: Name | None
    body: Block
    attributes: dict[str, list[Node]]


@dataclass(eq=False)
class Struct(Node):
    """`struct name { members }`."""

    name: str
    members: list[Declaration]


@dataclass(eq=False)
class Alias(Node):
    """`alias name = type;`."""

    name: str
    type: Name


Expression = Literal | Name | Call | Index | Member | Unary | Chain
Declared = Declaration | Function | Struct | Alias
Module = dict[str, Declared]


def parts(node: Node) -> list[Node]:
    """The nodes directly inside `node`, in order, leaving out its attributes."""
    found, pending = [], list(vars(node).values())
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            found.append(item)
        elif isinstance(item, (list, tuple)):
            pending += item
    return found[::-1]


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node inside it, each before its own parts."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(parts(node))


def root_name(node: Node) -> Name | None:
    """The `tile` in `tile[i].x` or `&tile`, or None if the expression starts from no name."""
    while isinstance(node, Index | Member | Unary):
        node = node.operand if isinstance(node, Unary) else node.base
    return node if isinstance(node, Name) else None


def spell(node: Node) -> str:
    """An expression as WGSL text, with the literals and the parentheses that its author wrote."""
    match node:
        case Literal():
            text = node.spelling
        case Name():
            text = node.name + (
                f"<{', '.join(map(spell, node.template))}>" if node.template else ""
            )
        case Call():
            text = f"{spell(node.callee)}({', '.join(map(spell, node.arguments))})"
        case Index():
            text = f"{spell(node.base)}[{spell(node.index)}]"
        case Member():
            text = f"{spell(node.base)}.{node.name}"
        case Unary():
            operand = spell(node.operand)
            text = node.operator + (" " if operand[0] == node.operator else "") + operand
        case Chain():
            text = spell(node.first) + "".join(f" {op} {spell(part)}" for op, part in node.rest)
        case _:
            raise TypeError(f"A {type(node).__name__} is not an expression.")
    return f"({text})" if node.in_parentheses else text
