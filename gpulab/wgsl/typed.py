"""The typed tree: every expression of a module with its type, and the faults found on the way.

>>> tree = typed("fn half(i: u32) -> f32 { return 0.5 * i; }")
>>> str(tree.faults[0])
'`*` cannot combine abstract float with u32'
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpulab.errors import ShaderError
from gpulab.wgsl import constants
from gpulab.wgsl import syntax as s
from gpulab.wgsl.builtins import is_predeclared
from gpulab.wgsl.expressions import ExpressionTyper, Stage, TypedTree
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.names import Names, resolve_names
from gpulab.wgsl.scalars import BOOL
from gpulab.wgsl.syntax import Fault, Refusal, spell
from gpulab.wgsl.types import (
    UNKNOWN_COUNT,
    ExpressionType,
    PointerType,
    TypeNames,
    concrete,
    converts,
)

# Names that begin like this are WGSL's too, but no kernel can use them, so they get no type.
_GRAPHICS = ("texture", "sampler", "dpdx", "dpdy", "fwidth")


@functools.lru_cache(maxsize=16)
def typed(text: str) -> TypedTree:
    """Type a module, right or wrong. Text that cannot be parsed raises a `Refusal`."""
    try:
        return _ModuleTyper(resolve_names(text)).run()
    except RecursionError:
        raise Refusal("it is nested too deeply, or a declaration depends on itself") from None


class _Untyped(Exception):
    """This depends on something that has no type, so a fault here would only be an echo."""


class _ModuleTyper(ExpressionTyper):
    """Types declarations and statements. After a fault it goes on with the next statement."""

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._type_names = TypeNames(names.declarations)
        self._begun: set[s.Declaration] = set()
        self._finished: set[s.Declaration] = set()
        self._constants: dict[s.Node, Any] = {}

    def run(self) -> TypedTree:
        for again in self.tree.names.redeclared:
            problem = f"`{again.name}` is already declared in this block"
            self.tree.faults.append(Fault("redeclared", problem, again))
        for declared in self.tree.names.module.values():
            nodes = [node for node in s.walk(declared) if not isinstance(node, s.Expression)]
            # Declarations go first and in order, so that a long run of `let`s needs no recursion.
            for node in sorted(nodes, key=lambda node: not isinstance(node, s.Declaration)):
                with self._noting_faults():
                    self._check(node, declared)
        # A wrong type is met again wherever it is used, and counts once.
        distinct = {fault.node: fault for fault in self.tree.faults}
        self.tree.faults[:] = sorted(distinct.values(), key=lambda fault: fault.line or 0)
        return self.tree

    def declared_type(self, declaration: s.Declaration) -> ExpressionType:
        # A module's declarations come in any order, so each is typed when it is first needed.
        if declaration not in self._begun:
            self._begun.add(declaration)
            with self._noting_faults():
                self._declare(declaration)
            self._finished.add(declaration)
        elif declaration not in self._finished:
            raise Fault("cycle", f"`{declaration.name}` depends on itself", declaration)
        if declaration not in self.tree.types:
            raise _Untyped
        return self.tree.types[declaration]

    def named_type(self, name: s.Name) -> ExpressionType:
        if name.name.startswith(_GRAPHICS) and name not in self.tree.names.declarations:
            raise _Untyped
        if name not in self.tree.names.declarations and not is_predeclared(name.name):
            raise Fault("unknown-name", f"`{name.name}` is not declared", name)
        return self._type_names.resolve_pointer(name, self._size)

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            self.tree.faults.append(fault.with_traceback(None))
        except _Untyped:
            pass

    def _check(self, node: s.Node, owner: s.Declared) -> None:
        """Type the expressions that `node` holds itself. The blocks inside it come later."""
        match node:
            case s.Declaration():
                self.declared_type(node)
            case s.Alias():
                self.named_type(node.type)
            case s.Block():
                for call in (part for part in node.statements if isinstance(part, s.Call)):
                    with self._noting_faults():
                        self.call(call)
            case s.Assign():
                self._assign(node)
            case s.If():
                for condition, _ in node.branches:
                    self.expect(condition, Numeric(BOOL))
            case s.Loop():
                for condition in filter(None, [node.condition, node.break_if]):
                    self.expect(condition, Numeric(BOOL))
            case s.Switch():
                self._switch(node)
            case s.Jump(keyword="return") if isinstance(owner, s.Function):
                if node.value and owner.result:
                    self.expect(node.value, self.named_type(owner.result))
                elif node.value or owner.result:
                    returns = spell(owner.result) if owner.result else "nothing"
                    raise Fault("return", f"`{owner.name}` is declared to return {returns}", node)
            case s.Print():
                for value in node.values:
                    self.value(value)
            case s.Function():
                for side in node.attributes.get("workgroup_size", []):
                    self._size(side)
                if node.result:
                    self.named_type(node.result)

    def _declare(self, node: s.Declaration) -> None:
        if node.type:
            self.tree.types[node] = self.named_type(node.type)
        if node.value:
            if not node.type:
                found = self.value(node.value)
                self.tree.types[node] = found if node.keyword == "const" else concrete(found)
            self.expect(node.value, self.tree.types[node])
            if node.keyword == "const":
                self._require_stage(node.value, Stage.CONSTANT)
        elif node.keyword in ("let", "const") or not node.type:
            raise Fault("no-value", f"`{node.name}` needs a value", node)

    def _assign(self, node: s.Assign) -> None:
        place, target = self.own_type(node.target), spell(node.target)
        if not (isinstance(place, PointerType) and place.is_reference and place.writable):
            raise Fault("not-assignable", f"`{target}` cannot be assigned to", node, place)
        if isinstance(place.target, Numeric) and place.target.is_atomic:
            problem = f"`{target}` is an {place.target}: use atomicStore or atomicAdd"
            raise Fault("atomic", problem, node, place.target)
        if not node.operator:
            return self.expect(node.value, place.target)
        old = self.value(node.target)
        new = self.operation(node, node.operator, old, node.value, Stage.RUNTIME).result
        if new and not converts(new, old):
            problem = f"`{node.spelling}` gives {new}, but `{target}` holds {old}"
            raise Fault("mismatch", problem, node, new, old)

    def _switch(self, node: s.Switch) -> None:
        selectors = [selector for listed, _ in node.cases for selector in listed if selector]
        found = [self.integer(part) for part in [node.value, *selectors]]
        shared = next((type for type in found if type == concrete(type)), concrete(found[0]))
        for part in [node.value, *selectors]:
            self.expect(part, shared)
        for selector in selectors:
            self._require_stage(selector, Stage.CONSTANT)

    def _require_stage(self, node: s.Node, latest: Stage) -> None:
        if self.tree.stages[node] > latest:
            raise Fault("not-constant", f"`{spell(node)}` must be a constant", node)

    def _size(self, node: s.Node) -> int:
        self.integer(node)
        self._require_stage(node, Stage.OVERRIDE)
        if self.tree.stages[node] != Stage.CONSTANT:
            return UNKNOWN_COUNT
        try:
            with np.errstate(all="raise"):
                size = int(self._constant(node))
        except ShaderError:  # Only plain arithmetic can be worked out.
            return UNKNOWN_COUNT
        if size < 1:
            raise Fault("size", f"`{spell(node)}` is {size}, but a size must be 1 or more", node)
        return size

    def _constant(self, node: s.Node) -> Any:
        """The value of a constant expression."""
        if node not in self._constants:
            declarations: Any = self.tree.names.declarations
            used = {n.name: declarations.get(n) for n in s.walk(node) if isinstance(n, s.Name)}
            value = constants.evaluate(spell(node), lambda name: self._constant(used[name].value))
            convert = constants.FUNCTIONS.get(str(self.tree.used_as[node]))
            self._constants[node] = convert(value) if convert else value
        return self._constants[node]
