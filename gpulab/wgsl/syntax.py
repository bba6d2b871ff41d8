"""The tree that the parser makes of a WGSL module. Lines count in the rendered source."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gpulab.errors import ShaderError


class Refusal(ShaderError):
    """WGSL that the checker cannot run. `check` rewrites its line to the one the author wrote."""


@dataclass(eq=False)
class Node:
    """A piece of WGSL, and the line on which it starts."""

    line: int


@dataclass(eq=False)
class Literal(Node):
    """`1u`, `0.5` or `true`."""

    value: np.ndarray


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


@dataclass(eq=False)
class Assign(Node):
    """`target = value`; with the operator `+`, `target += value`."""

    target: Node
    operator: str
    value: Node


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
    """Any loop: `condition` is tested before each turn and `break_if` after it."""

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


Module = dict[str, Declaration | Function | Struct | Alias]


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node inside it but for attributes, each before its own parts."""
    pending: list[object] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            yield item
            item = list(vars(item).values())
        if isinstance(item, list | tuple):
            pending.extend(reversed(item))


def first_name(node: Node) -> str:
    """The variable in `tile[i].x` or `&count`: the first name inside, or "" if there is none."""
    return next((part.name for part in walk(node) if isinstance(part, Name)), "")
