"""WGSL's operators. Where C's own could give another result, a helper stands in.

That is only where it could: `i / 4u` and a loop's `k++` stay as they are, because the bounds of
their operands are known.
"""

from dataclasses import replace

import numpy as np

from gpulab.checker import operators as arithmetic
from gpulab.ports.translator import library
from gpulab.ports.translator.code import PRECEDENCE, UNARY, Bounds, Code, called
from gpulab.ports.translator.types import is_matrix
from gpulab.ports.translator.unit import Unit
from gpulab.ports.translator.values import F32, I32, U32, convert, limits, literal
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.scalars import BOOL, FLOAT16, FLOAT32, INT32

_NAMES = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "modulo",
    "&": "and", "|": "or", "^": "xor", "<<": "shift_left", ">>": "shift_right",
    "==": "equal", "!=": "not_equal", "<": "less", "<=": "less_equal",
    ">": "greater", ">=": "greater_equal",
}  # fmt: skip
_UNARY_NAMES = {"-": "negate", "!": "not", "~": "invert"}
# For each kind of scalar, the operators that mean the same in C whatever their operands.
_ALWAYS_SAFE = {"f": "+ - * /", "u": "+ - * & | ^ ~", "i": "& | ^ ~", "b": "& |"}


def binary(unit: Unit, operator: str, left: Code, right: Code, result: Numeric) -> Code:
    dtype = left.type.dtype
    if result.shape:
        return _on_vectors(unit, operator, left, right, result)
    if dtype == FLOAT16 and (operator == "%" or not unit.dialect.has_half_operators):
        wide = convert(unit, left, F32), convert(unit, right, F32)
        return convert(unit, binary(unit, operator, *wide, _widened(result)), result)
    if dtype == FLOAT32 and operator == "%":
        return called(unit.dialect.math.format("fmod"), result, [left, right])
    if dtype == BOOL and operator in "&|":
        return convert(unit, infix(operator, left, right, I32), result)
    if result.dtype.kind in "iu":
        return _on_integers(unit, operator, left, right, result)
    return infix(operator, left, right, result)


def unary(unit: Unit, operator: str, x: Code) -> Code:
    type, dialect = x.type, unit.dialect
    prefixed = Code(
        f"{operator}({x})" if x.text[0] == operator else f"{operator}{x:unary}", type, UNARY
    )
    if type.shape and not _is_native(unit, operator, type):
        name = f"operator{operator}" if dialect.has_overloads else _UNARY_NAMES[operator]
        call = library.by_component(unit, name, lambda a: operator + a, type, [x])
        return prefixed if dialect.has_overloads else call
    if type.dtype == FLOAT16 and not dialect.has_half_operators:
        return convert(unit, unary(unit, operator, convert(unit, x, F32)), type)
    if type == I32 and operator == "-":
        low, high = x.bounds or limits(type)
        if low == limits(type)[0]:
            return binary(unit, "-", literal(unit, 0, type), x, type)
        return replace(prefixed, bounds=(-high, -low))
    return prefixed


def infix(operator: str, left: Code, right: Code, result: Numeric) -> Code:
    """C's own operator."""
    if right.uncast and not left.uncast:
        right = right.uncast
    elif left.uncast and operator not in ("<<", ">>"):
        left = left.uncast
    level = PRECEDENCE[operator]
    return Code(f"{left.at(level)} {operator} {right.at(level + 1)}", result, level)


def allow_compound(unit: Unit, operator: str, left: Numeric, right: Numeric) -> None:
    """Where `a + b` is an overload of ours, `a += b` needs one too."""
    if left.shape and unit.dialect.has_overloads:
        parameters = f"{unit.types.name(left)}& a, {unit.types.name(right)} b"
        text = f"$function void $name({parameters}) {{ a = a {operator} b; }}"
        unit.c_helper(f"operator{operator}=", text, [])


def _widened(type: Numeric) -> Numeric:
    return F32 if type.dtype == FLOAT16 else type


def _is_native(unit: Unit, operator: str, type: Numeric) -> bool:
    dialect = unit.dialect
    if not dialect.has_vectors or (type.dtype == FLOAT16 and not dialect.has_half_operators):
        return False
    is_comparison = (
        operator == "!" or PRECEDENCE["=="] <= PRECEDENCE.get(operator, 0) <= PRECEDENCE["<"]
    )
    if is_comparison:
        return dialect.compares_vectors
    return operator in _ALWAYS_SAFE[type.dtype.kind].split()


def _on_vectors(unit: Unit, operator: str, left: Code, right: Code, result: Numeric) -> Code:
    left, right = replace(left, uncast=None), replace(right, uncast=None)
    has_matrix = is_matrix(left.type) or is_matrix(right.type)
    if not has_matrix and _is_native(unit, operator, left.type):
        return infix(operator, left, right, result)
    name = f"operator{operator}" if unit.dialect.has_overloads else _NAMES[operator]
    if has_matrix and operator == "*" and left.type.shape and right.type.shape:
        formula = library.product(left.type, right.type, result)
        call = unit.call_formula(name, formula, result, [left, right])
    else:
        call = library.by_component(
            unit, name, f"{{}} {operator} {{}}".format, result, [left, right]
        )
    return infix(operator, left, right, result) if unit.dialect.has_overloads else call


def _on_integers(unit: Unit, operator: str, left: Code, right: Code, type: Numeric) -> Code:
    (least, most), is_signed = limits(type), type.dtype == INT32
    a, b = left.bounds or limits(type), right.bounds or limits(right.type)
    if operator in ("<<", ">>") and b[1] > 31:
        b = (0, 31)
        if not (unit.dialect.masks_shifts or unit.is_guarded):
            right = infix("&", right, literal(unit, 31, U32), U32)
    if operator in ("/", "%"):
        may_overflow = is_signed and a[0] == least and b[0] <= -1 <= b[1]
        if (b[0] <= 0 <= b[1] or may_overflow) and not unit.is_guarded:
            return library.call(unit, _NAMES[operator], type, [left, right])
    bounds = _bounds(operator, a, b, type)
    fits = bounds is not None and least <= bounds[0] and bounds[1] <= most
    if is_signed and not unit.is_guarded:
        if operator == "<<" and not (fits and a[0] >= 0):
            return convert(unit, infix("<<", convert(unit, left, U32), right, U32), type)
        if operator in ("+", "-", "*") and not fits:
            return _wrapping(unit, operator, left, right)
    return replace(infix(operator, left, right, type), bounds=bounds if fits else None)


def _wrapping(unit: Unit, operator: str, left: Code, right: Code) -> Code:
    """`i32(i) - 2` becomes `(int)(i - 2u)`. With no such cast to move, it takes a helper."""
    if not (left.unsigned or right.unsigned):
        return library.call(unit, f"wrapping_{_NAMES[operator][:3]}", I32, [left, right])
    a, b = (
        literal(unit, int(x.text), U32) if x.text.isdigit() else convert(unit, x, U32)
        for x in (left, right)
    )
    return convert(unit, infix(operator, a, b, U32), I32)


def _bounds(operator: str, a: Bounds, b: Bounds, type: Numeric) -> Bounds | None:
    """The least and the most that the result can be, before it wraps round."""
    match operator:
        case "+":
            return a[0] + b[0], a[1] + b[1]
        case "-":
            return a[0] - b[1], a[1] - b[0]
        case "*":
            corners = [x * y for x in a for y in b]
        case "<<":
            corners = [x << y for x in a for y in b]
        case ">>":
            corners = [x >> y for x in a for y in b]
        case _ if a[0] == a[1] and b[0] == b[1]:
            operands = (np.array([x[0]], type.dtype) for x in (a, b))
            corners = arithmetic.binary(operator, *operands).tolist()
        case "/" if b[0] > 0:
            corners = [int(x / y) for x in a for y in b]
        case "%" if b[0] > 0:
            return (0 if a[0] >= 0 else 1 - b[1]), b[1] - 1
        case "&" if a[0] >= 0 or b[0] >= 0:
            return 0, min(x[1] for x in (a, b) if x[0] >= 0)
        case _:
            return None
    return min(corners), max(corners)
