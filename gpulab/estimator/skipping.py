"""A simulator that skips most of a long loop, and lets a few iterations stand for the rest.

It watches the first iterations. Integers that grew by a fixed step are the loop's counters, and a
test whose two sides drew nearer by a fixed step says how many iterations are left.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from gpulab.checker.buffers import Buffers
from gpulab.checker.expressions import Scope
from gpulab.checker.memory import Register
from gpulab.checker.program import VettedShader
from gpulab.checker.simulator import Simulator
from gpulab.checker.values import Value
from gpulab.estimator.probe import Probe
from gpulab.wgsl import syntax
from gpulab.wgsl.builtins import COMPARE_EXCHANGE, CONSTANT_FUNCTIONS
from gpulab.wgsl.syntax import Node, Refusal

# A block is the iterations that are simulated in a row: enough to walk along a whole cache line,
# unless they take more of the simulator's steps than this.
_BLOCK, _BLOCK_STEPS = 32, 3000
# A loop that its data can end is followed for this long before it is taken to run to its bound.
_PATIENCE, _PATIENCE_STEPS = 1024, 200_000
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_PURE = {*CONSTANT_FUNCTIONS, "arrayLength", "i32", "u32"}

# A loop's integer variables, and the gap between the two sides of each of its tests.
State = dict[Register | Node, np.ndarray]


class SkippingSimulator(Simulator):
    """Runs a sample of workgroups for `probe`, whose `weight` it raises for what it skips."""

    def __init__(self, program: VettedShader, buffers: Buffers, probe: Probe) -> None:
        super().__init__(program, buffers, probe)
        self._probe = probe
        self._plans: list[Iterator[None]] = []
        self._watched: set[Node] = set()
        self._gaps: dict[Node, np.ndarray] = {}

    def decide(self, condition: Node, scope: Scope) -> Value:
        if condition in self._watched:
            self._note_gaps(condition, scope)
        value = super().decide(condition, scope)
        self._probe.paths.branch(condition.line, value)
        return value

    def _note_gaps(self, condition: Node, scope: Scope) -> None:
        self._probe.watching = False
        for test in _tests(condition):
            if isinstance(test, syntax.Chain) and _is_plain_comparison(test):
                left, right = (self.evaluate(side, scope) for side in syntax.parts(test))
                if left.dtype.kind in "iu" and right.dtype.kind in "iu":
                    self._gaps[test] = right.astype(np.int64) - left.astype(np.int64)
        self._probe.watching = True

    def _loop(self, node: syntax.Loop, scope: Scope) -> None:
        weight = self._probe.paths.weight
        self._watched.update(_exits(node))
        self._plans.append(self._plan(node, scope))
        super()._loop(node, scope)
        self._plans.pop()
        self._probe.paths.weight = weight

    def _turn(self, node: syntax.Loop, scope: Scope) -> None:
        next(self._plans[-1])
        self._probe.start_afresh()
        super()._turn(node, scope)

    def _check_runaway(self, node: syntax.Loop, turns: int, steps: int) -> None:
        if steps > self.meter.budget.loop_steps:
            raise Refusal(
                f"this loop is still running after {turns:,} iterations, and no counter says when "
                "it will end; estimate a smaller input, or count the iterations in an integer",
                node.line,
            )

    def _plan(self, loop: syntax.Loop, scope: Scope) -> Iterator[None]:
        """Yields before each iteration that is simulated, having skipped any that are not."""
        tests = [test for condition in _exits(loop) for test in _tests(condition)]
        paths, start, done = self._probe.paths, self.meter.steps, 0
        outer_weight = paths.weight
        while True:
            history: list[State] = []
            block_start = self.meter.steps
            while not _is_block(len(history), self.meter.steps - block_start):
                yield
                history.append(self._state(tests, scope))
            block, steps = len(history), self._steady_steps(history)
            done += block
            is_certain = all(test in steps for test in tests)
            if not is_certain and done < _PATIENCE and self.meter.steps - start < _PATIENCE_STEPS:
                continue
            while (blocks := self._blocks_to_take(tests, steps, block)) > 1:
                # The block that stands for the others is the middle one, since they may grow.
                steady = [test for test in tests if test in steps]
                expected = {t: self._gaps[t] + blocks * block * steps[t] for t in steady}
                self._advance(steps, blocks // 2 * block)
                paths.weight = outer_weight * blocks
                for _ in range(block):
                    yield
                paths.weight = outer_weight
                skipped_after = (blocks - 1 - blocks // 2) * block
                self._advance(steps, skipped_after)
                for test, gap in expected.items():
                    self._gaps[test] = self._gaps[test] + skipped_after * steps[test]
                    if self.batch.active.where(self._gaps[test] != gap):
                        raise Refusal(
                            "it cannot skip ahead in this loop; keep its counter in a plain `var`",
                            loop.line,
                        )

    def _state(self, tests: list[Node], scope: Scope) -> State:
        state: State = {test: self._gaps[test] for test in tests if test in self._gaps}
        for place in (*scope.values(), *self._module_scope.values()):
            if isinstance(place, Register) and place.value.dtype.kind in "iu":
                state[place] = place.value
        return state

    def _steady_steps(self, history: list[State]) -> State:
        """The step of each integer that took the same one in every iteration."""
        steps: State = {}
        for key in history[0]:
            values = np.broadcast_arrays(*(state[key] for state in history))
            changes = np.diff(np.array(values, np.int64), axis=0)
            uneven = (changes != changes[0]).reshape(-1, changes.shape[-1]).any(axis=0)
            if not self.batch.active.where(uneven):
                steps[key] = changes[0]
        return steps

    def _blocks_to_take(self, tests: list[Node], steps: State, block: int) -> int:
        """How many blocks the next may stand for. The last iteration is always simulated."""
        left = np.full(self.batch.size, np.inf)
        for test in tests:
            if test in steps:
                gap, step = self._gaps[test], steps[test]
                left = np.minimum(left, np.where(gap * step < 0, -gap / step, np.inf))
        left = self.batch.active.pick(left) - 2
        has_counter = any(isinstance(key, Register) and step.any() for key, step in steps.items())
        if not (has_counter and np.isfinite(left).all()):
            return 0
        # Where lanes end at different times, short strides follow them as they drop out.
        return int(max(left.min(), left.max() / 4) // block)

    def _advance(self, steps: State, iterations: int) -> None:
        for counter, step in steps.items():
            if isinstance(counter, Register) and step.any():
                counter.write(self.batch.active, counter.value + iterations * step)

    def _call(self, node: syntax.Call, scope: Scope) -> Value:
        """A compare-exchange succeeds at once, since its retries depend on the whole launch."""
        result = super()._call(node, scope)
        if node.callee.name == COMPARE_EXCHANGE:
            self._probe.watching = False
            expected = self.evaluate(node.arguments[1], scope)
            self._probe.watching = True
            old = expected.astype(result["old_value"].dtype)
            return {"old_value": old, "exchanged": np.ones(1, bool)}
        return result

    _EXECUTORS: ClassVar[dict[type, Callable[..., Any]]] = {
        **Simulator._EXECUTORS,
        syntax.Loop: _loop,
    }
    _LOCATORS: ClassVar[dict[type, Callable[..., Any]]] = {
        **Simulator._LOCATORS,
        syntax.Call: _call,
    }


def _is_block(iterations: int, steps: int) -> bool:
    """It takes three iterations to see a fixed step, and a power of two keeps accesses aligned."""
    return iterations == _BLOCK or (iterations in (4, 8, 16) and steps >= _BLOCK_STEPS)


@functools.lru_cache(maxsize=1024)
def _exits(loop: syntax.Loop) -> list[Node]:
    """The conditions on which a lane may leave `loop`."""
    found = [condition for condition in (loop.condition, loop.break_if) if condition]

    def leaves(node: Node, keywords: tuple[str, ...]) -> bool:
        if isinstance(node, syntax.Jump):
            return node.keyword in keywords
        inner = ("return",) if isinstance(node, syntax.Loop | syntax.Switch) else keywords
        leaving = [part for part in syntax.parts(node) if leaves(part, inner)]
        if leaving and isinstance(node, syntax.If):
            found.extend(condition for condition, _ in node.branches)
        return bool(leaving)

    leaves(loop.body, ("break", "return"))
    return found


def _tests(condition: Node) -> list[Node]:
    """The parts that `&&`, `||` and `!` join into a condition."""
    is_joined = isinstance(condition, syntax.Chain) and condition.rest[0][0] in ("&&", "||")
    if is_joined or (isinstance(condition, syntax.Unary) and condition.operator == "!"):
        return [test for part in syntax.parts(condition) for test in _tests(part)]
    return [condition]


@functools.lru_cache(maxsize=1024)
def _is_plain_comparison(test: syntax.Chain) -> bool:
    """Whether it is a comparison that can be evaluated twice without harm."""
    calls = (node for node in syntax.walk(test) if isinstance(node, syntax.Call))
    return test.rest[0][0] in _COMPARISONS and all(call.callee.name in _PURE for call in calls)
