"""Formulas on an exercise's sizes, such as `ceil(cols / 16), rows`.

Students write these too, so a formula is parsed and walked here. Python never runs it.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from gpulab.errors import ArgumentError

MAX_CHARACTERS = 200

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ceil": math.ceil,
    "floor": math.floor,
    "min": min,
    "max": max,
}


def evaluate(formula: str, sizes: Mapping[str, float]) -> list[Fraction]:
    """The exact value of each comma-separated part of `formula`."""

    def value(node: ast.expr) -> Fraction:
        match node:
            case ast.Constant(int(number) | float(number)):
                return Fraction(str(number))
            case ast.Name(name):
                return Fraction(str(sizes[name]))
            case ast.BinOp(left, op, right):
                return Fraction(_OPERATORS[type(op)](value(left), value(right)))
            case ast.Call(ast.Name(name), arguments, []):
                return Fraction(_FUNCTIONS[name](*map(value, arguments)))
        raise ValueError(node)

    if len(formula) > MAX_CHARACTERS:
        raise ArgumentError(f"A formula may have {MAX_CHARACTERS} characters, not {len(formula)}.")
    try:
        tree = ast.parse(re.sub(r"\b(\d+)[ui]\b", r"\1", formula).strip() or "()", mode="eval").body
        return [value(part) for part in (tree.elts if isinstance(tree, ast.Tuple) else [tree])]
    except ZeroDivisionError:
        raise ArgumentError(f"`{formula}` divides by zero at {spell(sizes)}.") from None
    except (SyntaxError, KeyError, ValueError, TypeError):
        raise ArgumentError(
            f"`{formula}` is not plain arithmetic. Use numbers, the sizes ({', '.join(sizes)}), "
            f"+ - * / // %, and {', '.join(_FUNCTIONS)}."
        ) from None


def whole_numbers(formula: str, sizes: Mapping[str, float]) -> tuple[int, ...]:
    """The value of a formula for a shape or a grid."""
    parts = evaluate(formula, sizes)
    for part in parts:
        if part.denominator != 1 or part < 0:
            raise ArgumentError(
                f"`{formula}` gives {float(part):g} at {spell(sizes)}, but a count must be a whole "
                "number, and not negative. ceil(...) rounds up."
            )
    return tuple(map(int, parts))


def spell(sizes: Mapping[str, float]) -> str:
    """Sizes for a sentence: `rows = 2, cols = 5`."""
    return ", ".join(f"{name} = {size:g}" for name, size in sizes.items())
