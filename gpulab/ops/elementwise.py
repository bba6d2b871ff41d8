"""Elementwise ops: one table of formulas, each with the gradient of each of its inputs.

The inputs are `a`, `b` and `c`, and `g` is the gradient of the result.
"""

import math
from typing import Any

import numpy as np

from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import launch_size
from gpulab.ops.formula import Formula, Operand
from gpulab.ops.limits import WORKGROUP_SIZE
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.device import Device
from gpulab.wgsl.scalars import FLOAT16, UINT32


def _sigmoid(a: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -a))


def _normal_cdf(a: np.ndarray) -> np.ndarray:
    return np.vectorize(math.erfc, otypes=[float])(-a / math.sqrt(2)) / 2


def _gelu_slope(a: np.ndarray) -> np.ndarray:
    return _normal_cdf(a) + a * np.exp(-a * a / 2) / math.sqrt(2 * math.pi)


def _gelu_logit(a: np.ndarray) -> np.ndarray:
    return math.sqrt(8 / math.pi) * (a + 0.044715 * a * a * a)


def _gelu_tanh_slope(a: np.ndarray) -> np.ndarray:
    tame, gate = np.clip(a, -20, 20), _sigmoid(_gelu_logit(a))
    return gate + tame * math.sqrt(8 / math.pi) * (1 + 0.134145 * tame**2) * gate * (1 - gate)


def _share(relation: str) -> Formula:
    """The gradient of maximum or minimum: all of it to the winner, half of it in a tie."""
    loses = np.less if relation == "<" else np.greater
    return Formula(
        f"select(select(g, g / 2.0, a == b), 0.0, a {relation} b)",
        lambda a, b, g: np.where(loses(a, b), 0, np.where(a == b, g / 2, g)),
    )


# Besides passing a gradient on, this fills, casts, clones and broadcasts.
IDENTITY = Formula("g", lambda g: g, exact=True)
NEGATED = Formula("-g", lambda g: -g)

TABLE: dict[str, tuple[Formula, ...]] = {
    "neg": (Formula("-a", lambda a: -a), NEGATED),
    "exp": (
        Formula("exp(a)", lambda a: np.exp(a)),
        Formula("g * exp(a)", lambda a, g: g * np.exp(a)),
    ),
    "log": (Formula("log(a)", lambda a: np.log(a)), Formula("g / a", lambda a, g: g / a)),
    "sqrt": (
        Formula("sqrt(a)", lambda a: np.sqrt(a)),
        Formula("0.5 * g / sqrt(a)", lambda a, g: 0.5 * g / np.sqrt(a)),
    ),
    "rsqrt": (
        Formula("1.0 / sqrt(a)", lambda a: 1 / np.sqrt(a)),
        Formula("-0.5 * g / a / sqrt(a)", lambda a, g: -0.5 * g / a / np.sqrt(a)),
    ),
    "abs": (
        Formula("abs(a)", lambda a: np.abs(a)),
        Formula("g * sign(a)", lambda a, g: g * np.sign(a)),
    ),
    "sin": (
        Formula("sine(a)", lambda a: np.sin(a), "trig"),
        Formula("g * cos(wrapped(a))", lambda a, g: g * np.cos(a), "trig"),
    ),
    "cos": (
        Formula("cos(wrapped(a))", lambda a: np.cos(a), "trig"),
        Formula("-g * sine(a)", lambda a, g: -g * np.sin(a), "trig"),
    ),
    "relu": (
        Formula("larger(a, 0.0)", lambda a: np.maximum(a, 0)),
        Formula("select(0.0, g, a > 0.0 || is_nan(a))", lambda a, g: np.where(a <= 0, 0, g)),
    ),
    "sigmoid": (
        Formula("sigmoid(a)", _sigmoid, "activations"),
        Formula("g * sigmoid_slope(a)", lambda a, g: g * _sigmoid(a) * _sigmoid(-a), "activations"),
    ),
    "silu": (
        Formula("a * sigmoid(a)", lambda a: a * _sigmoid(a), "activations"),
        Formula(
            "g * (sigmoid(a) + a * sigmoid_slope(a))",
            lambda a, g: g * _sigmoid(a) * (1 + a * _sigmoid(-a)),
            "activations",
        ),
    ),
    "tanh": (
        Formula("stable_tanh(a)", lambda a: np.tanh(a), "activations"),
        Formula(
            "g * 4.0 * sigmoid_slope(2.0 * a)", lambda a, g: g / np.cosh(a) ** 2, "activations"
        ),
    ),
    "gelu": (
        Formula("a * normal_cdf(a)", lambda a: a * _normal_cdf(a), "activations"),
        Formula(
            "g * (normal_cdf(a) + a * normal_pdf(a))",
            lambda a, g: g * _gelu_slope(a),
            "activations",
        ),
    ),
    "gelu_tanh": (
        Formula(
            "a * sigmoid(gelu_logit(a))", lambda a: a * _sigmoid(_gelu_logit(a)), "activations"
        ),
        Formula("g * gelu_tanh_slope(a)", lambda a, g: g * _gelu_tanh_slope(a), "activations"),
    ),
    "add": (Formula("a + b", lambda a, b: a + b, exact=True), IDENTITY, IDENTITY),
    "sub": (Formula("a - b", lambda a, b: a - b, exact=True), IDENTITY, NEGATED),
    "mul": (
        Formula("a * b", lambda a, b: a * b, exact=True),
        Formula("g * b", lambda b, g: g * b),
        Formula("g * a", lambda a, g: g * a),
    ),
    "div": (
        Formula("a / b", lambda a, b: a / b),
        Formula("g / b", lambda b, g: g / b),
        Formula("-g * (a / b) / b", lambda a, b, g: -g * (a / b) / b),
    ),
    "pow": (
        Formula("power(a, b)", lambda a, b: a**b, "power"),
        Formula(
            "select(g * b * power(a, b - 1.0), 0.0, b == 0.0)",
            lambda a, b, g: np.where(b == 0, 0, g * b * a ** (b - 1)),
            "power",
        ),
        Formula(
            "select(g * power(a, b) * log(a), 0.0, a == 0.0 && b >= 0.0)",
            lambda a, b, g: np.where((a == 0) & (b >= 0), 0, g * a**b * np.log(a)),
            "power",
        ),
    ),
    "maximum": (
        Formula("larger(a, b)", lambda a, b: np.maximum(a, b), exact=True, on_integers="max(a, b)"),
        _share("<"),
        _share(">"),
    ),
    "minimum": (
        Formula(
            "smaller(a, b)", lambda a, b: np.minimum(a, b), exact=True, on_integers="min(a, b)"
        ),
        _share(">"),
        _share("<"),
    ),
    "clip": (
        Formula(
            "smaller(larger(a, b), c)",
            lambda a, b, c: np.clip(a, b, c),
            exact=True,
            on_integers="min(max(a, b), c)",
        ),
        Formula(
            "select(0.0, g, b <= a && a <= c)",
            lambda a, b, c, g: np.where((b <= a) & (a <= c), g, 0),
        ),
        Formula(
            "select(0.0, g, a < b && b <= c)", lambda a, b, c, g: np.where((a < b) & (b <= c), g, 0)
        ),
        Formula(
            "select(0.0, g, c < a || c < b)", lambda a, b, c, g: np.where((c < a) | (c < b), g, 0)
        ),
    ),
    "where": (
        Formula("select(b, a, bool(c))", lambda a, b, c: np.where(c, a, b), exact=True),
        Formula("select(0.0, g, bool(c))", lambda c, g: np.where(c, g, 0)),
        Formula("select(g, 0.0, bool(c))", lambda c, g: np.where(c, 0, g)),
    ),
}


def _comparison(relation: str, compare: Any) -> Formula:
    ordered = f"a {relation} b && !is_nan(a) && !is_nan(b)"
    return Formula(ordered, lambda a, b: compare(a, b), exact=True, on_integers=f"a {relation} b")


COMPARISONS = {
    "less": _comparison("<", np.less),
    "less_equal": _comparison("<=", np.less_equal),
    "greater": _comparison(">", np.greater),
    "greater_equal": _comparison(">=", np.greater_equal),
    "equal": _comparison("==", np.equal),
    "not_equal": Formula(
        "a != b || is_nan(a) || is_nan(b)", lambda a, b: a != b, exact=True, on_integers="a != b"
    ),
}


class Elementwise(Op):
    """One row of the table. Autograd sums each gradient over the axes that were broadcast."""

    def __init__(self, name: str, workgroup_size: int | None = None) -> None:
        self.name = name
        self.workgroup_size = launch_size(name, workgroup_size) or WORKGROUP_SIZE

    def forward(self, *inputs: Operand) -> Array:
        formula = TABLE[self.name][0]
        if self.needs_grad:
            # Keep only what the wanted gradients mention: nothing at all, for an addition.
            mentioned = {key for _, gradient in self._wanted() for key in gradient.operands}
            named = zip(formula.operands, inputs, strict=True)
            self.save(*(x if key in mentioned else None for key, x in named))
        return formula(self.name, *inputs, workgroup_size=self.workgroup_size)

    def backward(self, grad: Array) -> list[Array | None]:
        values = dict(zip(TABLE[self.name][0].operands, self.saved, strict=True), g=grad)
        grads: list[Array | None] = [None] * len(self.needs_grad)
        for position, gradient in self._wanted():
            operands = [values[key] for key in gradient.operands]
            grads[position] = (
                grad if gradient is IDENTITY else gradient(f"{self.name}_backward", *operands)
            )
        return grads

    def _wanted(self) -> list[tuple[int, Formula]]:
        """The inputs that need a gradient, each with the formula for it."""
        gradients = enumerate(TABLE[self.name][1:])
        return [(position, formula) for position, formula in gradients if self.needs_grad[position]]


def add(a: Array, b: Operand) -> Array:
    return TABLE["add"][0]("add", a, b)


def compare(name: str, a: Operand, b: Operand) -> Array:
    """1 where the comparison holds, and 0 where it does not."""
    if any(isinstance(x, Array) and x.dtype == FLOAT16 for x in (a, b)):
        with np.errstate(over="ignore"):  # As in NumPy, 0.1 means the float16 nearest to it.
            a, b = (x if isinstance(x, Array) else float(np.float16(x)) for x in (a, b))
    return COMPARISONS[name](name, a, b, dtype=UINT32)


def full(shape: Shape, value: float, dtype: np.dtype, device: Device | None) -> Array:
    """A new array that holds one value everywhere."""
    return IDENTITY("fill", value, out=Array.empty(shape, dtype, device))


def cast(x: Array, dtype: np.dtype) -> Array:
    """The array in another type, or itself if it has that type. Floats round towards zero."""
    if x.dtype == dtype:
        return x
    if x.device is None and x.dtype.kind == "f" and dtype.kind != "f":
        # WGSL stops at the last float32 that fits, where NumPy would wrap round.
        low, high = np.iinfo(dtype).min, np.nextafter(np.float32(np.iinfo(dtype).max), 0)
        out = x.new(dtype=dtype)
        on_cpu(lambda values: values.clip(low, high), [x], out)
        return out
    return IDENTITY("cast", x, dtype=dtype)


def clone(x: Array) -> Array:
    """A copy made by a kernel, which is several times faster than a buffer copy."""
    return IDENTITY("clone", x, dtype=x.dtype)


class Cast(Op):
    name = "astype"

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype

    def forward(self, x: Array) -> Array:
        return clone(x) if x.dtype == self.dtype else cast(x, self.dtype)

    def backward(self, grad: Array) -> Array:
        return grad  # Autograd gives every gradient its input's type.
