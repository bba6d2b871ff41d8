"""Evaluating the constant expressions that size a workgroup or an array.

WGSL arithmetic is nearly Python's, so an expression is respelled and handed to Python's parser.
"""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from gpulab.errors import Error, ShaderError


def _divide(a: Any, b: Any) -> Any:
    return (a - np.fmod(a, b)) // b if np.result_type(a, b).kind == "i" else a / b


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: _divide,
    ast.Mod: np.fmod, ast.LShift: np.left_shift, ast.RShift: np.right_shift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.USub: operator.neg, ast.Not: operator.not_,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.And: all, ast.Or: any,
}  # fmt: skip

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "u32": int, "i32": int, "f32": float, "f16": float, "bool": bool,
    "min": np.minimum, "max": np.maximum, "clamp": np.clip, "abs": abs, "dot": np.dot,
    "ceil": np.ceil, "floor": np.floor, "round": np.round, "trunc": np.trunc,
    "sqrt": np.sqrt, "pow": np.float_power, "exp2": np.exp2, "log2": np.log2,
    "firstLeadingBit": lambda n: int(n).bit_length() - 1,
    "countTrailingZeros": lambda n: int(n & -n).bit_length() - 1,
    "select": lambda if_false, if_true, condition: if_true if condition else if_false,
    "array": lambda *items: np.array(items),
}  # fmt: skip

_RESPELLINGS = [
    (r"\b(vec\d|array)\s*<[^()]*>", r"\1"),
    (r"\b(0[xX][\da-fA-F]+)[iu]?\b", lambda match: str(int(match[1], 16))),
    (r"\b(\d[\d.eE]*)[iu]\b", r"\1"),
    (r"(?<![\w.])(?<![eE][+-])(\d+)[fh]\b", r"\1.0"),
    (r"\b(\d[\d.eE]*)[fh]\b", r"\1"),
    (r"(?<![\w.])([^\W\d]\w*)", r"_\1"),  # So that no name is a Python keyword.
    (r"&&", " and "),
    (r"\|\|", " or "),
    (r"!(?!=)", " not "),
]


def evaluate(expression: str, lookup: Callable[[str], Any]) -> Any:
    """The value of a WGSL expression, with `lookup` giving the value of each name in it."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(number):
                return number
            case ast.Name(name):
                return name == "_true" if name in ("_true", "_false") else lookup(name[1:])
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.UnaryOp(unary, operand):
                return _OPERATORS[type(unary)](value(operand))
            case ast.BoolOp(joiner, operands):
                return _OPERATORS[type(joiner)](map(value, operands))
            case ast.Call(ast.Name(name), arguments) if name.startswith("_vec"):
                return np.resize(np.hstack([value(a) for a in arguments]), int(name[4]))
            case ast.Call(ast.Name(name), arguments):
                return FUNCTIONS[name[1:]](*map(value, arguments))
            case ast.Attribute(vector, component):
                return value(vector)["xyzwrgba".index(component) % 4]
            case ast.Subscript(items, index):
                return value(items)[value(index)]
        raise ValueError(node)

    python = expression
    for pattern, replacement in _RESPELLINGS:
        python = re.sub(pattern, replacement, python)  # type: ignore[call-overload]
    try:
        return value(ast.parse(f"({python})", mode="eval").body)
    except Error:
        raise
    except (SyntaxError, LookupError, ValueError, TypeError, ArithmeticError):
        raise ShaderError(
            f"gpulab checks sizes before it launches, and cannot work out `{expression.strip()}`. "
            "Write it as plain arithmetic on constants."
        ) from None
