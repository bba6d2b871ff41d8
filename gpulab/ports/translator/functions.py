"""The built-in functions that only compute."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gpulab.ports.translator import library, operators, values
from gpulab.ports.translator.code import PRECEDENCE, Code, called, filled
from gpulab.ports.translator.unit import Unit
from gpulab.ports.translator.values import F32, I32, U32, convert, limits
from gpulab.wgsl.layout import Numeric, StructType
from gpulab.wgsl.scalars import FLOAT16, FLOAT32

_NAMED_AS_IN_C = (
    "acos acosh asin asinh atan atan2 atanh ceil cos cosh exp exp2 floor fma ldexp log log2 pow "
    "sin sinh sqrt tan tanh trunc"
)
# C's `round` takes halves away from zero. WGSL's takes them to the even number, as `rint` does.
_MATH = {"abs": "fabs", "inverseSqrt": "rsqrt", "max": "fmax", "min": "fmin", "round": "rint"}
_MATH |= {name: name for name in _NAMED_AS_IN_C.split()}
_ON_WHOLE_VECTORS = (
    "cross",
    "distance",
    "faceForward",
    "length",
    "normalize",
    "reflect",
    "refract",
)
_ON_UNSIGNED_BITS = (
    "countLeadingZeros countOneBits countTrailingZeros firstTrailingBit insertBits reverseBits"
)


def builtin(unit: Unit, name: str, arguments: Sequence[Code], result: Any) -> Code:
    """`name(arguments)`."""
    first, dialect = arguments[0], unit.dialect
    type = first.type
    if name == "bitcast":
        return values.bitcast(unit, first, result)
    if name == "select" and not arguments[2].type.shape:
        return _select(*arguments)
    if name.endswith("2x16float"):
        return values.pack_halves(unit, name, first)
    if name in ("all", "any") and not type.shape:
        return first
    if isinstance(result, StructType):
        return _split(unit, name, first, result)
    if type.dtype == FLOAT16 and name not in ("select", "transpose"):
        wide = [convert(unit, x, _widened(x.type)) for x in arguments]
        return convert(unit, builtin(unit, name, wide, _widened(result)), result)
    if name in ("length", "distance") and not type.shape:
        gap = operators.binary(unit, "-", first, arguments[1], type) if arguments[1:] else first
        return builtin(unit, "abs", [gap], result)

    is_alike = all(x.type.shape == type.shape for x in arguments)
    if type.dtype == FLOAT32 and is_alike and (dialect.has_vectors or not type.shape):
        if name in _MATH:
            return called(dialect.math.format(_MATH[name]), result, arguments)
        if name in dialect.native_functions:
            return called(name, result, arguments)
    if formula := library.over_shape(name, type, result):
        return unit.call_formula(name, formula, result, arguments)
    if name in _ON_WHOLE_VECTORS or "pack" in name.lower():
        return library.call(unit, name, result, arguments)
    if result.shape:
        return library.by_component(
            unit, name, lambda *parts: f"{name}({', '.join(parts)})", result, arguments
        )
    if name == "quantizeToF16":
        return convert(unit, convert(unit, first, Numeric(FLOAT16)), F32)
    if type == F32:
        return library.call(unit, name, result, arguments)
    return _on_integers(unit, name, arguments, result)


def _on_integers(unit: Unit, name: str, arguments: Sequence[Code], type: Numeric) -> Code:
    bounds = [x.bounds or limits(type) for x in arguments]
    if name in ("min", "max"):
        low, high = map({"min": min, "max": max}[name], *bounds)
        return replace(called(name, type, arguments), bounds=(low, high))
    if name == "clamp":
        inner = min(max(bounds[0][0], bounds[1][0]), bounds[2][0]), bounds[2][1]
        return replace(library.call(unit, name, type, arguments), bounds=inner)
    if name == "abs":
        return arguments[0] if type == U32 else library.call(unit, "wrapping_abs", type, arguments)
    if type == I32 and name in _ON_UNSIGNED_BITS.split():
        unsigned = [convert(unit, x, U32) for x in arguments]
        return convert(unit, _on_integers(unit, name, unsigned, U32), type)
    if pattern := unit.dialect.integers.get(name):
        return filled(pattern, type, *arguments)
    return library.call(unit, name, type, arguments)


def _select(if_false: Code, if_true: Code, condition: Code) -> Code:
    level = PRECEDENCE["?"]
    text = f"{condition.at(level + 1)} ? {if_true.at(level + 1)} : {if_false.at(level + 1)}"
    both = if_false.bounds and if_true.bounds and [*if_false.bounds, *if_true.bounds]
    return Code(text, if_true.type, level, bounds=(min(both), max(both)) if both else None)


def _split(unit: Unit, name: str, x: Code, result: StructType) -> Code:
    """`modf` or `frexp`, whose two members each come from a helper."""
    wide = _widened(x.type)
    if name == "modf":
        formulas = {"modf_fract": "a - trunc(a)", "modf_whole": "trunc(a)"}
    else:
        bits, exponents = Numeric(U32.dtype, wide.shape), Numeric(I32.dtype, wide.shape)
        biased = f"{exponents}((bitcast<{bits}>({wide}(a)) >> {bits}(23)) & {bits}(255))"
        exponent = f"select({biased} - 126, {exponents}(), a == {x.type}())"
        formulas = {"frexp_fract": f"ldexp(a, -{exponent})", "frexp_exp": exponent}
    members = zip(formulas.items(), result.member_types.values(), strict=True)
    return values.construct(unit, result, [unit.call_formula(*f, type, [x]) for f, type in members])


def _widened(type: Numeric) -> Numeric:
    return Numeric(FLOAT32, type.shape) if type.dtype == FLOAT16 else type
