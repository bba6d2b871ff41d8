"""Helpers in WGSL: those of shaders/ports/helpers.wgsl, and those that depend on a shape."""

import functools
import re
from collections.abc import Callable, Sequence

from gpulab.ports.translator.code import Code
from gpulab.ports.translator.unit import Unit
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.template import shipped


def call(unit: Unit, name: str, result: Numeric, arguments: Sequence[Code]) -> Code:
    """A call of a function in helpers.wgsl, with T as the type of its first argument."""
    type, scalar = arguments[0].type, Numeric(arguments[0].type.dtype)
    text = _functions().get(f"{name}_{scalar}") or _functions()[name]
    text = re.sub(r"\bS\b", str(scalar), re.sub(r"\bT\b", str(type), text))
    return unit.call_wgsl(name, text, result, arguments, is_guarded=True)


def by_component(
    unit: Unit, name: str, formula: Callable[..., str], result: Numeric, arguments: Sequence[Code]
) -> Code:
    """A call of a helper that applies `formula` to each component, or each column, in turn."""
    named = list(zip("abcd", arguments, strict=False))
    parts = (
        formula(*(f"{name}[{n}]" if x.type.shape else name for name, x in named))
        for n in range(result.count)
    )
    return unit.call_formula(name, f"{result}({', '.join(parts)})", result, arguments)


def product(left: Numeric, right: Numeric, result: Numeric) -> str:
    """`a * b` for a matrix and a vector, or two matrices. A matrix's shape is (columns, rows)."""
    if len(right.shape) == 1:
        return " + ".join(f"a[{n}] * b[{n}]" for n in range(right.count))
    column = "dot(a, b[{}])" if len(left.shape) == 1 else "a * b[{}]"
    return f"{result}({', '.join(map(column.format, range(right.count)))})"


def over_shape(name: str, type: Numeric, result: Numeric) -> str | None:
    """The formula of a built-in function that has a term for each component, if `name` is one."""
    each = range(type.count)
    match name:
        case "dot":
            return " + ".join(f"a[{n}] * b[{n}]" for n in each)
        case "all" | "any":
            return (" && " if name == "all" else " || ").join(f"a[{n}]" for n in each)
        case "transpose":
            cells = (f"a[{column}][{row}]" for row in range(result.count) for column in each)
            return f"{result}({', '.join(cells)})"
        case "determinant" if type.count == 2:
            return "a[0].x * a[1].y - a[1].x * a[0].y"
        case "determinant" if type.count == 3:
            return "dot(a[0], cross(a[1], a[2]))"
        case "determinant":
            minors = (", ".join(f"a[{n}].yzw" for n in each if n != without) for without in each)
            terms = (f"a[{n}].x * determinant(mat3x3({minor}))" for n, minor in enumerate(minors))
            return "{} - {} + {} - {}".format(*terms)
    return None


@functools.cache
def _functions() -> dict[str, str]:
    paragraphs = shipped("ports/helpers.wgsl").split("\n\n")
    return {found[1]: text for text in paragraphs if (found := re.search(r"(?m)^fn (\w+)", text))}
