"""Finding the code that a function depends on, so as to tell when a cell has replaced it."""

import dis
import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

from gpulab.runtime.kernel import Kernel

_LONGEST_SEARCHED = 256  # A longer list holds data.


def code_behind(*functions: Any) -> list[Any]:
    """The kernels and functions that these reach by name. Two such lists differ after an edit."""
    homes = {"__main__", *(getattr(fn, "__module__", "__main__") for fn in functions)}
    found: list[Any] = []
    seen: dict[int, Any] = {}  # It keeps each object alive, so that no id is used twice.
    waiting = list(functions)
    while waiting:
        item = waiting.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        if isinstance(item, Kernel):
            found.append((item.source, item.entry_point, repr(item.config)))
        elif isinstance(item, dict | list | tuple):
            if len(item) <= _LONGEST_SEARCHED:
                waiting += item.values() if isinstance(item, dict) else item
        elif isinstance(item, partial):
            waiting += [item.func, item.args, item.keywords]
        elif isinstance(item, MethodType):
            waiting += [item.__func__, item.__self__]
        elif isinstance(item, staticmethod):
            waiting.append(item.__func__)
        elif getattr(item if inspect.isroutine(item) else type(item), "__module__", "") in homes:
            if isinstance(item, FunctionType):
                found.append(item.__code__)
                waiting += _used_by(item)
            else:
                waiting += [type(item), getattr(item, "__dict__", None)]
        elif isinstance(item, type) and item.__module__ in homes:
            waiting += vars(item).values()
    return found


def _used_by(function: FunctionType) -> Iterator[Any]:
    yield from (function.__globals__.get(name) for name in _names(function.__code__))
    yield from (function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents


def _names(code: CodeType) -> Iterator[str]:
    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
