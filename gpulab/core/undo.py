"""Undoing what a measured function changes in Python: gradients, optimisers, random numbers.

A sweep calls a training step many times, and must leave the training where it was. The tensors
that kernels write are put back by perf/guard.py, which sees every launch.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Self
from weakref import WeakKeyDictionary

_journal: ContextVar["Journal | None"] = ContextVar("journal", default=None)


class Journal:
    """Inside its `with` block, changes are noted. Leaving the block undoes them."""

    keeps_graphs = False  # Whether a backward inside it leaves the graph to be used again.

    def __init__(self) -> None:
        # The keys are weak, so that what a measured function makes and drops is freed as usual.
        self.states: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def __enter__(self) -> Self:
        self._token = _journal.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _journal.reset(self._token)
        self.undo()

    def note(self, owner: Any, state: Callable[[], Any]) -> None:
        self.states[owner] = state()

    def undo(self) -> None:
        """Put everything back as it was when the block began."""
        for owner, state in list(self.states.items()):
            owner._roll_back(state)


def must_keep_graphs() -> bool:
    return (journal := _journal.get()) is not None and journal.keeps_graphs


def before_change(owner: Any, state: Callable[[], Any]) -> None:
    """Say that `owner` is about to change. To undo that, `owner._roll_back` is given `state()`."""
    if (journal := _journal.get()) is not None and owner not in journal.states:
        journal.note(owner, state)
