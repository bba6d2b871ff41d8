"""Running statements in lock step: every lane takes each statement together, or sits it out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gpulab.checker import findings, operators, values
from gpulab.checker.batch import Lanes
from gpulab.checker.buffers import Buffers
from gpulab.checker.expressions import MAX_LOCAL_BYTES, Evaluator, Scope
from gpulab.checker.memory import Memory, Pointer, Reference, Register
from gpulab.checker.monitor import Monitor
from gpulab.checker.program import VettedShader
from gpulab.checker.values import Value
from gpulab.errors import Error
from gpulab.wgsl import syntax
from gpulab.wgsl.layout import Numeric, Type
from gpulab.wgsl.syntax import Declaration, Node, Refusal


class Stopped(Exception):
    """A loop ran away, and the launch goes no further."""


@dataclass
class Frame:
    """One call of a function: the lanes that have left it, or left this turn of its loop."""

    function: syntax.Function
    returned: Lanes
    continued: Lanes
    result: Value = None
    loops: int = 0


class Simulator(Evaluator):
    """Runs one batch of a launch. `batch.active` says which lanes the next statement is for."""

    def __init__(self, program: VettedShader, buffers: Buffers, monitor: Monitor) -> None:
        super().__init__(program, monitor)
        self._buffers = buffers
        self._frame = Frame(program.entry_point, self.batch.nobody, self.batch.nobody)
        self._module_scope: Scope = {}
        self._local_bytes: dict[Node, int] = {}

    def run(self) -> None:
        """Run the entry point to its end."""
        entry = self.program.entry_point
        self.call_function(entry, [self._input(parameter) for parameter in entry.parameters])

    def call_function(self, function: syntax.Function, arguments: list[Value]) -> Value:
        batch, caller, entered = self.batch, self._frame, self.batch.active
        self._frame = frame = Frame(function, batch.nobody, batch.nobody)
        scope: Scope = {
            parameter: self._as_declared(argument, parameter.type, {})
            for parameter, argument in zip(function.parameters, arguments, strict=True)
        }
        self._statements(function.body, scope)
        batch.active, self._frame = entered, caller
        return frame.result

    def module_variable(self, declaration: Declaration) -> Any:
        # Declared on first use, since a module's declarations may come in any order.
        if declaration not in self._module_scope:
            entered, self.batch.active = self.batch.active, self.batch.everyone
            self._module_scope[declaration] = self._create(declaration, {})
            self.batch.active = entered
        return self._module_scope[declaration]

    def _input(self, parameter: Declaration) -> Value:
        """An entry point's parameter: a built-in value, or a struct of them."""
        if "builtin" not in parameter.attributes:
            declared: Any = parameter.type
            while not isinstance(declared, syntax.Struct):
                declared = getattr(declared, "type", None) or self.names.declarations[declared]
            return {member.name: self._input(member) for member in declared.members}
        name = getattr(parameter.attributes["builtin"][0], "name", "")
        if (value := self.batch.builtin(name)) is None:
            raise Refusal(f"it does not know @builtin({name})", parameter.line)
        return value

    def _as_declared(self, value: Value, type: Node | None, scope: Scope) -> Value:
        if isinstance(value, Pointer):
            return value
        return values.coerce(value, self.resolve(type, scope)) if type else values.concrete(value)

    def _declare(self, node: Declaration, scope: Scope) -> None:
        scope[node] = self._create(node, scope)

    def _create(self, node: Declaration, scope: Scope) -> Any:
        """What the name that `node` declares will stand for."""
        if node.keyword == "override" and node.name in self._buffers.constants:
            default = None if node.type else self._initial(node, scope)
            type = self.resolve(node.type, scope) if node.type else values.type_of(default)
            return values.construct(type, [np.array([self._buffers.constants[node.name]])])
        value = self._initial(node, scope)
        if node.keyword != "var":
            return value
        type = self.resolve(node.type, scope) if node.type else values.type_of(value)
        if node.space in ("storage", "uniform"):
            memory = self._buffers.memory(node, type)
            return Reference(memory, memory.type, np.zeros(1, np.int64))
        if node.space == "workgroup":
            return self._allocate(node, type, self.batch.group, watched=True)
        if node.space not in ("function", "private"):
            raise Refusal(f"it does not know the address space `{node.space}`", node.line)
        return self._local(node, type, value)

    def _initial(self, node: Declaration, scope: Scope) -> Value:
        if node.value is None:
            return None
        value = self.evaluate(node.value, scope)
        stays_abstract = node.keyword == "const" and not node.type
        return value if stays_abstract else self._as_declared(value, node.type, scope)

    def _local(self, node: Declaration, type: Type, value: Value) -> Reference | Register:
        # Drivers zero a `var` once for each call, not once for each turn of a loop around it.
        stale = value is None and node.space == "function" and self._frame.loops > 0
        if isinstance(type, Numeric) and len(type.shape) < 2:
            unwritten = np.ones((*type.shape, 1), bool) if stale else None
            value = values.zero(type) if value is None else value
            return Register(node.name, value, self.batch.active.count, unwritten)
        self._local_bytes[node] = type.size
        if (total := sum(self._local_bytes.values())) > MAX_LOCAL_BYTES:
            raise Refusal(
                f"with `{node.name}`, each thread has {total:,} bytes of variables, and the limit "
                f"is {MAX_LOCAL_BYTES:,}; make the array smaller",
                node.line,
            )
        record = self.monitor.journal.record
        record.local_bytes = max(record.local_bytes, total)
        place = self._allocate(node, type, np.arange(self.batch.size), watched=stale)
        if value is not None:
            self.monitor.store(place, value, node.line)
        return place

    def _allocate(
        self, node: Declaration, type: Type, copy: np.ndarray, watched: bool
    ) -> Reference:
        """Zeroed memory, of which each lane sees the `copy` with its number."""
        nbytes = (int(copy[-1]) + 1) * type.size
        self.meter.spend(nbytes // 8192)
        data = np.zeros(nbytes + -nbytes % 4, np.uint8)
        memory = Memory(node.name, node.space, type, data, np.zeros_like(data) if watched else None)
        return Reference(memory, type, copy * type.size)

    def _statements(self, block: syntax.Block, scope: Scope) -> None:
        for statement in block.statements:
            if not self.batch.active:
                return
            if not isinstance(statement, syntax.Loop) and statement in self.program.prices:
                self.tally.run(statement)
            try:
                self._EXECUTORS[type(statement)](self, statement, scope)
            except (Error, Stopped, RecursionError, MemoryError):
                raise
            except Exception as error:
                raise Refusal(_why_refused(statement), statement.line) from error

    def _block(self, block: syntax.Block, scope: Scope) -> None:
        self.meter.spend(1)
        self._statements(block, scope)
        for statement in block.statements:
            scope.pop(statement, None)  # Frees the values that the block declared.

    def _assign(self, node: syntax.Assign, scope: Scope) -> None:
        place = self.locate(node.target, scope)
        old = self.monitor.load(place, node.line) if node.operator else None
        value = self.evaluate(node.value, scope)
        if old is not None:
            value = operators.binary(node.operator, old, value)
        self.monitor.store(place, value, node.line)

    def _if(self, node: syntax.If, scope: Scope) -> None:
        batch, finished = self.batch, self.batch.nobody
        for condition, block in node.branches:
            undecided = batch.active
            batch.active = taken = undecided.where(self.decide(condition, scope))
            self._block(block, scope)
            finished |= batch.active
            batch.active = undecided.without(taken)
            if not batch.active:
                break
        if node.otherwise:
            self._block(node.otherwise, scope)
        batch.active |= finished

    def _switch(self, node: syntax.Switch, scope: Scope) -> None:
        batch, entered = self.batch, self.batch.active
        value, unmatched = self.decide(node.value, scope), entered
        for selectors, block in sorted(node.cases, key=lambda case: None in case[0]):
            if None not in selectors:
                batch.active = entered
                wanted = [self.integer(selector, scope) for selector in selectors if selector]
                batch.active = unmatched.where(np.isin(value, wanted))
            else:
                batch.active = unmatched
            unmatched = unmatched.without(batch.active)
            self._block(block, scope)
        batch.active = entered.without(self._frame.returned).without(self._frame.continued)

    def _loop(self, node: syntax.Loop, scope: Scope) -> None:
        batch, frame, entered = self.batch, self._frame, self.batch.active
        outer_continued = frame.continued
        frame.loops += 1
        turns, start = 0, self.meter.steps
        while batch.active:
            self._check_runaway(node, turns, self.meter.steps - start)
            before = batch.active.count
            self._turn(node, scope)
            turns += 1
            if self.program.contends and batch.active.count < before:
                # Lanes that contend for a compare-exchange win one at a time. That is progress.
                turns, start = 0, self.meter.steps
        frame.loops -= 1
        self.monitor.recent_loads.forget()
        frame.continued = outer_continued
        # Whichever lanes did not return have left by a `break` or by the condition.
        batch.active = entered.without(frame.returned)

    def _turn(self, node: syntax.Loop, scope: Scope) -> None:
        batch, frame = self.batch, self._frame
        self.meter.spend(2)
        self.monitor.recent_loads.forget()
        if node.condition:
            batch.active = batch.active.where(self.decide(node.condition, scope))
        if batch.active:
            self.tally.run(node)
        frame.continued = batch.nobody
        self._statements(node.body, scope)
        batch.active |= frame.continued
        frame.continued = batch.nobody
        if node.continuing:
            self._statements(node.continuing, scope)
        if node.break_if and batch.active:
            batch.active = batch.active.where(~self.decide(node.break_if, scope))

    def _check_runaway(self, node: syntax.Loop, turns: int, steps: int) -> None:
        budget, journal = self.meter.budget, self.monitor.journal
        if turns > budget.loop_turns:
            limit = f"{budget.loop_turns:,} turns"
        elif steps > budget.loop_steps:
            limit = f"{budget.loop_steps:,} steps for one loop"
        else:
            return
        who = self.batch.invocation(self.batch.active.indices[0])
        finding = findings.runaway_loop(turns, limit, who, journal.origin(node.line))
        journal.found("runaway-loop", "", [node.line], 1, lambda: finding)
        raise Stopped

    def _jump(self, node: syntax.Jump, scope: Scope) -> None:
        batch, frame = self.batch, self._frame
        if node.value:
            value = self._as_declared(self.evaluate(node.value, scope), frame.function.result, {})
            first = frame.result is None
            frame.result = value if first else values.choose(batch.active.mask, value, frame.result)
        if node.keyword == "return":
            frame.returned |= batch.active
        elif node.keyword == "continue":
            frame.continued |= batch.active
        batch.active = batch.nobody

    def _print(self, node: syntax.Print, scope: Scope) -> None:
        self.monitor.watching = False
        printed = [self.evaluate(value, scope) for value in node.values]
        self.monitor.print(dict(zip(node.labels, printed, strict=True)), node.line)
        self.monitor.watching = True

    _EXECUTORS: ClassVar[dict[type, Callable[..., Any]]] = {
        syntax.Assign: _assign,
        syntax.Block: _block,
        syntax.Call: Evaluator.locate,
        syntax.Declaration: _declare,
        syntax.If: _if,
        syntax.Jump: _jump,
        syntax.Loop: _loop,
        syntax.Print: _print,
        syntax.Switch: _switch,
    }


def _why_refused(statement: Node) -> str:
    if isinstance(statement, syntax.Print):  # No compiler has read it, so anything may be wrong.
        return (
            f"`{', '.join(statement.labels)}` cannot be printed: each name must be declared before "
            "this line, and each expression must be valid WGSL"
        )
    return "it does not understand this statement; try writing it more plainly"
