"""`autotune`: the fastest right configuration that a time budget finds, kept for next time."""

import math
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.ops.planned import forget_plans
from gpulab.perf.compare import Tolerance
from gpulab.perf.shaders import short_hash
from gpulab.perf.space import (
    Config,
    Restrictions,
    Space,
    allowed,
    checked_space,
    describe,
    plain,
    plain_values,
)
from gpulab.perf.timing import require_seconds
from gpulab.perf.trial import Outcome, Row, Trials, progress_bar
from gpulab.runtime import tuning
from gpulab.runtime.device import device

__all__ = ["autotune"]

Point = tuple[int, ...]  # A configuration, as each value's position in its parameter's list.

_SECONDS_EACH = (0.02, 0.1)  # The least and the most time that one trial is given.
_RANDOM_SHARE = 0.5  # The budget's share for random tries. Then the best's neighbours go first.
_FINALISTS = 3
_GRACE_SECONDS = 5  # A search may overrun by this much while no configuration has worked.


def autotune(
    fn: Callable[..., Any],
    space: Mapping[str, Iterable[Any]],
    reference: Any = None,
    *,
    key: str = "",
    seconds: float = 30,
    rtol: float | None = None,
    atol: float | None = None,
    restrictions: Restrictions = None,
    retune: bool = False,
    progress: bool = True,
) -> Config:
    """The fastest configuration of `fn` that agrees with `reference`, found in about `seconds`.

    The result is kept in the user's cache under `key`, the adapter, the shaders, the space and the
    tensors' rough shapes, and is only checked the next time, unless `retune` is True. Ctrl-C
    returns the best so far, and the next call goes on from there. The rest is as for `sweep`.

    >>> autotune(lambda **c: matmul(a, b, kernel="pipelined", **c), {"tile": [64, 128]}, want)
    """
    lists = checked_space("autotune", fn, space)
    require_seconds("autotune", seconds)
    if not isinstance(key, str):
        raise ArgumentTypeError(f'autotune: key is a name, such as "my_kernel", not {key!r}.')
    configs = allowed("autotune", lists, restrictions)
    search = _Search(fn, lists, configs, reference, Tolerance(rtol, atol), seconds)
    name = search.identify(key)
    if name and not retune and (stored := tuning.lookup(search.device or device(), name)):
        search.resume(stored)
    try:
        search.run(progress)
    except KeyboardInterrupt:
        if not search.ranked():
            raise
        print(f"autotune: interrupted, so it keeps {describe(search.best())}.", file=sys.stderr)
    best = search.best()
    if name:
        tuning.store(search.device or device(), name, search.record())
    search.teach_matmul()
    return best


class _Search:
    """The configurations, and the score in seconds of each that was tried. Failure scores None."""

    def __init__(
        self,
        fn: Callable[..., Any],
        space: Space,
        configs: list[Config],
        reference: Any,
        tolerance: Tolerance,
        seconds: float,
    ) -> None:
        self._start, self._seconds, self._space = time.perf_counter(), seconds, space
        self._trials = Trials(fn, space, reference, tolerance)
        places = {n: {id(v): at for at, v in enumerate(values)} for n, values in space.items()}
        self._configs = {tuple(places[n][id(v)] for n, v in c.items()): c for c in configs}
        self._scores: dict[Point, float | None] = {}
        self._rows: dict[Point, Row] = {}  # A resumed search has scores but no rows.
        self._choices: dict[Point, list[tuple[str, dict]]] = {}
        self._finished_budget = -1.0  # The largest budget that a search has used up.
        self.device: Any = None

    def identify(self, key: str) -> str | None:
        """The cache's name for this problem, from the first configuration that runs."""
        for point in self._configs:
            outcome = self._try(point, None)
            if outcome.row.status in ("ok", "wrong") or self._is_late(_GRACE_SECONDS):
                break
        if not key and not outcome.row.shaders:
            return None
        space = {name: plain_values(values) for name, values in self._space.items()}
        matmuls = [name for name, _ in self._choices[point]]
        facts = space, list(self._configs), outcome.row.shaders, sorted(outcome.shapes), matmuls
        return f"autotune {key} {short_hash(repr(facts))}"

    def resume(self, stored: dict[str, Any]) -> None:
        """Take over an earlier search, if its winner is still right and its shaders the same."""
        with suppress(LookupError, TypeError, ValueError):  # A damaged record is just ignored.
            scores = {tuple(point): score and float(score) for point, score in stored["scores"]}
            budget = float(stored["budget"])
            winner = min((score, point) for point, score in scores.items() if score)[1]
            row = self._rows.get(winner) or self._try(winner, None).row
            is_same = row.shaders == plain(stored["shaders"])
            if row.status == "ok" and is_same and scores.keys() <= self._configs.keys():
                self._scores, self._finished_budget = scores | self._scores, budget

    def record(self) -> dict[str, Any]:
        shaders = self._row(self.ranked()[0]).shaders
        return {
            "scores": [*self._scores.items()],
            "budget": self._finished_budget,
            "shaders": shaders,
        }

    def run(self, progress: bool) -> None:
        untried = [point for point in self._configs if point not in self._scores]
        if not untried or self._seconds <= self._finished_budget:
            return
        random.Random(0).shuffle(untried)
        each = min(max(self._seconds / len(untried) / 3, _SECONDS_EACH[0]), _SECONDS_EACH[1])
        with progress_bar(range(len(untried)), "autotune", progress) as bar:
            for _ in bar:
                is_owed = not self.ranked() and any(r.status == "ok" for r in self._rows.values())
                if not is_owed and self._is_late(0 if self.ranked() else _GRACE_SECONDS):
                    break
                self._try(self._next(untried), each)
                if self.ranked():
                    bar.set_postfix_str(f"best {describe(self.best())}", refresh=False)
        # Among many timings the least is partly luck, so the leaders are timed again.
        leaders = self.ranked()[:_FINALISTS]
        for point in leaders if len(leaders) > 1 else ():
            if not self._is_late(0.1 * self._seconds):
                self._try(point, _SECONDS_EACH[1])
        self._finished_budget = self._seconds

    def ranked(self) -> list[Point]:
        return [point for _, point in sorted((s, p) for p, s in self._scores.items() if s)]

    def best(self) -> Config:
        if ranked := self.ranked():
            return dict(self._configs[ranked[0]])
        failed = [row for row in self._rows.values() if row.status != "ok"]
        counts = Counter(row.status for row in failed)
        telling = min(failed, key=lambda row: row.status == "illegal", default="Give it longer.")
        raise ArgumentError(
            "autotune: no configuration works "
            f"({', '.join(f'{count} {status}' for status, count in counts.items())}). {telling}"
        )

    def teach_matmul(self) -> None:
        """If the function is one matmul, `a @ b` will use the winner for shapes like these.

        The best of a lower rung alone would only slow it down.
        """
        self._row(winner := self.ranked()[0])
        if len(self._choices[winner]) == 1 and self.device is not None:
            name, choice = self._choices[winner][0]
            if choice["kernel"] == "pipelined" or "kernel" in self._space:
                tuning.store(self.device, name, choice)
                forget_plans()  # A convolution's plan may hold the product that it chose before.

    def _row(self, point: Point) -> Row:
        return self._rows.get(point) or self._try(point, None).row

    def _next(self, untried: list[Point]) -> Point:
        ranked = self.ranked()
        if ranked and self._is_late((_RANDOM_SHARE - 1) * self._seconds):
            return untried.pop(
                min(range(len(untried)), key=lambda i: math.dist(untried[i], ranked[0]))
            )
        return untried.pop()

    def _try(self, point: Point, seconds: float | None) -> Outcome:
        outcome = self._trials.run(self._configs[point], seconds)
        self._rows[point], self._choices[point] = outcome.row, outcome.choices
        self.device = outcome.device or self.device
        if outcome.row.status != "ok":
            self._scores[point] = None
        elif timing := outcome.row.timing:
            # Where Python sets the pace, the kernels' own time still tells the better one.
            self._scores[point] = (timing.median + (timing.kernel_time or timing.median)) / 2
        return outcome

    def _is_late(self, extra: float) -> bool:
        return time.perf_counter() - self._start >= self._seconds + extra
