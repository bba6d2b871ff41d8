"""The specification's uniformity analysis, by which a browser refuses a barrier.

A barrier or a subgroup function must be called where all threads are, and a browser wants that
proved from the source. The proof is a graph. Its nodes are values, and points in the flow of
control; an edge says "is uniform only if that is". A call fails if a path leads from it to
something that can differ between threads. `divergence.py` asks the gentler question of whether
threads really do part ways.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from gpulab.wgsl import builtins
from gpulab.wgsl import syntax as s
from gpulab.wgsl.behaviour import NEXT, ways_out
from gpulab.wgsl.context import builtin_of
from gpulab.wgsl.expressions import TypedTree
from gpulab.wgsl.types import PointerType

_UNIFORM_BUILTINS = ("workgroup_id", "num_workgroups", "subgroup_size", "num_subgroups")
# The position of an argument that must itself be uniform.
_UNIFORM_ARGUMENT = {
    "workgroupUniformLoad": 0,
    **dict.fromkeys(["subgroupShuffleDown", "subgroupShuffleUp", "subgroupShuffleXor"], 1),
}
# Each call is followed into its function, so calls of calls multiply.
_MOST_CALLS = 2000


class Varying(NamedTuple):
    """Something that can differ between threads: an "id", a "struct", "memory" or a "result"."""

    kind: str
    name: str
    only_between_subgroups: bool = False


class Violation(NamedTuple):
    """A `call` that depends on a `source`, by the condition on a line or else by an argument."""

    call: s.Call
    source: Varying
    condition_line: int | None


@dataclass(eq=False)
class _Node:
    needs: list["_Node"] = field(default_factory=list)
    source: Varying | None = None
    condition_line: int | None = None


class _Place(NamedTuple):
    """Some or all of a variable, and the node for the indices that lead there."""

    variable: s.Declared | None
    address: _Node
    is_whole: bool


_Values = dict[s.Node | None, _Node]  # What each of the thread's own variables holds.


def violations(tree: TypedTree) -> list[Violation]:
    """Each call that cannot be proved uniform, in a module that has no faults."""
    graph = _Graph(tree)
    functions = [item for item in tree.names.module.values() if isinstance(item, s.Function)]
    for function in sorted(functions, key=lambda function: "compute" not in function.attributes):
        if function not in graph.reached:
            graph.enter(function)
    found: dict[s.Call, Violation] = {}
    proved: dict[bool, set[_Node]] = {True: set(), False: set()}
    for call, node in graph.requirements:
        is_barrier = call.callee.name in builtins.WAITING_FUNCTIONS
        if call not in found and (cause := _search(node, is_barrier, proved[is_barrier])):
            found[call] = Violation(call, *cause)
    return list(found.values())


def _search(
    start: _Node, across_subgroups: bool, proved: set[_Node]
) -> tuple[Varying, int | None] | None:
    """The nearest source of difference that `start` needs, and the last condition on the way."""
    lines, pending = {start: start.condition_line}, deque([start])
    while pending:
        node = pending.popleft()
        if node.source and (across_subgroups or not node.source.only_between_subgroups):
            return node.source, lines[node]
        for needed in node.needs:
            if needed not in lines and needed not in proved:
                lines[needed] = needed.condition_line or lines[node]
                pending.append(needed)
    proved.update(lines)
    return None


class _Graph:
    """Builds the graph. Each method takes `control`, the node for having got this far."""

    def __init__(self, tree: TypedTree) -> None:
        self._tree, self._names = tree, tree.names
        self._values: _Values = {}
        self._fixed: _Values = {}  # The `let`s and the parameters.
        self._pointers: dict[s.Node | None, _Place] = {}
        # For each kind of jump, the variables as they stood at each one that has yet to land.
        self._jumps: dict[str, list[_Values]] = {"break": [], "continue": [], "return": []}
        self._result, self._calls = _Node(), 0
        self.reached: set[s.Function] = set()
        self.requirements: list[tuple[s.Call, _Node]] = []

    def enter(self, function: s.Function) -> None:
        for parameter in function.parameters:
            source = self._input(parameter) if "compute" in function.attributes else None
            self._fixed[parameter] = _Node(source=source)
        self._follow(function, _Node())

    def _input(self, parameter: s.Declaration) -> Varying | None:
        struct = self._names.declarations.get(parameter.type) if parameter.type else None
        if isinstance(struct, s.Struct):
            members = [self._input(member) for member in struct.members]
            kind = "id" if all(members) else "struct"
            return Varying(kind, parameter.name) if any(members) else None
        if (builtin := builtin_of(parameter)) in _UNIFORM_BUILTINS:
            return None
        return Varying("id", parameter.name, builtin == "subgroup_id")

    def _follow(self, function: s.Function, control: _Node) -> _Node:
        """Go through a function's body, and return the node for its result."""
        self.reached.add(function)
        outer_result, outer_returns = self._result, self._jumps["return"]
        result = self._result = _Node()
        self._jumps["return"] = []
        self._run(function.body, control)
        self._merge(self._jumps["return"] + self._running_on(function.body))
        self._result, self._jumps["return"] = outer_result, outer_returns
        return result

    def _running_on(self, block: s.Node | None) -> list[_Values]:
        return [self._values] if NEXT in ways_out(block) else []

    def _merge(self, paths: list[_Values]) -> None:
        """Where paths meet, a variable needs what it held on each."""
        if paths:
            held = {key: [path[key] for path in paths if key in path] for key in paths[0]}
            self._values = {
                key: nodes[0] if len(set(nodes)) == 1 else _Node(nodes)
                for key, nodes in held.items()
            }

    def _run(self, node: s.Node | None, control: _Node) -> _Node:
        """Go through a statement, and return the node for getting past it."""
        match node:
            case s.Block():
                for statement in node.statements:
                    control = self._run(statement, control)
                    if NEXT not in ways_out(statement):
                        break
            case s.Declaration():
                self._bind(node, node.value, control)
            case s.Assign():
                place = self._place(node.target, control)
                needs = [place.address, self._value(node.value, control)]
                if place.variable in self._values:
                    is_replaced = place.is_whole and not node.operator
                    needs += [] if is_replaced else [self._values[place.variable]]
                    self._values[place.variable] = _Node(needs)
            case s.If():
                return self._if(node, control)
            case s.Switch():
                return self._switch(node, control)
            case s.Loop():
                return self._loop(node, control)
            case s.Jump():
                if node.value:
                    self._result.needs.append(self._value(node.value, control))
                self._jumps[node.keyword].append(dict(self._values))
            case s.Call():
                self._value(node, control)
        return control

    def _bind(self, declared: s.Declaration, value: s.Node | None, control: _Node) -> None:
        if value and isinstance(self._tree.types.get(declared), PointerType):
            self._pointers[declared] = self._place(value, control)
        else:
            node = self._value(value, control) if value else control
            (self._values if declared.keyword == "var" else self._fixed)[declared] = node

    def _condition(self, node: s.Node, control: _Node) -> _Node:
        return _Node([self._value(node, control)], condition_line=node.line)

    def _if(self, node: s.If, control: _Node) -> _Node:
        inner, ends, paths = control, [], []
        for condition, block in [*node.branches, (None, node.otherwise)]:
            inner = self._condition(condition, inner) if condition else inner
            before = dict(self._values)
            ends.append(self._run(block, inner))
            paths += self._running_on(block)
            self._values = before
        self._merge(paths)
        # If no thread can jump away, they all meet again after the statement.
        return control if ways_out(node) == {NEXT} else _Node(ends)

    def _switch(self, node: s.Switch, control: _Node) -> _Node:
        inner, ends = self._condition(node.value, control), []
        outer_breaks, self._jumps["break"] = self._jumps["break"], []
        for _, block in node.cases:
            before = dict(self._values)
            ends.append(self._run(block, inner))
            self._jumps["break"] += self._running_on(block)
            self._values = before
        self._merge(self._jumps["break"])
        self._jumps["break"] = outer_breaks
        return control if ways_out(node) == {NEXT} else _Node(ends)

    def _loop(self, node: s.Loop, control: _Node) -> _Node:
        outer = {jump: self._jumps[jump] for jump in ("break", "continue")}
        self._jumps.update({jump: [] for jump in outer})
        # The top of the loop needs what comes before it, and later the end of an iteration too.
        inner = top = _Node([control])
        at_top = {variable: _Node([held]) for variable, held in self._values.items()}
        self._values = dict(at_top)
        if node.condition:
            inner = self._condition(node.condition, inner)
            self._jumps["break"].append(dict(self._values))
        inner = self._run(node.body, inner)
        if going_round := self._jumps["continue"] + self._running_on(node.body):
            self._merge(going_round)
            inner = self._run(node.continuing, inner)
            if node.break_if:
                inner = self._condition(node.break_if, inner)
                self._jumps["break"].append(dict(self._values))
            top.needs.append(inner)
            for variable, held in at_top.items():
                held.needs.append(self._values[variable])
        self._merge(self._jumps["break"])
        self._jumps.update(outer)
        return control if ways_out(node) == {NEXT} else inner

    def _place(self, node: s.Node, control: _Node) -> _Place:
        match node:
            case s.Unary():
                return self._place(node.operand, control)
            case s.Index() | s.Member():
                base = self._place(node.base, control)
                indices = [self._value(node.index, control)] if isinstance(node, s.Index) else []
                return _Place(base.variable, _Node([base.address, *indices]), False)
        declared = self._names.variable(node)
        place = self._pointers.get(declared) or _Place(declared, control, True)
        return place._replace(address=_Node([control, place.address]))

    def _value(self, node: s.Node, control: _Node) -> _Node:
        type = self._tree.types.get(node)
        if isinstance(type, PointerType):
            place = self._place(node, control)
            return self._load(place, type) if type.is_reference else place.address
        match node:
            case s.Name():
                return _Node([control, self._fixed.get(self._names.variable(node), control)])
            case s.Call():
                return self._call(node, control)
            case s.Chain(rest=[("&&" | "||", _), *_]):
                for operand in s.parts(node):  # Each decides whether the next is evaluated.
                    control = self._condition(operand, control)
                return control
        return _Node([control, *(self._value(part, control) for part in s.parts(node))])

    def _load(self, place: _Place, type: PointerType) -> _Node:
        if type.space == "function":
            return _Node([place.address, self._values.get(place.variable, place.address)])
        assert place.variable
        return _Node(
            [place.address], Varying("memory", place.variable.name) if type.writable else None
        )

    def _call(self, call: s.Call, control: _Node) -> _Node:
        name, function = call.callee.name, self._names.declarations.get(call.callee)
        if isinstance(function, s.Function) and self._calls < _MOST_CALLS:
            self._calls += 1
            self._pass(call.arguments, function.parameters, control)
            return _Node([control, self._follow(function, control)])
        arguments = [self._value(argument, control) for argument in call.arguments]
        if function:
            return _Node([control, *arguments])
        if name in builtins.WAITING_FUNCTIONS | builtins.SUBGROUP_FUNCTIONS:
            self.requirements.append((call, control))
        if name in _UNIFORM_ARGUMENT:
            self.requirements.append((call, arguments[_UNIFORM_ARGUMENT[name]]))
        source = None
        if name in builtins.ATOMICS | builtins.SUBGROUP_FUNCTIONS:
            is_shared = not any(word in name for word in ("atomic", "clusive", "Shuffle", "quad"))
            source = Varying("result", name, only_between_subgroups=is_shared)
        return _Node([control, *arguments], source)

    def _pass(self, given: list[s.Node], parameters: list[s.Declaration], control: _Node) -> None:
        """Bind all the parameters at once, since an argument may call the same function."""
        found = [
            self._place(argument, control)
            if isinstance(self._tree.types.get(parameter), PointerType)
            else self._value(argument, control)
            for argument, parameter in zip(given, parameters, strict=True)
        ]
        for parameter, value in zip(parameters, found, strict=True):
            if isinstance(value, _Place):
                self._pointers[parameter] = value
            else:
                self._fixed[parameter] = value
