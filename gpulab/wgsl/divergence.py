"""Finding, from the source alone, the barriers that only some threads of a workgroup reach."""

from dataclasses import dataclass

from gpulab.wgsl import syntax as s
from gpulab.wgsl.builtins import WAITING_FUNCTIONS
from gpulab.wgsl.names import Names

_THREAD_IDS = ("local_invocation_id", "global_invocation_id")
_THREAD_NUMBERS = ("local_invocation_index", "subgroup_invocation_id", "subgroup_id")

# Whether a value differs between the threads of a workgroup, or that for each of its members.
Varies = bool | dict[str, "Varies"]
Cause = tuple[str, int]  # What made the threads part ways, and its line.


@dataclass
class _Frame:
    """One call of a function.

    `parted` has an entry for each of `break`, `continue` and `return` that only some threads took.
    """

    variables: dict[s.Node | None, Varies]
    parted: dict[str, Cause]
    result_varies: bool = False


class Threads:
    """Follows the thread's id through the code, to find the barriers that it decides on.

    After `enter`, `varying` has the expressions whose values may differ between threads.
    `divergent` has the calls that only some threads make, and `missed` the barriers among them.
    """

    def __init__(self, names: Names, workgroup_size: tuple[int, int, int]) -> None:
        self._names, self._size = names, workgroup_size
        self._spreads = 0  # How often an assignment has made a variable differ between threads.
        self._results: dict[tuple, bool] = {}
        self.varying: set[s.Node] = set()
        self.divergent: dict[s.Call, Cause] = {}
        self.missed: list[tuple[int, Cause]] = []
        self.reached: dict[s.Function, None] = {}

    def enter(self, entry: s.Function) -> None:
        self._call(entry, [self._input(parameter) for parameter in entry.parameters], None)

    def _input(self, parameter: s.Declaration) -> Varies:
        struct = self._names.declarations.get(parameter.type) if parameter.type else None
        if isinstance(struct, s.Struct):
            return {member.name: self._input(member) for member in struct.members}
        builtin = "".join(map(s.spell, parameter.attributes.get("builtin", [])))
        if builtin in _THREAD_IDS:
            return {axis: size > 1 for axis, size in zip("xyz", self._size, strict=True)}
        return builtin in _THREAD_NUMBERS and max(self._size) > 1

    def _call(self, function: s.Function, arguments: list[Varies], cause: Cause | None) -> bool:
        self.reached[function] = None
        key = (function, repr(arguments), cause)
        if key not in self._results:
            self._results[key] = False  # So that a function which calls itself is followed once.
            parameters = zip(function.parameters, arguments, strict=False)
            frame = _Frame(dict(parameters), {"caller": cause} if cause else {})
            self._run(function.body, frame, None)
            self._results[key] = frame.result_varies
        return self._results[key]

    def _run(self, node: s.Node | None, frame: _Frame, cause: Cause | None) -> None:
        """`cause` is the innermost condition around `node` that only some threads meet."""

        def split(condition: s.Node | None, what: str) -> Cause | None:
            varies = condition is not None and _any(self._value(condition, frame, cause))
            return (what, condition.line) if condition and varies else cause

        match node:
            case s.Block():
                for statement in node.statements:
                    self._run(statement, frame, cause)
            case s.Declaration():
                frame.variables[node] = self._value(node.value, frame, cause)
            case s.Assign():
                varies = _any(self._value(node.value, frame, cause)) or cause is not None
                variable = self._names.variable(node.target)
                if variable and not self._names.is_global(variable):
                    before = frame.variables.get(variable, False)
                    is_whole = isinstance(node.target, s.Name) and not node.operator
                    frame.variables[variable] = varies or (not is_whole and before)
                    self._spreads += varies and before is not True
            case s.If():
                for condition, block in node.branches:
                    cause = split(condition, "condition")
                    self._run(block, frame, cause)
                self._run(node.otherwise, frame, cause)
            case s.Switch():
                cause, outer = split(node.value, "`switch`"), frame.parted.get("break")
                for _, block in node.cases:
                    self._run(block, frame, cause)
                _put(frame.parted, "break", outer)
            case s.Loop():
                outer_jumps = {jump: frame.parted.get(jump) for jump in ("break", "continue")}
                for _ in range(2):  # The second iteration sees what the first one changed.
                    start = (self._spreads, cause, set(frame.parted))
                    cause = split(node.condition, "loop's condition")
                    self._run(node.body, frame, cause)
                    _put(frame.parted, "continue", outer_jumps["continue"])
                    self._run(node.continuing, frame, cause)
                    cause = split(node.break_if, "`break if`")
                    if start == (self._spreads, cause, set(frame.parted)):
                        break
                _put(frame.parted, "break", outer_jumps["break"])
            case s.Jump():
                varies = _any(self._value(node.value, frame, cause))
                frame.result_varies |= varies or (node.keyword == "return" and cause is not None)
                if cause:
                    frame.parted.setdefault(node.keyword, (f"`{node.keyword}`", node.line))
            case s.Call():
                self._value(node, frame, cause)

    def _value(self, node: s.Node | None, frame: _Frame, cause: Cause | None) -> Varies:
        varies = self._evaluate(node, frame, cause)
        if node and _any(varies):
            self.varying.add(node)
        return varies

    def _evaluate(self, node: s.Node | None, frame: _Frame, cause: Cause | None) -> Varies:
        def any_of(*parts: s.Node) -> bool:
            return _any({str(at): self._value(p, frame, cause) for at, p in enumerate(parts)})

        match node:
            case s.Name():
                return frame.variables.get(self._names.declarations.get(node), False)
            case s.Member():
                base = self._value(node.base, frame, cause)
                return base.get(node.name, _any(base)) if isinstance(base, dict) else base
            case s.Index():
                return any_of(node.base, node.index)
            case s.Unary():
                return self._value(node.operand, frame, cause)
            case s.Chain():
                return any_of(node.first, *(operand for _, operand in node.rest))
            case s.Call(callee=s.Name(name=name)):
                parted = next(iter(frame.parted.values()), cause)
                arguments = [self._value(argument, frame, cause) for argument in node.arguments]
                if parted:
                    self.divergent.setdefault(node, parted)
                if isinstance(function := self._names.declarations.get(node.callee), s.Function):
                    return self._call(function, arguments, parted)
                if name in WAITING_FUNCTIONS:
                    if parted:
                        self.missed.append((node.line, parted))
                    return False
                return any(map(_any, arguments))
        return False


def _any(varies: Varies) -> bool:
    return any(map(_any, varies.values())) if isinstance(varies, dict) else varies


def _put(parted: dict[str, Cause], jump: str, cause: Cause | None) -> None:
    parted.pop(jump, None)
    if cause:
        parted[jump] = cause
