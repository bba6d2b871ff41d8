"""Python's operators, each spelt out as a call of one of a few methods that `Tensor` provides."""

from collections.abc import Callable
from typing import Any, Self


class Operators:
    """`a + b` calls `a.__add__(b)`, or `b.__radd__(a)` if only b is a tensor. `+=` is __iadd__."""

    __slots__ = ()
    __array_priority__ = 100  # So that `np.float32(2) * x` comes here rather than to NumPy.

    item: Callable[[], Any]
    _unary: Callable[..., Self]
    _binary: Callable[..., Self]
    _in_place: Callable[..., Self]
    _matmul: Callable[..., Self]
    _compare: Callable[..., Self]
    _combine: Callable[..., Self]
    _invert: Callable[..., Self]

    # A tensor of one element as a Python value

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    # Arithmetic

    def __add__(self, other: Any) -> Self:
        return self._binary("add", self, other)

    def __radd__(self, other: Any) -> Self:
        return self._binary("add", other, self)

    def __iadd__(self, other: Any) -> Self:
        return self._in_place("add", other)

    def __sub__(self, other: Any) -> Self:
        return self._binary("sub", self, other)

    def __rsub__(self, other: Any) -> Self:
        return self._binary("sub", other, self)

    def __isub__(self, other: Any) -> Self:
        return self._in_place("sub", other)

    def __mul__(self, other: Any) -> Self:
        return self._binary("mul", self, other)

    def __rmul__(self, other: Any) -> Self:
        return self._binary("mul", other, self)

    def __imul__(self, other: Any) -> Self:
        return self._in_place("mul", other)

    def __truediv__(self, other: Any) -> Self:
        return self._binary("div", self, other)

    def __rtruediv__(self, other: Any) -> Self:
        return self._binary("div", other, self)

    def __itruediv__(self, other: Any) -> Self:
        return self._in_place("div", other)

    def __pow__(self, other: Any) -> Self:
        return self._binary("pow", self, other)

    def __rpow__(self, other: Any) -> Self:
        return self._binary("pow", other, self)

    def __ipow__(self, other: Any) -> Self:
        return self._in_place("pow", other)

    def __neg__(self) -> Self:
        return self._unary("neg")

    def __abs__(self) -> Self:
        return self._unary("abs")

    def __matmul__(self, other: Any) -> Self:
        return self._matmul(self, other)

    def __rmatmul__(self, other: Any) -> Self:
        return self._matmul(other, self)

    # Comparisons, which give masks

    def __lt__(self, other: Any) -> Self:
        return self._compare("less", other)

    def __le__(self, other: Any) -> Self:
        return self._compare("less_equal", other)

    def __gt__(self, other: Any) -> Self:
        return self._compare("greater", other)

    def __ge__(self, other: Any) -> Self:
        return self._compare("greater_equal", other)

    def __eq__(self, other: Any) -> Self:  # type: ignore[override]
        return self._compare("equal", other)

    def __ne__(self, other: Any) -> Self:  # type: ignore[override]
        return self._compare("not_equal", other)

    __hash__ = object.__hash__  # Defining __eq__ would take it away.

    # Logic on masks

    def __and__(self, other: Any) -> Self:
        return self._combine("minimum", other)

    def __or__(self, other: Any) -> Self:
        return self._combine("maximum", other)

    def __invert__(self) -> Self:
        return self._invert()
