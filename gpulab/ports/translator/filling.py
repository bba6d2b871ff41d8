"""Proving that a kernel fills a workgroup variable before it reads it, so that it needs no zeros.

The proof follows stores whose indices depend on nothing but the thread's place in its workgroup.
Whatever it cannot follow counts as not stored.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from gpulab.checker import operators
from gpulab.checker.values import Value
from gpulab.ports.translator.code import Bounds
from gpulab.ports.translator.constants import Constants
from gpulab.ports.translator.usage import Usage
from gpulab.wgsl import syntax as s
from gpulab.wgsl.layout import ArrayType

_MOST_ITERATIONS = 256
Known = dict[s.Node, Value]  # Each thread's value of a parameter or a loop's counter.
Stores = set[tuple[int, ...]]  # A thread's number, followed by the indices that it stores at.


class _Unknown(Exception):
    """The value depends on memory, or on which workgroup this is."""


class _ThreadValues(Constants):
    def __init__(self, usage: Usage, overrides: Mapping[str, float], known: Known) -> None:
        super().__init__(usage.tree, overrides)
        self._usage, self._values = usage, dict(known)

    def _apply(self, node: s.Node, part: Callable[[s.Node], Value]) -> Value:
        is_variable = isinstance(node, s.Declaration) and node.keyword in ("", "var")
        is_call = isinstance(node, s.Call) and not self._usage.builtin(node)
        is_pointer = isinstance(node, s.Unary) and node.operator in "&*"
        if is_variable or is_call or is_pointer or self._usage.has_effects(node):
            raise _Unknown
        return super()._apply(node, part)


class Filling:
    """The stores to one workgroup variable. `reached` has the bounds of each index, where known."""

    def __init__(
        self,
        usage: Usage,
        overrides: Mapping[str, float],
        size: tuple[int, int, int],
        variable: s.Declaration,
        reached: Mapping[s.Node, Bounds | None],
    ) -> None:
        self._usage, self._overrides, self._size, self._variable = usage, overrides, size, variable
        self._everyone = np.ones(math.prod(size), bool)
        self._shape: list[int] = []
        type: Any = usage.tree.types[variable]
        while isinstance(type, ArrayType):
            self._shape.append(type.count)
            type = type.element
        self._needed = self._cells_within(reached)

    def comes_first(self) -> bool:
        """Whether every cell that could be read has been stored to by then."""
        threads = np.arange(self._everyone.size, dtype=np.uint32)
        places = np.array(np.unravel_index(threads, self._size[::-1])[::-1], np.uint32)
        ids = {"local_invocation_index": threads, "local_invocation_id": places}
        entry = self._usage.entry
        known: Known = {p: ids[builtin_of(p)] for p in entry.parameters if builtin_of(p) in ids}
        return bool(self._needed) and self._is_safe(entry.body, known, set())

    def _cells_within(self, reached: Mapping[s.Node, Bounds | None]) -> Stores:
        """The cells that some index may reach, which leaves out a tile's padding."""
        nodes = self._usage.nodes
        accesses = [indices for node in nodes if (indices := self._indices(node))]
        shape = self._shape
        if len(accesses) == sum(map(self._is_variable, nodes)):
            highest = [[(reached.get(i) or (0, 2**32))[1] for i in each] for each in accesses]
            shape = np.minimum(shape, np.max(highest, axis=0) + 1).tolist()
        return set(np.ndindex(*shape)) if min(shape, default=1) > 0 else set()

    def _is_safe(self, node: s.Node, known: Known, stored: Stores) -> bool:
        if not self._reads(node):
            return True
        if isinstance(node, s.Block):
            for at, statement in enumerate(node.statements):
                if self._needed <= {each[1:] for each in stored}:
                    # A barrier further on shows that every thread of the workgroup came this way.
                    return any(map(self._usage.waits, node.statements[at:]))
                if not self._is_safe(statement, known, stored):
                    return False
                stored = stored | self._stores(statement, known, self._everyone)
            return True
        if callee := self._usage.callee(node):
            passed: Known = {}
            for parameter, argument in zip(callee.parameters, s.parts(node)[1:], strict=True):
                with suppress(_Unknown):
                    passed[parameter] = self._value(argument, known)
            if not self._is_safe(callee.body, passed, stored):
                return False
        parts = s.parts(node)
        return not self._is_variable(node) and all(self._is_safe(p, known, stored) for p in parts)

    def _stores(self, node: s.Node, known: Known, active: np.ndarray) -> Stores:
        """The stores that the `active` threads are sure to make."""
        inside = list(s.walk(node))
        if not any(map(self._is_variable, inside)) or any(isinstance(n, s.Jump) for n in inside):
            return set()
        with suppress(_Unknown):
            match node:
                case s.Block(
                    statements=[s.Declaration(keyword="var") as counter, s.Loop() as loop]
                ):
                    return set().union(*self._iterations(counter, loop, known, active))
                case s.Block():
                    return set().union(*(self._stores(n, known, active) for n in node.statements))
                case s.If(branches=[(condition, block), *rest]):
                    other = s.If(node.line, rest, node.otherwise) if rest else node.otherwise
                    return self._branches(condition, block, other, known, active)
            if (target := self._target(node)) and (indices := self._indices(target)) is not None:
                columns = [np.arange(active.size), *(self._value(i, known) for i in indices)]
                return set(map(tuple, np.transpose(np.broadcast_arrays(*columns))[active].tolist()))
        return set()

    def _branches(
        self, test: s.Node, block: s.Block, other: s.Node | None, known: Known, active: np.ndarray
    ) -> Stores:
        other = other or s.Block(0, [], 0)
        try:
            holds = self._value(test, known)
        except _Unknown:
            return self._stores(block, known, active) & self._stores(other, known, active)
        taken = self._stores(block, known, active & holds)
        return taken | self._stores(other, known, active & ~holds)

    def _iterations(
        self, counter: s.Declaration, loop: s.Loop, known: Known, active: np.ndarray
    ) -> Iterator[Stores]:
        """The stores of each iteration of `for (var i = a; condition; i += b)`."""
        match loop.continuing:
            case s.Block(statements=[s.Assign(target=s.Name(), operator="+") as step]):
                names = self._usage.names
            case _:
                return
        changes = [
            node
            for node in s.walk(loop)
            if isinstance(node, s.Assign) and names.variable(node.target) is counter
        ]
        is_plain = changes == [step] and counter not in self._usage.pointed_at
        if not (is_plain and counter.value and loop.condition):
            return
        type: Any = self._usage.tree.types[counter]
        value = self._value(counter.value, known).astype(type.dtype)
        for _ in range(_MOST_ITERATIONS):
            known = known | {counter: value}
            if not (active := active & self._value(loop.condition, known)).any():
                return
            yield self._stores(loop.body, known, active)
            value = operators.binary("+", value, self._value(step.value, known))

    def _value(self, node: s.Node, known: Known) -> Value:
        return _ThreadValues(self._usage, self._overrides, known).value(node)

    def _is_variable(self, node: s.Node | None) -> bool:
        return (
            isinstance(node, s.Name) and self._usage.names.declarations.get(node) is self._variable
        )

    def _indices(self, node: s.Node) -> list[s.Node] | None:
        """The `i` and `j` of `tile[i][j]`, if that is one whole cell of the variable."""
        indices: list[s.Node] = []
        while isinstance(node, s.Index):
            indices.insert(0, node.index)
            node = node.base
        return indices if self._is_variable(node) and len(indices) == len(self._shape) else None

    def _target(self, node: s.Node) -> s.Node | None:
        """What a statement stores to without reading it."""
        match node:
            case s.Assign(operator=""):
                return node.target
            case s.Call(arguments=[s.Unary(operator="&") as pointer, _]):
                return pointer.operand if self._usage.builtin(node) == "atomicStore" else None
        return None

    def _reads(self, root: s.Node) -> bool:
        nodes = list(s.walk(root))
        written = {s.root_name(target) for node in nodes if (target := self._target(node))}
        callees = (callee for node in nodes if (callee := self._usage.callee(node)))
        is_passed = any(self._variable in self._usage.variables[callee] for callee in callees)
        return is_passed or any(self._is_variable(n) and n not in written for n in nodes)


def builtin_of(parameter: s.Declaration) -> str:
    """The `workgroup_id` of `@builtin(workgroup_id)`."""
    return "".join(map(s.spell, parameter.attributes.get("builtin", [])))
