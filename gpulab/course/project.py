"""`Project`: an exercise with no hints and no solution on offer, whose answers are also scored."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import Case
from gpulab.perf.sizing import fitting_size

# Long sums of ordinary values. An answer that leaves out one of their terms is further off.
_RTOL, _ATOL = 1e-3, 2e-5
_HALVINGS = 4


class Project(Exercise):
    """A kernel to make as fast as the library's. The other arguments are `Exercise`'s.

    library
        The library's own kernels for the task, as a function of the input tensors, by name.
    scored_at
        The sizes at which answers are scored. The last is the length, which may be cut.
    scored_inputs
        A function of `rng` and those sizes, which returns the inputs in a dict.
    """

    offers_solution = False

    def __init__(
        self,
        *arguments: Any,
        library: Callable[..., Any],
        scored_at: Mapping[str, int],
        scored_inputs: Callable[..., dict[str, np.ndarray]],
        **fields: Any,
    ) -> None:
        super().__init__(*arguments, **fields)
        self.library, self.scored_at, self._scored_inputs = library, scored_at, scored_inputs
        *_, (self._length_name, self.full_length) = scored_at.items()

    def scored_case(self, length: int, seed: int | str = 0) -> Case:
        """A case like the one that is scored, at this length."""
        sizes: dict[str, Any] = {**self.scored_at, self._length_name: length}
        rng = np.random.default_rng(list(f"{seed} {self.name}".encode()))
        made = self._scored_inputs(rng, **sizes)
        inputs = {name: np.asarray(values, self.buffers[name]) for name, values in made.items()}
        case = Case(sizes, sizes, inputs, {}, _RTOL, dict.fromkeys(self.outputs, _ATOL))
        return replace(case, expected=self._expected(case.known))

    def fitting_length(self, h100_seconds: float, speed: float | None = None) -> int:
        """A length that is safe on this GPU, for a kernel that takes so long at the full one."""
        lengths = [self.full_length >> step for step in range(_HALVINGS + 1)]
        return fitting_size(lengths, h100_seconds=h100_seconds, speed=speed)
