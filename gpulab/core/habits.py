"""Answering a habit from NumPy or PyTorch with our spelling, in an error or a warning.

None of these names is an alias, since a name that works has to go on working for good.
"""

import inspect
import re
from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from gpulab.caller import warn
from gpulab.core import spellings
from gpulab.errors import ArgumentError, ArgumentTypeError, Error, UnknownNameError
from gpulab.runtime.device import Device
from gpulab.runtime.dtypes import as_dtype

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def refuse_name(owner: str, name: str, table: dict[str, str]) -> NoReturn:
    raise UnknownNameError(f"{owner} has no attribute {name!r}. {table.get(name, '')}".strip())


class _Refused:
    """An attribute that says what to write instead, whether it is read or set.

    A `__getattr__` could do that too, but would slow every other attribute of a tensor.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, tensor: Any, owner: Any = None) -> Any:
        return self if tensor is None else refuse_name("A tensor", self._name, spellings.TENSOR)

    def __set__(self, tensor: Any, value: Any) -> None:
        refuse_name("A tensor", self._name, spellings.TENSOR)


def _refused_operator(symbol: str, way_out: str) -> Callable[..., NoReturn]:
    def refuse(*operands: Any) -> NoReturn:
        raise ArgumentTypeError(f"Tensors have no {symbol}. {way_out}")

    return refuse


class Habits:
    """The methods and operators that other libraries' tensors have, and ours do not."""

    __slots__ = ()

    def __dir__(self) -> Iterable[str]:
        """Tab completion offers only what works."""
        kind = type(self)
        return [name for name in dir(kind) if not isinstance(getattr(kind, name), _Refused)]


for _name in spellings.TENSOR:
    setattr(Habits, _name, _Refused(_name))
for _symbol, (_methods, _way_out) in spellings.OPERATORS.items():
    for _name in _methods.split():
        setattr(Habits, f"__{_name}__", _refused_operator(_symbol, _way_out))


def explains_assignments(kind: type[T]) -> type[T]:
    """Decorates `Tensor`, so that `x.shape = ...` and `x.T += y` say what to write."""

    def refuse(name: str, tensor: Any, value: Any) -> NoReturn:
        raise UnknownNameError(f"x.{name} cannot be assigned. {spellings.ASSIGNMENTS[name]}")

    for name in spellings.ASSIGNMENTS:
        setattr(kind, name, getattr(kind, name).setter(partial(refuse, name)))
    return kind


def unpacked(arguments: tuple) -> tuple:
    """Both f(2, 3) and f((2, 3))."""
    return tuple(arguments[0]) if len(arguments) == 1 and np.iterable(arguments[0]) else arguments


def explains_arguments(function: F) -> F:
    """Decorates a function so that a call that does not fit, as with `dim=`, shows what would."""

    @wraps(function)
    def explained(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except TypeError as error:
            if not isinstance(error, Error):
                _check_call(function, arguments, keywords)
            raise

    return cast(F, explained)


def _check_call(function: Callable[..., Any], arguments: tuple, keywords: dict[str, Any]) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        name = function.__qualname__.removesuffix(".__init__").rpartition(".")[2]
        takes = [p for p in signature.parameters if p != "self"]
        hints = respelled(keywords.keys() - takes)
        raise ArgumentTypeError(f"{name}({', '.join(takes)}): {error}.{hints}") from None


def respelled(keywords: Iterable[str]) -> str:
    """A sentence for each of these keywords that has another spelling here."""
    return "".join(f" {spellings.KEYWORDS[k]}" for k in sorted(keywords) if k in spellings.KEYWORDS)


def check_reduction(name: str, axis: Any, keywords: dict[str, Any]) -> None:
    """np.sum(x) calls x.sum with NumPy's own keywords as None. Any others are a mistake."""
    if hasattr(axis, "_array") and name in ("max", "min"):
        raise ArgumentTypeError(f"{name} takes an axis. For two tensors, use gl.{name}imum(a, b).")
    if unknown := [k for k, v in keywords.items() if k not in ("dtype", "out") or v is not None]:
        raise ArgumentTypeError(
            f"{name} takes axis and keepdims, not {', '.join(unknown)}.{respelled(unknown)}"
        )


def warns_of_loose_sizes(randn: F) -> F:
    """Decorates `randn`, whose second argument is a seed where NumPy and PyTorch have a size."""

    @wraps(randn)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        result = randn(*arguments, **keywords)
        if len(arguments) > 1 and all(isinstance(n, int | np.integer) for n in arguments[:2]):
            size, seed = arguments[:2]
            warn(
                f"gl.randn({size}, {seed}) has shape ({size},), and {seed} is its seed. Write "
                f"gl.randn(({size}, {seed})) for a matrix, or gl.randn({size}, seed={seed})."
            )
        return result

    return cast(F, checked)


def check_transpose(axes: tuple, ndim: int) -> None:
    """PyTorch's `transpose(a, b)` swaps two axes. NumPy's, and ours, lists them all in order."""
    if len(axes) != 2 or not all(isinstance(axis, int | np.integer) for axis in axes):
        return
    given = f"transpose({axes[0]}, {axes[1]})"
    way_out = f"As in NumPy, it lists every axis in its new order. Write swapaxes{given[9:]}"
    if ndim > 2:
        raise ArgumentError(f"{given} must name each axis of {ndim} once. {way_out} to swap two.")
    if ndim == 2 and axes[0] in (0, -2) and axes[1] in (1, -1):
        warn(f"{given} leaves a matrix as it is. {way_out} or .T to swap them.")


def checked_place(device: Any) -> Any:
    """The argument of `.to`, which in PyTorch may be a type as well as a device."""
    if re.search("float|int|bool", str(device)) and not isinstance(device, Device):
        raise ArgumentError(f'.to takes "gpu" or "cpu". For {device}, use .astype().')
    return device


def asked_dtype(wanted: Any) -> np.dtype:
    """The type for a `dtype=` argument, with a warning if it is not the one that was named."""
    dtype = as_dtype(wanted)
    # Python's own float and int name a kind of number, not a width.
    is_loose = isinstance(wanted, type | str) and wanted in (float, int, "float", "int")
    if wanted is not None and not is_loose and np.dtype(wanted).name not in (dtype.name, "bool"):
        warn(
            f"A tensor cannot hold {np.dtype(wanted).name}, so this one is {dtype}. Its types are "
            "float32, float16, int32 and uint32."
        )
    return dtype


def type_name(value: Any) -> str:
    """A value's type, for a message. Another library's Tensor must not pass for ours."""
    name, library = type(value).__name__, type(value).__module__.partition(".")[0]
    return f"{library}.{name}" if name == "Tensor" else name
