"""Evaluating expressions and types, for all the lanes of a batch at once."""

import abc
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from gpulab.checker import operators, values
from gpulab.checker.atomics import atomic
from gpulab.checker.builtins import BUILTINS, bitcast
from gpulab.checker.memory import Component, Place, Pointer, Reference, Register
from gpulab.checker.monitor import Monitor
from gpulab.checker.program import VettedShader
from gpulab.checker.subgroups import SHUFFLES, SUBGROUP_BUILTINS, shuffle_gaps
from gpulab.checker.undefined import FROM_NAN, GAPS, Gap, Site
from gpulab.checker.values import Value
from gpulab.wgsl import syntax
from gpulab.wgsl.builtins import ATOMICS, BARRIERS
from gpulab.wgsl.layout import (
    VECTOR_OR_MATRIX,
    Numeric,
    StructType,
    Type,
    vector_or_matrix,
)
from gpulab.wgsl.scalars import ABSTRACT_FLOAT, ABSTRACT_INT, UINT32
from gpulab.wgsl.syntax import Name, Node, Refusal
from gpulab.wgsl.types import TypeNames

MAX_LOCAL_BYTES = 32 * 1024

# What each local declaration stands for: a value, a pointer or, for a `var`, a place.
Scope = dict[Node, Any]


class Evaluator(abc.ABC):
    """Evaluates expressions. Whatever runs statements is left to `Simulator`."""

    def __init__(self, program: VettedShader, monitor: Monitor) -> None:
        self.program, self.names, self.monitor = program, program.names, monitor
        self.batch, self.meter, self.tally = monitor.batch, monitor.journal.meter, monitor.tally
        self._type_names = TypeNames(self.names.declarations)

    @abc.abstractmethod
    def call_function(self, function: syntax.Function, arguments: list[Value]) -> Value:
        """Run one of the module's functions."""

    @abc.abstractmethod
    def module_variable(self, declaration: syntax.Declaration) -> Any:
        """What a name declared outside any function stands for."""

    def locate(self, node: Node, scope: Scope) -> Any:
        """The place that `node` refers to, not yet loaded from; or its value if it is no place."""
        self.meter.spend(1)
        return self._LOCATORS[type(node)](self, node, scope)

    def evaluate(self, node: Node, scope: Scope) -> Value:
        """The value of `node`."""
        if node in self.program.selected and not self.monitor.in_select:
            self.monitor.in_select = True
            value = self.evaluate(node, scope)
            self.monitor.in_select = False
            return value
        value = self.locate(node, scope)
        if isinstance(value, np.ndarray):
            # Only a constant can stay abstract, and `1 << i` is none if it differs between lanes.
            return value if value.shape[-1] == 1 else values.concrete(value)
        if isinstance(value, Reference):
            self._require_small(value.type, node)
        if isinstance(value, Place):
            return self.monitor.load(value, node.line)
        if isinstance(value, list | dict):
            self._pay_for(value, node)
        return value

    def decide(self, condition: Node, scope: Scope) -> Value:
        """The value of an expression that has a price of its own, which the active lanes pay."""
        if self.monitor.watching:
            self.tally.run(condition)
        return self.evaluate(condition, scope)

    def integer(self, node: Node, scope: Scope) -> int:
        """The value of a constant expression."""
        return int(self.evaluate(node, scope)[0])

    def resolve(self, node: Node | None, scope: Scope) -> Type:
        """The type that `node` spells."""
        return self._type_names.resolve(node, lambda size: self.integer(size, scope))

    def _require_small(self, type: Type, node: Node) -> None:
        if type.size > MAX_LOCAL_BYTES:
            raise Refusal(
                f"this value takes {type.size:,} bytes in each thread, and the limit is "
                f"{MAX_LOCAL_BYTES:,}; work on one element at a time",
                node.line,
            )

    def _pay_for(self, value: Value, node: Node) -> None:
        """An array or a struct is handled part by part, which takes a step for each."""
        type = values.type_of(value)
        self._require_small(type, node)
        self.meter.spend(type.size // 4)

    def _name(self, node: Name, scope: Scope) -> Any:
        declared = self.names.declarations[node]
        assert isinstance(declared, syntax.Declaration)
        return scope[declared] if declared in scope else self.module_variable(declared)

    def _unary(self, node: syntax.Unary, scope: Scope) -> Any:
        if node.operator == "&":
            return Pointer(self.locate(node.operand, scope))
        operand = self.evaluate(node.operand, scope)
        return operand.place if node.operator == "*" else operators.UNARY[node.operator](operand)

    def _chain(self, node: syntax.Chain, scope: Scope) -> Value:
        value = self.evaluate(node.first, scope)
        for operator, operand in node.rest:
            if operator in ("&&", "||"):
                value = self._short_circuit(value, operator, operand, scope)
            else:
                value = operators.binary(operator, value, self.evaluate(operand, scope))
        return value

    def _short_circuit(self, left: np.ndarray, operator: str, right: Node, scope: Scope) -> Value:
        entered, undecided = self.batch.active, left if operator == "&&" else ~left
        if len(left) == 1:
            return self.decide(right, scope) if undecided[0] else left
        self.batch.active = entered.where(undecided)
        value = np.where(undecided, self.decide(right, scope), left) if self.batch.active else left
        self.batch.active = entered
        return value

    def _base(self, node: syntax.Index | syntax.Member, scope: Scope) -> Any:
        base = self.locate(node.base, scope)
        return base.place if isinstance(base, Pointer) else base

    def _index(self, node: syntax.Index, scope: Scope) -> Any:
        base, index = self._base(node, scope), self.evaluate(node.index, scope)
        if isinstance(base, Reference):
            assert not isinstance(base.type, StructType)
            name, count = base.memory.name, base.type.count
            return base.element(*self.monitor.bounded(index, count, name, base, node.line))
        if isinstance(base, Register):
            index, _ = self.monitor.bounded(index, len(base.value), base.name, None, node.line)
            return Component(base, index)
        name = root.name if (root := syntax.root_name(node)) else "value"
        index, _ = self.monitor.bounded(index, len(base), name, None, node.line)
        if len(index) > 1:
            self._pay_for(base, node)
        return values.element(base, index)

    def _member(self, node: syntax.Member, scope: Scope) -> Any:
        base = self._base(node, scope)
        if isinstance(base, dict):
            return base[node.name]
        if isinstance(base, Reference) and isinstance(base.type, StructType):
            return base.member(node.name)
        chosen = values.components(node.name)
        if isinstance(base, Reference) and isinstance(chosen, int):
            return base.element(chosen)
        if isinstance(base, Register):
            # Component by component, so that `v.xy` does not ask that `v.z` be written.
            parts = [Component(base, np.array([index])) for index in np.atleast_1d(chosen)]
            if len(parts) == 1:
                return parts[0]
            return values.stack([self.monitor.load(part, node.line) for part in parts])
        return (self.monitor.load(base, node.line) if isinstance(base, Place) else base)[chosen]

    def _call(self, node: syntax.Call, scope: Scope) -> Value:
        name, line = node.callee.name, node.line
        arguments = [self.evaluate(argument, scope) for argument in node.arguments]
        self.meter.spend(2)
        if declared := self.names.declarations.get(node.callee):
            if isinstance(declared, syntax.Function):
                return self.call_function(declared, arguments)
        elif name in BUILTINS:
            return self._builtin(node, arguments)
        elif name in SUBGROUP_BUILTINS:
            return self._subgroup_builtin(node, arguments)
        elif name in ATOMICS:
            peek = node in self.program.peeks
            return atomic(self.monitor, name, arguments[0].place, arguments[1:], line, peek)
        elif name in BARRIERS:
            return self.monitor.barrier(BARRIERS[name], line)
        elif name == "workgroupUniformLoad":
            self.monitor.barrier("workgroup", line)
            value = self.monitor.load(arguments[0].place, line)
            self.monitor.barrier("workgroup", line)
            return value
        elif name == "arrayLength":
            return np.array([arguments[0].place.type.count], UINT32)
        elif name == "bitcast":
            target = self.resolve(node.callee.template[0], scope)
            assert isinstance(target, Numeric)
            return bitcast(arguments[0], target)
        return self._conversion(node, arguments, self._construct(node.callee, arguments, scope))

    def _conversion(self, node: syntax.Call, arguments: list[Value], result: Value) -> Value:
        """A NaN that an earlier undefined value may have caused is blamed on that alone."""
        if not self.monitor.watching or self.program.allows_nan:
            return result
        if any(site.gap is not FROM_NAN for site in self.monitor.journal.undefined.seen):
            return result
        return self._undefined(node, FROM_NAN, result, values.lost_nans(arguments, result))

    def _builtin(self, node: syntax.Call, arguments: list[Value]) -> Value:
        name = node.callee.name
        result = BUILTINS[name](*arguments)
        if name in GAPS and self.monitor.watching:
            for gap, test in GAPS[name].items():
                if not (gap.is_nan and self.program.allows_nan):
                    result = self._undefined(node, gap, result, test(*arguments))
        return result

    def _subgroup_builtin(self, node: syntax.Call, arguments: list[Value]) -> Value:
        name = node.callee.name
        self.meter.spend(20)
        result = SUBGROUP_BUILTINS[name](self.batch, *arguments)
        if name in SHUFFLES and self.monitor.watching:
            for gap, mask in shuffle_gaps(name, self.batch, *arguments[1:]).items():
                result = self._undefined(node, gap, result, mask)
        return result

    def _undefined(self, node: syntax.Call, gap: Gap, result: Value, mask: np.ndarray) -> Value:
        """`result`, of which the part in `mask` is undefined."""
        if not np.count_nonzero(mask):
            return result
        journal = self.monitor.journal
        site = Site(journal.origin(node.line), node.callee.name, gap)
        return journal.undefined.meet(site, node.line, self.batch, result, mask)

    def _construct(self, callee: Name, arguments: list[Value], scope: Scope) -> Value:
        if not callee.template and callee not in self.names.declarations:
            # `array(1, 2)` and `vec2(1, 2)` take their element type from their arguments.
            if callee.name == "array":
                return values.unify_elements(arguments)
            if (spelled := VECTOR_OR_MATRIX.fullmatch(callee.name)) and not spelled["letter"]:
                least = ABSTRACT_FLOAT if spelled["columns"] else ABSTRACT_INT
                scalar = Numeric(values.unify(np.empty(0, least), *arguments)[0].dtype)
                return values.construct(vector_or_matrix(spelled, scalar), arguments)
        type = self.resolve(callee, scope)
        self._require_small(type, callee)
        return values.construct(type, arguments)

    _LOCATORS: ClassVar[dict[type, Callable[..., Any]]] = {
        syntax.Call: _call,
        syntax.Chain: _chain,
        syntax.Index: _index,
        syntax.Literal: lambda self, node, scope: node.value,
        syntax.Member: _member,
        syntax.Name: _name,
        syntax.Unary: _unary,
    }
