"""The values of constant expressions, worked out with the checker's arithmetic."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gpulab.checker import operators, values
from gpulab.checker.builtins import BUILTINS, bitcast
from gpulab.checker.values import Value
from gpulab.wgsl import syntax as s
from gpulab.wgsl.expressions import Stage, TypedTree
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.types import concrete


class Constants:
    """The constants of one module, once its overrides are set."""

    def __init__(self, tree: TypedTree, overrides: Mapping[str, float]) -> None:
        self._tree, self.overrides = tree, overrides
        self._values: dict[s.Node, Value] = {}

    def knows(self, node: s.Node) -> bool:
        return self._tree.stages.get(node, Stage.RUNTIME) != Stage.RUNTIME

    def value(self, node: s.Node) -> Value:
        """The value of a constant expression, or of a `const` or an `override`."""
        if node not in self._values:
            with np.errstate(all="ignore"):
                self._values[node] = self._apply(node, self.value)
        return self._values[node]

    def prefix(self, chain: s.Chain, count: int) -> Value:
        """The value of a chain's first `count` operations."""
        return _chained(self.value(chain.first), chain.rest[:count], self.value)

    def survives_in_32_bits(self, node: s.Node) -> bool:
        """Whether C gets the same value. WGSL works on plain numbers such as `0.1` in 64 bits."""
        if isinstance(node, s.Name):
            return True
        with np.errstate(all="ignore"):
            exact = self.value(node)
            narrow = self._apply(node, self._narrowed)
            if not isinstance(exact, np.ndarray):
                return True
            return np.array_equal(values.concrete(exact), values.concrete(narrow))

    def is_integer_arithmetic(self, node: s.Node) -> bool:
        """Whether C would take it for an array's size or a `case`, just as it is written."""
        names = self._tree.names
        if isinstance(node, s.Call):
            is_plain = node.callee.name in ("i32", "u32") and node.callee not in names.declarations
            return is_plain and all(map(self.is_integer_arithmetic, node.arguments))
        type = concrete(self._tree.types[node])
        if not isinstance(type, Numeric) or type.shape or type.dtype.kind == "f":
            return False
        if isinstance(node, s.Name):
            return names.is_global(names.declarations[node])
        return all(map(self.is_integer_arithmetic, s.parts(node)))

    def _narrowed(self, node: s.Node) -> Value:
        type: Any = concrete(self._tree.used_as.get(node) or self._tree.types[node])
        return values.coerce(self.value(node), type)

    def _apply(self, node: s.Node, part: Callable[[s.Node], Value]) -> Value:
        type: Any = self._tree.types[node]
        match node:
            case s.Literal():
                return node.value
            case s.Name():
                return part(self._tree.names.declarations[node])
            case s.Declaration(keyword="override") if node.name in self.overrides:
                return values.construct(type, [np.array([self.overrides[node.name]])])
            case s.Declaration(value=s.Node() as initial):
                return values.coerce(part(initial), type)
            case s.Unary():
                return operators.UNARY[node.operator](part(node.operand))
            case s.Chain():
                return _chained(part(node.first), node.rest, part)
            case s.Index():
                return values.element(part(node.base), part(node.index))
            case s.Member():
                base = part(node.base)
                return base[node.name if isinstance(base, dict) else values.components(node.name)]
        assert isinstance(node, s.Call)
        arguments, name = [*map(part, node.arguments)], node.callee.name
        if node.callee not in self._tree.names.declarations:
            if name == "bitcast":
                return bitcast(arguments[0], type)
            if name in BUILTINS:
                return BUILTINS[name](*arguments)
        return values.construct(type, arguments)


def _chained(left: Value, rest: list[tuple[str, s.Node]], part: Callable[[s.Node], Value]) -> Value:
    for operator, operand in rest:
        left = operators.binary({"&&": "&", "||": "|"}.get(operator, operator), left, part(operand))
    return left
