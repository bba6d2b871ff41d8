"""What an entry point reaches, what each function touches, and which expressions have effects."""

from functools import cached_property

from gpulab.wgsl import syntax as s
from gpulab.wgsl.builtins import ATOMICS, SUBGROUP_FUNCTIONS, WAITING_FUNCTIONS
from gpulab.wgsl.expressions import TypedTree
from gpulab.wgsl.types import PointerType

_EFFECTS = ATOMICS | SUBGROUP_FUNCTIONS | WAITING_FUNCTIONS


class Usage:
    """Facts about the part of a module that `entry` and the `bindings` lead to.

    C has no variables outside functions that would do for WGSL's, so a function is passed those
    that it or its callees use. They are its `variables`, and `measured` are those among them whose
    length it asks for.
    """

    def __init__(self, tree: TypedTree, entry: s.Function, bindings: list[s.Declaration]) -> None:
        self.tree, self.names, self.entry = tree, tree.names, entry
        self.declared: dict[s.Declared, None] = {}  # Each comes after all that it uses.
        roots: list[s.Declared] = [*bindings, entry]
        for root in roots:
            self._visit(root)
        # Again in the order of the source, which C can keep unless a use comes first.
        reached = list(self.declared)
        reached.sort(key=lambda node: (node is entry, node.line))
        self.declared = {}
        for declared in reached:
            self._visit(declared)
        self.nodes = [node for declared in self.declared for node in s.walk(declared)]
        self.functions = [each for each in self.declared if isinstance(each, s.Function)]
        self.struct_names = {each.name for each in self.declared if isinstance(each, s.Struct)}
        self.variables: dict[s.Function, list[s.Declaration]] = {}
        self.measured: dict[s.Function, list[s.Declaration]] = {}
        self.with_subgroups: set[s.Function] = set()
        self._with_effects: set[s.Function] = set()
        self._effects: dict[s.Node, bool] = {}
        for function in self.functions:
            self._study(function)
        self.variables[entry] = list(dict.fromkeys([*bindings, *self.variables[entry]]))

    @cached_property
    def pointed_at(self) -> set[s.Declared | None]:
        """The variables whose address is taken."""
        addresses = (n for n in self.nodes if isinstance(n, s.Unary) and n.operator == "&")
        return set(map(self.names.variable, addresses))

    def builtin(self, node: s.Node) -> str:
        """The name of what a call calls, if that is WGSL's own."""
        is_builtin = isinstance(node, s.Call) and node.callee not in self.names.declarations
        return node.callee.name if isinstance(node, s.Call) and is_builtin else ""

    def callee(self, node: s.Node) -> s.Function | None:
        """What a call calls, if that is one of the module's functions."""
        called = self.names.declarations.get(node.callee) if isinstance(node, s.Call) else None
        return called if isinstance(called, s.Function) else None

    def pointee(self, pointer: s.Node) -> s.Declared | None:
        """The variable that a pointer leads into, through any `let`s."""
        variable = self.names.variable(pointer)
        if isinstance(variable, s.Declaration) and variable.keyword == "let" and variable.value:
            return self.pointee(variable.value)
        return variable

    def has_effects(self, node: s.Node) -> bool:
        """Whether evaluating it writes to memory, or works with other threads."""
        if node not in self._effects:
            self._effects[node] = (
                self.builtin(node) in _EFFECTS
                or self.callee(node) in self._with_effects
                or any(map(self.has_effects, s.parts(node)))
            )
        return self._effects[node]

    def waits(self, root: s.Node, at: frozenset[str] = frozenset(WAITING_FUNCTIONS)) -> bool:
        """Whether there is a barrier in it, or in a function that it calls."""
        return any(
            self.builtin(node) in at
            or bool((callee := self.callee(node)) and self.waits(callee.body, at))
            for node in s.walk(root)
        )

    def is_stable(self, node: s.Node) -> bool:
        """Whether it has the same value before and after any call, and no effects of its own."""
        if self.has_effects(node):
            return False
        if isinstance(node, s.Unary) and node.operator == "&":
            indices = (part.index for part in s.walk(node) if isinstance(part, s.Index))
            return all(map(self.is_stable, indices))
        read = [self.names.declarations.get(n) for n in s.walk(node) if isinstance(n, s.Name)]
        read += [v for f in read if isinstance(f, s.Function) for v in self.variables[f]]
        return not any(map(self._can_change, read))

    def may_need_statements(self, update: s.Block | None) -> bool:
        """Whether a `for` loop's update is anything but plain arithmetic on a plain variable."""
        nodes = s.walk(update) if update else ()
        return any(isinstance(node, s.Call | s.Index | s.Member) for node in nodes)

    def _can_change(self, declared: s.Declared | None) -> bool:
        if not isinstance(declared, s.Declaration):
            return False
        if declared.keyword != "var":
            return isinstance(self.tree.types[declared], PointerType)
        return declared.writable if self.names.is_global(declared) else declared in self.pointed_at

    def _visit(self, declared: s.Declared) -> None:
        if declared in self.declared:
            return
        sides = getattr(declared, "attributes", {}).get("workgroup_size", [])
        for node in (node for root in [declared, *sides] for node in s.walk(root)):
            used = self.names.declarations.get(node) if isinstance(node, s.Name) else None
            if used and self.names.is_global(used):
                self._visit(used)
        self.declared[declared] = None

    def _study(self, function: s.Function) -> None:
        used: set[s.Declared | None] = set()
        measured: set[s.Declared | None] = set()
        for node in s.walk(function.body):
            if isinstance(node, s.Name):
                used.add(self.names.declarations.get(node))
            elif callee := self.callee(node):
                used.update(self.variables[callee])
                measured.update(self.measured[callee])
            elif isinstance(node, s.Call) and self.builtin(node) == "arrayLength":
                measured.add(self.pointee(node.arguments[0]))
            elif isinstance(node, s.Assign):
                target = self.names.variable(node.target)
                is_own = getattr(target, "keyword", "") == "var" and target
                if not is_own or self.names.is_global(is_own):
                    self._with_effects.add(function)
            if self.builtin(node) in SUBGROUP_FUNCTIONS or self.callee(node) in self.with_subgroups:
                self.with_subgroups.add(function)
        if self.has_effects(function.body):
            self._with_effects.add(function)
        module = self.names.module.values()
        variables = [v for v in module if isinstance(v, s.Declaration) and v.keyword == "var"]
        self.variables[function] = [variable for variable in variables if variable in used]
        self.measured[function] = [variable for variable in variables if variable in measured]
