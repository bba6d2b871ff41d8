"""Walking an expression of the typed tree.

WGSL evaluates operands from left to right, and C in any order. Where that could matter, an operand
is first put in a variable, by a statement that is left in `pending`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpulab.ports.translator import functions, operators, places, subgroups, values
from gpulab.ports.translator.code import INDENT, Bounds, Code, called, filled
from gpulab.ports.translator.constants import Constants
from gpulab.ports.translator.naming import Naming
from gpulab.ports.translator.types import is_table
from gpulab.ports.translator.unit import Unit
from gpulab.ports.translator.usage import Usage
from gpulab.wgsl import builtins
from gpulab.wgsl import syntax as s
from gpulab.wgsl.layout import Numeric, StructType
from gpulab.wgsl.types import PointerType, concrete


class ExpressionWriter:
    """Writes the expressions of one module: the kernel's own, or a helper's."""

    def __init__(self, unit: Unit, usage: Usage, naming: Naming, constants: Constants) -> None:
        self.unit, self.usage, self.naming, self.constants = unit, usage, naming, constants
        self.tree, self.names = usage.tree, usage.names
        self.function = usage.entry
        self.pending: list[str] = []
        self.bounds: dict[s.Declared, Bounds | None] = {}
        # What entry.py adds: each measured buffer's length, and what subgroup calls need.
        self.lengths: dict[s.Declared | None, str] = {}
        self.teams: dict[s.Call, subgroups.Team] = {}
        self.scratch = ""
        self.thread_ids: dict[s.Node, Code] = {}  # What each `id.x` has become.
        self.reached: dict[s.Node, Bounds | None] = {}  # The bounds of each index so far.
        self._temporaries: list[str] = []

    def enter(self, function: s.Function) -> None:
        """Start on another function, which may use the last one's temporary names again."""
        self.naming.release(self._temporaries)
        self.function, self._temporaries = function, []

    def value(self, node: s.Node) -> Code:
        """The value of `node`, as the type that it is used as."""
        wanted = concrete(self.tree.used_as.get(node) or self._type(node))
        if self.constants.knows(node):
            code = self._constant(node, wanted)
        else:
            code = places.load(self.unit, self.place(node))
        return replace(code, is_grouped=True) if node.in_parentheses else code

    def folded(self, node: s.Node, type: Any = None) -> Code:
        """A constant, as its value."""
        type = concrete(type or self.tree.used_as[node])
        return values.literal(self.unit, self.constants.value(node), type)

    def integer_constant(self, node: s.Node) -> Code:
        """An array's size or a `case`, which C wants as plain arithmetic."""
        if node not in self.tree.types:
            raise s.Refusal("it cannot work out this size; write it as a number", node.line)
        is_plain = self.constants.is_integer_arithmetic(node)
        code = self.value(node) if is_plain else self.folded(node)
        return code.uncast or code

    def place(self, node: s.Node, pinned: bool = False) -> Code:
        """What `node` refers to, not yet loaded. If `pinned`, no later effect can move it."""
        match node:
            case _ if node in self.thread_ids:
                return self.thread_ids[node]
            case s.Name():
                return self.variable(self.names.declarations[node])
            case s.Member():
                base = self._base(node.base, pinned)
                if isinstance(base.type, StructType):
                    return places.member(self.unit, base, node.name)
                return values.swizzle(self.unit, base, node.name)
            case s.Index():
                return self._index(node, pinned)
            case s.Unary(operator="&"):
                writable = getattr(self.tree.types[node], "writable", True)
                return places.address(self.unit, self.place(node.operand, pinned), writable)
            case s.Unary(operator="*"):
                return places.dereference(self.unit, self.place(node.operand, pinned))
            case s.Unary():
                return operators.unary(self.unit, node.operator, self.value(node.operand))
            case s.Chain():
                return self._chain(node)
        assert isinstance(node, s.Call)
        return self._call(node)

    def variable(self, declared: Any) -> Code:
        """What a name stands for. A function reaches most of the module's by a pointer."""
        type, name = concrete(self.tree.types[declared]), self.naming.of(declared)
        if declared.keyword != "var":
            is_macro = self.names.is_global(declared) and not is_table(type)
            space = "" if is_macro else "function"
            return Code(name, type, bounds=self.bounds.get(declared), space=space)
        if self.is_passed_by_pointer(declared):
            pointer = PointerType(declared.space, type, declared.writable)  # type: ignore[arg-type]
            return places.dereference(self.unit, Code(name, pointer))
        return Code(name, type, bounds=self.bounds.get(declared), space=declared.space)

    def is_passed_by_pointer(self, variable: s.Declaration) -> bool:
        if variable.space == "uniform":
            return not self.unit.types.passes_uniforms_by_value
        is_callee = self.function is not self.usage.entry and self.names.is_global(variable)
        return variable.space == "storage" or is_callee

    def saved(self, code: Code, name: str = "value") -> Code:
        """`code`, evaluated now and kept in a variable."""
        self._temporaries.append(name := self.naming.fresh(name))
        constant = "" if isinstance(code.type, PointerType) else "const "
        self.pending.append(f"{constant}{self.unit.types.declare(code.type, name)} = {code};")
        return Code(name, code.type, bounds=code.bounds, space="function")

    def operands(self, nodes: Sequence[s.Node]) -> list[Code]:
        """The values of `nodes`, each saved if its order among the later ones matters."""
        if not any(map(self.usage.has_effects, nodes)):
            return [self.value(node) for node in nodes]
        codes = []
        for at, node in enumerate(nodes):
            must_come_first = self._conflicts(node, nodes[at + 1 :])
            if isinstance(self.tree.used_as.get(node), PointerType):
                codes.append(self.place(node, pinned=must_come_first))
            else:
                codes.append(self.saved(self.value(node)) if must_come_first else self.value(node))
        return codes

    def _conflicts(self, node: s.Node, later: Sequence[s.Node]) -> bool:
        if self.usage.has_effects(node):
            return not all(map(self.usage.is_stable, later))
        return any(map(self.usage.has_effects, later)) and not self.usage.is_stable(node)

    def _type(self, node: s.Node) -> Any:
        type: Any = self.tree.types.get(node)
        return type and concrete(type.target if getattr(type, "is_reference", False) else type)

    def _constant(self, node: s.Node, wanted: Any) -> Code:
        """As its author wrote it if C would get the same value from that, and else as the value."""
        value, own = self.constants.value(node), self._type(node)
        if isinstance(node, s.Literal):
            return values.literal(self.unit, value, wanted, node.spelling)
        if isinstance(node, s.Unary) and isinstance(node.operand, s.Literal):
            return values.literal(self.unit, value, wanted, s.spell(node).strip("()"))
        is_scalar = isinstance(own, Numeric) and not own.shape
        is_integer = is_scalar and own.dtype.kind in "iu"
        fits = not is_integer or value == value.astype(own.dtype)
        if not (fits and (is_scalar or own == wanted) and self.constants.survives_in_32_bits(node)):
            return self.folded(node, wanted)
        code = places.load(self.unit, self.place(node))
        if is_integer:
            code = replace(code, bounds=(int(np.ravel(value)[0]),) * 2)
        if own == wanted:
            return code
        uncast = replace(code, is_grouped=node.in_parentheses) if wanted.size == 4 else None
        return replace(values.convert(self.unit, code, wanted), uncast=uncast)

    def _base(self, node: s.Node, pinned: bool) -> Code:
        """The `a` of `a.b` or `a[i]`, which may also be a pointer."""
        if self.constants.knows(node):
            return self._constant(node, self._type(node))
        base = self.place(node, pinned)
        return places.dereference(self.unit, base) if isinstance(base.type, PointerType) else base

    def _index(self, node: s.Index, pinned: bool) -> Code:
        is_ordered = self._conflicts(node.base, [node.index])
        base = self._base(node.base, pinned or is_ordered)
        if is_ordered and not base.space and not self.unit.types.is_bare_array(base.type):
            base = self.saved(base)
        index = self.value(node.index)
        self.reached[node.index] = index.bounds
        if pinned and not self.usage.is_stable(node.index):
            index = self.saved(index, "position")
        return places.element(self.unit, base, index)

    def _chain(self, node: s.Chain) -> Code:
        usage, left = self.usage, self.value(node.first)
        has_effects = usage.has_effects(node)
        done = [node.first]
        for (operator, operand), step in zip(node.rest, self.tree.operations[node], strict=True):
            if operator in ("&&", "||"):
                left = self._short_circuit(left, operator, operand)
                continue
            if has_effects and any(self._conflicts(each, [operand]) for each in done):
                left, done = self.saved(left), []
            wanted: Any = concrete(step.parameters[0])
            if left.type != wanted:
                left = self._converted_prefix(node, operand, left, wanted)
            result: Any = concrete(step.result)  # type: ignore[type-var]
            left = operators.binary(self.unit, operator, left, self.value(operand), result)
            done.append(operand)
        return left

    def _converted_prefix(self, node: s.Chain, until: s.Node, code: Code, wanted: Numeric) -> Code:
        """The `2 * 3` of `2 * 3 * x`, which takes its type from what follows."""
        count = [operand for _, operand in node.rest].index(until)
        value = self.constants.prefix(node, count)
        if code.bounds == (value.flat[0],) * 2 and not wanted.shape:
            return values.convert(self.unit, code, wanted)
        return values.literal(self.unit, value, wanted)

    def _short_circuit(self, left: Code, operator: str, operand: s.Node) -> Code:
        before, self.pending = self.pending, []
        right = self.value(operand)
        inside, self.pending = self.pending, before
        if not inside:
            return operators.infix(operator, left, right, values.BOOLEAN)
        name = self.naming.fresh("holds")
        self.pending += [f"bool {name} = {left};", f"if ({'!' * (operator == '||')}{name}) {{"]
        self.pending += [*(INDENT + line for line in [*inside, f"{name} = {right};"]), "}"]
        return Code(name, values.BOOLEAN)

    def _call(self, node: s.Call) -> Code:
        unit, name, result = self.unit, self.usage.builtin(node), self._type(node)
        if name == "arrayLength":
            return self._length(node)
        if name == "select" and self.usage.has_effects(node):
            # `?:` would skip an operand, and WGSL evaluates all three.
            is_stable = self.usage.is_stable
            arguments = [
                self.value(x) if is_stable(x) else self.saved(self.value(x)) for x in node.arguments
            ]
        else:
            arguments = self.operands(node.arguments)
        if callee := self.usage.callee(node):
            return called(self.naming.of(callee), result, [*arguments, *self._passed_to(callee)])
        if name in builtins.BARRIERS:
            return Code(unit.dialect.barriers[builtins.BARRIERS[name]], None)
        if name == "workgroupUniformLoad":
            return self._uniform_load(arguments[0], result)
        if name in builtins.ATOMICS:
            return self._atomic(name, arguments, result)
        is_repeated = name in ("frexp", "modf") or (node in self.teams and result.shape)
        if is_repeated and name != "subgroupBallot":
            arguments = [x if x.is_simple else self.saved(x) for x in arguments]
        if node in self.teams:
            return subgroups.operation(unit, name, arguments, result, self.teams[node])
        if name in builtins.FUNCTIONS:
            return functions.builtin(unit, name, arguments, result)
        return values.construct(unit, result, arguments)

    def _passed_to(self, callee: s.Function) -> list[str]:
        """The module's variables that `callee` uses, as further arguments."""
        passed = []
        for variable in self.usage.variables[callee]:
            code = self.variable(variable)
            is_value = variable.space == "uniform" and not self.is_passed_by_pointer(variable)
            passed.append((code if is_value else places.address(self.unit, code)).text)
        passed += [self.lengths[variable] for variable in self.usage.measured[callee]]
        return passed + [self.scratch] * (
            bool(self.scratch) and callee in self.usage.with_subgroups
        )

    def _length(self, node: s.Call) -> Code:
        if (buffer := self.usage.pointee(node.arguments[0])) not in self.lengths:
            raise s.Refusal("a pointer there has no length; pass `arrayLength` as a parameter")
        return Code(self.lengths[buffer], values.U32)

    def _uniform_load(self, pointer: Code, result: Any) -> Code:
        barrier = f"{self.unit.dialect.barriers['workgroup']};"
        self.pending.append(barrier)
        if getattr(pointer.type.target, "is_atomic", False):
            loaded = self.saved(self._atomic("atomicLoad", [pointer], result), "loaded")
        else:
            loaded = self.saved(places.dereference(self.unit, pointer), "loaded")
        self.pending.append(barrier)
        return loaded

    def _atomic(self, name: str, arguments: list[Code], result: Any) -> Code:
        table, scalar = self.unit.dialect.atomics, Numeric(arguments[0].type.target.dtype)
        words = {"T": self.unit.types.name(scalar)}
        if name != builtins.COMPARE_EXCHANGE:
            return filled(table[name], result, *arguments, **words)
        pointer, expected, new = arguments
        words |= {"old": self.naming.fresh("old"), "done": self.naming.fresh("swapped")}
        expected = expected if expected.is_simple else self.saved(expected, "expected")
        self.pending += table[name].format(pointer, expected, new, **words).split("\n")
        parts = [Code(words["old"], scalar), Code(words["done"], values.BOOLEAN)]
        return values.construct(self.unit, result, parts)
