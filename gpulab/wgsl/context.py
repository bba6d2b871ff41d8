"""Looking around a node of the typed tree: upwards, at its value, or with parts changed."""

import copy
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from gpulab.wgsl import syntax as s
from gpulab.wgsl.expressions import Stage, TypedTree
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.types import ExpressionType, PointerType

Number = int | float
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "%": np.fmod, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<<": lambda a, b: a << min(b, 64), ">>": operator.rshift,
}  # fmt: skip


class Context:
    """A typed tree, with all its `nodes` in the order of the source and the `parent` of each."""

    def __init__(self, tree: TypedTree) -> None:
        self.tree, self.names = tree, tree.names
        self.nodes = [node for declared in tree.names.module.values() for node in s.walk(declared)]
        self.parent = {part: node for node in self.nodes for part in s.parts(node)}
        self._constants: dict[s.Node, Number | None] = {}

    def around(self, node: s.Node) -> Iterator[s.Node]:
        """`node`, and then each node that it is inside."""
        yield node
        while node in self.parent:
            yield (node := self.parent[node])

    def function(self, node: s.Node) -> s.Function | None:
        return next((n for n in self.around(node) if isinstance(n, s.Function)), None)

    def declaration(self, node: s.Node) -> s.Declaration | None:
        """The variable, constant or parameter that `node` is the name of."""
        found = self.names.declarations.get(node) if isinstance(node, s.Name) else None
        return found if isinstance(found, s.Declaration) else None

    def held(self, node: s.Node) -> ExpressionType | None:
        """The type of the value of an expression, before any conversion."""
        type = self.tree.types.get(self.declaration(node) or node)
        return type.target if isinstance(type, PointerType) and type.is_reference else type

    def builtin(self, node: s.Node, name: str) -> str | None:
        """What the function around `node` calls its parameter with `@builtin(name)`."""
        function = self.function(node)
        parameters = function.parameters if function else []
        return next((given.name for given in parameters if builtin_of(given) == name), None)

    def constant(self, node: s.Node) -> Number | None:
        """The value of a constant scalar made by plain arithmetic. Otherwise None."""
        if node not in self._constants:
            type = self.tree.types.get(node)
            is_scalar = isinstance(type, Numeric) and not type.shape and type.dtype.kind != "b"
            self._constants[node] = None
            if is_scalar and self.tree.stages.get(node) == Stage.CONSTANT:
                assert isinstance(type, Numeric)
                try:
                    self._constants[node] = _as_held(self._fold(node, type.dtype), type.dtype)
                except (ArithmeticError, LookupError, TypeError, ValueError):
                    return None  # Some part of it is not known.
        return self._constants[node]

    def _fold(self, node: s.Node, dtype: np.dtype) -> Any:
        match node:
            case s.Literal() if dtype.kind == "f" and "x" not in node.spelling.lower():
                return float(node.spelling.rstrip("fh"))  # As written, before it is rounded.
            case s.Literal():
                return node.value.item()
            case s.Name() if (declared := self.declaration(node)) and declared.value:
                return self.constant(declared.value)
            case s.Unary(operator="-"):
                return _ARITHMETIC["-"](0, self.constant(node.operand))
            case s.Chain():
                value = self.constant(node.first)
                for symbol, operand in node.rest:
                    with np.errstate(all="raise"):
                        value = _as_held(_ARITHMETIC[symbol](value, self.constant(operand)), dtype)
                return value
            case s.Call(callee=s.Name(name="f32" | "f16" | "i32" | "u32"), arguments=[given]):
                return self.constant(given)
            case s.Call(callee=s.Name(name="bitcast"), arguments=[given]):
                bits: Any = self.tree.used_as[given]
                return np.array(_as_held(self.constant(given), bits.dtype), bits.dtype).view(dtype)
        return None


def _as_held(value: Any, dtype: np.dtype) -> Number:
    """Integers wrap round, as a GPU's do."""
    if dtype.kind == "f":
        return float(value)
    limits = np.iinfo(dtype)
    return (int(value) - limits.min) % 2**limits.bits + limits.min


def builtin_of(declaration: s.Declaration) -> str:
    """The word in its `@builtin(...)`, or ""."""
    return "".join(map(s.spell, declaration.attributes.get("builtin", [])))


def respell(node: s.Node, changes: Mapping[s.Node, str]) -> str:
    """An expression, an assignment or a declaration as text, with new text for some parts."""

    def changed(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return [changed(item) for item in part]
        if not isinstance(part, s.Node):
            return part
        if part in changes:
            return s.Name(part.line, changes[part], [])
        twin = copy.copy(part)
        vars(twin).update({field: changed(value) for field, value in vars(part).items()})
        return twin

    match twin := changed(node):
        case s.Assign(spelling="++" | "--"):
            return f"{s.spell(twin.target)}{twin.spelling};"
        case s.Assign():
            return f"{s.spell(twin.target)} {twin.spelling} {s.spell(twin.value)};"
        case s.Declaration():
            type = f": {s.spell(twin.type)}" if twin.type else ""
            value = f" = {s.spell(twin.value)}" if twin.value else ""
            return f"{twin.keyword} {twin.name}{type}{value};"
    return s.spell(twin)


def bare(node: s.Node) -> str:
    """An expression as text, without any parentheses around the whole of it."""
    return s.spell(node)[1:-1] if node.in_parentheses else s.spell(node)
